"""A lab table as numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

import numpy as np

from models.assay import cells, columns, controls, units
from models.assay.controls import Kind as Kind
from models.assay.lab_table import read_lab_table, with_title_column
from models.assay.layout import ID_COLUMNS, Rows, listed, sample_rows
from models.assay.limits import NO_LIMITS, Limits
from models.assay.unit_names import PERCENT, SHARE, find_variable, split_unit, unit_of, variable_key
from models.assay.units import Column
from models.documents import Bools, Floats, Ints
from models.errors import InputError, did_you_mean
from models.files.dates import AmbiguousDatesError as AmbiguousDatesError
from models.files.dates import DateOrder as DateOrder
from models.files.tables import Table, column_key, require_one_spelling, unmerge

MAX_VARIABLES, MAX_GRADES = 200, 50  # far beyond a lab's table, but they bound time and memory
FEW_ROWS = 3  # a grade with fewer is more likely a slip of the keyboard
_NO_GRADE = re.compile(r"[\s?.\-\u2013\u2014]*|#\S*[a!?]|n[/.]?a\.?|n\.d\.|nan|null|tb[acd]|pending|-99+")
MIN_HOLES = 5  # with fewer, validation has too few groups to hold out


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
    """By variable, the unit that its values are in, where that is stated."""
    checks: "Samples | None" = None
    """The lab's blanks, standards and duplicates, which are not among the rows."""
    lines: list[int] = field(default_factory=list)
    """Each row's line in the file, which puts the samples and checks in order."""
    originals: list[str] = field(default_factory=list)
    """Of checks: the ID of the sample that a duplicate repeats, or else blank."""
    lot_column: str | None = None
    date_column: str | None = None
    tonnes_column: str | None = None
    batch_column: str | None = None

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
        return self.variables.index(find_variable(variable, tuple(self.variables)) or variable)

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
            lines=[self.lines[row] for row in places] if self.lines else [],
            originals=[self.originals[row] for row in places] if self.originals else [],
            kinds=[self.kinds[row] for row in places] if self.kinds else [],
            stated_bounds=None if self.stated_bounds is None else self.stated_bounds[:, rows],
            in_percent=None if self.in_percent is None else self.in_percent[rows],
        )

    def with_variables(self, names: Sequence[str]) -> "Samples":
        places = list(map(self.place_of, names))
        return replace(
            self,
            variables=list(names),
            units={
                name: unit
                for name, at in zip(names, places, strict=True)
                if (unit := self.units.get(self.variables[at]))
            },
            checks=self.checks and self.checks.with_variables(names),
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
    given = list(filter(None, [grade_column, id_column, group_column, *ignore]))
    table, notes = read_lab_table(path, given, sheet)
    grade_column, group_column = (
        cells.column_for(table, grade_column),
        group_column and cells.column_for(table, group_column),
    )
    roles = [grade_column, *filter(None, [group_column]), *columns.named(table.names, columns.ROLES)]
    # In a fixed order, so that the order of the columns does not change the model.
    names = sorted(_possible_assays(table, [*given, *roles]), key=column_key)
    if len(variables := [name for name in names if cells.hold_numbers(table.column(name))]) > MAX_VARIABLES:
        raise InputError(f"{path} has over {MAX_VARIABLES} columns of numbers, which is the limit. Remove some.")
    if not variables:
        raise InputError(f"{path} has 0 columns of numbers. Training needs from 1 to {MAX_VARIABLES}.")
    unmerge(table, variables)
    found = sample_rows(table, variables, id_column, None, roles)
    table, id_column, notes = found.table, found.id_column, notes + found.notes
    others = [name for name in names if name not in (*variables, id_column)]
    notes += [f"Left out the column {name!r}, which does not hold numbers." for name in others]
    if weights := cells.tonnes_columns(table):
        notes.append(f"Left out the column {weights[0]!r}, which says how much there is and not how good it is.")
    holes = next(iter(columns.named(table.names, columns.HOLE)), None)
    if holes and not group_column and len(set(table.column(holes))) >= MIN_HOLES:
        group_column = holes
        notes.append(f"Validation keeps the rows of each {holes!r} together. Name another column with --group.")
    sources = [cells.Source(_with_unit(name, found.units.get(name, "")), name) for name in variables]
    samples, variables = _samples(table, sources, id_column, group_column), [each.variable for each in sources]
    samples = replace(samples, grades=table.column(grade_column))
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


def _possible_assays(table: Table, taken: Sequence[str]) -> list[str]:
    """The columns with no other role."""
    roles = [*columns.ROLES, *columns.HOLE, *columns.SAMPLE, *columns.SERIAL]
    keys = set(
        map(variable_key, [*taken, *ID_COLUMNS, *columns.named(table.names, roles), *cells.tonnes_columns(table)])
    )
    return [
        name for name in table.names if name and variable_key(name) not in keys and not controls.names_originals(name)
    ]


def _with_unit(name: str, unit: str) -> str:
    """A model's variable says so in its name if it is a share in another unit than percent."""
    is_other = (known := unit_of(unit)) and known.quantity == SHARE and known != PERCENT
    return f"{name} ({unit})" if is_other and not split_unit(name)[1] else name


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
    *,
    date_order: DateOrder | None = None,
    tonnes_column: str | None = None,
    every_column: bool = False,
    limits: Limits | None = None,
    needs_dates: bool = True,
    needs_tonnes: bool = True,
) -> tuple[Samples, Table]:
    """Read rows to grade, and the same rows as the lab wrote them. With no IDs, rows are counted from 1.

    `every_column` adds the table's other assays after the `variables`. Values are converted to the units that
    `limits` or the variables' names state. Dates that can be read in two ways raise AmbiguousDatesError.
    Without `needs_dates` or `needs_tonnes`, those that cannot be read are left empty.
    """
    table, notes = read_lab_table(path, [*variables, *filter(None, [lot_column, date_column, tonnes_column])], sheet)
    for given, patterns in ((lot_column, columns.LOT), (date_column, columns.DATE)):
        table, found_notes = (table, []) if given else with_title_column(table, patterns)
        notes += found_notes
    limits = limits or NO_LIMITS
    assays = {name: cells.column_for(table, name, limits) for name in variables}
    taken = [*assays.values(), *filter(None, [id_column])]
    roles = cells.find_roles(table, taken, lot_column, date_column, tonnes_column)
    if every_column:
        others = _possible_assays(table, [*taken, *filter(None, [usual_id_column, *roles])])
        keys = Counter(map(variable_key, others))  # one that is there in two units keeps them in its names
        for name in others:
            if table.names.count(name) == 1 and cells.hold_numbers(table.column(name)):
                assays[name if keys[variable_key(name)] > 1 else split_unit(name)[0]] = name
    if not 0 < len(assays) <= MAX_VARIABLES:
        raise InputError(f"{path} has {len(assays)} columns of assays. It needs from 1 to {MAX_VARIABLES}.")
    unmerge(table, [*assays.values(), *filter(None, [roles.tonnes])])
    not_ids = [*filter(None, roles), *columns.named(table.names, [*columns.LOT, *columns.DATE])]
    rows = sample_rows(table, list(assays.values()), id_column, usual_id_column, not_ids)
    sources = [
        cells.source(rows, name, column, limits, is_required=name in variables)
        for name, column in assays.items()
        if name in variables or column != rows.id_column
    ]
    days = cells.days(rows, roles.date, date_order, needs_dates)
    samples = _in_lots(_samples(rows.table, sources, rows.id_column), rows.table, roles, days)
    notes += rows.notes + cells.role_notes(rows.table, roles) + [each.note for each in sources if each.note]
    if not rows.id_column and all(samples.lots) and len(set(samples.lots)) == len(samples.lots):
        samples = replace(samples, ids=samples.lots)  # a table of stock
    elif not rows.id_column:
        notes.append("No column of IDs was found, so the rows are numbered from 1. Name one with --id.")
    elif "" in samples.ids:
        notes.append(
            f"{samples.ids.count('')} rows have no ID. The first is line {samples.lines[samples.ids.index('')]}."
        )
    tonnes, checks = cells.tonnes(rows, roles.tonnes, needs_tonnes), _checks(rows, sources, roles, days, samples.ids)
    return replace(samples, notes=notes, tonnes=tonnes, checks=checks), rows.table


