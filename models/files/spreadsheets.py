"""Reads spreadsheets in a process of its own, with a limit on its memory.

The library sets aside room for the whole rectangle round a sheet's cells, and aborts its process if there is none.
One stray cell, or a few bytes that say "repeat", can ask for gigabytes.
"""

import json
import os
import re
import subprocess
import sys
import zipfile
from bisect import bisect_left, bisect_right
from contextlib import suppress
from itertools import product
from pathlib import Path
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook
from xlrd import XLRDError

from models.errors import InputError
from models.files.grids import Covered, Grid
from models.files.limits import MAX_CELLS, MAX_TABLE_BYTES
from models.files.number_formats import Formats, Merge, read_formats, read_ods_merges, shown

MAX_UNPACKED_BYTES = 512 * 2**20  # a cell takes up to 50 bytes of XML
MEMORY_BYTES, PATIENCE_S = 1536 * 2**20, 120  # enough for a sheet at the limits
# The rows, and each cell that lies under a merged one, as its place among them and the merged cell's text.
Sheet = tuple[list[tuple[int, list[str]]], list[tuple[int, int, str]]]


def read_sheets(path: Path) -> dict[str, Grid]:
    """Each sheet's rows with their numbers, without the rows and columns that are empty."""
    with path.open("rb") as file, suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Split it into smaller files.")
    with suppress(subprocess.TimeoutExpired, subprocess.CalledProcessError):
        command = [sys.executable, "-P", "-m", __name__, str(path)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        reader = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE_S, check=True)
        answer = json.loads(reader.stdout)
        if isinstance(answer, str):
            raise InputError(f"{path} is not a whole spreadsheet ({answer}). Save it again.")
        for grid, covered in answer.values():
            for at, place, text in covered:
                grid[at][1][place] = grid[at][1][place] or Covered.by(text)
        return {name: grid for name, (grid, _) in answer.items()}
    raise InputError(
        f"{path} is too large to read{_stated_reach(path)}. Delete any stray cells far from the table, which Ctrl+End "
        f"finds, or split it into files of under {MAX_CELLS:,} cells."
    )


def _stated_reach(path: Path) -> str:
    """A phrase that names the farthest cell, which an xlsx file states near the start of each sheet."""
    corners = []
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                corners += re.findall(r'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', member.read(4096).decode("latin-1"))
    farthest = max(corners, key=lambda corner: 26 ** len(corner[0]) * int(corner[1]), default=None)
    return f": a sheet reaches to cell {''.join(farthest)}" if farthest else ""


def _filled(sheet: CalamineSheet, formats: Formats, merges: list[Merge]) -> Sheet:
    if sheet.start is None:
        return [], []
    rows = [(line, row) for line, row in enumerate(sheet.iter_rows(), start=1) if row.count("") < len(row)]
    columns = [place for place in range(sheet.width) if any(row[place] != "" for _, row in rows)]
    left = sheet.start[1]  # the rows begin at the top of the sheet, but the columns at the first that is filled
    grid = [
        (line, [_text(row[place], formats.get((line - 1, left + place), "")) for place in columns])
        for line, row in rows
    ]
    lines, covered = [line - 1 for line, _ in rows], []
    for (top, first), (bottom, last) in merges:
        down = range(bisect_left(lines, top), bisect_right(lines, bottom))
        across = range(bisect_left(columns, first - left), bisect_right(columns, last - left))
        if down and across and (lines[down[0]], columns[across[0]]) == (top, first - left):
            covered += [(*cell, grid[down[0]][1][across[0]]) for cell in product(down, across)][1:]
    return grid, covered


def _text(cell: object, number_format: str) -> str:
    return shown(cell, number_format) if isinstance(cell, float | int) and not isinstance(cell, bool) else str(cell)


def _answer(path: str) -> dict[str, Sheet] | str:
    """The sheets, or what is wrong with the file. One that is too large ends the process."""
    is_ods = path.lower().endswith(".ods")  # whose merged cells the library refuses to give
    try:
        book = CalamineWorkbook.from_path(path)
        values = {name: book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in book.sheet_names}
    except CalamineError as error:
        if "limit exceeded" in str(error):  # it has a limit of its own, though far above what memory holds
            raise MemoryError from error
        return str(error)
    try:
        formats, ods_merges = read_formats(Path(path)), read_ods_merges(Path(path)) if is_ods else {}
    except (ExpatError, XLRDError, zipfile.BadZipFile, LookupError, ValueError) as error:
        return f"its number formats cannot be read: {error}"
    sheets = {
        name: _filled(
            sheet, formats.get(name, {}), (ods_merges.get(name) if is_ods else sheet.merged_cell_ranges) or []
        )
        for name, sheet in values.items()
    }
    rows = [row for grid, _ in sheets.values() for _, row in grid]
    if sum(map(len, rows)) > MAX_CELLS or sum(len(cell) for row in rows for cell in row) > MAX_TABLE_BYTES:
        raise MemoryError
    return sheets


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # there is a lower limit already
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    print(json.dumps(_answer(sys.argv[1])))
