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
from models.files.grids import MAX_TITLE_ROWS, Grid, read_grids
from models.files.numbers import is_no_value, is_number
from models.files.tables import SeveralSheetsError, Table, table_in

MAX_ROWS = 500_000  # far beyond a lab's table, but it bounds time and memory
MAX_ROWS_ACROSS = 300  # a table with more rows has one for each sample
NAME_COLUMNS = 3  # where samples run across, the variables' names are in one of the first columns
_HEADERS = [*columns.SAMPLE, *columns.LOT, *columns.DATE, *columns.TONNES]


def read_lab_table(path: Path, required: Sequence[str], sheet: str | None) -> tuple[Table, list[str]]:
    """The table and notes on its shape. A required name finds its column with or without a unit."""
    wanted = set(map(variable_key, required))

    def likeness(row: list[str]) -> tuple[int, int, int]:
        usual = 0 if wanted else len(columns.named(row, _HEADERS)) + sum(map(names_a_share, row))
        return len(wanted & set(map(variable_key, row))), usual, sum(map(bool, row))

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

    def is_variable(cell: str) -> bool:
        return variable_key(cell) in wanted if wanted else names_a_share(cell) and not unit_of(cell)

    if not 0 < len(grid) <= MAX_ROWS_ACROSS:
        return None
    width = max(len(row) for _, row in grid)
    for side in range(min(NAME_COLUMNS, width)):
        rows = [row[side:] + [""] * (width - max(len(row), side)) for _, row in grid]
        named = [row for row in rows if is_variable(row[0])]
        if columns.named((cell for _, row in grid for cell in row[:side]), _HEADERS):
            break  # a list with a row for each result
        most_in_a_row = max(sum(map(is_variable, row[1:])) for row in rows[:MAX_TITLE_ROWS])
        are_all_here = len(named) == len({variable_key(row[0]) for row in named}) > most_in_a_row
        if are_all_here and all(_holds_results(row[1:]) for row in named):
            _name_the_ids(rows[: rows.index(named[0])], named)
            lines = enumerate(zip(*(row for row in rows if any(row[1:])), strict=True), start=side + 1)
            return [(line, list(cells)) for line, cells in lines if any(cells)]
    return None


def _name_the_ids(above: list[list[str]], results: list[list[str]]) -> None:
    """The IDs often stand beside the heading of the variables, such as Analyte. That row is called Sample."""
    places = [place for place in range(1, len(results[0])) if any(is_number(row[place]) for row in results)]
    if not columns.named((row[0] for row in above), columns.SAMPLE):
        for row in reversed(above):
            if not columns.named(row[:1], [*_HEADERS, *columns.BATCH]) and _look_like_ids([row[at] for at in places]):
                row[0] = "Sample"
                return


def _holds_results(cells: list[str]) -> bool:
    words = [cell for cell in cells if not (is_number(cell) or is_no_value(cell) or unit_of(cell))]
    numbers = sum(map(is_number, cells))
    return len(words) <= numbers and any(cells)


def _look_like_ids(cells: list[str]) -> bool:
    return (
        all(cells) and len(set(cells)) > len(cells) / 2 and not any(re.fullmatch(r"<?\d*[.,]\d+", it) for it in cells)
    )


def with_title_column(table: Table, patterns: Sequence[str]) -> tuple[Table, list[str]]:
    """Where no column has the role, a title such as `Lot: L-7` gives it to every row."""
    if columns.named(table.names, patterns) or not (found := _stated(table.titles, patterns)):
        return table, []
    (name, text), *others = found
    if others or _stated([row for row in table.rows if row.count("") >= len(row) - 2], patterns):
        return table, [f"{name!r} is given more than once, outside the columns, so it was not read. Give it a column."]
    table = replace(table, names=[*table.names, name], rows=[[*row, text] for row in table.rows])
    return table, [f"Every row has the {name!r} from above the table: {text}."]


def _stated(rows: list[list[str]], patterns: Sequence[str]) -> list[tuple[str, str]]:
    """The names and values that stand side by side, or in one cell with a colon or space between them."""
    pairs: list[tuple[str, str]] = []
    for row in rows:
        cells = [
            part.strip() for cell in row for part in re.split(r"(?<!\d):|(?<=[a-z.#]) (?=\S*\d)", cell, maxsplit=1)
        ]
        cells = list(filter(None, cells))
        pairs += pairwise(cells)
    names = columns.named({name for name, text in pairs if re.search(r"\d", text)}, patterns)
    return [pair for pair in dict.fromkeys(pairs) if pair[0] in names[:1]]
