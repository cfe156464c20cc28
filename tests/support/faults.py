"""Faults to inject into a good hit. Each returns the spoilt samples and the channel that is at fault."""

from dataclasses import replace

import numpy as np


def _noise(hit, rng):
    """As much as the recording has of its own."""
    level = np.diff(hit.samples[:, -hit.frames // 16 :], 2).std(axis=1).min() / np.sqrt(6)
    return rng.normal(0, max(level, 2**-15), hit.samples.shape)


def _as_16_bit(samples):
    return np.rint(samples * 2**15).clip(-(2**15), 2**15 - 1) / 2**15


def clipped(hit, rng):
    samples, channel = hit.samples.copy(), rng.choice(hit.sensor_channels)
    samples[channel] *= rng.uniform(1.5, 4) / hit.peaks[channel]
    return _as_16_bit(samples), channel


def flat_tops(hit, rng):
    samples, channel = hit.samples.copy(), rng.choice(hit.sensor_channels)
    limit = rng.uniform(0.3, 0.7) * np.abs(samples[channel]).max()
    samples[channel] = samples[channel].clip(-limit, limit)
    return samples, channel


def too_weak(hit, rng):
    return _as_16_bit(hit.samples * rng.uniform(0.002, 0.008) / hit.peaks.max() + _noise(hit, rng) / 10), None


def double_hit(hit, rng):
    samples, delay = hit.samples.copy(), int(rng.uniform(0.1, 0.8) * hit.frames)
    samples[:, delay:] += 0.2 * (hit.samples - hit.samples[:, :1])[:, :-delay]
    return samples, hit.hammer_channel


def dead_sensor(hit, rng):
    samples, channel = hit.samples.copy(), rng.choice(hit.sensor_channels)
    samples[channel] = rng.choice([0, 0.01])
    return samples, channel


def unplugged_sensor(hit, rng):
    samples, channel = hit.samples.copy(), rng.choice(hit.sensor_channels)
    samples[channel] = rng.uniform(1, 5) * _noise(hit, rng)[0]
    return samples, channel


def mains_hum(hit, rng):
    samples, channel = hit.samples.copy(), rng.integers(hit.channels)
    phase = 2 * np.pi * (rng.choice([50, 60]) * np.arange(hit.frames) / hit.sample_rate_hz + rng.random())
    samples[channel] += rng.uniform(0.05, 0.5) * hit.peaks[channel] * (np.sin(phase) + 0.3 * np.sin(3 * phase))
    return samples, channel


def no_blow(hit, rng):
    return _noise(hit, rng), None


FAULTS = [clipped, flat_tops, too_weak, double_hit, dead_sensor, unplugged_sensor, mains_hum, no_blow]


def inject(fault, hit, rng):
    samples, channel = fault(hit, rng)
    return replace(hit, samples=samples.astype(np.float32)), channel
