"""Reads the saw line's table of findings into rows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from edge.plant.crack_places import PLACE_NAMES, read_place
from edge.plant.sheet_mapping import Columns, DateOrderError, SheetMapping
from edge.plant.store.findings import NO_PLACE, CrackPlace
from models.errors import InputError
from models.files.grids import MAX_TITLE_ROWS, read_grids
from models.files.tables import MissingColumnError, Table, column_key, read_tables, unmerge
from models.impact.lengths import decimal_mark, split_header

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
    unmerge(table)
    texts = [table.column(columns.header(name)) for name in ("specimen", "label", "slab", "tested", "sawn")]
    ordered = list(map(mapping.with_order_of, texts[-2:]))
    headers = [table.length_column(header) or header for header in map(columns.header, PLACE_NAMES)]
    places, units = list(map(table.column, headers)), [split_header(header)[1] or "cm" for header in headers]
    mark = decimal_mark(chain(*places))
    for row, (specimen, word, slab, *cells) in enumerate(zip(*texts, strict=True)):
        is_finding = word and not mapping.skips(word)
        try:
            tested, sawn = (
                each.day_of(cell) if cell and is_finding else None for each, cell in zip(ordered, cells, strict=True)
            )
            place = [column[row] for column in places]
            crack = read_place(place, units, mark) if is_finding and any(place) else NO_PLACE
        except DateOrderError as error:
            raise DateOrderError(str(table.error(row, str(error))), error.cell) from None
        except ValueError as error:
            raise table.error(row, str(error)) from None
        yield Row(f"{table.sheet} " * name_sheet + str(table.lines[row]), specimen, word, slab, tested, sawn, crack)


def headers_of(path: Path) -> list[str]:
    """The likely headers of each sheet of a file whose columns are not known yet."""
    grids = read_grids(path, lambda rows: (_wordiness(_header(rows)),))
    found = [_header(row for _, row in grid) for grid in grids.values()]
    headers = {column_key(name): name for header in found for name in header if name.isprintable()}
    return list(headers.values())[:MOST_HEADERS]


def _header(rows: Iterable[list[str]]) -> list[str]:
    filled = ([" ".join(cell.split()) for cell in row if cell.strip()] for row in islice(rows, MAX_TITLE_ROWS))
    return max(filled, key=_wordiness, default=[])


def _wordiness(cells: list[str]) -> int:
    """How many cells have no digit. A header has more than a title above it, or a row of IDs below."""
    return sum(not any(map(str.isdigit, cell)) for cell in cells)


def likely_columns(headers: list[str], columns: Columns) -> dict[str, str]:
    """The header that each column seems to have, for a person to check."""
    by_key, found = {column_key(header): header for header in headers}, dict[str, str]()
    for name in Columns.__struct_fields__:
        keys = map(column_key, [columns.header(name), name, *USUAL_HEADERS.get(name, [])])
        if key := next((key for key in keys if key in by_key), None):
            found[name] = by_key.pop(key)
    return found
