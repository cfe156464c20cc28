"""Reads the yard's own sheet into listings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from edge.plant.crew.measuring import typed_id
from edge.plant.store.work_list import Listing
from edge.plant.work_list.headers import FIELDS, SIDES, guess_columns, meaning_of, unit_in, unit_named
from edge.plant.work_list.measures import MEASURES, likely_unit, read_weight_kg
from edge.reports.language import _
from models.errors import InputError, did_you_mean
from models.files.grids import MAX_TITLE_ROWS, read_grids
from models.files.numbers import is_no_value
from models.files.tables import Table, table_in, unmerge
from models.impact.lengths import decimal_mark, find_measure
from models.impact.sizes import SMALLEST_BLOCK_MM, UnclearSizeError, read_size, split_size
from models.physics.shape import SizeMm

MOST_COLUMNS, LONGEST_CELL = 200, 2000
_TOTAL = re.compile(r"(sub|grand )?total(es|s| general)?:?", re.IGNORECASE)
_SHORTENED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What a person says about a sheet. All else is guessed. A column that is chosen as "" is not in the sheet."""

    sheet: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    id_digits: int = 0


class Problem(NamedTuple):
    line: int
    specimen: str
    text: str
    is_left_out: bool = True


class Row(NamedTuple):
    line: int
    listing: Listing


@dataclass
class Sheet:
    """`columns` has the header of each field, and `units` the unit of a weight or size whose cell names none."""

    name: str
    sheets: list[str]
    names: list[str]
    columns: dict[str, str]
    id_digits: int
    units: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_sheet(path: Path, choices: Choices) -> Sheet:
    """Read a yard's sheet. If no column holds the ID, it has no rows until a person chooses one."""
    table, sheets = _read_table(path, choices.sheet)
    if len(table.names) > MOST_COLUMNS:
        raise InputError(_("The sheet has over {count} columns. Remove some.", count=MOST_COLUMNS))
    headers, body = table.names, list(zip(table.lines, table.rows, strict=True))
    units = ["" if is_no_value(cell) else cell for cell in table.rows[0]]
    if all(map(unit_named, filter(None, units))) and len(body) > 1:  # a row of units under the header
        headers, body = [f"{name} {unit}" for name, unit in zip(headers, units, strict=True)], body[1:]
    names = _distinct(headers)
    sheet = Sheet(table.sheet, sheets, names, _chosen_columns(names, choices.columns), choices.id_digits)
    # A merged ID or weight would count twice if it were repeated.
    unmerge(table, [table.names[names.index(sheet.columns[it])] for it in ("id", "weight") if it in sheet.columns])
    kept = [place for place, header in enumerate(headers) if header.strip() or any(row[place] for row in table.rows)]
    records = [(line, {names[place]: row[place] for place in kept}) for line, row in body]
    if "id" in sheet.columns:
        records = [(line, cells) for line, cells in records if not _TOTAL.fullmatch(cells.get(sheet.columns["id"], ""))]
        reader = _RowReader(sheet, [cells for _line, cells in records], choices)
        for line, cells in records:
            reader.add(line, cells)
    return sheet


def _read_table(path: Path, sheet: str) -> tuple[Table, list[str]]:
    """The table under the row with most known headers, and the names of the sheets that hold anything."""

    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(bool(meaning_of(cell)) for cell in row), sum(map(bool, row))

    grids = read_grids(path, lambda rows: max(map(likeness, rows), default=()))
    best = {name: max(likeness(row) for _line, row in grid[:MAX_TITLE_ROWS]) for name, grid in grids.items() if grid}
    if not best:
        raise InputError(f"{path} is empty. It needs a header row, and a row for each block.")
    return table_in(path, grids, [], sheet or max(best, key=best.__getitem__), likeness=likeness), list(best)


def _distinct(headers: list[str]) -> list[str]:
    names: list[str] = []
    for place, header in enumerate(headers, start=1):
        name = " ".join(header.split())[:100]
        names.append(name if name and name not in names else f"{name} ({place})".strip())
    return names


