"""A reference block's sound on each channel, which later shows a loose sensor or swapped cables."""

import itertools
from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.errors import InputError
from models.impact.hit import Hit

FORMAT = "tapstone reference block"
# Coarse enough that a mode's drift with temperature stays inside a band.
BANDS = 40
# Weaker bands are mostly noise.
HEARD_WITHIN_DB = 30
# More than one blow differs from the next.
CHANGED_DB = 3.5


class Reference(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal["tapstone reference block"] = "tapstone reference block"
    version: Literal[1] = 1
    top_hz: float
    levels_db: Array

    @classmethod
    def of(cls, hits: Sequence[Hit]) -> Self:
        top_hz = 0.9 * min(hit.usable_band_hz for hit in hits)
        return cls(top_hz=top_hz, levels_db=Array.of(_band_levels_db(hits, top_hz)))

    def compare(self, hits: Sequence[Hit]) -> list[str]:
        """What has changed, with the remedy. Nothing, if the rig sounds as it did."""
        then, now = self.levels_db.values, _band_levels_db(hits, self.top_hz)
        if then.shape != now.shape:
            raise InputError(f"The reference has {len(then)} channels, and not {len(now)}. Record it again.")
        heard = then > then.max(axis=1, keepdims=True) - HEARD_WITHIN_DB
        # What most channels share is the blow's own strength and hardness.
        now -= np.median(now - then, axis=0) if len(now) > 2 else np.median((now - then)[heard])
        # Entry [i, j] is how far channel i now lies from channel j then.
        distances = np.sqrt(((now[:, None] - then) ** 2 * heard).sum(axis=2) / heard.sum(axis=1))
        changed = set(np.flatnonzero(distances.diagonal() > CHANGED_DB).tolist())
        changes = []
        for a, b in itertools.combinations(range(len(now)), 2):
            if distances[a, b] + distances[b, a] < (distances[a, a] + distances[b, b]) / 2:
                changes.append(f"Channels {a} and {b} have changed places. Swap their cables back.")
                changed -= {a, b}
        if len(changed) > max(1, len(now) / 2):
            return [*changes, "Most channels differ. Check that this is the reference block, on its usual supports."]
        return changes + [
            f"Channel {channel} is {distances[channel, channel]:.0f} dB off. Its sensor may be loose: mount it again."
            for channel in sorted(changed)
        ]


def _band_levels_db(hits: Sequence[Hit], top_hz: float) -> Floats:
    """Mean levels, shaped (channels, bands). The bands overlap, so that a mode that drifts a little changes little."""
    levels = []
    for hit in hits:
        frequencies_hz = np.fft.rfftfreq(hit.frames, 1 / hit.sample_rate_hz)
        centres = np.arange(1, BANDS + 1)[:, None]
        bands = np.maximum(0, 1 - np.abs(frequencies_hz * (BANDS + 1) / top_hz - centres))
        power = np.abs(np.fft.rfft(hit.centred)) ** 2 @ bands.T
        levels.append(10 * np.log10(power + 1e-12 * power.max()))
    return np.mean(levels, axis=0)
