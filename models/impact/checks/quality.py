"""Checks that a hit is worth grading. Training and the station apply the same ones.

Files come in any unit, so the checks go by shape and by ratios, and not by level.
"""

import numpy as np

from models.impact.checks.clipping import clipped_channel
from models.impact.checks.second_blow import has_echo, has_second_pulse
from models.impact.hit import Hit
from models.impact.reasons import Reason, refusal

# Fewer frames hold no ring, and fewer quiet ones give no estimate of the noise.
MIN_FRAMES, MIN_QUIET_FRAMES = 64, 16
# Oscilloscopes mark an overflow with a value such as 9.9e37.
LARGEST_SAMPLE = 1e12
# Noise alone peaks at about 4 times its rms, and at 6 about once in a billion samples.
NOISE_CREST = 6.5
# Below these, noise or the converter's steps hide the weaker modes.
WEAK_CREST, WEAK_16_BIT_PEAK = 15, 0.01
# Weaker hum does not move a verdict.
HUM_SHARE_OF_PEAK = 0.02


def refusal_of(hit: Hit) -> Reason | None:
    """The first thing that is wrong with a hit, if anything is."""
    return hit.recorder_fault or _unreadable(hit) or _humming(hit) or _too_quiet(hit) or _clipped(hit) or _doubled(hit)


def _unreadable(hit: Hit) -> Reason | None:
    if hit.frames < MIN_FRAMES:
        return refusal("too short", f"{hit.frames} frames, where {MIN_FRAMES} are the least")
    sane = np.maximum(hit.highs, -hit.lows) < LARGEST_SAMPLE
    return (
        None if sane.all() else refusal("not a number", "holds NaN, infinity or an overflow mark", int(sane.argmin()))
    )


def _humming(hit: Hit) -> Reason | None:
    per_mean = max(1, int(hit.sample_rate_hz // 1000))
    count = hit.frames // per_mean
    if hit.frames / hit.sample_rate_hz < 0.02 or count < 16:  # under one cycle, hum looks like any slow mode
        return None
    slow = hit.centred[:, : count * per_mean].reshape(hit.channels, count, per_mean).mean(axis=2)
    if hit.hammer_channel is not None:  # the pulse would outweigh a hum that matters
        slow[hit.hammer_channel, max(0, hit.onset // per_mean - 1) : hit.onset // per_mean + 2] = 0
    # For 50 and for 60 Hz, two orthonormal columns that span a sine of any phase, less its mean.
    phases = 2 * np.pi * np.outer((50, 60), per_mean / hit.sample_rate_hz * np.arange(count))
    mains = np.linalg.qr(np.stack([np.ones_like(phases), np.sin(phases), np.cos(phases)], axis=2)).Q[:, :, 1:]
    steady_energy = ((slow @ mains) ** 2).sum(axis=2).max(axis=0)
    dominant = steady_energy > 0.5 * np.vecdot(slow, slow)
    if (humming := dominant & (steady_energy > count / 2 * (HUM_SHARE_OF_PEAK * hit.peaks) ** 2)).any():
        return refusal("mains hum", "carries it; check its shield and earth", int(humming.argmax()))
    return None


def _too_quiet(hit: Hit) -> Reason | None:
    # Noise is judged from the quieter end, since a recording may start mid-blow or end mid-ring.
    lead, tail = hit.onset * 3 // 4, max(MIN_QUIET_FRAMES, hit.frames // 16)
    noise = hit.centred[:, -tail:].std(axis=1)
    if lead >= MIN_QUIET_FRAMES:
        noise = np.minimum(noise, hit.centred[:, :lead].std(axis=1))
    silent, channel = hit.peaks <= NOISE_CREST * noise, _loudest(hit)
    if silent.any():
        # A slow swing can outlast a short recording. Steps between samples show the blow all the same.
        steps = np.diff(hit.centred)
        silent &= np.abs(steps).max(axis=1) <= NOISE_CREST * steps[:, -4 * tail :].std(axis=1)
    silent |= hit.highs == hit.lows
    if silent.all():
        return refusal("no blow", "shows only noise; check the trigger for false firings", channel)
    if hit.hammer_channel is not None and silent[channel]:
        return refusal("no blow", "(the hammer) shows only noise; check its cable", channel)
    lost_in_noise = lead >= MIN_QUIET_FRAMES and hit.peaks[channel] < WEAK_CREST * noise[channel]
    if lost_in_noise or (hit.peaks[channel] < WEAK_16_BIT_PEAK and not (hit.samples[channel] * 2**15 % 1).any()):
        return refusal("too weak", "barely rises above its noise; strike harder or raise its gain", channel)
    if silent.any():
        return refusal("dead sensor", "did not answer the blow; check its cable and mount", int(silent.argmax()))
    return None


def _clipped(hit: Hit) -> Reason | None:
    channel = clipped_channel(hit)
    return (
        None if channel is None else refusal("clipped", "has flat tops; strike more gently or lower its gain", channel)
    )


def _doubled(hit: Hit) -> Reason | None:
    if has_echo(hit) if hit.hammer_channel is None else has_second_pulse(hit.centred[hit.hammer_channel]):
        return refusal("double hit", "shows a second blow; let the hammer rebound", _loudest(hit))
    return None


def _loudest(hit: Hit) -> int:
    return int(hit.peaks.argmax()) if hit.hammer_channel is None else hit.hammer_channel