def _chosen_columns(names: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    for meaning, name in chosen.items():
        if meaning not in FIELDS:
            raise InputError(f"A column cannot be {meaning!r}. Choose from: {', '.join(FIELDS)}.")
        if name and name not in names:
            problem = _("The sheet has no column {name}. It has: {names}.", name=name, names=", ".join(names))
            raise InputError(problem + did_you_mean(name, names))
    columns = guess_columns([name for name in names if name not in chosen.values()]) | dict(chosen)
    return {meaning: columns[meaning] for meaning in FIELDS if columns.get(meaning)}


class _RowReader:
    def __init__(self, sheet: Sheet, records: list[dict[str, str]], choices: Choices) -> None:
        self._sheet = sheet
        written = {
            "weight": [self._cell(cells, "weight") for cells in records],
            "size": [side for cells in records for side in self._sides(cells)],
        }
        self._size_mark = decimal_mark(written["size"])
        for kind, meanings in {"weight": ["weight"], "size": [*SIDES, "size"]}.items():
            if (chosen := choices.units.get(kind)) and chosen not in MEASURES[kind]:
                raise InputError(f"{chosen!r} is no unit of {kind}. Choose from: {', '.join(MEASURES[kind])}.")
            stated = {each: unit_in(sheet.columns[each]) for each in meanings if each in sheet.columns}
            known = {each: unit for each, unit in stated.items() if unit in MEASURES[kind]}
            usual = next(iter(known.values()), None) or likely_unit(kind, written[kind])
            sheet.units |= {each: chosen or known.get(each) or usual for each in stated}

    def add(self, line: int, cells: dict[str, str]) -> None:
        problems, written = self._sheet.problems, self._cell(cells, "id")
        try:
            specimen = self._specimen(written, cells)
        except InputError as error:
            problems.append(Problem(line, written[:40], str(error)))
            return

        weight_kg = size_mm = None
        try:
            weight_kg = read_weight_kg(self._cell(cells, "weight"), self._sheet.units.get("weight", ""))
        except ValueError:
            text = _("The weight cannot be read. Check its number, and its unit.")
            problems.append(Problem(line, specimen, text, is_left_out=False))
        try:
            size_mm = self._size(cells)
        except UnclearSizeError as error:
            text = _("{side} could be thousands or decimals. Write thousands with no mark.", side=error.side)
            problems.append(Problem(line, specimen, text, is_left_out=False))
        except InputError:
            text = _("The size cannot be read. Check its three sides, and their unit.")
            problems.append(Problem(line, specimen, text, is_left_out=False))
        stone, bench, order = (" ".join(self._cell(cells, each).split()) for each in ("stone", "bench", "order"))
        self._sheet.rows.append(Row(line, Listing(specimen, stone, bench, order, weight_kg, size_mm, cells)))

    def _specimen(self, written: str, cells: dict[str, str]) -> str:
        if not written:
            raise InputError(_("It has no block's ID."))
        if _SHORTENED_NUMBER.fullmatch(written):
            raise InputError(_("A spreadsheet has shortened this ID. Format the column as text."))
        if max(map(len, cells.values())) > LONGEST_CELL:
            raise InputError(_("A cell has over {count} characters. Shorten it.", count=LONGEST_CELL))
        specimen = typed_id(" ".join(written.split()))
        return specimen.zfill(self._sheet.id_digits) if specimen.isdecimal() else specimen

    def _size(self, cells: dict[str, str]) -> SizeMm | None:
        sides = self._sides(cells)
        if all(is_no_value(side) or ((measure := find_measure(side)) and not measure.value) for side in sides):
            return None
        units = [self._sheet.units.get(side if self._has_sides(cells) else "size", "") for side in SIDES]
        return read_size(sides, units, self._size_mark, SMALLEST_BLOCK_MM)

    def _sides(self, cells: dict[str, str]) -> list[str]:
        if self._has_sides(cells):
            return [self._cell(cells, side) for side in SIDES]
        return split_size(self._cell(cells, "size"))

    def _has_sides(self, cells: dict[str, str]) -> bool:
        return any(self._cell(cells, side) for side in SIDES)

    def _cell(self, cells: dict[str, str], meaning: str) -> str:
        return cells.get(self._sheet.columns.get(meaning, ""), "")
