"""Finds the lab's lots, their samples, and the checks that were assayed with them."""

import json
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

from edge.plant.store.assays import Action, decoded
from edge.plant.store.store import Store
from edge.protocol.assay_results import AssayResult
from edge.protocol.specimen_ids import specimen_key

RECENT_CHECKS = 300  # enough to learn how a few standards usually read
_AMONG = "IN (SELECT value FROM json_each(?))"
_SAMPLE, _CHECK = "kind = 'sample' AND NOT is_withdrawn", "kind != 'sample' AND NOT is_withdrawn"
_NEWEST = "ORDER BY samples.day DESC, assay DESC LIMIT ?"
_COLUMNS = "number, lab, sample, lot, lot_key, samples.day, batch, sent, line, grade, CAST(body AS BLOB)"


class StoredAssay(NamedTuple):
    """An empty `day` is an undated sample. `result` is None if its record is damaged."""

    number: int
    lab: str
    sample: str
    lot: str | None
    lot_key: str
    day: str
    batch: str
    sent: str
    line: int
    grade: str | None
    result: AssayResult | None


class ListedLot(NamedTuple):
    key: str
    name: str
    first_day: str
    last_day: str


class SampleDecision(NamedTuple):
    action: Action
    person: str
    comment: str
    time: str


class PastAssay(NamedTuple):
    assay: StoredAssay
    counts: bool
    decisions: list[SampleDecision]


def _assays(store: Store, clauses: str, *values: object) -> list[StoredAssay]:
    query = f"SELECT {_COLUMNS} FROM samples CROSS JOIN assays ON number = assay WHERE {clauses}"
    return [StoredAssay._make([*columns, decoded(body)]) for *columns, body in store.database.execute(query, values)]


def _span(first: date, last: date) -> tuple[str, str]:
    """It takes in undated samples only if it has no ends."""
    return "" if (first, last) == (date.min, date.max) else first.isoformat(), last.isoformat()


def find_lots(
    store: Store, text: str = "", first: date = date.min, last: date = date.max, limit: int = -1, skip: int = 0
) -> list[ListedLot]:
    """The lots whose names hold the text, newest first. A name that is just that text comes before them."""
    order = "key != ?1, " if text else ""
    query = (
        "SELECT key, name, first_day, last_day FROM lots WHERE instr(key, ?1) AND last_day >= ?2 AND first_day <= ?3 "
        f"ORDER BY {order} last_day DESC, latest DESC LIMIT ?4 OFFSET ?5"
    )
    rows = store.database.execute(query, (specimen_key(text), *_span(first, last), limit, skip))
    return list(map(ListedLot._make, rows))


def lots_named(store: Store, names: Iterable[str]) -> list[ListedLot]:
    keys = list(dict.fromkeys(map(specimen_key, names)))
    query = f"SELECT key, name, first_day, last_day FROM lots WHERE key {_AMONG}"
    found = {row[0]: ListedLot._make(row) for row in store.database.execute(query, (json.dumps(keys),))}
    return [found[key] for key in keys if key in found]


def samples_of(store: Store, lots: Sequence[ListedLot]) -> list[StoredAssay]:
    keys = json.dumps([lot.key for lot in lots])
    return _assays(store, f"{_SAMPLE} AND lot_key {_AMONG} ORDER BY sent, line, number", keys)


def samples_between(store: Store, first: date, last: date, limit: int, are_checks: bool = False) -> list[StoredAssay]:
    """The latest `limit` of them, oldest first."""
    clauses = f"{_CHECK if are_checks else _SAMPLE} AND samples.day BETWEEN ? AND ? {_NEWEST}"
    return _assays(store, clauses, *_span(first, last), limit)[::-1]


def samples_with_no_lot(store: Store, first: date, last: date, limit: int, skip: int) -> list[StoredAssay]:
    clauses = f"{_SAMPLE} AND lot_key = '' AND samples.day BETWEEN ? AND ? {_NEWEST} OFFSET ?"
    return _assays(store, clauses, *_span(first, last), limit, skip)


def checks_beside(store: Store, samples: Sequence[StoredAssay]) -> list[StoredAssay]:
    """The checks of the samples' batches and days, and those that came in one table with an undated sample."""
    batches, days = {each.batch for each in samples}, {each.day for each in samples}
    tables = {each.sent for each in samples if not each.day}
    clauses = f"{_CHECK} AND (batch {_AMONG} OR samples.day {_AMONG} OR sent {_AMONG})"
    return _assays(store, clauses, *(json.dumps(list(each - {""})) for each in (batches, days, tables)))


def checks_for(store: Store, samples: Sequence[StoredAssay]) -> list[StoredAssay]:
    """The checks beside the samples, and enough from before them to tell what is usual."""
    last = max((each.day for each in samples), default="") or date.max.isoformat()
    earlier = _assays(store, f"{_CHECK} AND samples.day <= ? {_NEWEST}", last, RECENT_CHECKS)
    found = {each.number: each for each in [*earlier, *checks_beside(store, samples)]}
    return sorted(found.values(), key=lambda each: (each.day, each.sent, each.line))


def latest_duplicates(store: Store, limit: int) -> tuple[list[StoredAssay], list[StoredAssay]]:
    """The duplicates, and the samples that they may repeat."""
    duplicates = _assays(store, f"kind = 'duplicate' AND NOT is_withdrawn {_NEWEST}", limit)
    days = json.dumps([each.day for each in duplicates])
    ids = json.dumps([each.result.original for each in duplicates if each.result])
    clauses = f"{_SAMPLE} AND samples.day {_AMONG} AND sample {_AMONG} {_NEWEST}"
    return duplicates, _assays(store, clauses, days, ids, 10 * limit)


def history_of(store: Store, lot: ListedLot) -> list[PastAssay]:
    """Every assay of the lot's samples, newest first."""
    execute = store.database.execute
    query = (
        f"SELECT {_COLUMNS}, assay = number AND NOT is_withdrawn FROM samples CROSS JOIN assays USING (key) "
        "WHERE kind = 'sample' AND lot_key = ? ORDER BY number DESC"
    )
    decisions = "SELECT action, person, comment, time FROM sample_decisions WHERE assay = ? ORDER BY number"
    return [
        PastAssay(
            StoredAssay._make([*columns, decoded(body)]),
            bool(counts),
            list(map(SampleDecision._make, execute(decisions, columns[:1]))),
        )
        for *columns, body, counts in execute(query, (lot.key,)).fetchall()
    ]
