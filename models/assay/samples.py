"""A lab table as numbers."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Literal

import numpy as np

from models.assay import units
from models.assay.layout import ID_COLUMNS, listed, sample_rows
from models.assay.units import Column
from models.documents import Bools, Floats, Ints
from models.errors import InputError, did_you_mean
from models.files.numbers import NumberReader, Reading, is_no_value, is_number
from models.files.tables import SeveralSheetsError, Table, column_key, read_table, require_one_spelling

MAX_VARIABLES, MAX_GRADES, MAX_ROWS = 200, 50, 500_000  # far beyond a lab's table, but they bound time and memory
FEW_ROWS = 3  # a grade with fewer is more likely a slip of the keyboard
_NO_GRADE = re.compile(r"[\s?.\-\u2013\u2014]*|#\S*[a!?]|n[/.]?a\.?|n\.d\.|nan|null|tb[acd]|pending|-99+")
LOT_COLUMNS = ["lot", "lot no", "lot number", "lot id", "batch", "batch no", "lote"]
DATE_COLUMNS = ["date", "sample date", "assay date", "fecha"]
HOLE_COLUMNS = ["hole", "hole id", "hole no", "drill hole", "borehole", "bhid", "dhid", "sondeo"]
MIN_HOLES = 5  # with fewer, validation has too few groups to hold out
# Where a sample came from and how much there is say nothing of its quality, though a model would learn from them.
_NO_ASSAY = re.compile(r"(depth|(depth)?(from|to)|easting|northing|elevation|latitude|longitude|tonnes)(m|\(\w+\))?")

Kind = Literal["sample", "blank", "standard", "duplicate"]


@dataclass(frozen=True)
class Samples:
    """The rows of a lab table. `values` and `below_limit` are shaped (rows, variables), and a blank is NaN."""

    ids: list[str]
    variables: list[str]
    values: Floats
    below_limit: Bools
    grades: list[str]
    groups: list[str]
    id_column: str | None = None
    notes: list[str] = field(default_factory=list)
    lots: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    """As the table has them. A lot or date that it lacks is blank."""
    stated_bounds: Floats | None = None
    in_percent: Bools | None = None
    """Where the cell says %."""
    days: list[date | None] = field(default_factory=list)
    """The dates, as they were understood."""
    tonnes: Floats | None = None
    batches: list[str] = field(default_factory=list)
    """The lab's own batch of assays, which is not the lot."""
    kinds: list[Kind] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    """By variable, where the table states one."""
    checks: "Samples | None" = None
    """The lab's blanks, standards and duplicates, which are not among the rows."""

    @property
    def bounds(self) -> Floats:
        """The least and the most that each value can be, shaped (2, rows, variables)."""
        if self.stated_bounds is not None:
            return self.stated_bounds
        return np.array([np.nan_to_num(self.values, nan=-np.inf), np.nan_to_num(self.values, nan=np.inf)])

    @property
    def above_limit(self) -> Bools:
        return np.isposinf(self.bounds[1]) & ~np.isnan(self.values)

    def place_of(self, variable: str) -> int:
        return list(map(column_key, self.variables)).index(column_key(variable))

    def column(self, name: str) -> Column:
        one = self.with_variables([name])
        is_exact = (one.bounds[0] == one.bounds[1])[:, 0]
        in_percent = np.zeros_like(is_exact) if one.in_percent is None else one.in_percent[:, 0]
        return Column(name, one.values[:, 0], is_exact, in_percent)

    def only(self, rows: Ints) -> "Samples":
        places, texts = rows.tolist(), (self.ids, self.grades, self.groups, self.lots, self.dates)
        ids, grades, groups, lots, dates = ([each[row] for row in places] if each else [] for each in texts)
        return replace(
            self,
            ids=ids,
            values=self.values[rows],
            below_limit=self.below_limit[rows],
            grades=grades,
            groups=groups,
            lots=lots,
            dates=dates,
            days=[self.days[row] for row in places] if self.days else [],
            tonnes=None if self.tonnes is None else self.tonnes[rows],
            batches=[self.batches[row] for row in places] if self.batches else [],
            kinds=[self.kinds[row] for row in places] if self.kinds else [],
            stated_bounds=None if self.stated_bounds is None else self.stated_bounds[:, rows],
            in_percent=None if self.in_percent is None else self.in_percent[rows],
        )

    def with_variables(self, names: Sequence[str]) -> "Samples":
        places = list(map(self.place_of, names))
        return replace(
            self,
            variables=list(names),
            values=self.values[:, places],
            below_limit=self.below_limit[:, places],
            stated_bounds=None if self.stated_bounds is None else self.stated_bounds[:, :, places],
            in_percent=None if self.in_percent is None else self.in_percent[:, places],
        )


