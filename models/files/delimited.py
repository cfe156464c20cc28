"""Columns of numbers, with or without a time column, as oscilloscopes and loggers export them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from models.documents import Floats
from models.files.limits import MAX_CHANNELS, MAX_TABLE_BYTES, require_few_channels
from models.files.signal_file import SPECTRUM_WORDS, SignalFile, Unreadable, cut_short, holds_spectra
from models.files.tables import count_lines, read_text
from models.files.time_axis import even_interval, is_axis, one_rate

MAX_HEADER_LINES, MAX_LINES, MAX_LINE_CHARACTERS = 200, 10_000_000, 1_000_000
HEAD_LINES = 2000  # enough to tell the separator and the decimal mark
MAX_AXES = 2  # a frame counter and the time
SECONDS = {
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["ms", "msec", "millisecond"], 1e-3),
    **dict.fromkeys(["us", "μs", "microsecond"], 1e-6),
    "ns": 1e-9,
}
_BETWEEN_QUOTED = re.compile(r'",\s*"')
_DATA_LINE = re.compile(r'(?:[\d\s,;."+-]|(?<=\d)e|nan|inf)++', re.IGNORECASE)


def read_delimited(path: Path, given_rate_hz: float | None) -> SignalFile:
    lines = _lines(read_text(path, MAX_TABLE_BYTES))
    head = list(islice(lines, MAX_HEADER_LINES + HEAD_LINES))
    is_data = [bool(_DATA_LINE.fullmatch(line)) for line in head[: MAX_HEADER_LINES + 2]]
    start = next((at for at in range(len(is_data) - 2) if all(is_data[at : at + 3])), None)
    if start is None:
        raise Unreadable(
            "has no run of lines with only numbers. Remove any column of text. "
            "If it is a manifest, it needs the columns file and specimen"
        )
    header, columns = head[:start], _columns(head[start:], lines)
    if (stated := re.search(r"SegmentSize\W+(\d+)", " ".join(header))) and columns.shape[1] < int(stated[1]):
        raise cut_short(f"it has {columns.shape[1]} of {stated[1]} frames")
    # Three values may rise by chance, so in a very short file only the first column can be an axis.
    axes = [place for place, column in enumerate(columns) if (not place or len(column) >= 16) and is_axis(column)]
    # A frame counter may stand beside the time, and rises faster.
    axis = min(axes, key=lambda place: float(np.ptp(columns[place])), default=0)
    # A scope may put the columns' units on a line below their names.
    cells = (re.split(r"[,;\t] *|\s(?![(\[]|in\b|[mnuµ]?s\b)", line.lstrip("#%/ ")) for line in header[-2:])
    titles = " ".join(row[axis] for row in cells if axis < len(row)).casefold()
    if not axes:
        if "time" in titles and len(columns) > 1 and np.mean(np.diff(columns[0]) > 0) > 0.9:
            raise Unreadable("has times that do not all rise. Export one capture to a file")
        return SignalFile(columns.astype(np.float32), None)
    if SPECTRUM_WORDS.search(titles) or re.search(r"(\b|_)[km]?hz\b", titles):
        raise holds_spectra()
    channels = np.delete(columns, axes, axis=0).astype(np.float32)
    return SignalFile(channels, _rate_hz(columns[axis], titles, given_rate_hz))


def _rate_hz(times: Floats, titles: str, given_rate_hz: float | None) -> float | None:
    interval = even_interval(times)
    words = [word if word in SECONDS else word.removesuffix("s") for word in re.findall(r"[^\W_\d]+", titles)]
    if unit := next((word for word in words if word in SECONDS), None):
        return one_rate([interval * SECONDS[unit]])
    if interval > 0.05:  # counts, or hertz, or some unit that is not stated
        if not given_rate_hz and not np.isclose(interval, 1):
            raise Unreadable(
                f"has a first column that rises by {interval:.4g}, in no stated unit. "
                "If it is time, give --sample-rate. If it is frequency, this is a spectrum: export the time record"
            )
        return None
    if given_rate_hz and not np.isclose(given_rate_hz * interval, 1, rtol=0.01):
        raise Unreadable(
            f"has times that give {1 / interval:.6g} Hz if they are seconds, and not the {given_rate_hz:g} Hz given. "
            "Put the unit in the header, such as `time (ms)`"
        )
    return one_rate([interval])


def _lines(text: str) -> Iterator[str]:
    """Yield the lines that are not blank. A list of short lines would take twenty times the room of their text."""
    if count_lines(text) > MAX_LINES:
        raise Unreadable(f"has over {MAX_LINES:,} lines, which is the limit. Export a shorter stretch, or use WAV")
    for found in re.finditer(r"[^\r\n]+", text):
        if len(found[0]) > MAX_LINE_CHARACTERS:
            raise Unreadable(f"has a line of over {MAX_LINE_CHARACTERS:,} characters. Put each channel in a column")
        if line := found[0].strip(" \t,;\f"):
            yield line


def _columns(first_lines: list[str], later_lines: Iterable[str]) -> Floats:
    head = "\n".join(first_lines)
    decimal_commas = (
        ";" in head or re.search(r'\d[ \t]+[+-]?\d|"[+-]?\d+,\d', head) or _is_one_column_with_decimal_commas(head)
    )

    def spaced(line: str) -> str:
        if decimal_commas:
            line = _BETWEEN_QUOTED.sub(" ", line).replace(",", ".").replace(";", " ")
        return line.replace(",", " ").replace('"', " ")

    width = len(spaced(first_lines[0]).split())
    if width > MAX_CHANNELS + MAX_AXES:
        require_few_channels(width)

    def rows() -> Iterator[str]:
        lines = map(spaced, chain(first_lines, later_lines))
        held = next(lines)
        for line in lines:
            yield held
            held = line
        if len(held.split()) < width:
            raise cut_short("its last line is not whole")
        yield held

    try:
        return np.loadtxt(rows(), ndmin=2, comments=None).T
    except ValueError as error:
        cause = str(error).split(";")[0]
        raise Unreadable(f"has a line that is not like the others: {cause}. Mend or remove it") from error


def _is_one_column_with_decimal_commas(head: str) -> bool:
    if "," not in head or not all(
        re.fullmatch(r"[+-]?\d+(,\d+(e[+-]?\d+)?)?", line, re.IGNORECASE) for line in head.splitlines()
    ):
        return False
    if re.search(r",0\d|^-0,|e", head, re.MULTILINE | re.IGNORECASE):
        return True
    raise Unreadable("may be one column with decimal commas, or two of whole numbers. Export it with points or tabs")
