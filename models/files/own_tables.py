"""Reads a table whose columns have their owner's names, so that no name can be required of it."""

from collections.abc import Callable
from pathlib import Path

from models.errors import InputError
from models.files.grids import MAX_TITLE_ROWS, read_grids
from models.files.tables import Table, table_in


def read_own_table(path: Path, is_header: Callable[[str], object], sheet: str = "") -> tuple[Table, list[str]]:
    """The table under the row with most cells that look like headers, and the sheets that hold anything."""

    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(bool(is_header(cell)) for cell in row), sum(map(bool, row))

    grids = read_grids(path, lambda rows: max(map(likeness, rows), default=()))
    if not (
        best := {name: max(likeness(row) for _, row in grid[:MAX_TITLE_ROWS]) for name, grid in grids.items() if grid}
    ):
        raise InputError(f"{path} is empty. It needs a header row, and a row for each block.")
    return table_in(path, grids, [], sheet or max(best, key=best.__getitem__), likeness=likeness), list(best)
