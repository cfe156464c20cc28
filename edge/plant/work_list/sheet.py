"""Reads the yard's own sheet into listings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from edge.plant.crew.measuring import LONGEST_SIDE_MM, SMALLEST_BLOCK_MM, typed_id
from edge.plant.store.work_list import Listing
from edge.plant.work_list.headers import FIELDS, SIDES, guess_columns, meaning_of, unit_in, unit_named
from edge.plant.work_list.measures import MEASURES, MeasureReader, split_size
from edge.reports.language import _
from models.errors import InputError, did_you_mean
from models.files.own_tables import read_own_table
from models.physics.shape import SizeMm

MOST_COLUMNS, LONGEST_CELL = 200, 2000
HEAVIEST_KG = 500_000  # beyond this, the unit is wrong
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
    """With no column for the ID it has no rows, and a person must choose one."""
    table, sheets = read_own_table(path, meaning_of, choices.sheet)
    if len(table.names) > MOST_COLUMNS:
        raise InputError(_("The sheet has over {count} columns. Remove some.", count=MOST_COLUMNS))
    headers, body = table.names, list(zip(table.lines, table.rows, strict=True))
    if all(unit_named(cell) for cell in table.rows[0] if cell) and len(body) > 1:  # a row of units under the header
        headers = [f"{name} {unit}" for name, unit in zip(headers, body.pop(0)[1], strict=True)]
    names = _distinct(headers)
    sheet = Sheet(table.sheet, sheets, names, _chosen_columns(names, choices.columns), choices.id_digits)
    kept = [place for place, header in enumerate(headers) if header.strip() or any(row[place] for row in table.rows)]
    records = [(line, {names[place]: row[place] for place in kept}) for line, row in body]
    if "id" in sheet.columns:
        records = [(line, cells) for line, cells in records if not _TOTAL.fullmatch(cells.get(sheet.columns["id"], ""))]
        reader = _RowReader(sheet, [cells for _line, cells in records], choices)
        for line, cells in records:
            reader.add(line, cells)
    return sheet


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
        self._readers = {
            "weight": MeasureReader(MEASURES["weight"], (self._cell(cells, "weight") for cells in records)),
            "size": MeasureReader(MEASURES["size"], (side for cells in records for side in self._sides(cells))),
        }
        for kind, meanings in {"weight": ["weight"], "size": [*SIDES, "size"]}.items():
            if (chosen := choices.units.get(kind)) and chosen not in MEASURES[kind]:
                raise InputError(f"{chosen!r} is no unit of {kind}. Choose from: {', '.join(MEASURES[kind])}.")
            stated = {each: unit_in(sheet.columns[each]) for each in meanings if each in sheet.columns}
            known = {each: unit for each, unit in stated.items() if unit in MEASURES[kind]}
            usual = next(iter(known.values()), None) or self._readers[kind].likely_unit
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
            weight_kg = self._weight(cells)
        except ValueError:
            text = _("The weight cannot be read. Check its number, and its unit.")
            problems.append(Problem(line, specimen, text, is_left_out=False))
        try:
            size_mm = self._size(cells)
        except ValueError:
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

    def _weight(self, cells: dict[str, str]) -> float | None:
        weight_kg = self._readers["weight"].read(self._cell(cells, "weight"), self._sheet.units.get("weight"))
        if weight_kg and weight_kg > HEAVIEST_KG:
            raise ValueError(weight_kg)
        return weight_kg

    def _size(self, cells: dict[str, str]) -> SizeMm | None:
        read, units, sides = self._readers["size"].read, self._sheet.units, self._sides(cells)
        names = SIDES if self._has_sides(cells) else ["size"] * len(sides)
        sides_mm = [read(side, units.get(name)) or 0 for side, name in zip(sides, names, strict=True)]
        if not any(sides_mm):
            return None
        length, width, height = sides_mm
        if min(sides_mm) < 1 or not SMALLEST_BLOCK_MM <= max(sides_mm) <= LONGEST_SIDE_MM:
            raise ValueError(sides_mm)
        return length, width, height

    def _sides(self, cells: dict[str, str]) -> list[str]:
        if self._has_sides(cells):
            return [self._cell(cells, side) for side in SIDES]
        return split_size(self._cell(cells, "size"))

    def _has_sides(self, cells: dict[str, str]) -> bool:
        return any(self._cell(cells, side) for side in SIDES)

    def _cell(self, cells: dict[str, str], meaning: str) -> str:
        return cells.get(self._sheet.columns.get(meaning, ""), "")
