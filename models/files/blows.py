"""Cuts a long recording into one hit for each blow."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.impact.hit import Hit

# Levels are taken over slices of a millisecond, or of this many frames at low rates. The rest count slices.
LEAST_SLICE_FRAMES = 10
LEAD, QUIET, LEAST_APART, LEAST_RING = 2, 20, 40, 20
LEAST_LEVEL, RISE = 0.1, 3


def split_into_hits(whole: Hit) -> list[tuple[int, Hit]]:
    """Each with its first frame. A blow that lands while the block still rings stays inside the earlier hit,
    which is then refused as a double hit."""
    frames_each = max(LEAST_SLICE_FRAMES, round(whole.sample_rate_hz / 1000))
    slices = whole.frames // frames_each
    if slices < LEAST_APART + LEAST_RING or not np.isfinite(whole.peaks).all():
        return [(0, whole)]
    swings = np.ptp(whole.samples[:, : slices * frames_each].reshape(whole.channels, slices, -1), axis=2)
    levels = (swings / np.maximum(swings.max(axis=1, keepdims=True), 1e-30)).mean(axis=0)
    before = sliding_window_view(np.r_[np.zeros(QUIET + LEAD), levels], QUIET).max(axis=1)[:slices]
    blows: list[int] = []
    for at in np.flatnonzero((levels > LEAST_LEVEL * levels.max()) & (levels > RISE * before)).tolist():
        if not blows or blows[-1] + LEAST_APART <= at <= slices - LEAST_RING:
            blows.append(at)
    if len(blows) < 2:
        return [(0, whole)]
    starts = [max(0, at - LEAD) * frames_each for at in blows]
    ends = [*starts[1:], whole.frames]
    return [
        (start, replace(whole, samples=whole.samples[:, start:end])) for start, end in zip(starts, ends, strict=True)
    ]