def read_training_samples(
    path: Path,
    grade_column: str,
    id_column: str | None = None,
    group_column: str | None = None,
    ignore: Sequence[str] = (),
    sheet: str | None = None,
) -> Samples:
    """Read a table of graded rows. Every column of numbers is a variable, unless it has another role."""
    table = _read(path, list(filter(None, [grade_column, id_column, group_column, *ignore])), sheet)
    places = [name for name in table.names if _NO_ASSAY.fullmatch(column_key(name))]
    roles = [grade_column, *filter(None, [group_column]), *LOT_COLUMNS, *DATE_COLUMNS, *places]
    taken = set(map(column_key, filter(None, [id_column, *roles, *ignore, *ID_COLUMNS, *HOLE_COLUMNS])))
    # In a fixed order, so that the order of the columns does not change the model.
    names = sorted((name for name in table.names if name and column_key(name) not in taken), key=column_key)
    if len(variables := [name for name in names if _holds_numbers(table.column(name))]) > MAX_VARIABLES:
        raise InputError(f"{path} has over {MAX_VARIABLES} columns of numbers, which is the limit. Remove some.")
    if not variables:
        raise InputError(f"{path} has 0 columns of numbers. Training needs from 1 to {MAX_VARIABLES}.")
    table, id_column, notes = sample_rows(table, variables, id_column, None, roles)
    others = [name for name in names if name not in (*variables, id_column)]
    notes += [f"Left out the column {name!r}, which does not hold numbers." for name in others]
    holes = _first_of(table, HOLE_COLUMNS)
    if holes and not group_column and len(set(table.column(holes))) >= MIN_HOLES:
        group_column = holes
        notes.append(f"Validation keeps the rows of each {holes!r} together. Name another column with --group.")
    samples = _samples(table, variables, id_column, grade_column, group_column)
    usable = np.array(list(map(_is_grade, samples.grades))) & ~np.isnan(samples.values).all(axis=1)
    if not usable.all():
        notes.append(f"Left out {np.sum(~usable)} rows that have no grade or no values.")
    rows = np.flatnonzero(usable)
    samples = samples.only(rows)
    notes += _check_grades(path, grade_column, samples.grades)
    if faults := units.joined([units.in_training(samples.column(name), samples.grades) for name in variables]):
        lines = listed(table, {int(rows[row]): fault for row, fault in faults.items()})
        notes.append(f"Left out the lines with values that cannot be right: {lines}.")
    samples = _with_undetected_values(samples.only(np.delete(np.arange(len(rows)), list(faults))))
    varies = np.array([len(np.unique(column[~np.isnan(column)])) > 1 for column in samples.values.T])
    notes += [f"Left out the column {name!r}, which never varies." for name in np.array(variables)[~varies].tolist()]
    if not varies.any():
        raise InputError(f"{path} has no graded rows that differ. Add more, or check --grade.")
    return replace(samples.with_variables(np.array(variables)[varies].tolist()), notes=notes)


def _holds_numbers(column: list[str]) -> bool:
    cells = [cell for cell in column if not is_no_value(cell)]
    return sum(map(is_number, cells)) > len(cells) / 2


def _is_grade(cell: str) -> bool:
    """Whether it is more than a mark for no grade. Short codes, such as NS or TR, may well be grades."""
    return not _NO_GRADE.fullmatch(cell.lower())


