"""Tells a ring from noise in a recording that has no quiet part to compare it with."""

import numpy as np

from models.documents import Floats
from models.signals import running_mean

# A tone has this many times the power of the bins around it. Noise of any colour stays under about 30.
TONE_PROMINENCE, NEARBY_BINS = 3000, 64
# These bins hold drift, whose power changes by chance.
SLOWEST_BINS = 4
# Interference is steady, and a ring loses at least a twentieth of its power from one half to the next.
MAX_POWER_KEPT = 0.95


def is_fading_ring(signal: Floats) -> bool:
    """Whether the signal holds clear tones that are dying away."""
    frames = len(signal) // 2
    halves = signal[: 2 * frames].reshape(2, frames) * np.hanning(frames)
    early, late = np.abs(np.fft.rfft(halves)[:, SLOWEST_BINS:]) ** 2
    logs = np.log(np.maximum(early + late, np.finfo(float).tiny))
    tones = logs - running_mean(logs, NEARBY_BINS) > np.log(TONE_PROMINENCE)
    return bool(late[tones].sum() < MAX_POWER_KEPT * early[tones].sum())
