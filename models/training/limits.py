"""Sets the guards' limits from how much the training blocks differ among themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from models.documents import Array, Bools, Floats, Ints
from models.folds import group_folds
from models.impact.guards import Guards, SoundBlocks, widest_distance

MOST_SOUND_AXES = 24
# Limits in standard deviations. With few blocks the held-out values run high already, so less is added.
TOLERANCE, TOLERANCE_OF_FEW, FEW_BLOCKS = 3.2, 2.0, 6
# Every hit of a test is held to this one, so it is wider.
HIT_TOLERANCE = 5.0
MOST_POOLED = 5
LEAST_SPREAD = 0.05
SPEED_MARGIN = 0.02
MIX_UP_MARGIN = 1.5


def _sound_blocks(logs: Sequence[Floats]) -> SoundBlocks:
    hits = np.concatenate(logs)
    mean = hits.mean(axis=0)
    rows = (hits - mean).reshape(len(hits), -1)
    count = min(MOST_SOUND_AXES, len(hits) // 3, rows.shape[1] // 4)
    directions = scipy.linalg.eigh(rows @ rows.T)[1][:, len(rows) - count :]
    axes = np.linalg.qr(rows.T @ directions).Q.T
    return SoundBlocks(Array.of(mean), Array.of(hits.std(axis=0)), Array.of(axes))


def _upper_limit(values: Floats, deviations: float) -> float:
    """By the median and the upper spread, so that one mislabelled block cannot stretch it."""
    median, upper = np.quantile(values, [0.5, 0.84])
    return float(median + deviations * max(upper - median, LEAST_SPREAD))


@dataclass(frozen=True)
class SoundLimits:
    """`without` has, for each sound specimen, what was learnt with its group left out."""

    sound_blocks: SoundBlocks
    without: list[SoundBlocks]
    most_strangeness: list[float]
    most_hit_strangeness: float | None


def learn_sound_blocks(logs: Sequence[Floats], groups: Sequence[str], seed: int) -> SoundLimits:
    """`logs` has each sound specimen's hits."""
    if len(logs) < 2:
        return SoundLimits(alone := _sound_blocks(logs), [alone], [], None)
    folds = group_folds(groups, np.zeros(len(logs), int), 10, seed).tolist()
    learnt = {
        fold: _sound_blocks([hits for hits, own in zip(logs, folds, strict=True) if own != fold]) for fold in set(folds)
    }
    without = [learnt[fold] for fold in folds]

    def held_out(count: int) -> list[list[float]]:
        """Each specimen's strangeness, for every run of `count` of its hits."""
        return [
            [others.strangeness(hits[at : at + count].mean(axis=0)) for at in range(len(hits) - count + 1)]
            for hits, others in zip(logs, without, strict=True)
        ]

    by_count = [held_out(count) for count in range(1, min(MOST_POOLED, int(np.median([*map(len, logs)]))) + 1)]
    deviations = TOLERANCE if len(logs) >= FEW_BLOCKS else TOLERANCE_OF_FEW
    limits = [_upper_limit(np.concatenate(values), deviations) for values in by_count]
    # A block far beyond the rest is likely mislabelled, and would teach the model that its defect is usual.
    usual = [
        hits for hits, values in zip(logs, by_count[-1], strict=True) if min(values, default=-np.inf) <= limits[-1]
    ]
    return SoundLimits(
        _sound_blocks(usual or logs), without, limits, _upper_limit(np.concatenate(by_count[0]), HIT_TOLERANCE)
    )


def learn_guards(
    sound: SoundLimits,
    points: Floats,
    speeds: Floats | None,
    owners: Ints,
    is_sound: Bools,
    held_out_remainders: Floats,
) -> Guards:
    """`points`, `speeds` and `owners` go by hit, and `is_sound` by specimen."""
    hits = np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1)
    repeated = [own for own in hits if len(own) > 1]
    enough = len(repeated) >= FEW_BLOCKS
    sound_speeds = known_speeds = most_speed_spread = None
    if speeds is not None:
        own_speeds = np.array([np.median(speeds[own]) for own in hits])
        sound_speeds, known_speeds = (
            (float(each.min() - SPEED_MARGIN), float(each.max() + SPEED_MARGIN))
            for each in (own_speeds[is_sound], own_speeds)
        )
        if enough:
            most_speed_spread = max(0.005, _mix_up_limit([float(np.ptp(speeds[own])) for own in repeated]))
    return Guards(
        sound_blocks=sound.sound_blocks,
        most_strangeness=sound.most_strangeness,
        most_hit_strangeness=sound.most_hit_strangeness,
        sound_speeds=sound_speeds,
        known_speeds=known_speeds,
        most_remainder=float(held_out_remainders.max() + 0.5) if len(held_out_remainders) >= FEW_BLOCKS else None,
        most_hit_distance=_mix_up_limit([widest_distance(points[own]) for own in repeated]) if enough else None,
        most_speed_spread=most_speed_spread,
    )


def _mix_up_limit(spreads: Sequence[float]) -> float:
    return MIX_UP_MARGIN * float(np.quantile(spreads, 0.99))
