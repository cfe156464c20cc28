"""Finds the column for each variable and role in a lab's table, and reads its cells as numbers, days or tonnes."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from models.assay import columns
from models.assay.layout import HEAD_ROWS, Rows
from models.assay.limits import NO_LIMITS, Limits
from models.assay.rounding import rounded_array
from models.assay.unit_names import factor, split_unit, unit_of, variable_key
from models.documents import Bools, Floats
from models.errors import InputError
from models.files.dates import AmbiguousDatesError, DateError, DateOrder, read_days, readings
from models.files.grids import Covered
from models.files.numbers import NumberReader, Reading, is_no_value, is_number
from models.files.tables import Table, column_key

BAG_TONNES = 0.05  # weights that are all under this are those of the samples themselves
SOME_ROWS = 200  # enough to tell what a column holds


class Source(NamedTuple):
    """A variable's column, and what turns its cells into the `unit`. A slip is an error only if it `is_required`."""

    variable: str
    column: str
    unit: str = ""
    factor: float = 1
    note: str = ""
    is_required: bool = True


class Roles(NamedTuple):
    lot: str | None
    date: str | None
    tonnes: str | None
    batch: str | None


def hold_numbers(column: list[str]) -> bool:
    counts = {cell: times for cell, times in Counter(column).items() if not is_no_value(cell)}
    if not counts:  # a trace that was never detected still belongs on a certificate
        return any(NumberReader([]).read(cell).below_limit for cell in set(column))
    return sum(times for cell, times in counts.items() if is_number(cell)) > sum(counts.values()) / 2


def column_for(table: Table, name: str, limits: Limits = NO_LIMITS) -> str:
    """The column with this name, or else with this name and a unit."""
    found = [each for each in table.names if column_key(each) == column_key(name)]
    found = found or [each for each in table.names if variable_key(each) == variable_key(name)]
    if len(set(map(column_key, found))) > 1:
        unit = unit_of(limits.stated_property(name).unit or "")
        if len(same := [each for each in found if unit_of(split_unit(each)[1]) == unit]) != 1:
            raise InputError(
                f"{table.path} has both {found[0]!r} and {found[1]!r}. Give {name!r} the full name of one."
            )
        return same[0]
    return found[0]


def source(rows: Rows, variable: str, column: str, limits: Limits, is_required: bool) -> Source:
    """Where the column and the variable both state a unit, the variable's holds."""
    given, wanted = rows.units.get(column, ""), limits.stated_property(variable).unit or ""
    where = f"{rows.table.path} has {column!r} in {given}"
    if (scale := factor(given, wanted)) is None:
        if is_required:
            raise InputError(f"{where}, which cannot be turned into the {wanted} of {variable!r}. Correct one of them.")
        return Source(variable, column, given, is_required=False)
    if is_required and limits.may_mean_percent(variable, given):
        raise InputError(
            f"{where}, but {variable} may be meant in %. State the unit of its limits or model in the limits file, "
            f"as in `properties: {{{variable}: {{unit: '%'}}}}`."
        )
    note = f"Converted {variable} from {given} to {wanted}." * (scale != 1)
    return Source(variable, column, wanted or given, scale, note, is_required)


def numbers(table: Table, sources: Sequence[Source]) -> tuple[Floats, Floats, Bools, Bools]:
    """The values, their bounds, where they are below a limit, and where a cell says %."""
    # Each different cell is read once.
    places: dict[str, int] = defaultdict(count().__next__)
    cells = np.column_stack([np.fromiter(map(places.__getitem__, table.column(it.column)), np.int32) for it in sources])
    required = [at for at, each in enumerate(sources) if each.is_required]
    is_required = np.zeros(len(places), bool)
    is_required[cells[:, required]] = True
    reader, found = NumberReader(places), np.tile(np.array(Reading(), float), (len(places), 1))
    for cell, place in places.items():
        try:
            found[place] = reader.read(cell)
        except ValueError as error:
            if is_required[place]:
                at, row = np.argwhere(place == cells[:, required].T)[0]
                raise table.error(row, f"column {sources[required[at]].column!r}: {error}.") from error
    numeric, below_limit, in_percent = found.T[:3].take(cells, axis=1), *(found.T[3:] > 0).take(cells, axis=1)
    for at, each in enumerate(sources):
        scales = np.where(in_percent[:, at], factor("%", each.unit) or 1, each.factor)  # a cell's own % holds
        if (scales != 1).any():
            numeric[:, :, at] = rounded_array(numeric[:, :, at] * scales)
            in_percent[:, at] &= scales == 1
    return numeric[0], numeric[1:], below_limit, in_percent


