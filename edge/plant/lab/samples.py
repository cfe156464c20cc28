"""Turns stored assays back into a table of samples."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from edge.plant.store.samples import StoredAssay, latest_duplicates, samples_between
from edge.plant.store.store import Store
from edge.protocol.assay_results import AssayResult
from models.assay.lab_checks import repeatabilities
from models.assay.samples import Samples
from models.assay.unit_names import find_variable
from models.files.tables import column_key

MOST_SAMPLES, RECENT_DUPLICATES = 2000, 100
DAMAGED = AssayResult(id="", grade=None, nearest=None, memberships={}, model="none", time="")


def stored_samples(
    store: Store,
    first: date = date.min,
    last: date = date.max,
    variables: Sequence[str] = (),
    limit: int = MOST_SAMPLES,
) -> Samples:
    """The latest `limit` samples that count, oldest first, with their checks. Undated ones come if no day is given."""
    rows = samples_between(store, first, last, limit)
    if len(rows) == limit and rows[0].day:
        first = date.fromisoformat(rows[0].day)
    return as_samples(rows, samples_between(store, first, last, limit, are_checks=True), variables)


def lab_repeatabilities(store: Store) -> dict[str, float]:
    """By variable, from the latest duplicates."""
    duplicates, originals = latest_duplicates(store, RECENT_DUPLICATES)
    return repeatabilities(as_samples(originals, duplicates)) if originals else {}


def stored_names(names: Iterable[str], variables: Sequence[str]) -> dict[str, str]:
    """For each variable that a row has, the name that it was stored under. The row's other names stand as they are."""
    own = tuple(names)
    found = {variable: name for variable in variables if (name := find_variable(variable, own))}
    taken = set(found.values())
    return {name: name for name in own if name not in taken} | found


def as_samples(rows: Sequence[StoredAssay], checks: Sequence[StoredAssay], variables: Sequence[str] = ()) -> Samples:
    """The `variables` come first, and are blank where a row lacks them. `lines` gives the order of arrival."""
    everything = [*rows, *checks]
    results = [each.result or DAMAGED for each in everything]
    cells = [each.cells() for each in results]
    sources = [stored_names(own, variables) for own in cells]
    names = {column_key(name): name for name in variables}
    for name in dict.fromkeys(name for own in sources for name in own):
        names.setdefault(column_key(name), name)
    places, shape = {key: place for place, key in enumerate(names)}, (len(everything), len(names))
    values = np.full(shape, np.nan)
    is_below, is_above, in_percent = np.zeros((3, *shape), bool)
    units: dict[str, str] = {}
    for row, own in enumerate(sources):
        for variable, name in own.items():
            cell, at = cells[row][name], (row, places[key := column_key(variable)])
            if name in results[row].units:
                units.setdefault(names[key], results[row].units[name])
            if cell.value is not None:
                values[at] = cell.value
            if cell.is_below or cell.is_above:
                is_below[at], is_above[at] = cell.is_below, cell.is_above
            if name in results[row].in_percent:
                in_percent[at] = True
    lows, highs = np.where(is_below, 0, values), np.where(is_above, np.inf, np.where(is_below, 2 * values, values))
    ids, arrivals = [each.sample for each in everything], [(each.sent, each.line) for each in everything]
    lines = {arrival: line for line, arrival in enumerate(sorted(arrivals), start=1)}
    table = Samples(
        ids=ids,
        variables=list(names.values()),
        values=values,
        below_limit=is_below,
        grades=[""] * len(ids),
        groups=ids,
        id_column="Sample",
        lots=[each.lot or "" for each in everything],
        dates=[each.date or "" for each in results],
        stated_bounds=np.where(np.isnan(values), np.array([-np.inf, np.inf])[:, None, None], [lows, highs]),
        in_percent=in_percent,
        days=[each.known_day for each in results],
        tonnes=np.array([math.nan if each.tonnes is None else each.tonnes for each in results]),
        batches=[each.batch or "" for each in results],
        kinds=[each.kind for each in results],
        units=units,
        lines=[lines[arrival] for arrival in arrivals],
        originals=[each.original or "" for each in results],
    )
    own_checks = table.only(np.arange(len(rows), len(ids))) if checks else None
    return replace(table.only(np.arange(len(rows))), checks=own_checks)