def _checks(
    rows: Rows, sources: list[cells.Source], roles: cells.Roles, days: dict[str, date], ids: list[str]
) -> Samples | None:
    if not rows.kinds:
        return None
    # A slip in a check's cell must not stop the samples from being graded.
    checks = _samples(rows.checks, [each._replace(is_required=False) for each in sources], rows.id_column)
    originals = controls.originals(rows.checks, checks.ids, rows.kinds, ids)
    return replace(_in_lots(checks, rows.checks, roles, days), kinds=rows.kinds, originals=originals)


def _in_lots(samples: Samples, table: Table, roles: cells.Roles, days: dict[str, date]) -> Samples:
    lots, dates, batches = (
        table.column(name) if name else samples.lots for name in (roles.lot, roles.date, roles.batch)
    )
    return replace(
        samples,
        lots=lots,
        dates=dates,
        days=list(map(days.get, dates)),
        batches=batches,
        lot_column=roles.lot,
        date_column=roles.date,
        tonnes_column=roles.tonnes,
        batch_column=roles.batch,
    )


def _samples(
    table: Table, sources: list[cells.Source], id_column: str | None, group_column: str | None = None
) -> Samples:
    values, bounds, below_limit, in_percent = cells.numbers(table, sources)
    ids = table.column(id_column) if id_column else [str(row + 1) for row in range(len(table.rows))]
    # Repeat assays of one sample stay together too.
    groups, blanks = table.column(group_column) if group_column else ids, [""] * len(ids)
    return Samples(
        ids=ids,
        variables=[each.variable for each in sources],
        values=values,
        below_limit=below_limit,
        stated_bounds=bounds,
        in_percent=in_percent,
        grades=blanks,
        groups=[group or f"row {number}" for number, group in enumerate(groups, start=1)],
        id_column=id_column,
        lots=blanks,
        dates=blanks,
        kinds=["sample"] * len(ids),
        lines=table.lines,
        units={each.variable: each.unit for each in sources if each.unit},
    )
