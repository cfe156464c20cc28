"""What a block must resemble before its posterior is believed. A mixture alone always names some class."""

import math

import msgspec
import numpy as np

from models.documents import Array, Floats

# Sound blocks vary along a few directions. Most of a deviation along those is forgiven.
FORGIVEN = 0.9


class SoundBlocks(msgspec.Struct, frozen=True):
    """The log spectrum of the sound training blocks. `mean` and `spread` are shaped (sensors, bins)."""

    mean: Array
    spread: Array
    axes: Array

    def strangeness(self, logs: Floats) -> float:
        """The log of the mean squared deviation from them."""
        deviation = (logs - self.mean.values).ravel()
        usual = self.axes.values @ deviation
        return math.log((deviation @ deviation - FORGIVEN * (usual @ usual)) / deviation.size + 1e-12)


class Guards(msgspec.Struct, frozen=True, kw_only=True):
    """Limits that were set on held-out specimens. None stands for one that the training set could not show."""

    sound_blocks: SoundBlocks
    most_strangeness: list[float]
    """For the mean spectrum of one hit, of two, and so on. Averaging takes noise out, so the limit falls."""
    most_hit_strangeness: float | None
    sound_speeds: tuple[float, float] | None
    known_speeds: tuple[float, float] | None
    most_remainder: float | None
    most_hit_distance: float | None
    most_speed_spread: float | None


def remainder(centred: Floats, point: Floats) -> float:
    """The log of the energy that the principal components leave out."""
    energy = float(centred @ centred)
    return math.log(max(energy - float(point @ point), 1e-4 * energy, 1e-30))


def widest_distance(points: Floats) -> float:
    return float(np.linalg.norm(points[:, None] - points, axis=2).max())