def find_roles(table: Table, taken: Sequence[str], lot: str | None, day: str | None, tonnes: str | None) -> Roles:
    """The columns that were named, or else the surest that hold anything."""
    lot, day, tonnes = (name and column_for(table, name) for name in (lot, day, tonnes))
    used = set(map(column_key, [*taken, *filter(None, [lot, day, tonnes])]))
    free = [name for name in table.names if name and column_key(name) not in used]

    def first(names: list[str]) -> str | None:
        return next((name for name in names if name in free and any(table.column(name))), None)

    lot = lot or first(columns.named(free, columns.LOT))
    day = day or first(columns.named(free, columns.DATE)) or first([it for it in free if _holds_dates(table, it)])
    batch = first([name for name in columns.named(free, columns.BATCH) if name != lot])
    return Roles(lot, day, tonnes or first(tonnes_columns(table)), batch)


def _holds_dates(table: Table, name: str) -> bool:
    """Whether a column with no telling name is full of dates. A number or an ID such as 12-3-4 is not enough."""
    place = table.names.index(name)
    cells = [row[place] for row in table.rows[:HEAD_ROWS] if row[place]]
    dated = [
        cell for cell in cells if not is_number(cell) and any(str(it.year) in cell for it in readings(cell).values())
    ]
    return len(dated) > len(cells) / 2 and not columns.named(
        [name], [*columns.SAMPLE, *columns.LOT, "id|.*(expir|due).*"]
    )


def role_notes(table: Table, roles: Roles) -> list[str]:
    """Which column was taken, where another might have been."""
    notes = []
    lots = columns.LOT if roles.lot else [*columns.LOT, r".*\b(lot[es]*|batch)\b.*"]
    for role, taken, patterns in (("lot", roles.lot, lots), ("date", roles.date, columns.DATE)):
        others = [name for name in columns.named(table.names, patterns) if name not in roles]
        if others := [name for name in others if any(row[table.names.index(name)] for row in table.rows)]:
            source = f"from {taken!r}, and not" if taken else "not"
            notes.append(f"The {role}s are {source} from {others[0]!r}. To use that column, name it with --{role}.")
    return notes


def days(rows: Rows, column: str | None, order: DateOrder | None, is_needed: bool) -> dict[str, date]:
    """The day of each date among the samples and checks."""
    if not column:
        return {}
    cells = dict.fromkeys(chain(rows.table.column(column), rows.checks.column(column)))
    with suppress(*() if is_needed else (InputError,)):
        try:
            return read_days((cell for cell in cells if not is_no_value(cell)), order)
        except AmbiguousDatesError as error:
            remedy = "Give --date-order day-first or month-first, or write the dates as 2027-01-31."
            raise AmbiguousDatesError(
                f"{rows.table.path}, column {column!r}: {error}. {remedy}", error.example
            ) from error
        except DateError as error:
            table = rows.table if error.cell in rows.table.column(column) else rows.checks
            raise table.error(table.column(column).index(error.cell), f"column {column!r}: {error}.") from error
    return {}


def tonnes_columns(table: Table) -> list[str]:
    """The columns that may hold tonnes, the surest first. The weight of a sample's bag is not among them."""
    found, bases = [], {split_unit(name)[0]: name for name in reversed(table.names)}
    for name in map(bases.__getitem__, columns.named(reversed(bases), columns.TONNES)):
        cells = [row[table.names.index(name)] for row in table.rows[:SOME_ROWS]]
        scale = factor(split_unit(name)[1] or next(filter(unit_of, cells), "t"), "t")
        reader, weights = NumberReader(chain(*table.rows[:SOME_ROWS])), []
        for cell in cells:
            with suppress(ValueError):
                weights.append(_tonnes(cell, "t", reader))
        if scale and (scale >= 1 or any(weight * scale >= BAG_TONNES for weight in weights)):
            found.append(name)
    return found


def tonnes(rows: Rows, column: str | None, is_needed: bool) -> Floats | None:
    """Each sample's tonnes, or NaN. The rows under a merged cell share its tonnes equally."""
    if not column:
        return None
    table, cells = rows.table, rows.table.column(column)
    reader, known = NumberReader(chain(cells, *table.rows[:SOME_ROWS])), {}
    for cell in dict.fromkeys(cells):
        try:
            known[cell] = _tonnes(cell, rows.units.get(column, "t"), reader)
        except ValueError as error:
            if is_needed:
                raise table.error(cells.index(cell), f"column {column!r}: {error}.") from error
    found = np.array([known.get(cell, math.nan) for cell in cells])
    merged = np.cumsum([not isinstance(cell, Covered) for cell in cells[1:]], dtype=int)
    _, firsts, owners, sizes = np.unique([0, *merged], return_index=True, return_inverse=True, return_counts=True)
    return np.asarray((found[firsts] / sizes)[owners])


def _tonnes(cell: str, unit: str, reader: NumberReader) -> float:
    if is_no_value(cell):
        return math.nan
    number, own_unit = split_unit(cell)
    reading, scale = reader.read(reader.ungrouped(number)), factor(own_unit or unit, "t")
    if scale is None or reading.low != reading.high or reading.value < 0:
        raise ValueError(f"{cell!r} is not a number of tonnes. Correct it, or leave the cell blank")
    return reading.value * scale
