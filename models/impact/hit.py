"""One blow, as recorded."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.documents import Floats
from models.signals import row_means

# A sine sampled with this much phase error, in radians rms, keeps about nine tenths of its power.
PHASE_ERROR_LIMIT = 0.3


class Refusal(Exception):
    """A hit that cannot be graded. The text is the reason, for the operator."""


@dataclass(frozen=True, eq=False)
class Hit:
    """`samples` is float32, shaped (channels, frames), as shares of full scale where that is known."""

    samples: Floats
    sample_rate_hz: float
    hammer_channel: int | None = None
    timing_error_s: float = 0.0
    recorder_fault: str | None = None
    simulated: bool = False

    @property
    def channels(self) -> int:
        return self.samples.shape[0]

    @property
    def frames(self) -> int:
        return self.samples.shape[1]

    @property
    def sensor_channels(self) -> list[int]:
        return [channel for channel in range(self.channels) if channel != self.hammer_channel]

    def of_sensors(self, rows: NDArray[Any]) -> NDArray[Any]:
        """From a row for each channel. It is a view where it can be."""
        return rows[1:] if self.hammer_channel == 0 else rows[self.sensor_channels]

    @property
    def usable_band_hz(self) -> float:
        if not self.timing_error_s:
            return self.sample_rate_hz / 2
        # Uneven samples were interpolated, which is faithful to about a third of the rate.
        return min(self.sample_rate_hz / 3, PHASE_ERROR_LIMIT / (2 * math.pi * self.timing_error_s))

    @cached_property
    def offsets(self) -> Floats:
        return row_means(self.samples)

    @cached_property
    def centred(self) -> Floats:
        return self.samples - self.offsets[:, None]

    @cached_property
    def highs(self) -> Floats:
        return self.samples.max(axis=1)

    @cached_property
    def lows(self) -> Floats:
        return self.samples.min(axis=1)

    @cached_property
    def peaks(self) -> Floats:
        """Each channel's furthest swing from its offset."""
        return np.maximum(self.highs - self.offsets, self.offsets - self.lows)

    @cached_property
    def onset(self) -> int:
        """The frame at which the blow lands."""
        if self.hammer_channel is None:
            level = np.abs(self.centred).max(axis=0)
        else:
            level = np.abs(self.centred[self.hammer_channel])
        return int(np.argmax(level >= 0.25 * level.max()))

    @property
    def ring_s(self) -> float:
        """How long the recording goes on after the blow."""
        return (self.frames - self.onset) / self.sample_rate_hz

    def window(self, lead_s: float, length_s: float) -> Floats:
        """The samples from a little before the blow, with zeros where the recording has run out."""
        start = max(0, self.onset - round(lead_s * self.sample_rate_hz))
        frames = round(length_s * self.sample_rate_hz)
        cut = self.centred[:, start : start + frames]
        if cut.shape[1] == frames:
            return cut
        padded = np.zeros((self.channels, frames), np.float32)
        padded[:, : cut.shape[1]] = cut
        return padded
