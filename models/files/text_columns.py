"""Finds the columns of numbers in an instrument's text, and the text above, beside and below them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from models.documents import Floats
from models.files.grids import count_lines
from models.files.limits import require_few_channels
from models.files.signal_file import Unreadable, cut_short

MAX_HEADER_LINES, MAX_FOOTER_LINES, MAX_LINES, MAX_LINE_CHARACTERS = 200, 200, 10_000_000, 1_000_000
HEAD_LINES = 2000  # enough to tell the separator and the decimal mark
BATCH_LINES = 500  # enough that each column is converted in bulk
MAX_OTHER_CELLS = 4  # a frame counter, a date, the time, and AM or PM
HALF_DAY_S = 43_200  # a clock starts again after this, or twice this
_DATA_LINE = re.compile(r'(?:[\d\s,;|."+\-−/:∞]|(?<=\d)[etz]|nan|inf(?:inity)?|[ap]m)++', re.IGNORECASE)
_FOOTER_START = re.compile(r"\W*[^\W\d]|[#*=_-]{3}")  # a word or a rule, which no line of samples begins with
_WHOLE_LINES = re.compile(r".{1,65536}[^\r\n]*", re.DOTALL)  # only its last line can be any longer
_CLOCK_CELL = re.compile(r"^.*?(?<!\d)(\d\d?):(\d\d):(\d\d(?:\.\d+)?).*", re.MULTILINE)


@dataclass(frozen=True)
class Columns:
    """`values` is shaped (columns, frames), with NaN for a blank. `places` says which cell of a line each column is."""

    values: Floats
    places: list[int]
    clocks: list[int]  # the columns that held times of day, which are now seconds
    header: list[str]
    beside: list[str]  # what the first lines hold outside the columns
    footer: list[str]
    separator: str | None  # None stands for spaces


def read_columns(text: str) -> Columns:
    lines = _lines(text)
    head = list(islice(lines, MAX_HEADER_LINES + HEAD_LINES))
    plain = [line for line in head if _DATA_LINE.fullmatch(line)]
    plain = plain[len(plain) // 10 :]  # a header may have a few lines of bare numbers too
    separator = _separator("\n".join(plain))
    require_few_channels(max((sum(map(bool, split(line, separator))) for line in plain), default=0), MAX_OTHER_CELLS)
    filled = Counter(at for line in plain for at, cell in enumerate(split(line, separator)) if _is_number(cell))
    places = sorted(at for at, count in filled.items() if count > 1)  # one stray cell makes no column
    rows = [split(line, separator) for line in head[: MAX_HEADER_LINES + 2]]
    is_data = [_is_data(row, places) for row in rows]
    start = next((at for at in range(len(rows) - 2) if all(is_data[at : at + 3])), None)
    if start is None:
        raise Unreadable(
            "has no run of lines with only numbers. Remove any column of text. "
            "If it is a manifest, it needs the columns file and specimen"
        )
    values, footer = _values_and_footer(chain(head[start:], lines), separator, places)
    clocks = [column for column, at in enumerate(places) if ":" in rows[start][at]]
    values[clocks] = np.unwrap(values[clocks], period=HALF_DAY_S)
    beside = [" ".join(cell for at, cell in enumerate(row) if at not in places) for row in rows[start:]]
    return Columns(values, places, clocks, head[:start], beside, footer, separator)


def split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    return line.split(separator)


def _lines(text: str) -> Iterator[str]:
    """Yield the lines that are not blank. A list of short lines would take twenty times the room of their text."""
    if count_lines(text) > MAX_LINES:
        raise Unreadable(f"has over {MAX_LINES:,} lines, which is the limit. Export a shorter stretch, or use WAV")
    for stretch in _WHOLE_LINES.finditer(text):
        lines = stretch[0].replace("\r", "\n").split("\n")
        if len(lines[-1]) > MAX_LINE_CHARACTERS:
            raise Unreadable(f"has a line of over {MAX_LINE_CHARACTERS:,} characters. Put each channel in a column")
        yield from [line.strip(" ") for line in lines if line.strip(' \t,;|"\f\x1a')]


def _separator(data: str) -> str | None:
    if found := next((each for each in ";|\t" if each in data), None):
        return found
    if "," not in data or (re.search(r"\d +[+-]?\d", data) and ":" not in data):
        return None
    if not all(re.fullmatch(r"[+-]?\d+(,\d+(e[+-]?\d+)?)?", line, re.IGNORECASE) for line in data.splitlines()):
        return ","
    if re.search(r",0\d|^-0,|e", data, re.MULTILINE | re.IGNORECASE):
        return None
    raise Unreadable("may be one column with decimal commas, or two of whole numbers. Export it with points or tabs")


def _numbers(cells: Sequence[str]) -> list[float]:
    """Convert cells, a blank to NaN and a time of day to seconds. They are joined so as to be respelt all at once."""
    text = "\n".join(cells).replace(",", ".").replace("−", "-").replace("∞", "inf")
    if ":" in text:
        text = _CLOCK_CELL.sub(lambda clock: str(3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])), text)
    return [float(cell.strip() or "nan") for cell in text.split("\n")]


def _is_number(cell: str) -> bool:
    try:
        _numbers([cell])
    except ValueError:
        return False
    return bool(cell.strip())


def _is_data(row: list[str], places: list[int]) -> bool:
    filled = [row[at] for at in places if row[at].strip()] if places and len(row) > places[-1] else []
    return bool(filled) and all(_DATA_LINE.fullmatch(cell) and _is_number(cell) for cell in filled)


def _values_and_footer(lines: Iterator[str], separator: str | None, places: list[int]) -> tuple[Floats, list[str]]:
    """Convert the lines of numbers. Text may follow them, provided that no more samples follow the text."""
    parts, last = [], ""
    while batch := list(islice(lines, BATCH_LINES)):
        if (values := _values(batch, separator, places)) is not None:
            parts.append(values)
            last = batch[-1]
            continue
        at = next(at for at, line in enumerate(batch) if _values([line], separator, places) is None)
        rest, last = [*batch[at:], *islice(lines, MAX_FOOTER_LINES + 1)], batch[at - 1] if at else last
        # Where each line of samples begins with a word, such as a month, a torn one does too.
        is_text = _FOOTER_START.match(rest[0]) and not last.startswith(rest[0][:3])
        if is_text and len(rest) <= MAX_FOOTER_LINES and not any(_is_data(split(x, separator), places) for x in rest):
            if (values := _values(batch[:at], separator, places)) is not None:
                parts.append(values)
            return np.hstack(parts), rest
        if len(rest) == 1 and len(split(rest[0], separator)) <= places[-1]:
            raise cut_short("its last line is not whole")
        raise Unreadable(f"has a line that is not like the others: {rest[0][:80]!r}. Mend or remove it")
    return np.hstack(parts), []


def _values(lines: list[str], separator: str | None, places: list[int]) -> Floats | None:
    """The lines' columns, or None if a line lacks a number or has one too many."""
    rows, width = [split(line, separator) for line in lines], places[-1] + 1
    if min(map(len, rows), default=0) < width or any(map(_is_number, {cell for row in rows for cell in row[width:]})):
        return None
    columns = list(zip(*rows, strict=False))
    try:
        return np.array([_numbers(columns[at]) for at in places])
    except ValueError:
        return None
