"""Finds a second blow inside a hit."""

import numpy as np

from models.documents import Floats
from models.impact.hit import Hit
from models.signals import fade_out, running_mean

# Well under a fifth of the first blow, since a short pulse's peak may fall between samples.
SECOND_BLOW_SHARE = 0.12
# Echoes sooner than this share of the recording are the block's own.
SOONEST_ECHO = 0.06
# The least copy that counts: its share of the blow, and how far it stands above the block's own ripples.
ECHO_HEIGHT, ECHO_PROMINENCE = 0.067, 2.7
# An echo's delay varies by a few per cent with where the specimen lies, so each band is 6 % later than the last.
DELAY_EDGES_S = 1e-5 * 1.06 ** np.arange(250)


def has_second_pulse(hammer: Floats) -> bool:
    force = hammer / hammer[np.abs(hammer).argmax()]
    (pressed,) = (force > SECOND_BLOW_SHARE).nonzero()
    # An anti-alias filter rings for a few frames on each side of a pulse.
    return bool((pressed[1:] - pressed[:-1]).max(initial=0) > 4 + np.count_nonzero(force > 0.5))


def echo_heights(hit: Hit) -> Floats:
    """In each band of delay, the highest peak of the cepstrum. One over 1 looks like a delayed copy of the blow."""
    frames, soonest = hit.frames, int(SOONEST_ECHO * hit.frames)
    # Transforming the steps, and undoing that afterwards, keeps slow swings from leaking over the band.
    steps = np.diff(hit.centred, prepend=hit.centred[:, :1])
    step_gain = np.maximum(4 * np.sin(np.linspace(0, np.pi / 2, frames + 1)) ** 2, 1e-5)
    power = np.abs(np.fft.rfft(steps * fade_out(frames, 0.1), 2 * frames)) ** 2 / step_gain
    logs = np.log(power + 1e-12 * power.max())
    trend = running_mean(logs, frames // 32)
    # Bands at the noise floor hold no copy, and would only dilute the peak.
    weights = np.clip((trend - np.quantile(trend, 0.1, axis=1, keepdims=True)) / 1.5, 1e-3, 1) ** 2
    cepstrum = np.fft.irfft(((logs - trend) * weights).sum(axis=0))[soonest:frames] * frames / weights.sum()
    ripples = np.sqrt(ECHO_HEIGHT**2 + ECHO_PROMINENCE**2 * running_mean(cepstrum**2, frames // 8).clip(0))
    heights, delays_s = np.zeros(len(DELAY_EDGES_S) + 1), np.arange(soonest, frames) / hit.sample_rate_hz
    np.maximum.at(heights, np.searchsorted(DELAY_EDGES_S, delays_s), cepstrum / ripples)
    return heights
