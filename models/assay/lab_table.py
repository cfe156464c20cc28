"""Reads a lab's table, and brings it to one shape: a row for each sample, with its own lot and date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from models.assay import columns
from models.assay.unit_names import unit_of, variable_key
from models.assay.units import names_a_share
from models.errors import InputError
from models.files.grids import MAX_TITLE_ROWS, Covered, Grid, read_grids
from models.files.numbers import is_no_value, is_number
from models.files.tables import SeveralSheetsError, Table, table_in

MAX_ROWS = 500_000  # far beyond a lab's table, but it bounds time and memory
NAME_COLUMNS = 3  # where samples run across, the variables' names are in one of the first columns
_HEADERS = [*columns.SAMPLE, *columns.LOT, *columns.DATE, *columns.TONNES]


def read_lab_table(path: Path, required: Sequence[str], sheet: str | None) -> tuple[Table, list[str]]:
    """The table and notes on its shape. A required name finds its column with or without a unit."""
    wanted = set(map(variable_key, required))

    def likeness(row: list[str]) -> tuple[int, int, int]:
        usual = len(columns.named(row, _HEADERS)) + sum(map(names_a_share, row))
        return len(wanted & set(map(variable_key, row))), 0 if wanted else usual, sum(map(bool, row))

    grids = read_grids(path, lambda rows: max((likeness(row)[: 2 + (not wanted)] for row in rows), default=()))
    turned = {name: across for name, grid in grids.items() if (across := _turned(grid, wanted))}
    try:
        table = table_in(path, grids | turned, required, sheet, variable_key, likeness)
    except SeveralSheetsError as error:
        raise InputError(f"{path}: sheets {error.sheets} all have the columns. Name one with --sheet.") from error
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"{path} has over {MAX_ROWS} rows. Split it into smaller files.")
    is_turned = any(table.names is grid[0][1] for grid in turned.values())
    return table, ["The samples run across the columns, so each line number counts columns."] * is_turned


def _turned(grid: Grid, wanted: set[str]) -> Grid | None:
    """The grid with its columns as rows, if the variables are named down its side."""
    head = [row for _, row in grid[: 4 * MAX_TITLE_ROWS]]

    def is_variable(cell: str) -> bool:
        return variable_key(cell) in wanted if wanted else names_a_share(cell) and not unit_of(cell)

    for side in range(NAME_COLUMNS):
        named = [row for row in head if row[side:] and is_variable(row[side])]
        keys = {variable_key(row[side]) for row in named}
        in_a_row = max((len(set(map(variable_key, filter(is_variable, row)))) for row in head), default=0)
        if named and len(named) == len(keys) >= in_a_row and all(_holds_results(row[side + 1 :]) for row in named):
            break
    else:
        return None
    if len(grid) > len(head) or columns.named((cell for row in head for cell in row[:side]), _HEADERS):
        return None  # a list with a row for each result
    width = max(map(len, head))
    rows = [row[side:] + [""] * (width - len(row)) for row in head if row[side:]]
    results = [
        place
        for place in range(1, width - side)
        if any(is_number(row[side + place :][0]) for row in named if row[side + place :])
    ]
    if not columns.named((row[0] for row in rows), columns.SAMPLE):
        above = rows[: next(at for at, row in enumerate(rows) if is_variable(row[0]))]
        above = [row for row in above if not columns.named(row[:1], [*_HEADERS, *columns.BATCH])]
        if ids := next((row for row in reversed(above) if _are_distinct([row[place] for place in results])), None):
            ids[0] = "Sample"
    lines = enumerate(
        map(list, zip(*(row for row in rows if any(row[1:]) or is_variable(row[0])), strict=True)), side + 1
    )
    return [(line, cells) for line, cells in lines if any(cells)]


def _holds_results(cells: list[str]) -> bool:
    words = [cell for cell in cells if not (is_number(cell) or is_no_value(cell) or unit_of(cell))]
    numbers = sum(map(is_number, cells))
    return len(words) <= numbers and any(cells)


def _are_distinct(cells: list[str]) -> bool:
    return (
        all(cells) and len(set(cells)) > len(cells) / 2 and not any(re.fullmatch(r"<?\d*[.,]\d+", it) for it in cells)
    )


def unmerge(table: Table, kept: Sequence[str]) -> None:
    """Repeat a merged cell on each of its rows. In the `kept` columns, that would count one measurement twice."""
    places = [place for place, name in enumerate(table.names) if name not in kept]
    for above, row in pairwise(table.rows) if table.is_spreadsheet else ():
        for place in places:
            if isinstance(cell := row[place], Covered) and cell.text == above[place]:
                row[place] = cell.text


def with_title_column(table: Table, patterns: Sequence[str]) -> tuple[Table, list[str]]:
    """Where no column has the role, a title such as `Lot: L-7` gives it to every row."""
    if columns.named(table.names, patterns) or not (found := _stated(table.titles, patterns)):
        return table, []
    (name, text), *others = found
    if others or _stated([row for row in table.rows if "" in row], patterns):
        return table, [f"{name!r} is given more than once, outside the columns, so it was not read. Give it a column."]
    table = replace(table, names=[*table.names, name], rows=[[*row, text] for row in table.rows])
    return table, [f"Every row has the {name!r} from above the table: {text}."]


def _stated(rows: list[list[str]], patterns: Sequence[str]) -> list[tuple[str, str]]:
    """The names and values that stand side by side, or in one cell with a colon or space between them."""
    pairs = []
    for row in rows:
        cells = [
            part.strip() for cell in row for part in re.split(r"(?<!\d):|(?<=[a-z.#]) (?=\S*\d)", cell, maxsplit=1)
        ]
        cells = list(filter(None, cells))
        pairs += pairwise(cells)
    names = columns.named({name for name, text in pairs if re.search(r"\d", text)}, patterns[:3])
    return [pair for pair in dict.fromkeys(pairs) if pair[0] in names[:1]]
