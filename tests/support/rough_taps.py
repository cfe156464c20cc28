"""Seeded taps with known modes, spoilt in the ways that a bench and a room spoil them."""

import numpy as np
from scipy.signal import fftconvolve, lfilter

from models.impact.hit import Hit

RATE_HZ, FRAMES, LEAD = 16_000, 16_000, 2400
TIMES_S = np.arange(FRAMES) / RATE_HZ
TROUBLES = ("none", "thump", "bounce", "echo", "support", "weak low mode", "crowded")


def ring(hz, damping_ratio):
    return np.exp(-2 * np.pi * hz * damping_ratio * TIMES_S) * np.sin(2 * np.pi * hz * TIMES_S)


def delayed(signal, delay_s):
    return np.r_[np.zeros(int(delay_s * RATE_HZ)), signal][:FRAMES]


def rough_taps(seed, trouble, taps=1):
    """The recording, the frames of its blows, and its five modes in Hz. Each tap is troubled afresh."""
    rng = np.random.default_rng(seed)
    modes_hz = rng.uniform(50, 250) * np.cumprod([1, *rng.uniform(1.2, 2, 4)])
    damping_ratios = 10 ** rng.uniform(-3, -1.9) * rng.uniform(0.7, 1.4, 5)
    sizes = 10 ** rng.uniform(-1, 0, 5)
    if trouble == "weak low mode":
        sizes[0], damping_ratios[0] = 0.01, rng.uniform(0.005, 0.035)
    elif trouble == "crowded":
        modes_hz = rng.uniform(200, 2000) * np.cumprod([1, *rng.uniform(1.03, 1.1, 4)])
        damping_ratios = rng.uniform(0.008, 0.02, 5)
    parts = [np.zeros(LEAD)]
    for _ in range(taps):
        tap = (sizes * rng.uniform(0.5, 1.5, 5)) @ list(map(ring, modes_hz, damping_ratios))
        stray_hz, delay_s = modes_hz[0] * 10 ** rng.uniform(0, 1.2), rng.uniform(0.08, 0.4)
        if trouble in ("thump", "weak low mode"):
            burst = np.exp(-0.5 * ((TIMES_S - delay_s) * stray_hz / rng.uniform(0.5, 4)) ** 2)
            tap += 10 ** rng.uniform(-2.3, -1) * burst * np.sin(2 * np.pi * stray_hz * TIMES_S)
        elif trouble == "bounce":
            tap += rng.uniform(0.1, 0.6) * delayed(tap, delay_s / 2)
        elif trouble == "echo":
            tail = rng.normal(size=FRAMES) * np.exp(-TIMES_S / 0.05)
            tap += 0.4 * fftconvolve(tap, delayed(tail, 0.005) / np.linalg.norm(tail))[:FRAMES]
        elif trouble == "support":
            tap += 0.05 * delayed(ring(stray_hz, rng.uniform(0.003, 0.03)), delay_s)
        parts.append(rng.uniform(0.4, 1) * tap)
    signal = np.concatenate(parts)
    hiss, rumble = rng.normal(0, 10 ** rng.uniform(-4.5, -3.3), (2, len(signal)))
    signal += hiss + 0.2 * lfilter([1], [1, -0.99], rumble)
    return Hit(signal[None], RATE_HZ), [LEAD + FRAMES * tap for tap in range(taps)], modes_hz


def tally(tones, modes_hz):
    """How many modes were missed by more than 1 %, and how many tones are left over."""
    found_hz = np.array([tone.frequency_hz for tone in tones])
    found = int((np.abs(found_hz[:, None] / modes_hz - 1) < 0.01).any(axis=0).sum())
    return len(modes_hz) - found, len(tones) - found
