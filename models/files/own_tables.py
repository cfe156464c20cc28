"""Reads a table whose columns have their owner's names, so that no name can be required of it."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path

from models.errors import InputError
from models.files import tables
from models.files.limits import MAX_TABLE_BYTES
from models.files.tables import HEAD_CHARACTERS, MAX_TITLE_ROWS, SEPARATORS, SPREADSHEETS, Table


def read_own_table(path: Path, is_header: Callable[[str], object], sheet: str = "") -> tuple[Table, list[str]]:
    """The table under the row with most cells that look like headers, and the sheets that hold anything."""

    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(bool(is_header(cell)) for cell in row), sum(map(bool, row))

    header: list[str] = []
    if path.suffix.lower() not in SPREADSHEETS:
        head = tables.read_text(path, MAX_TABLE_BYTES)[:HEAD_CHARACTERS]
        rows = (row for mark in SEPARATORS for row in islice(tables._split(head, mark, strict=False), MAX_TITLE_ROWS))
        header = max(rows, key=likeness, default=[])
    grids = {name: grid for name, grid in tables._grids(path, list(filter(None, header))).items() if grid}
    if not grids:
        raise InputError(f"{path} is empty. It needs a header row, and a row for each block.")
    if sheet and sheet not in grids:
        raise InputError(f"{path} has no sheet {sheet!r}. It has: {', '.join(grids)}.")
    headers = {name: max((row for _, row in grid[:MAX_TITLE_ROWS]), key=likeness) for name, grid in grids.items()}
    sheet = sheet or max(headers, key=lambda name: likeness(headers[name]))
    table = tables._table(path, [grids[sheet]], list(filter(None, headers[sheet])), sheet)
    return tables._with_rows(path, [table])[0], list(grids)
