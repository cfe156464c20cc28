"""Sets the guards' limits from how much the training blocks differ among themselves."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from models.documents import Array, Bools, Floats, Ints
from models.folds import group_folds
from models.impact.guards import Guards, SoundBlocks, widest_distance

MOST_SOUND_AXES = 16
# Limits in standard deviations. With few blocks the held-out values run high already, so less is added.
TOLERANCE, TOLERANCE_OF_FEW, FEW_BLOCKS = 3.5, 2.0, 6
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


def learn_sound_blocks(
    logs: Sequence[Floats], groups: Sequence[str], seed: int
) -> tuple[SoundBlocks, list[Floats], tuple[float | None, float | None]]:
    """`logs` has each sound specimen's hits. Also gives their held-out strangeness, and its two limits."""
    if len(logs) < 2:
        return _sound_blocks(logs), [np.zeros(len(logs[0]))], (None, None)
    folds = group_folds(groups, np.zeros(len(logs), int), 10, seed)
    held_out: list[Floats] = [np.empty(0)] * len(logs)
    for fold in np.unique(folds):
        others = _sound_blocks([logs[place] for place in np.flatnonzero(folds != fold).tolist()])
        for place in np.flatnonzero(folds == fold).tolist():
            held_out[place] = np.array([others.strangeness(hit) for hit in logs[place]])
    deviations = TOLERANCE if len(logs) >= FEW_BLOCKS else TOLERANCE_OF_FEW
    limit, hit_limit = (_upper_limit(np.concatenate(held_out), deviations + extra) for extra in (0, 1))
    # A block far beyond the rest is likely mislabelled, and would teach the model that its defect is usual.
    usual = [hits for hits, strangeness in zip(logs, held_out, strict=True) if strangeness.mean() <= limit]
    return _sound_blocks(usual or logs), held_out, (limit, hit_limit)


def learn_guards(
    sound_blocks: SoundBlocks,
    strangeness_limits: tuple[float | None, float | None],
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
        sound_blocks=sound_blocks,
        most_strangeness=strangeness_limits[0],
        most_hit_strangeness=strangeness_limits[1],
        sound_speeds=sound_speeds,
        known_speeds=known_speeds,
        most_remainder=float(held_out_remainders.max() + 0.5) if len(held_out_remainders) >= FEW_BLOCKS else None,
        most_hit_distance=_mix_up_limit([widest_distance(points[own]) for own in repeated]) if enough else None,
        most_speed_spread=most_speed_spread,
    )


def _mix_up_limit(spreads: Sequence[float]) -> float:
    return MIX_UP_MARGIN * float(np.quantile(spreads, 0.99))
