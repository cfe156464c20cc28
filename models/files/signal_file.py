"""What each reader of recordings returns, and the checks that they share."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from models.documents import Floats

SPECTRUM_WORDS = re.compile(r"\bfreq|spectrum|\bpsd\b|\bfft\b", re.IGNORECASE)


class Unreadable(Exception):
    """A recording cannot be read. The text is the rest of a sentence that begins with the file's name."""


@dataclass(frozen=True)
class SignalFile:
    """A file's `samples`, shaped (channels, frames). `details` has any other fields of a Hit that it gives."""

    samples: Floats
    sample_rate_hz: float | None
    names: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def holds_spectra() -> Unreadable:
    return Unreadable("holds a spectrum, and not a signal in time. Export the time record instead")


def cut_short(evidence: str) -> Unreadable:
    return Unreadable(f"is cut short: {evidence}. Copy or export it again")


def side_by_side(channels: list[Any]) -> Floats:
    if any(np.iscomplexobj(channel) for channel in channels):
        raise holds_spectra()
    if len({len(channel) for channel in channels}) > 1:
        raise cut_short("its channels differ in length")
    return np.array(channels, np.float32)