def _check_grades(path: Path, column: str, grades: list[str]) -> list[str]:
    """Refuse what cannot be grades, and return a note on each that has very few rows."""
    require_one_spelling(path, grades)
    if len(counts := Counter(grades)) > MAX_GRADES:
        raise InputError(f"{column!r} holds over {MAX_GRADES} different values. Is it the column of grades?")
    return [
        f"The grade {name!r} is on only {rows} of the rows, too few to learn it well."
        + did_you_mean(name, counts.keys() - {name})
        for name, rows in counts.items()
        if rows < FEW_ROWS
    ]


def _with_undetected_values(samples: Samples) -> Samples:
    """Let half the column's least value stand for one that is below a limit that the table does not state."""
    least = np.min(samples.values, axis=0, where=(samples.values > 0) & ~samples.below_limit, initial=np.inf)
    unstated = samples.below_limit & np.isnan(samples.values) & np.isfinite(least)
    return replace(samples, values=np.where(unstated, least / 2, samples.values))


def read_samples(
    path: Path,
    variables: list[str],
    id_column: str | None = None,
    usual_id_column: str | None = None,
    lot_column: str | None = None,
    date_column: str | None = None,
    sheet: str | None = None,
) -> tuple[Samples, Table]:
    """Read rows to grade, and the same rows as the lab wrote them. With no IDs, rows are counted from 1."""
    table = _read(path, [*variables, *filter(None, [lot_column, date_column])], sheet)
    roles = [*filter(None, [lot_column, date_column]), *LOT_COLUMNS, *DATE_COLUMNS]
    table, id_column, notes = sample_rows(table, variables, id_column, usual_id_column, roles)
    lot_column, date_column = lot_column or _first_of(table, LOT_COLUMNS), date_column or _first_of(table, DATE_COLUMNS)
    samples = _samples(table, variables, id_column, lot_column=lot_column, date_column=date_column)
    if not id_column:
        notes.append("No column of IDs was found, so the rows are numbered from 1. Name one with --id.")
    elif "" in samples.ids:
        notes.append(
            f"{samples.ids.count('')} rows have no ID. The first is line {table.lines[samples.ids.index('')]}."
        )
    return replace(samples, notes=notes), table


def _first_of(table: Table, names: Sequence[str]) -> str | None:
    return next(filter(table.has, names), None)


def _read(path: Path, required: Sequence[str], sheet: str | None) -> Table:
    try:
        table = read_table(path, required, sheet)
    except SeveralSheetsError as error:
        raise InputError(f"{path}: sheets {error.sheets} all have the columns. Name one with --sheet.") from error
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS} rows. Split it into smaller files.")
    return table


def _samples(
    table: Table,
    variables: list[str],
    id_column: str | None,
    grade_column: str | None = None,
    group_column: str | None = None,
    lot_column: str | None = None,
    date_column: str | None = None,
) -> Samples:
    # Each different cell is read once.
    places: dict[str, int] = defaultdict(count().__next__)
    cells = np.column_stack([np.fromiter(map(places.__getitem__, table.column(name)), np.int32) for name in variables])
    reader, readings = NumberReader(places), np.empty((len(places), len(Reading._fields)))
    for cell, place in places.items():
        try:
            readings[place] = reader.read(cell)
        except ValueError as error:
            variable, row = np.argwhere(place == cells.T)[0]
            raise table.error(row, f"column {variables[variable]!r}: {error}.") from error
    values, lows, highs, below_limit, in_percent = readings.T
    ids = table.column(id_column) if id_column else [str(row + 1) for row in range(len(table.rows))]
    # Repeat assays of one sample stay together too.
    groups = table.column(group_column) if group_column else ids
    grades, lots, dates = (
        table.column(name) if name else [""] * len(ids) for name in (grade_column, lot_column, date_column)
    )
    return Samples(
        ids=ids,
        variables=variables,
        values=values[cells],
        below_limit=(below_limit > 0)[cells],
        stated_bounds=np.array([lows, highs]).take(cells, axis=1),
        in_percent=(in_percent > 0)[cells],
        grades=grades,
        groups=[group or f"row {number}" for number, group in enumerate(groups, start=1)],
        id_column=id_column,
        lots=lots,
        dates=dates,
    )
