"""Writes tables in which no cell can run as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from models.errors import InputError
from models.files.limits import MAX_LINES

Rows = Iterable[Sequence[object]]
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def guarded(cell: str) -> str:
    """Put an apostrophe before text that looks like a formula, so that a spreadsheet takes it as text."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_lines(header: Sequence[str], rows: Rows) -> Iterator[str]:
    """Yield CSV lines. Text is always quoted, so a spreadsheet that splits at semicolons finds no new cell in it."""
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def require_room(path: Path, row_count: int) -> None:
    if path.suffix.lower() == ".xlsx" and row_count >= MAX_LINES:
        raise InputError(f"{path} cannot hold over {MAX_LINES - 1:,} rows. Write a CSV file instead.")


def write_table(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write an xlsx file if the name says so, and otherwise CSV."""
    if path.suffix.lower() != ".xlsx":
        with path.open("w", encoding="utf-8", newline="") as text:
            text.writelines(csv_lines(header, rows))
        return
    from xlsxwriter import Workbook

    with path.open("wb") as file, Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(chain([header], rows)):
            require_room(path, line)
            for column, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write(line, column, cell)
                elif cell.startswith("<r>") and cell.endswith("</r>"):  # the library would take it for its own XML
                    sheet.write_rich_string(line, column, cell[0], cell[1], cell[2:])
                else:
                    sheet.write_string(line, column, cell)
