"""Checks that a hit is worth grading. Training and the station apply the same ones.

Files come in any unit, so the checks go by shape and by ratios, and not by level.
"""

from functools import lru_cache

import numpy as np

from models.documents import Floats
from models.impact.checks.clipping import clipped_channel
from models.impact.checks.second_blow import has_echo, has_second_pulse
from models.impact.hit import Hit, Refusal
from models.signals import row_means

MIN_FRAMES = 64
LARGEST_SAMPLE = 1e12
MIN_QUIET_FRAMES = 16
# Noise alone peaks at about 4 times its rms, and at 6 about once in a billion samples.
NOISE_CREST = 6.5
WEAK_CREST = 15
WEAK_16_BIT_PEAK = 0.01
HUM_SHARE_OF_PEAK = 0.02


def check_hit(hit: Hit) -> None:
    """Raise a Refusal that names the first thing wrong with the hit, and the channel."""
    if hit.recorder_fault:
        raise Refusal(hit.recorder_fault)
    if hit.frames < MIN_FRAMES:
        raise Refusal(f"too short: {hit.frames} frames, where {MIN_FRAMES} are the least")
    if not (sane := np.maximum(hit.highs, -hit.lows) < LARGEST_SAMPLE).all():
        raise Refusal(f"not a number: channel {sane.argmin()} holds NaN, infinity or an overflow mark")
    _check_hum(hit)
    _check_levels(hit)
    if (channel := clipped_channel(hit)) is not None:
        raise Refusal(f"clipped: channel {channel} has flat tops; strike more gently or lower its gain")
    if has_echo(hit) if hit.hammer_channel is None else has_second_pulse(hit.centred[hit.hammer_channel]):
        raise Refusal(f"double hit: channel {_loudest(hit)} shows a second blow; let the hammer rebound")


def refusal_of(hit: Hit) -> str | None:
    try:
        check_hit(hit)
    except Refusal as refusal:
        return str(refusal)
    return None


def _loudest(hit: Hit) -> int:
    return int(hit.peaks.argmax()) if hit.hammer_channel is None else hit.hammer_channel


def _check_levels(hit: Hit) -> None:
    # Noise is judged from the quieter end, since a recording may start mid-blow or end mid-ring.
    lead, tail = hit.onset * 3 // 4, max(MIN_QUIET_FRAMES, hit.frames // 16)
    noise = _spread(hit.centred[:, -tail:])
    if lead >= MIN_QUIET_FRAMES:
        noise = np.minimum(noise, _spread(hit.centred[:, :lead]))
    silent = hit.peaks <= NOISE_CREST * noise
    if silent.any():
        # A slow swing can outlast a short recording. Steps between samples show the blow all the same.
        steps = np.diff(hit.centred)
        silent &= np.abs(steps).max(axis=1) <= NOISE_CREST * _spread(steps[:, -4 * tail :])
    silent |= hit.highs == hit.lows
    channel = _loudest(hit)
    if silent.all():
        raise Refusal(f"no blow: channel {channel} shows only noise; check the trigger for false firings")
    if hit.hammer_channel is not None and silent[channel]:
        raise Refusal(f"no blow: channel {channel}, the hammer, shows only noise; check its cable")
    lost_in_noise = lead >= MIN_QUIET_FRAMES and hit.peaks[channel] < WEAK_CREST * noise[channel]
    if lost_in_noise or (hit.peaks[channel] < WEAK_16_BIT_PEAK and not (hit.samples[channel] * 2**15 % 1).any()):
        raise Refusal(f"too weak: channel {channel} barely rises above its noise; strike harder or raise its gain")
    if silent.any():
        raise Refusal(f"dead sensor: channel {silent.argmax()} did not answer the blow; check its cable and mount")


def _spread(rows: Floats) -> Floats:
    return np.sqrt(row_means((rows - row_means(rows)[:, None]) ** 2))


def _check_hum(hit: Hit) -> None:
    per_mean = max(1, int(hit.sample_rate_hz // 1000))
    count = hit.frames // per_mean
    if hit.frames / hit.sample_rate_hz < 0.02 or count < 16:  # under one cycle, hum looks like any slow mode
        return
    slow = row_means(hit.centred[:, : count * per_mean].reshape(hit.channels, count, per_mean))
    if hit.hammer_channel is not None:  # the pulse would outweigh a hum that matters
        slow[hit.hammer_channel, max(0, hit.onset // per_mean - 1) : hit.onset // per_mean + 2] = 0
    steady_energy = ((slow @ _mains_bases(per_mean / hit.sample_rate_hz, count)) ** 2).sum(axis=2).max(axis=0)
    dominant = steady_energy > 0.5 * np.vecdot(slow, slow)
    humming = dominant & (steady_energy > count / 2 * (HUM_SHARE_OF_PEAK * hit.peaks) ** 2)
    if humming.any():
        raise Refusal(f"mains hum: channel {humming.argmax()} carries it; check its shield and earth")


@lru_cache(maxsize=16)
def _mains_bases(interval_s: float, count: int) -> Floats:
    """For 50 and for 60 Hz, two orthonormal columns that span a sine of any phase, less its mean."""
    phases = 2 * np.pi * np.outer((50, 60), interval_s * np.arange(count))
    return np.linalg.qr(np.stack([np.ones_like(phases), np.sin(phases), np.cos(phases)], axis=2)).Q[:, :, 1:]
