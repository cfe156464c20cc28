"""Measures how far a blow rises above the noise. Files come in any unit, so it goes by ratios."""

import numpy as np

from models.documents import Bools, Floats
from models.impact.hit import Hit

MIN_QUIET_FRAMES = 16  # fewer give no estimate of the noise
# Noise alone peaks at about 4 times its rms, and at 6 about once in a billion samples.
NOISE_CREST = 6.5
# Below these, noise or the converter's steps hide the weaker modes.
WEAK_CREST, WEAK_16_BIT_PEAK = 15, 0.01
# Interference is steady, and even a long ring fades below this share.
STEADY_SHARE = 0.9


def has_quiet_lead(hit: Hit) -> bool:
    return hit.onset * 3 // 4 >= MIN_QUIET_FRAMES


def noise_shares(hit: Hit) -> Floats:
    """Each channel's rms at its quieter end, as a share of its peak. With no quiet lead, that end may still ring."""
    noise = _rms(hit.centred[:, -max(MIN_QUIET_FRAMES, hit.frames // 16) :])
    if has_quiet_lead(hit):
        noise = np.minimum(noise, _rms(hit.centred[:, : hit.onset * 3 // 4]))
    return np.divide(noise, hit.peaks, out=np.ones(hit.channels), where=hit.highs > hit.lows)


def steadiness(hit: Hit) -> Floats:
    """For each channel, the late half's rms over the early half's. It is over 1 for what does not fade."""
    early, late = map(_rms, np.array_split(hit.centred, 2, axis=1))
    return late / (STEADY_SHARE * early + np.finfo(np.float32).tiny)


def is_white_noise(hit: Hit) -> Bools:
    """Whether each channel's peak is within what the floor of its spectrum gives by chance."""
    power = np.abs(np.fft.rfft(hit.centred * np.hanning(hit.frames))) ** 2
    # The median of a noise bin's power is ln 2 of its mean, and the window keeps 3/8 of that.
    floor = np.sqrt(np.median(power, axis=1) / (np.log(2) * 3 / 8 * hit.frames))
    return (hit.peaks <= NOISE_CREST * floor) | (hit.highs == hit.lows)


def coarseness(hit: Hit, channel: int) -> float:
    """Over 1 for a 16-bit recording that uses few of its steps."""
    steps = hit.samples[channel] * 2**15
    return float(WEAK_16_BIT_PEAK / hit.peaks[channel]) if (steps == np.rint(steps)).all() else 0.0


def _rms(signals: Floats) -> Floats:
    """Each row's standard deviation. On short rows, it is faster than `std`."""
    frames = signals.shape[1]
    swings = signals - signals.sum(axis=1, keepdims=True) / frames
    return np.sqrt(np.vecdot(swings, swings) / frames)
