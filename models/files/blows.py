"""Cuts a long recording into one hit for each blow."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.documents import Floats
from models.impact.hit import Hit

MIN_SLICE_FRAMES = 10  # levels are taken over slices of a millisecond, or of this many frames at low rates
LEAD, QUIET = 2, 20  # slices kept before a blow, and slices before those that it must stand out from
MIN_APART, MIN_RING = 40, 20  # slices between blows, and after the last: any fewer make no hit of their own
MIN_LEVEL, RISE = 0.1, 3  # a blow reaches this share of the loudest, and this many times the level before it
ECHO_SLICES, ECHO_LEVEL = 200, 0.5  # what comes this soon after a blow, under this share of it, is its echo or bounce


def split_into_hits(whole: Hit) -> list[tuple[int, Hit]]:
    """Each hit, with its first frame. A blow on a block that still rings stays in the earlier hit, as a double hit."""
    frames_each = max(MIN_SLICE_FRAMES, round(whole.sample_rate_hz / 1000))
    slices = whole.frames // frames_each
    if slices < MIN_APART + MIN_RING or not np.isfinite(whole.peaks).all():
        return [(0, whole)]
    swings = np.ptp(whole.samples[:, : slices * frames_each].reshape(whole.channels, slices, -1), axis=2)
    levels = (swings / np.maximum(swings.max(axis=1, keepdims=True), 1e-30)).mean(axis=0)
    # Noise or hum was there before the recording began, so its start is no blow.
    background = np.full(QUIET + LEAD, np.quantile(levels, 0.1))
    before = sliding_window_view(np.r_[background, levels], QUIET).max(axis=1)[:slices]
    blows: list[int] = []
    for at in np.flatnonzero((levels > MIN_LEVEL * levels.max()) & (levels > RISE * before)).tolist():
        if not blows or (blows[-1] + MIN_APART <= at <= slices - MIN_RING and not _is_echo(levels, blows[-1], at)):
            blows.append(at)
    if len(blows) < 2:
        return [(0, whole)]
    starts = [max(0, at - LEAD) * frames_each for at in blows]
    ends = [*starts[1:], whole.frames]
    return [(at, replace(whole, samples=whole.samples[:, at:end])) for at, end in zip(starts, ends, strict=True)]


def _is_echo(levels: Floats, blow: int, at: int) -> bool:
    return bool(at - blow < ECHO_SLICES and levels[at : at + MIN_RING].max() < ECHO_LEVEL * levels[blow:at].max())
