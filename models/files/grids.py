"""Reads the cells of a CSV file or spreadsheet as text, before anything is known of its header."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Self

from models.errors import InputError
from models.files.limits import MAX_CELLS, MAX_COLUMNS, MAX_LINES, MAX_TABLE_BYTES
from models.files.table_writer import unguarded

MAX_TITLE_ROWS = 50  # more than a lab report's letterhead takes
HEAD_CHARACTERS = 100_000  # under the longest cell that csv takes, since a wrong separator makes a line one cell
REMEMBERED_CELLS = 2**16  # cells that recur are tidied once, and share their memory
SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
SEPARATORS = ",;\t|"
# How people stop a spreadsheet from changing a number: '007 or ="007".
_FORMULA_TEXT = re.compile(r'="([^"]*)"')
_KEPT_AS_TEXT = re.compile(rf"'(\d[\d.,/: -]*)|{_FORMULA_TEXT.pattern}")
Grid = list[tuple[int, list[str]]]  # the rows that are not empty, each with its number
Likeness = Callable[[list[list[str]]], tuple[int, ...]]  # how well some first rows hold the header that is sought


class Covered(str):
    """An empty cell that lies under a merged one, whose `text` it keeps."""

    text: str

    @classmethod
    def by(cls, text: str) -> Self:
        cell = cls()
        cell.text = text
        return cell


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text, in whichever encoding it was saved."""
    from bs4.dammit import UnicodeDammit  # a live station never loads it

    _require_at_most_bytes(path, max_bytes)
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def count_lines(text: str) -> int:
    return max(text.count("\n"), text.count("\r"))


def _require_at_most_bytes(path: Path, max_bytes: int) -> None:
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes >> 20} MiB. Split it into smaller files.")


def require_at_most(path: Path, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{path} has {count:,} {things}, and the limit is {limit:,}. Remove some, or split the file.")


def read_grids(path: Path, likeness: Likeness) -> dict[str, Grid]:
    """Each sheet by its name. Text is one sheet with no name, split by the separator that gives the best header."""
    if path.suffix.lower() not in SPREADSHEETS:
        return {"": _text_grid(path, likeness)}
    from models.files.spreadsheets import read_sheets

    _require_at_most_bytes(path, MAX_TABLE_BYTES)
    sheets = read_sheets(path)
    for grid in sheets.values():
        for _, row in grid:
            row[:] = (Covered.by(_tidy(cell.text)) if isinstance(cell, Covered) else _tidy(cell) for cell in row)
        grid[:] = [(line, row) for line, row in grid if any(row)]
    return sheets


def _text_grid(path: Path, likeness: Likeness) -> Grid:
    text = read_text(path, MAX_TABLE_BYTES)
    require_at_most(path, count_lines(text), MAX_LINES, "lines")
    try:
        separator = max(SEPARATORS, key=lambda each: likeness(_head(text, each)))
        require_at_most(path, text.count(separator) + count_lines(text), MAX_CELLS, "cells")
        grid = []
        for line, row in enumerate(_split(text, separator, strict=True), start=1):
            require_at_most(path, len(row), MAX_COLUMNS, "columns")
            if any(row):
                grid.append((line, row))
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Check its quotes, or save it again as CSV.") from error
    return grid


def text_heads(path: Path) -> list[list[list[str]]]:
    """The first rows of a text file, as each separator splits them."""
    text = read_text(path, MAX_TABLE_BYTES)
    return [_head(text, separator) for separator in SEPARATORS]


def _head(text: str, separator: str) -> list[list[str]]:
    return list(islice(_split(text[:HEAD_CHARACTERS], separator, strict=False), MAX_TITLE_ROWS))


def _split(text: str, separator: str, strict: bool) -> Iterator[list[str]]:
    # Strictness turns a quote that is never closed into an error, where it would swallow the later rows.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")  # StringIO takes four bytes a letter
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    # A file that puts quotes round an apostrophe, as Tapstone's own do, means it as part of the text.
    marks = _FORMULA_TEXT if "\"'" in text else _KEPT_AS_TEXT

    @lru_cache(REMEMBERED_CELLS)
    def read(cell: str) -> str:
        kept = marks.fullmatch(cell := _tidy(cell))
        return "".join(kept.groups("")) if kept else unguarded(cell)

    return (list(map(read, row)) for row in rows)


def _tidy(cell: str) -> str:
    """Strip spaces and the NULs that pad fixed-width exports, and spell each accented letter in one way."""
    return unicodedata.normalize("NFC", cell.strip("\0").strip())
