"""What each reader of recordings returns, and the checks that they share."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.documents import Floats

SPECTRUM_WORDS = re.compile(r"\bfreq|spectrum|\bpsd\b|\bfft\b", re.IGNORECASE)


class Unreadable(Exception):
    """A recording cannot be read. The text is the rest of a sentence that begins with the file's name."""


@dataclass(frozen=True)
class Rate:
    """A sample rate, and what states it. `slack` is the share by which rounding may have moved it.

    `must_be_seconds` marks a step with no unit that is too short to be likely in any other.
    """

    source: str
    hz: float
    unit_is_known: bool = True
    slack: float = 0
    must_be_seconds: bool = False

    def __str__(self) -> str:
        return f"{self.source} gives {self.hz:.7g} Hz" + " or a thousandfold multiple" * (not self.unit_is_known)


@dataclass(frozen=True)
class SignalFile:
    """A file's `samples`, shaped (channels, frames), and every rate that it states.

    Its records lie end to end, and `starts` has the first frame of each. `over_range` marks the samples that the
    instrument could not measure. `details` has any other fields of a Hit that the file gives.
    """

    samples: Floats
    rates: list[Rate]
    names: list[str] = field(default_factory=list)
    starts: list[int] = field(default_factory=lambda: [0])
    over_range: NDArray[np.bool_] | None = None
    details: dict[str, Any] = field(default_factory=dict)


def holds_spectra(other_remedy: str = "") -> Unreadable:
    return Unreadable(f"holds a spectrum, and not a signal in time. Export the time record instead{other_remedy}")


def cut_short(evidence: str) -> Unreadable:
    return Unreadable(f"is cut short: {evidence}. Copy or export it again")


def side_by_side(channels: list[Any]) -> Floats:
    if any(np.iscomplexobj(channel) for channel in channels):
        raise holds_spectra()
    if len({len(channel) for channel in channels}) > 1:
        raise cut_short("its channels differ in length")
    return np.array(channels, np.float32)


def from_records(channels: list[Any], sensors: list[Any], rates: list[Rate], names: list[str]) -> SignalFile:
    """Join channels that are stored one by one. A sensor that comes again and again shows a record for each blow."""
    if not channels:
        raise Unreadable("holds no samples. Record or export it again")
    sensor, count = Counter(sensors).most_common(1)[0]
    width = len(channels) // count
    if len(channels) % count or sensors[sensors.index(sensor) :: width] != [sensor] * count:
        raise Unreadable("has records that do not all list the same channels in turn. Export each blow to a file")
    records = [side_by_side(channels[at : at + width]) for at in range(0, len(channels), width)]
    starts = list(accumulate((record.shape[1] for record in records[:-1]), initial=0))
    return SignalFile(np.hstack(records), rates, names[:width], starts)
