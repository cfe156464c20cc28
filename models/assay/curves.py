"""Membership functions of single variables, from histograms or from Gaussian kernels."""

from typing import Literal, Self

import msgspec
import numpy as np

from models.documents import Array, Floats

Transform = Literal["1983", "2004"]
# The later transform is the more sensitive to the grid, which reaches this many bandwidths past the values.
GRID_POINTS, GRID_REACH = {"1983": 128, "2004": 256}, 4
# A histogram's zero stays below any limit for fitting, but keeps its logarithm finite.
HISTOGRAM_FLOOR = 1e-15


def possibilities(probabilities: Floats, transform: Transform) -> Floats:
    """Turn probabilities into possibilities along the last axis, by Dubois and Prade (1983) or Dubois et al. (2004)."""
    count, order = probabilities.shape[-1], probabilities.argsort(axis=-1)
    rising = np.take_along_axis(probabilities, order, axis=-1)
    found = rising.cumsum(axis=-1)
    if transform == "1983":
        found += rising * np.arange(count)[::-1]
    else:  # equally likely values all take the last of their sums
        tied = np.isclose(rising[..., :-1], rising[..., 1:], rtol=1e-9, atol=0)
        found[..., :-1][tied] = np.inf
        found = np.minimum.accumulate(found[..., ::-1], axis=-1)[..., ::-1]
    return np.take_along_axis(np.minimum(found, 1), order.argsort(axis=-1), axis=-1)


def log_kernel_density(at: Floats, values: Floats, bandwidths: Floats) -> Floats:
    """Log densities `at` (variables, points), from `values` (rows, variables). They stay finite far from any row."""
    exponents = ((at[:, :, None] - values.T[:, None]) / bandwidths[:, None, None]).astype(np.float32) ** 2 / -2
    top = exponents.max(axis=2)
    mean = np.exp(np.maximum(exponents - top[:, :, None], -60)).mean(axis=2)
    return top + np.log(mean / (np.sqrt(2 * np.pi) * bandwidths[:, None]))


class Curves(msgspec.Struct, frozen=True, kw_only=True):
    """One membership function for each variable, as a table on an even grid.

    Kernel tables hold logarithms, and go on past their ends as Gaussian tails. Histogram tables hold
    memberships, end in zeros and have no bandwidths.
    """

    lows: Array
    steps: Array
    table: Array
    log_peak_densities: Array
    bandwidths: Array | None = None

    def __post_init__(self) -> None:
        per_variable = (self.lows, self.steps, self.log_peak_densities, self.bandwidths or self.steps)
        if len(self.table.shape) != 2 or any(each.shape != self.table.shape[:1] for each in per_variable):
            raise ValueError("the membership functions' arrays do not fit each other")

    @classmethod
    def from_kernels(cls, values: Floats, bandwidths: Floats, transform: Transform) -> Self:
        points = GRID_POINTS[transform]
        # A kernel narrower than the grid's step would fall between its points.
        bandwidths = np.maximum(bandwidths, np.ptp(values, axis=0) / points)
        lows = values.min(axis=0) - GRID_REACH * bandwidths
        steps = (values.max(axis=0) + GRID_REACH * bandwidths - lows) / (points - 1)
        log_densities = log_kernel_density(lows[:, None] + steps[:, None] * np.arange(points), values, bandwidths)
        shares = np.exp(log_densities) / np.exp(log_densities).sum(axis=1, keepdims=True)
        found = np.log(np.maximum(possibilities(shares, transform), 1e-300))
        return cls(
            lows=Array.of(lows),
            steps=Array.of(steps),
            table=Array.of(np.where(shares > 1e-290, found, log_densities + np.log(points * steps[:, None]))),
            log_peak_densities=Array.of(log_densities.max(axis=1)),
            bandwidths=Array.of(bandwidths),
        )

    @classmethod
    def from_histograms(cls, values: Floats, lows: Floats, highs: Floats, bins: int, transform: Transform) -> Self:
        steps = np.maximum(highs - lows, 1e-6) / bins
        places = ((values - lows) / steps).astype(int).clip(0, bins - 1)
        shares = (places.T[:, :, None] == np.arange(bins)).mean(axis=1)
        return cls(
            lows=Array.of(lows - steps / 2),
            steps=Array.of(steps),
            table=Array.of(np.pad(possibilities(shares, transform), ((0, 0), (1, 1)))),
            log_peak_densities=Array.of(np.log(shares.max(axis=1) / steps)),
        )

    def log_memberships(self, values: Floats) -> Floats:
        """Log memberships of `values`, which are shaped (rows, variables). A NaN stays NaN."""
        table, steps = self.table.values, self.steps.values
        places = (values - self.lows.values) / steps
        inside = np.nan_to_num(places).clip(0, table.shape[1] - 1)
        below = np.minimum(inside.astype(int), table.shape[1] - 2)
        flat = below + table.shape[1] * np.arange(len(table))
        found = table.take(flat) * (1 - (inside - below)) + table.take(flat + 1) * (inside - below)
        if not self.bandwidths:
            return np.where(np.isnan(values), np.nan, np.log(np.maximum(found, HISTOGRAM_FLOOR)))
        beyond = np.abs(places - inside) * steps / self.bandwidths.values
        return found - beyond * (GRID_REACH + beyond / 2)
