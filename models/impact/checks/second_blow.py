"""Finds a second blow inside a hit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from models.documents import Floats
from models.impact.checks.habits import UsualEcho
from models.impact.hit import Hit
from models.signals import fade_out, running_mean

# Well under a fifth of the first blow, since a short pulse's peak may fall between samples.
SECOND_BLOW_SHARE = 0.12
# Echoes sooner than this share of the recording are the block's own.
SOONEST_ECHO = 0.06
# A copy a tenth the size of the blow, standing well above the block's own ripples.
ECHO_HEIGHT, ECHO_PROMINENCE = 0.1, 4
# The repeats of a weaker echo are lost among the ripples.
MIN_REPEATING_HEIGHT = 0.25


class Echo(NamedTuple):
    """What looks like a delayed copy of the blow. Its height is a share of the blow."""

    delay_s: float
    height: float
    is_like_a_blow: bool


def has_second_pulse(hammer: Floats) -> bool:
    force = hammer / hammer[np.abs(hammer).argmax()]
    pressed = np.flatnonzero(force > SECOND_BLOW_SHARE)
    # An anti-alias filter rings for a few frames on each side of a pulse.
    return bool(np.diff(pressed).max(initial=0) > 4 + np.count_nonzero(force > 0.5))


def has_unusual_echo(hit: Hit, usual_echoes: Sequence[UsualEcho]) -> bool:
    """Find a second blow with no hammer channel. Each of the rig's usual echoes explains one copy, and no more."""
    echoes = echoes_of(hit)
    for usual in usual_echoes:
        alike = [e for e in echoes if usual.earliest_s <= e.delay_s <= usual.latest_s and e.height <= usual.max_height]
        if alike:
            echoes.remove(max(alike, key=lambda echo: echo.height))
    return any(echo.is_like_a_blow for echo in echoes)


def echoes_of(hit: Hit, min_height: float = ECHO_HEIGHT) -> list[Echo]:
    """The peaks of the cepstrum, in which a delayed copy of size a has height a."""
    frames, soonest = hit.frames, int(SOONEST_ECHO * hit.frames)
    ripples, weights = _ripples(hit)
    cepstrum = np.fft.irfft(ripples)[:frames] * frames / weights.sum()
    late = cepstrum[soonest:]
    # The narrower the band, the wider a peak and its side lobes.
    width = round(2 / max(0.05, weights.mean() / hit.channels))
    is_peak = late == maximum_filter1d(cepstrum, 2 * width + 1)[soonest:]
    own = _reverberation(cepstrum, width)
    unexplained = np.where(np.abs(late) > own[soonest:], late, 0)
    stands_out = late**2 > ECHO_PROMINENCE**2 * running_mean(unexplained**2, frames // 8)
    like_a_blow = stands_out & (unexplained > ECHO_HEIGHT)
    return [
        Echo((soonest + at) / hit.sample_rate_hz, float(late[at]), bool(like_a_blow[at]))
        for at in np.flatnonzero(is_peak & (late > min_height)).tolist()
    ]


def _ripples(hit: Hit) -> tuple[Floats, Floats]:
    """The log spectrum less its trend, weighted and summed over the channels; and each bin's weight."""
    frames = hit.frames
    # Transforming the steps, and undoing that afterwards, keeps slow swings from leaking over the band.
    steps = np.diff(hit.centred, prepend=hit.centred[:, :1])
    step_gain = np.maximum(4 * np.sin(np.linspace(0, np.pi / 2, frames + 1)) ** 2, 1e-5)
    power = np.abs(np.fft.rfft(steps * fade_out(frames, 0.1), 2 * frames)) ** 2 / step_gain
    logs = np.log(power + 1e-12 * power.max())
    trend = running_mean(logs, frames // 32)
    # Bands at the noise floor hold no copy, and would only dilute the peak.
    weights = np.clip((trend - np.quantile(trend, 0.1, axis=1, keepdims=True)) / 1.5, 1e-3, 1) ** 2
    return ((logs - trend) * weights).sum(axis=0), weights.sum(axis=0)


def _reverberation(cepstrum: Floats, width: int) -> Floats:
    """The height at each lag that a pulse explains if it goes back and forth between a plate's faces.

    Echoes that go on at an even pace give a^k / k at k times their delay. One copy gives -a^2 / 2 at twice its delay,
    and a bouncing hammer quickens.
    """
    frames, explained = len(cepstrum), np.zeros(len(cepstrum))
    soonest = int(SOONEST_ECHO * frames / 2)
    period = soonest + int(np.abs(cepstrum[soonest : frames // 3]).argmax())
    size = min(1.0, abs(cepstrum[period]))
    if size > MIN_REPEATING_HEIGHT and cepstrum[2 * period - 1 : 2 * period + 2].max() > size**2 / 3:
        for k in range(1, min(8, frames // period)):
            # Twice the ideal height, since a narrow band flattens the first peak too.
            explained[max(0, k * period - width) : k * period + width + 1] = 2 * size**k / k + ECHO_HEIGHT / 2
    return explained
