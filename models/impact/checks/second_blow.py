"""Finds a second blow inside a hit."""

import numpy as np

from models.documents import Floats
from models.impact.hit import Hit
from models.signals import fade_out, running_mean

# Well under a fifth of the first blow, since a short pulse's peak may fall between samples.
SECOND_BLOW_SHARE = 0.12
# Echoes sooner than this share of the recording are the block's own.
SOONEST_ECHO = 0.06
# A copy a tenth the size of the blow, standing well above the block's own ripples.
ECHO_HEIGHT, ECHO_PROMINENCE = 0.1, 4


def has_second_pulse(hammer: Floats) -> bool:
    force = hammer / hammer[np.abs(hammer).argmax()]
    pressed = np.flatnonzero(force > SECOND_BLOW_SHARE)
    # An anti-alias filter rings for a few frames on each side of a pulse.
    return bool(np.diff(pressed).max(initial=0) > 4 + np.count_nonzero(force > 0.5))


def has_echo(hit: Hit) -> bool:
    """Find a second blow with no hammer channel. In the cepstrum, a delayed copy of size a is a peak of height a."""
    frames = hit.frames
    # Transforming the steps, and undoing that afterwards, keeps slow swings from leaking over the band.
    steps = np.diff(hit.centred, prepend=hit.centred[:, :1])
    step_gain = np.maximum(4 * np.sin(np.linspace(0, np.pi / 2, frames + 1)) ** 2, 1e-5)
    power = np.abs(np.fft.rfft(steps * fade_out(frames, 0.1), 2 * frames)) ** 2 / step_gain
    logs = np.log(power + 1e-12 * power.max())
    trend = running_mean(logs, frames // 32)
    # Bands at the noise floor hold no copy, and would only dilute the peak.
    weights = np.clip((trend - np.quantile(trend, 0.1, axis=1, keepdims=True)) / 1.5, 1e-3, 1) ** 2
    cepstrum = np.fft.irfft(((logs - trend) * weights).sum(axis=0)) * frames / weights.sum()
    late = cepstrum[int(SOONEST_ECHO * frames) : frames]
    background = running_mean(late**2, frames // 8)
    return bool(((late > ECHO_HEIGHT) & (late**2 > ECHO_PROMINENCE**2 * background)).any())
