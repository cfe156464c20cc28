"""Finds a sample rate from the times or intervals that a file states."""

import numpy as np

from models.documents import Floats
from models.files.signal_file import Unreadable


def one_rate(intervals_s: list[float]) -> float | None:
    """The rate in hertz that all channels share, or None. It has six digits, as files state the interval."""
    if not intervals_s or not min(intervals_s) > 0:
        return None
    if max(intervals_s) > 1.0001 * min(intervals_s):
        raise Unreadable("has channels at different rates. Export only those of one rate")
    return float(f"{1 / intervals_s[0]:.6g}")


def is_axis(column: Floats) -> bool:
    """Whether the column rises all the way through, as times do and signals don't."""
    steps = np.diff(column)
    return len(steps) >= 2 and bool((steps >= 0).all() and (steps > 0).mean() > 0.25)


def even_interval(times: Floats) -> float:
    slope, start = np.polyfit(np.arange(len(times)), times - times[0], 1)
    steps = np.diff(times)
    # Times that were printed with too few digits repeat, and are off by up to their last digit.
    tolerance = 0.35 * slope if steps.min() > 0 else steps[steps > 0].min()
    if np.abs(times - times[0] - start - slope * np.arange(len(times))).max() > tolerance:
        raise Unreadable(f"has uneven times, most of all at frame {steps.argmax() + 1}. Export it again with no gaps")
    return float(slope)
