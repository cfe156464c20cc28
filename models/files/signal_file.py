"""What each reader of recordings returns, and the checks that they share."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from models.documents import Floats

MAX_FILE_BYTES, MAX_SAMPLES, MAX_CHANNELS = 256 * 2**20, 50_000_000, 64
SPECTRUM_WORDS = re.compile(r"\bfreq|spectrum|\bpsd\b|\bfft\b", re.IGNORECASE)


class Unreadable(Exception):
    """The text goes on from the file's name."""


@dataclass(frozen=True)
class SignalFile:
    """`samples` is shaped (channels, frames). `details` has any other fields of a Hit that the file gives."""

    samples: Floats
    sample_rate_hz: float | None
    names: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def holds_spectra() -> Unreadable:
    return Unreadable("holds a spectrum, and not a signal in time. Export the time record instead")


def cut_short(evidence: str) -> Unreadable:
    return Unreadable(f"is cut short: {evidence}. Copy or export it again")


def require_small_enough(samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise Unreadable(f"has over {MAX_SAMPLES:,} samples, which is the limit. Export a shorter stretch")


def require_few_channels(channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise Unreadable(f"has {channels} channels, and the limit is {MAX_CHANNELS}. Put each channel in a column")


def side_by_side(channels: list[Any]) -> Floats:
    if any(np.iscomplexobj(channel) for channel in channels):
        raise holds_spectra()
    if len({len(channel) for channel in channels}) > 1:
        raise cut_short("its channels differ in length")
    return np.array(channels, np.float32)


def one_rate(intervals_s: list[float]) -> float | None:
    """Files state the interval to about six digits, so the rate gets no more."""
    if not intervals_s or not min(intervals_s) > 0:
        return None
    if max(intervals_s) > 1.0001 * min(intervals_s):
        raise Unreadable("has channels at different rates. Export only those of one rate")
    return float(f"{1 / intervals_s[0]:.6g}")


def is_axis(column: Floats) -> bool:
    """No signal rises all the way through."""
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
