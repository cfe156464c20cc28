"""Reads the saw line's table of findings into rows."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge.plant.crack_places import PLACE_NAMES, read_place
from edge.plant.sheet_mapping import Columns, DateOrderError, SheetMapping
from edge.plant.store.findings import NO_PLACE, CrackPlace
from models.errors import InputError
from models.files.limits import MAX_TABLE_BYTES
from models.files.numbers import NumberReader
from models.files.spreadsheets import read_sheets
from models.files.table_writer import unguarded
from models.files.tables import (
    HEAD_CHARACTERS,
    MAX_TITLE_ROWS,
    SEPARATORS,
    SPREADSHEETS,
    MissingColumnError,
    Table,
    column_key,
    read_tables,
    read_text,
)

MOST_HEADERS = 200  # that a person is asked to choose from
USUAL_HEADERS = {
    "specimen": ["block", "block id", "block no", "bloque", "nº bloque", "id", "slab", "tabla"],
    "label": ["finding", "result", "defect", "hallazgo", "resultado", "defecto", "estado"],
    "slab": ["slab no", "tabla", "nº tabla"],
}


class Row(NamedTuple):
    """`place` names its sheet and line. `slab` is the cell of the slab column, if there is one."""

    place: str
    specimen: str
    word: str
    slab: str
    tested: date | None
    sawn: date | None
    crack: CrackPlace


def read_rows(path: Path, mapping: SheetMapping) -> tuple[list[Row], list[str]]:
    """The rows, and the names of the sheets that were left out because they lack the columns."""
    columns = mapping.columns
    try:
        tables, left_out = read_tables(path, columns.required, mapping.sheets)
    except MissingColumnError as error:
        # The store remembers its mapping, which must not shut out a table with the usual headers.
        columns, tables = Columns(), []
        with suppress(InputError):
            tables, left_out = read_tables(path, columns.required)
        if not tables or mapping.columns == columns:
            raise MissingColumnError(f"{error} A mapping (--mapping) can name other columns and sheets.") from error
    return [row for table in tables for row in _rows(table, columns, mapping, len(tables) > 1)], left_out


def _rows(table: Table, columns: Columns, mapping: SheetMapping, name_sheet: bool) -> Iterator[Row]:
    names = map(columns.header, ["specimen", "label", "slab", "tested", "sawn"])
    places_cm = [table.column(columns.header(name)) for name in PLACE_NAMES]
    numbers = NumberReader(cell for column in places_cm for cell in column)
    for row, (specimen, word, slab, *cells) in enumerate(zip(*map(table.column, names), strict=True)):
        is_finding = word and not mapping.skips(word)
        try:
            tested, sawn = (mapping.day_of(cell) if cell and is_finding else None for cell in cells)
            place_cm = [column[row] for column in places_cm]
            crack = read_place(place_cm, numbers) if is_finding and any(place_cm) else NO_PLACE
        except DateOrderError as error:
            raise DateOrderError(str(table.error(row, str(error))), error.cell) from None
        except ValueError as error:
            raise table.error(row, str(error)) from None
        yield Row(f"{table.sheet} " * name_sheet + str(table.lines[row]), specimen, word, slab, tested, sawn, crack)


def headers_of(path: Path) -> list[str]:
    """The likely headers of each sheet of a file whose columns are not known yet."""
    if path.suffix.lower() in SPREADSHEETS:
        found = [_header(row for _, row in sheet) for sheet in read_sheets(path).values()]
    else:
        lines = read_text(path, MAX_TABLE_BYTES)[:HEAD_CHARACTERS].splitlines()
        found = [max((_header(csv.reader(lines, delimiter=each)) for each in SEPARATORS), key=_wordiness)]
    headers = {column_key(name): unguarded(name) for header in found for name in header if name.isprintable()}
    return list(headers.values())[:MOST_HEADERS]


def _header(rows: Iterable[list[str]]) -> list[str]:
    filled = ([" ".join(cell.split()) for cell in row if cell.strip()] for row in islice(rows, MAX_TITLE_ROWS))
    return max(filled, key=_wordiness, default=[])


def _wordiness(cells: list[str]) -> int:
    """A header has more cells without digits than a title above it, or a row of IDs below."""
    return sum(not any(map(str.isdigit, cell)) for cell in cells)


def likely_columns(headers: list[str], columns: Columns) -> dict[str, str]:
    """The header that each column seems to have, for a person to check."""
    by_key, found = {column_key(header): header for header in headers}, dict[str, str]()
    for name in Columns.__struct_fields__:
        keys = map(column_key, [columns.header(name), name, *USUAL_HEADERS.get(name, [])])
        if key := next((key for key in keys if key in by_key), None):
            found[name] = by_key.pop(key)
    return found
