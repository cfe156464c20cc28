"""One blow, as recorded."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.documents import Floats
from models.impact.pick import NO_PICK, Pick
from models.impact.reasons import Reason

# A sine sampled with this much phase error, in radians rms, keeps about nine tenths of its power.
PHASE_ERROR_LIMIT = 0.3


@dataclass(frozen=True, eq=False)
class Hit:
    """One blow. `samples` is float32, shaped (channels, frames), as shares of full scale where that is known."""

    samples: Floats
    sample_rate_hz: float
    hammer_channel: int | None = None
    timing_error_s: float = 0.0
    recorder_fault: Reason | None = None
    simulated: bool = False
    pick: Pick = NO_PICK  # how it was read from its file
    place: int = 1  # which of the rig's hammer places was struck, from 1
    codec_band_hz: float = math.inf  # a lossy codec removed the sound above this

    @property
    def channels(self) -> int:
        return self.samples.shape[0]

    @property
    def frames(self) -> int:
        return self.samples.shape[1]

    @property
    def sensor_channels(self) -> list[int]:
        return [channel for channel in range(self.channels) if channel != self.hammer_channel]

    @property
    def usable_band_hz(self) -> float:
        """The highest frequency that the samples hold faithfully."""
        if not self.timing_error_s:
            return min(self.sample_rate_hz / 2, self.codec_band_hz)
        # Uneven samples were interpolated, which is faithful to about a third of the rate.
        return min(self.sample_rate_hz / 3, PHASE_ERROR_LIMIT / (2 * math.pi * self.timing_error_s))

    @property
    def fingerprint(self) -> str:
        """Tells this recording from others, whatever its file or specimen is called."""
        return hashlib.sha256(self.samples.astype("<f4").tobytes()).hexdigest()[:12]

    @cached_property
    def offsets(self) -> Floats:
        return self.samples.sum(axis=1) / self.frames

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
        return int((level >= 0.25 * level.max()).argmax())

    @property
    def ring_s(self) -> float:
        """How long the recording goes on after the blow."""
        return (self.frames - self.onset) / self.sample_rate_hz

    def with_sensors(self, channels: list[int]) -> "Hit":
        """The same blow, as these sensors alone heard it. Any hammer comes first."""
        hammer = [] if self.hammer_channel is None else [self.hammer_channel]
        return replace(self, samples=self.samples[hammer + channels], hammer_channel=0 if hammer else None)

    def window(self, lead_s: float, length_s: float) -> Floats:
        """The samples from a little before the blow, with zeros where the recording has run out."""
        start = max(0, self.onset - round(lead_s * self.sample_rate_hz))
        window = np.zeros((self.channels, round(length_s * self.sample_rate_hz)), self.centred.dtype)
        cut = self.centred[:, start : start + window.shape[1]]
        window[:, : cut.shape[1]] = cut
        return window
