"""Taps whose poles are known."""

import numpy as np


def decay(frequencies_hz, quality, rate_hz, frames):
    """Equally loud modes, whose sum stays under full scale."""
    phases = 2 * np.pi * np.outer(frequencies_hz, np.arange(frames)) / rate_hz
    return 0.9 * (np.exp(-phases / (2 * quality)) * np.sin(phases)).mean(axis=0)
