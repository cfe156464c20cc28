"""Cuts one hit's samples out of the stream, on an even grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hw.converters.stream import Frames

FaultCode = Literal["clipped", "lost_samples"]
LANCZOS_LOBES = 4  # samples used on each side: more sharpen the filter, but spread a gap further
# The share of a signal's power that bridging a gap takes for noise. Less would magnify noise and timing errors.
BRIDGE_NOISE = 1e-3
LEAST_CORRELATION = 0.6  # a narrower covariance would sag even between neighbouring samples
RAIL = 0.995  # a converter may saturate just short of its last code


@dataclass(frozen=True)
class Capture:
    """One window of `samples`, shaped (channels, frames), as shares of full scale.

    If it is not to be trusted, `fault` says why to people, and `fault_code` and `fault_channel` to programs.
    """

    blow_ns: int
    samples: NDArray[np.float32]
    sample_rate_hz: float
    timing_error_s: float = 0.0
    fault_code: FaultCode | None = None
    fault_channel: int | None = None

    @property
    def fault(self) -> str | None:
        if self.fault_code == "clipped":
            return f"clipped: channel {self.fault_channel} reached full scale; strike more gently or lower its gain"
        return "lost samples: the stream broke during the hit" if self.fault_code else None


def cut_window(chunks: Sequence[Frames], blow_ns: int, start_ns: float, length_ns: float) -> Capture:
    chunks = [chunk for chunk in chunks if chunk.end_ns > start_ns]
    first = chunks[0]
    count = round(length_ns / first.period_ns)
    samples = np.concatenate([chunk.codes for chunk in chunks]).T.astype(np.float32, order="C")
    samples /= first.full_scale
    timing_error_s = 0.0
    if first.uncertainty_ns is None:
        start = max(0, round((start_ns - first.first_ns) / first.period_ns))
        samples = samples[:, start : start + count].copy()
    # Only here is full scale known for sure, and interpolation has not yet rounded a clipped peak off.
    clipped = np.flatnonzero(np.abs(samples).max(axis=1) >= RAIL)
    if first.uncertainty_ns is not None:
        samples, timing_error_s = _regrid(chunks, samples, start_ns + first.period_ns * np.arange(count))
    capture = Capture(blow_ns, samples, 1e9 / first.period_ns, timing_error_s)
    if any(chunk.follows_loss and chunk.first_ns > start_ns for chunk in chunks):
        return replace(capture, fault_code="lost_samples")
    return replace(capture, fault_code="clipped", fault_channel=int(clipped[0])) if len(clipped) else capture


def _regrid(
    chunks: Sequence[Frames], samples: NDArray[np.float32], grid_ns: NDArray[np.float64]
) -> tuple[NDArray[np.float32], float]:
    """Interpolate samples onto an even grid (Lanczos), and return them with the rms timing error in seconds.

    A point's error combines its chunk's uncertainty with its distance from a sample.
    """
    period_ns = chunks[0].period_ns
    times_ns = np.concatenate([chunk.first_ns + period_ns * np.arange(len(chunk.codes)) for chunk in chunks])
    doubts_ns = np.concatenate([np.full(len(chunk.codes), chunk.uncertainty_ns) for chunk in chunks])
    near = np.searchsorted(times_ns, grid_ns)[:, None] + np.arange(-LANCZOS_LOBES, LANCZOS_LOBES)
    near = near.clip(0, len(times_ns) - 1)
    offsets = (times_ns[near] - grid_ns[:, None]) / period_ns
    weights = np.sinc(offsets) * np.sinc(offsets / LANCZOS_LOBES)
    rest = samples.mean(axis=1, keepdims=True)
    joined = np.isclose(np.diff(times_ns), period_ns, rtol=0.01)
    at_gap = ~np.isclose(offsets[:, -1] - offsets[:, 0], 2 * LANCZOS_LOBES - 1, atol=0.01)
    weights[at_gap] = _bridging_weights(offsets[at_gap], _autocorrelation(samples - rest, joined))
    even = np.einsum("cfk,fk->cf", (samples - rest)[:, near], weights.astype(np.float32)) + rest
    in_gap_ns = np.maximum(np.abs(offsets).min(axis=1) - 0.5, 0) * period_ns
    return even, 1e-9 * float(np.sqrt(np.mean(in_gap_ns**2 + doubts_ns[near[:, LANCZOS_LOBES]] ** 2)))


def _autocorrelation(centred: NDArray[np.float32], joined: NDArray[np.bool_]) -> float:
    """The correlation between one sample and the next, where no gap parts them. It is near 1 for a slow signal."""
    earlier, later = centred[:, :-1][:, joined], centred[:, 1:][:, joined]
    power = float(np.vdot(earlier, earlier) + np.vdot(later, later)) / 2
    return float(np.vdot(earlier, later)) / power if power else 0.0


def _bridging_weights(offsets: NDArray[np.float64], correlation: float) -> NDArray[np.floating]:
    """The weights that best predict a point from samples at these offsets (kriging, with a Gaussian covariance).

    Gaps come at a steady beat, so leaving them empty would give every mode false neighbours. A slow signal is carried
    across a gap. A quick one, which cannot be known there, fades to the resting level.
    """
    correlation = max(correlation, LEAST_CORRELATION)
    among = correlation ** (offsets[:, :, None] - offsets[:, None, :]) ** 2 + BRIDGE_NOISE * np.eye(offsets.shape[1])
    return np.linalg.solve(among, correlation ** offsets[..., None] ** 2)[..., 0]
