"""Finds the sample rate, and where each record starts, from a column of times."""

import re

import numpy as np

from models.documents import Floats
from models.files.rates import rate_of_step
from models.files.signal_file import Rate, Unreadable

TIME_NAME = re.compile(r"(?<![a-z])(time|zeit|temps|tiempo|second)|^\W*t(?![a-z\d])", re.IGNORECASE)
MIN_TICKS = 30  # a clock that is slower than the frames, and ticks fewer times than this, tells no rate
MIN_RECORD_FRAMES = 16  # fewer values may rise by chance


def is_axis(column: Floats) -> bool:
    """Whether the column rises all the way through, as times do and signals don't."""
    steps = np.diff(column)
    return len(steps) >= 2 and bool((steps >= 0).all() and (steps > 0).mean() > 0.25)


def mostly_rises(column: Floats) -> bool:
    """Whether a column that is named like time is time, though it may be coarse or start again."""
    steps = np.diff(column)
    return bool((steps > 0).sum() > 9 * (steps < 0).sum())


def record_starts(times: Floats) -> list[int]:
    """The first frame of each record. Times go back where a new one starts."""
    starts = [0, *(np.flatnonzero(np.diff(times) < 0) + 1).tolist()]
    lengths = set(np.diff([*starts, len(times)]))
    if len(starts) > 1 and (len(lengths) > 1 or min(lengths) < MIN_RECORD_FRAMES):
        raise Unreadable("has times that do not all rise. Export one capture to a file")
    return starts


def rates_of_times(times: Floats, unit: float | None) -> list[Rate]:
    """The rate of each record, where its times tell one. `unit` is in seconds, if it is stated."""
    records = np.split(np.asarray(times, float), record_starts(times)[1:])
    return [rate for record in records for rate in rate_of_step("its time column", _even_step(record), unit)]


def _even_step(times: Floats) -> float:
    steps, frames = np.diff(times), np.arange(len(times))
    ticks = np.count_nonzero(steps)
    if not ticks or ticks < min(MIN_TICKS, len(steps) / 4):
        return 0
    slope, start = np.polyfit(frames, times - times[0], 1)
    errors = times - times[0] - start - slope * frames
    # Times that were printed with too few digits repeat, and are off by up to their last digit.
    last_digits = steps[1:][(steps[:-1] == 0) & (steps[1:] > 0)]
    if not np.abs(errors).max() <= (np.quantile(last_digits, 0.9) if len(last_digits) else 0.35 * slope):
        raise Unreadable(f"has uneven times, most of all at frame {steps.argmax() + 1}. Export it again with no gaps")
    # Of the rates within three standard errors of the fit, the roundest is the one that the instrument was set to.
    doubt = 3 * errors.std() * np.sqrt(12 / ticks) / np.ptp(times)
    rounded = (float(f"{1 / slope:.{digits}g}") for digits in range(1, 7))
    return next((1 / rate for rate in rounded if abs(rate * slope - 1) <= doubt), float(slope))
