"""Outlier tests that stop a block unlike the training blocks, since a mixture always names some class."""

import math
from statistics import fmean
from typing import NamedTuple

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.impact import reasons
from models.impact.reasons import Reason, odd_speed
from models.spectral.measurement import Measurement

# Sound blocks vary along a few directions. Most of a deviation along those is forgiven.
FORGIVEN = 0.9


class Strangeness(NamedTuple):
    """How unlike the sound blocks' profile each hit's is, and how unlike it their mean is."""

    of_hits: list[float]
    of_mean: float


class SoundBlocks(msgspec.Struct, frozen=True):
    """The profile of the sound training blocks, and the axes along which it varies."""

    mean: Array
    spread: Array
    axes: Array

    def __post_init__(self) -> None:
        if self.spread.shape != self.mean.shape or self.axes.shape[1:] != (self.mean.values.size,):
            raise ValueError("the sound blocks' arrays do not fit each other")

    def strangeness(self, profile: Floats) -> float:
        """The log of a profile's mean squared deviation from theirs."""
        deviation = (profile - self.mean.values).ravel()
        usual = self.axes.values @ deviation
        return math.log((deviation @ deviation - FORGIVEN * (usual @ usual)) / deviation.size + 1e-12)

    def compare(self, profiles: Floats) -> Strangeness:
        of_hits = list(map(self.strangeness, profiles))
        return Strangeness(of_hits, self.strangeness(profiles.mean(axis=0)) if len(profiles) > 1 else of_hits[0])


class Guards(msgspec.Struct, frozen=True, kw_only=True):
    """Limits that were set on held-out specimens. None stands for one that the training set could not show."""

    sound_blocks: SoundBlocks
    max_strangeness: list[float]
    """For the mean profile of one row, of two, and so on. Averaging takes noise out, so the limit falls."""
    max_hit_strangeness: float | None = None
    sound_speeds: tuple[float, float] | None = None
    known_speeds: tuple[float, float] | None = None
    max_remainder: float | None = None
    max_hit_distance: float | None = None
    max_speed_spread: float | None = None

    def distrust(self, measured: Measurement, points: Floats, remainders: Floats) -> Reason | None:
        """Why the classifier's answer means nothing for this test, if it does not."""
        if len(points) > 1 and (
            _beyond(widest_distance(points), self.max_hit_distance)
            or _beyond(measured.wave_speed_spread, self.max_speed_spread)
        ):
            return reasons.MIXED_UP
        unknown = _beyond(fmean(remainders.tolist()), self.max_remainder)
        odd = odd_speed(measured.wave_speed_ratio, self.known_speeds, Reason("known_blocks", "known blocks"))
        return odd or (reasons.UNLIKE_ANY if unknown else None)

    def unlike_sound_blocks(self, strangeness: Strangeness, wave_speed_ratio: float | None) -> Reason | None:
        """Why the block may not pass, however sound the classifier finds it."""
        if odd := odd_speed(wave_speed_ratio, self.sound_speeds, Reason("sound_blocks", "sound blocks")):
            return odd
        if not self.max_strangeness:
            return reasons.TOO_LITTLE_EVIDENCE
        if _beyond(strangeness.of_mean, self.max_strangeness[: len(strangeness.of_hits)][-1]):
            return reasons.UNLIKE_SOUND
        return reasons.HIT_UNLIKE_SOUND if _beyond(max(strangeness.of_hits), self.max_hit_strangeness) else None

    def strange_rows(self, strangeness: Strangeness) -> tuple[int, ...]:
        """The hits that, taken alone, are unlike the sound blocks."""
        limit = self.max_strangeness[0] if self.max_strangeness else None
        return tuple(row for row, value in enumerate(strangeness.of_hits) if _beyond(value, limit))


def widest_distance(points: Floats) -> float:
    return float(np.linalg.norm(points[:, None] - points, axis=2).max())


def _beyond(value: float, limit: float | None) -> bool:
    """Whether a value breaks a limit. One that is not a number does."""
    return limit is not None and not value <= limit
