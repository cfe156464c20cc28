"""Cuts one hit's samples out of a run of blocks, on an even grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hw.converters.stream import Frames

LANCZOS_LOBES = 4
RAIL = 0.995


@dataclass(frozen=True)
class Capture:
    """`samples` is shaped (channels, frames), as shares of full scale. `fault` says why to distrust them."""

    blow_ns: int
    samples: NDArray[np.float32]
    sample_rate_hz: float
    timing_error_s: float = 0.0
    fault: str | None = None


def cut_window(blocks: Sequence[Frames], blow_ns: int, start_ns: float, length_ns: float) -> Capture:
    blocks = [block for block in blocks if block.end_ns > start_ns]
    first = blocks[0]
    frames = round(length_ns / first.period_ns)
    samples = np.concatenate([block.codes for block in blocks]).T.astype(np.float32, order="C")
    samples /= first.full_scale
    fault, timing_error_s = None, 0.0
    if first.uncertainty_ns is None:
        start = max(0, round((start_ns - first.first_ns) / first.period_ns))
        samples = samples[:, start : start + frames].copy()
    # Only here is full scale known for sure, and interpolation has not yet rounded a clipped peak off.
    if len(clipped := np.flatnonzero(np.maximum(samples.max(axis=1), -samples.min(axis=1)) >= RAIL)):
        fault = f"clipped: channel {clipped[0]} reached full scale; strike more gently or lower its gain"
    if first.uncertainty_ns is not None:
        samples, timing_error_s = _regrid(blocks, samples, start_ns + first.period_ns * np.arange(frames))
    if any(block.follows_loss and block.first_ns > start_ns for block in blocks):
        fault = "lost samples: the stream broke during the hit"
    return Capture(blow_ns, samples, 1e9 / first.period_ns, timing_error_s, fault)


def _regrid(
    blocks: Sequence[Frames], samples: NDArray[np.float32], grid_ns: NDArray[np.float64]
) -> tuple[NDArray[np.float32], float]:
    """Lanczos interpolation, which fades to the resting level in the gaps, and the rms timing error.

    A grid point's error combines its block's uncertainty with its distance from any real sample.
    """
    period_ns = blocks[0].period_ns
    times_ns = np.concatenate([block.first_ns + period_ns * np.arange(len(block.codes)) for block in blocks])
    doubts_ns = np.concatenate([np.full(len(block.codes), block.uncertainty_ns) for block in blocks])
    near = np.searchsorted(times_ns, grid_ns)[:, None] + np.arange(-LANCZOS_LOBES, LANCZOS_LOBES)
    exists = (near >= 0) & (near < len(times_ns))
    near = near.clip(0, len(times_ns) - 1)
    offsets = (times_ns[near] - grid_ns[:, None]) / period_ns
    weights = np.sinc(offsets) * np.sinc(offsets / LANCZOS_LOBES) * (exists & (np.abs(offsets) < LANCZOS_LOBES))
    rest = samples.mean(axis=1, keepdims=True)
    even = np.einsum("cfk,fk->cf", (samples - rest)[:, near], weights.astype(np.float32)) + rest
    in_gap_ns = np.maximum(np.abs(offsets).min(axis=1) - 0.5, 0) * period_ns
    return even, 1e-9 * float(np.sqrt(np.mean(in_gap_ns**2 + doubts_ns[near[:, LANCZOS_LOBES]] ** 2)))
