"""Columns of numbers, with or without a time column, as oscilloscopes and loggers export them."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from models.documents import Floats
from models.files.grids import read_text
from models.files.limits import MAX_TABLE_BYTES
from models.files.rates import SETTING, rates_in, unit_s
from models.files.signal_file import SPECTRUM_WORDS, Rate, SignalFile, Unreadable, cut_short, holds_spectra
from models.files.text_columns import Columns, read_columns, split
from models.files.time_axis import MIN_RECORD_FRAMES, TIME_NAME, is_axis, mostly_rises, rates_of_times, record_starts

MAX_BLANK_SHARE = 0.1  # a scope leaves a few frames blank at the ends; any more, and a channel has been lost
_NO_TITLE = re.compile(r"[:=]\s*(\d|$)|/div|\d ?[mnuµ]?s\b")  # a setting, such as `Time base: 5 ms`
_NO_WAVEFORM = re.compile(r"\bdB scale|alternate lines", re.IGNORECASE)
_AXIS_UNIT = re.compile(r"\b(?:horizontal|h|x|x.axis|time)[ _]?units?\W+(\w+)", re.IGNORECASE)
_STATED_FRAMES = re.compile(r"(?:SegmentSize|X-Axis size)\W+(\d+)")
_OVERLOAD = re.compile(r"\boverload\W+(true|yes)\b", re.IGNORECASE)
_HERTZ = re.compile(r"(\b|_)[km]?hz\b", re.IGNORECASE)


def read_delimited(path: Path) -> SignalFile:
    found = read_columns(read_text(path, MAX_TABLE_BYTES))
    settings = " ".join(found.header + found.beside + found.footer)
    if layout := _NO_WAVEFORM.search(settings):
        raise Unreadable(f"says {layout[0]!r}. Export linear values, with each channel in a column")
    stated = _STATED_FRAMES.search(settings)
    if stated and found.values.shape[1] < int(stated[1]):
        raise cut_short(f"it has {found.values.shape[1]} of {stated[1]} frames")
    columns, titles = _without_blank_ends(found.values), _titles(found)
    axis_unit = " ".join(_AXIS_UNIT.findall(settings))
    if _HERTZ.search(axis_unit) and not unit_s(axis_unit):
        raise holds_spectra()
    rates, starts, signals = [], [0], []
    for place, (column, title) in enumerate(zip(columns, titles, strict=True)):
        is_time = place in found.clocks or (TIME_NAME.search(title) and mostly_rises(column))
        # Three values may rise by chance, so in a very short file only the first column can be an unnamed axis.
        if not is_time and not ((not place or len(column) >= MIN_RECORD_FRAMES) and is_axis(column)):
            signals.append(place)
        elif SPECTRUM_WORDS.search(title) or _HERTZ.search(title):
            raise holds_spectra()
        else:
            is_counter = not is_time and column[1] - column[0] == 1
            stated_unit = None if is_counter else unit_s(axis_unit)
            rates += rates_of_times(column, 1 if place in found.clocks else unit_s(title) or stated_unit)
            starts = max(starts, record_starts(column), key=len)
    samples, names = columns[signals].astype(np.float32), [titles[place] for place in signals]
    over_range = np.isinf(samples)
    for channel, over in zip(samples, over_range, strict=True):
        channel[over] = np.sign(channel[over]) * np.abs(channel[~over]).max(initial=0)
    over_range |= bool(_OVERLOAD.search(settings))  # an analyser does not say which samples were over
    return SignalFile(samples, rates + _stated_rates(found), names if any(names) else [], starts, over_range)


def _without_blank_ends(columns: Floats) -> Floats:
    whole = np.flatnonzero(~np.isnan(columns).any(axis=0))
    if not len(whole) or whole[-1] + 1 - whole[0] < (1 - MAX_BLANK_SHARE) * columns.shape[1]:
        raise cut_short("its columns differ in length")
    return columns[:, whole[0] : whole[-1] + 1]


def _cells(line: str, separator: str | None) -> list[str]:
    line = line.lstrip("#%/ ")
    if separator and separator in line:
        return [cell.strip() for cell in split(line, separator)]
    # A unit stays with the name before it.
    gaps = r"[,;\t] *| {2,}(?![(\[ ])"
    return re.split(gaps if re.search(gaps, line) else r"(?<!/)\s+(?![(\[/\s]|in\b|[mnuµ]?s\b)", line)


def _titles(found: Columns) -> list[str]:
    """Each column's name and unit. Units may stand on lines of their own, below the line that names the time."""
    rows = [_cells(line, found.separator) for line in found.header[-3:]]
    named = [at for at, row in enumerate(rows) if any(map(TIME_NAME.search, row))]
    rows = rows[named[-1] :] if named else [row for row in rows[-2:] if abs(len(row) - len(rows[-1])) <= 1]
    cells = ([row[at] if at < len(row) else "" for at in found.places] for row in rows)
    titles = [row for row in cells if not _NO_TITLE.search(" ".join(row))]
    return [" ".join(row[at] for row in titles).strip() for at in range(len(found.places))]


def _stated_rates(found: Columns) -> list[Rate]:
    """The rates in the text around the samples. A setting's value may follow its name, or stand below it."""
    rows = [_cells(line, found.separator) for line in found.header]
    stacked = [
        f"{name} {value}"
        for line, (names, values) in zip(found.header, pairwise(rows), strict=False)
        if not rates_in(line)
        for name, value in zip(names, values, strict=False)
        if SETTING.fullmatch(name)
    ]
    settings = [*found.header, *found.beside, *found.footer, *stacked]
    return [rate for line in settings for rate in rates_in(line.lstrip('#%" '), found.separator != ",")]
