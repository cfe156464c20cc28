"""The one reader for tables: manifests, labels and assays, as CSV or as spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from models.errors import InputError, did_you_mean
from models.files.table_writer import unguarded

MAX_TABLE_BYTES = 100 * 2**20
MAX_TITLE_ROWS = 50
SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
SEPARATORS = ",;\t|"
Grid = list[list[str]]


def column_key(name: str) -> str:
    """What is left of a column's name without its case, spacing and subscripts."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


@dataclass(frozen=True)
class Table:
    """Every cell is text. `lines` gives each row's number as an editor or spreadsheet shows it."""

    path: Path
    names: list[str]
    rows: Grid
    lines: list[int]

    def has(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.names)

    def column(self, name: str) -> list[str]:
        """The cells of a column, or blanks where the table has no such column."""
        places = [place for place, found in enumerate(self.names) if column_key(found) == column_key(name)]
        if len(places) > 1:
            raise InputError(f"{self.path} has {len(places)} columns named {name!r}. Rename or remove one.")
        return [row[places[0]] if places else "" for row in self.rows]

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The header is the row that names most of the `required` columns. Rows above it are titles."""
    wanted = set(map(column_key, required))
    candidates = [
        (len(wanted & set(map(column_key, row))), place, grid)
        for grid in _grids(path, wanted)
        for place, row in enumerate(grid[:MAX_TITLE_ROWS])
        if any(row)
    ]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header row with {', '.join(required)}.")
    _, header, grid = max(candidates, key=lambda c: (c[0], sum(map(bool, c[2][c[1]]))))
    names = grid[header]
    table = Table(path, names, [], [])
    for name in required:
        if not table.has(name):
            found = ", ".join(filter(None, names))[:300]
            raise InputError(f"{path} has no column {name!r}. Its columns are: {found}.{did_you_mean(name, names)}")
    for line, row in enumerate(grid[header + 1 :], start=header + 2):
        if any(row[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under a header of {len(names)}. "
                "Put quotes round cells that hold the separator, such as decimal commas."
            )
        if any(row) and row != names:
            table.rows.append((row + [""] * len(names))[: len(names)])
            table.lines.append(line)
    if not table.rows:
        raise InputError(f"{path} has a header and no rows. Add at least one.")
    return table


def looks_like_table(path: Path, columns: Sequence[str]) -> bool:
    """Whether it is a spreadsheet, or text with a line that names the columns. A recording may be .csv too."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        return path.suffix.lower() in SPREADSHEETS
    text, wanted = read_text(path, MAX_TABLE_BYTES)[:50_000], set(map(column_key, columns))
    return any(_most_named(_split(text, separator, strict=False), wanted) == len(wanted) for separator in SEPARATORS)


def require_one_spelling(path: Path, labels: Iterable[str]) -> None:
    """Sound and sound would otherwise be two classes."""
    spellings: dict[str, str] = {}
    for label in labels:
        if (first := spellings.setdefault(" ".join(label.casefold().split()), label)) != label:
            raise InputError(f"{path} has both {first!r} and {label!r}. Spell them alike, or name them apart.")


def read_text(path: Path, max_bytes: int) -> str:
    from bs4.dammit import UnicodeDammit

    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes >> 20} MiB. Split it into smaller files.")
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _grids(path: Path, wanted: set[str]) -> list[Grid]:
    if path.suffix.lower() in SPREADSHEETS:
        sheets = _sheets(path)
        holding = [name for name, grid in sheets.items() if _most_named(iter(grid), wanted) == len(wanted)]
        if len(holding) > 1:
            raise InputError(f"{path}: sheets {holding} all have the columns. Save the one to read on its own.")
        return list(sheets.values())
    text = read_text(path, MAX_TABLE_BYTES)
    try:
        separator = max(SEPARATORS, key=lambda s: _most_named(_split(text, s, strict=False), wanted))
        return [list(_split(text, separator, strict=True))]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotes, or save it again as CSV.") from error


def _most_named(rows: Iterator[list[str]], wanted: set[str]) -> int:
    return max((len(wanted & set(map(column_key, row))) for row in islice(rows, MAX_TITLE_ROWS)), default=0)


def _split(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    # Strictness turns a quote that is never closed into an error, where it would swallow the later rows.
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    return ([unguarded(_tidy(cell)) for cell in row] for row in rows)


def _tidy(cell: str) -> str:
    """An accent is one character or two, by who typed it, and fixed-width exports pad with NUL."""
    return unicodedata.normalize("NFC", cell.strip("\0").strip())


def _sheets(path: Path) -> dict[str, Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB. Split it into smaller files.")
    try:
        book = CalamineWorkbook.from_path(path)
        cells = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{path} is not a whole spreadsheet ({error}). Save it again.") from error
    # A spreadsheet keeps the whole number 7 as 7.0.
    return {
        name: [[f"{cell:.15g}" if isinstance(cell, float) else _tidy(str(cell)) for cell in row] for row in rows]
        for name, rows in cells.items()
    }
