"""The one reader for tables: manifests, labels and assays, as CSV or as spreadsheets."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from operator import itemgetter
from pathlib import Path

from models.errors import InputError, did_you_mean
from models.files.grids import MAX_TITLE_ROWS, SPREADSHEETS, Covered, Grid, read_grids, require_at_most, text_heads
from models.files.limits import MAX_CELLS
from models.impact.lengths import split_header

Key = Callable[[str], str]  # what two names share if they are the same column's
RowLikeness = Callable[[list[str]], tuple[int, ...]]  # the header is the row for which this is greatest


@lru_cache(2**12)
def column_key(name: str) -> str:
    """What is left of a column's name without its case, spacing and subscripts."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def label_key(label: str) -> str:
    """What is left of a label without its case and spacing."""
    return " ".join(unicodedata.normalize("NFC", label).casefold().split())


class MissingColumnError(InputError):
    """The file can be read, but lacks a column or sheet that was asked for."""


class SeveralSheetsError(InputError):
    """More than one sheet could be the table."""

    def __init__(self, path: Path, sheets: list[str]) -> None:
        super().__init__(f"{path}: sheets {sheets} all have the columns. Save the one to read on its own.")
        self.sheets = sheets


@dataclass(frozen=True)
class Table:
    """A table whose cells are all text. `lines` gives each row's number as an editor or spreadsheet shows it."""

    path: Path
    names: list[str]
    rows: list[list[str]]
    lines: list[int]
    sheet: str = ""
    titles: list[list[str]] = field(default_factory=list)
    """The rows above the header."""

    @property
    def is_spreadsheet(self) -> bool:
        return self.path.suffix.lower() in SPREADSHEETS

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            places.setdefault(column_key(name), []).append(place)
        return places

    def has(self, name: str) -> bool:
        return column_key(name) in self._places

    def column(self, name: str) -> list[str]:
        """The cells of a column, or blanks where the table has no such column."""
        places = self._places.get(column_key(name), [])
        if len(places) > 1:
            raise InputError(f"{self.path} has {len(places)} columns named {name!r}. Rename or remove one.")
        return list(map(itemgetter(places[0]), self.rows)) if places else [""] * len(self.rows)

    def length_column(self, name: str) -> str | None:
        """The header of a column such as `length_mm`, which the table may have in another unit or with none."""
        stem = split_header(name)[0]
        found = [each for each in self.names if stem and split_header(each)[0] == stem]
        return name if self.has(name) else max(found, key=lambda each: bool(split_header(each)[1]), default=None)

    def error(self, row: int, problem: str) -> InputError:
        sheet = f", sheet {self.sheet}" * bool(self.sheet)
        return InputError(f"{self.path}{sheet}, line {self.lines[row]}: {problem}")


def read_table(path: Path, required: Sequence[str], sheet: str | None = None) -> Table:
    """Read a table. Its header is the row that names most of the `required` columns, and rows above are titles."""
    return table_in(path, _grids(path, required), required, sheet)


def table_in(
    path: Path,
    grids: dict[str, Grid],
    required: Sequence[str],
    sheet: str | None = None,
    key: Key = column_key,
    likeness: RowLikeness | None = None,
) -> Table:
    """The table in a file's grids. A caller may have its own ways to match names and to tell the header."""
    if sheet and path.suffix.lower() in SPREADSHEETS:
        chosen = sheet if sheet in grids else next((name for name in grids if label_key(name) == label_key(sheet)), "")
        if not chosen:
            raise MissingColumnError(f"{path} has no sheet {sheet!r}. It has: {', '.join(grids)}.")
        return _with_rows(path, [_table(path, [grids[chosen]], required, chosen, key, likeness)])[0]
    if len(holding := _holding(grids, required, key)) > 1 and required:
        raise SeveralSheetsError(path, holding)
    return _with_rows(path, [_table(path, grids.values(), required, "", key, likeness)])[0]


