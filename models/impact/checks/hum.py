"""Measures mains hum."""

from functools import lru_cache

import numpy as np

from models.documents import Floats
from models.impact.hit import Hit

# Weaker hum does not move a verdict.
HUM_SHARE_OF_PEAK = 0.02
# Hum and its strong harmonics lie below this.
HUM_BAND_HZ = 250
# In fewer cycles, hum looks like any slow swing. A force channel shows which swings came with the blow, so one will do.
LEAST_S, LEAST_S_WITH_FORCE = 0.05, 0.02


def hum_shares(hit: Hit) -> Floats:
    """Each channel's hum as a share of its peak, or 0 where hum is not most of the slow signal."""
    per_mean = max(1, int(hit.sample_rate_hz // 1000))
    count = hit.frames // per_mean
    if hit.frames / hit.sample_rate_hz < (LEAST_S if hit.hammer_channel is None else LEAST_S_WITH_FORCE) or count < 16:
        return np.zeros(hit.channels)
    runs = hit.centred[:, : count * per_mean].reshape(hit.channels, count, per_mean)
    slow = runs @ np.full(per_mean, 1 / per_mean, np.float32)
    if hit.hammer_channel is not None:  # the pulse would outweigh a hum that matters
        slow[hit.hammer_channel, max(0, hit.onset // per_mean - 1) : hit.onset // per_mean + 2] = 0
    along_mains = slow @ _mains(per_mean / hit.sample_rate_hz, count)
    steady_energy = np.vecdot(along_mains, along_mains).max(axis=0)
    dominant = (steady_energy > 0.5 * np.vecdot(slow, slow)) & (hit.peaks > 0)
    return np.divide(np.sqrt(2 * steady_energy / count), hit.peaks, out=np.zeros(hit.channels), where=dominant)


@lru_cache(maxsize=4)
def _mains(step_s: float, count: int) -> Floats:
    """For 50 and for 60 Hz, two orthonormal columns that span a sine of any phase, less its mean."""
    phases = 2 * np.pi * np.outer((50, 60), step_s * np.arange(count))
    return np.linalg.qr(np.stack([np.ones_like(phases), np.sin(phases), np.cos(phases)], axis=2)).Q[:, :, 1:]
