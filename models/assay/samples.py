"""A lab table as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from models.documents import Bools, Floats, Ints
from models.errors import InputError
from models.files.numbers import NOT_MEASURED, NumberReader, is_number
from models.files.tables import Table, column_key, read_table, require_one_spelling

MAX_VARIABLES, MAX_GRADES, MAX_ROWS = 200, 50, 500_000  # far beyond a lab's table, but they bound time and memory
ID_COLUMNS = ["id", "sample id", "sample", "sample no", "specimen"]
LOT_COLUMNS = ["lot", "lot no", "lot number", "lot id", "batch", "batch no", "lote"]
DATE_COLUMNS = ["date", "sample date", "assay date", "fecha"]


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

    def only(self, rows: Ints) -> "Samples":
        ids, grades, groups = ([each[row] for row in rows] for each in (self.ids, self.grades, self.groups))
        lots, dates = ([each[row] for row in rows if each] for each in (self.lots, self.dates))
        values, below = self.values[rows], self.below_limit[rows]
        return replace(
            self, ids=ids, values=values, below_limit=below, grades=grades, groups=groups, lots=lots, dates=dates
        )


def read_training_samples(
    path: Path,
    grade_column: str,
    id_column: str | None = None,
    group_column: str | None = None,
    ignore: Sequence[str] = (),
) -> Samples:
    """Read a table of graded rows. Every column of numbers is a variable, unless it has another role."""
    table = _read(path, list(filter(None, [grade_column, id_column, group_column, *ignore])))
    taken = set(map(column_key, filter(None, [grade_column, group_column])))
    id_column = id_column or next((n for n in ID_COLUMNS if table.has(n) and column_key(n) not in taken), None)
    taken |= set(map(column_key, filter(None, [id_column, *ignore, *LOT_COLUMNS, *DATE_COLUMNS])))
    variables, notes = [], []
    # In a fixed order, so that the order of the columns does not change the model.
    for name in sorted((name for name in table.names if name and column_key(name) not in taken), key=column_key):
        cells = [cell for cell in table.column(name) if cell.casefold() not in NOT_MEASURED]
        if sum(map(is_number, cells)) > len(cells) / 2:
            variables.append(name)
        else:
            notes.append(f"Left out the column {name!r}, which does not hold numbers.")
        if len(variables) > MAX_VARIABLES:
            raise InputError(f"{path} has over {MAX_VARIABLES} columns of numbers, which is the limit. Remove some.")
    if not variables:
        raise InputError(f"{path} has 0 columns of numbers. Training needs from 1 to {MAX_VARIABLES}.")
    samples = _samples(table, variables, id_column, grade_column, group_column)
    usable = np.array([bool(grade) for grade in samples.grades]) & ~np.isnan(samples.values).all(axis=1)
    if not usable.all():
        notes.append(f"Left out {np.sum(~usable)} rows that have no grade or no values.")
    samples = samples.only(np.flatnonzero(usable))
    require_one_spelling(path, samples.grades)
    if len(set(samples.grades)) > MAX_GRADES:
        raise InputError(f"{grade_column!r} holds over {MAX_GRADES} different values. Is it the column of grades?")
    varies = np.array([len(np.unique(column[~np.isnan(column)])) > 1 for column in samples.values.T])
    notes += [f"Left out the column {name!r}, which never varies." for name in np.array(variables)[~varies].tolist()]
    if not varies.any():
        raise InputError(f"{path} has no graded rows that differ. Add more, or check --grade.")
    kept = np.array(variables)[varies].tolist()
    values, below_limit = samples.values[:, varies], samples.below_limit[:, varies]
    return replace(samples, variables=kept, values=values, below_limit=below_limit, notes=notes)


def read_samples(
    path: Path,
    variables: list[str],
    id_columns: Sequence[str | None],
    required: Sequence[str] = (),
    lot_column: str | None = None,
    date_column: str | None = None,
) -> Samples:
    """Read rows to grade. IDs come from the first of `id_columns` that is there, or else count rows from 1."""
    table = _read(path, [*variables, *required, *filter(None, [lot_column, date_column])])
    id_column = _first_of(table, [*id_columns, *ID_COLUMNS])
    lot_column, date_column = lot_column or _first_of(table, LOT_COLUMNS), date_column or _first_of(table, DATE_COLUMNS)
    return _samples(table, variables, id_column, lot_column=lot_column, date_column=date_column)


def _first_of(table: Table, names: Sequence[str | None]) -> str | None:
    return next((name for name in names if name and table.has(name)), None)


def _read(path: Path, required: Sequence[str]) -> Table:
    table = read_table(path, required)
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
    first = [table.column(name)[0] for name in variables]
    is_blank_sample = id_column and table.column(id_column)[0] and NOT_MEASURED.issuperset(map(str.casefold, first))
    if len(table.rows) > 1 and not any(map(is_number, first)) and not is_blank_sample and (id_column or any(first)):
        table = replace(table, rows=table.rows[1:], lines=table.lines[1:])  # a row of units under the header
    columns = [table.column(name) for name in variables]
    reader = NumberReader(cell for column in columns for cell in column)
    cells = np.empty((len(table.rows), len(variables), 2))
    for place, column in enumerate(columns):
        for row, cell in enumerate(column):
            try:
                cells[row, place] = reader.read(cell)
            except ValueError as error:
                raise table.error(row, f"column {variables[place]!r}: {error}.") from error
    numbers = [str(row + 1) for row in range(len(table.rows))]
    ids = table.column(id_column) if id_column else numbers
    # Repeat assays of one sample stay together too.
    groups = table.column(group_column) if group_column else ids
    grades, lots, dates = (
        table.column(name) if name else [""] * len(ids) for name in (grade_column, lot_column, date_column)
    )
    return Samples(
        ids=ids,
        variables=variables,
        values=cells[:, :, 0],
        below_limit=cells[:, :, 1] > 0,
        grades=grades,
        groups=[group or f"row {number}" for group, number in zip(groups, numbers, strict=True)],
        id_column=id_column,
        lots=lots,
        dates=dates,
    )