def read_tables(path: Path, required: Sequence[str], sheets: Sequence[str] = ()) -> tuple[list[Table], list[str]]:
    """Read the sheets whose names match a pattern, or else all that have the columns.

    Also returns the names of the sheets that hold something and were left out.
    """
    grids = _grids(path, required)
    if sheets and path.suffix.lower() in SPREADSHEETS:
        chosen = [name for name in grids if any(fnmatchcase(name.casefold(), each.casefold()) for each in sheets)]
        if not chosen:
            raise MissingColumnError(f"{path} has no sheet {' or '.join(sheets)}. It has: {', '.join(grids)}.")
    else:
        chosen = _holding(grids, required)
    tables = [_table(path, [grids[name]], required, name) for name in chosen if grids[name]]
    left_out = [name for name, grid in grids.items() if grid and name not in chosen]
    return _with_rows(path, tables if chosen else [_table(path, grids.values(), required)]), left_out


def _grids(path: Path, required: Sequence[str]) -> dict[str, Grid]:
    return read_grids(path, lambda rows: (-_lacking(rows, required),))


def _holding(grids: dict[str, Grid], required: Sequence[str], key: Key = column_key) -> list[str]:
    return [name for name, grid in grids.items() if not _lacking((row for _, row in grid), required, key)]


def _lacking(rows: Iterable[list[str]], required: Sequence[str], key: Key = column_key) -> int:
    """How many of the names the best of the first rows lacks."""
    wanted = set(map(key, required))
    return min((len(wanted - set(map(key, row))) for row in islice(rows, MAX_TITLE_ROWS)), default=len(wanted))


def _with_rows(path: Path, tables: list[Table]) -> list[Table]:
    if not any(table.rows for table in tables):
        raise InputError(f"{path} has a header and no rows. Add at least one.")
    return tables


def _table(
    path: Path,
    grids: Iterable[Grid],
    required: Sequence[str],
    sheet: str = "",
    key: Key = column_key,
    likeness: RowLikeness | None = None,
) -> Table:
    where = f"{path}, sheet {sheet}" if sheet else path
    likeness = likeness or (lambda row: (-_lacking([row], required, key), sum(map(bool, row))))
    candidates = [(likeness(row), at, grid) for grid in grids for at, (_, row) in enumerate(grid[:MAX_TITLE_ROWS])]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header row with {', '.join(required) or 'names'}.")
    _, header, grid = max(candidates, key=itemgetter(0))
    (_, names), body = grid[header], grid[header + 1 :]
    require_at_most(path, len(names) * len(body), MAX_CELLS, f"cells under its header of {len(names):,} columns")
    table, keys = Table(path, names, [], [], sheet, [row for _, row in grid[:header]]), set(map(key, names))
    for name in required:
        if key(name) not in keys:
            found = ", ".join(filter(None, names))[:300]
            raise MissingColumnError(
                f"{where} has no column {name!r}. Its columns are: {found}.{did_you_mean(name, names)}"
            )
    for line, row in body:
        if any(row[len(names) :]):
            raise InputError(
                f"{where}, line {line}: {len(row)} cells under a header of {len(names)}. "
                "Put quotes round cells that hold the separator, such as decimal commas."
            )
        if row != names:
            row[len(names) :] = [""] * (len(names) - len(row))  # cuts or pads it, with no second copy
            table.rows.append(row)
            table.lines.append(line)
    return table


def unmerge(table: Table, kept: Sequence[str] = ()) -> None:
    """Repeat a merged cell on each of its rows. In the `kept` columns, that would count one measurement twice."""
    places = [place for place, name in enumerate(table.names) if name not in kept]
    for above, row in pairwise(table.rows) if table.is_spreadsheet else ():
        for place in places:
            if isinstance(cell := row[place], Covered) and cell.text == above[place]:
                row[place] = cell.text


def looks_like_table(path: Path, columns: Sequence[str]) -> bool:
    """Whether it is a spreadsheet, or text with a line that names the columns. A recording may be .csv too."""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt", ""):
        return path.suffix.lower() in SPREADSHEETS
    return any(not _lacking(rows, columns) for rows in text_heads(path))


def require_one_spelling(path: Path, labels: Iterable[str]) -> None:
    """Refuse labels that differ only in case or spacing, since Sound and sound would be two classes."""
    spellings: dict[str, str] = {}
    for label in labels:
        if (first := spellings.setdefault(label_key(label), label)) != label:
            raise InputError(f"{path} has both {first!r} and {label!r}. Spell them alike, or name them apart.")
