"""Finds the cracks that would best explain what a fit leaves over, to first order in their compliance.

Whatever the fit's own unknowns could explain is projected out first, so a crack is credited only with the rest.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.linalg

from models.documents import Floats
from models.modal.crack import Crack, Section
from models.modal.fit import Fit

# Every candidate's size is estimated along this many random directions. So many of each radius are then worked out
# exactly.
PROBES, SHORTLIST = 16, 5

# What the model lacks, such as a thin bed, shows in every transfer function alike, so more than these add no certainty.
# They also leave the fit less room to absorb it, by up to this factor.
INDEPENDENT_FUNCTIONS, MAX_EXPOSURE = 7, 3


class ScoredCrack(NamedTuple):
    """`fall` is the fall in cost that the crack promises."""

    evidence: float
    crack: Crack


class ProjectedResidual:
    """What a fit leaves over after one more step, and how much of any change it could not absorb."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._body = fit, fit.layout.block.body
        self._residuals = fit.whitened(fit.residuals) - (fit.step @ fit.jacobian).astype(np.float32)
        self._whitener = scipy.linalg.lapack.dtrtri(fit.cholesky, lower=True)[0]
        self._fitted_basis = (self._whitener @ fit.jacobian).astype(np.float32)
        # The fit's weights look ahead to a smaller slack. What counts is the error that is really left.
        self._scale = max(1, float(self._residuals @ self._residuals) / fit.data_count)
        surplus = max(1, math.prod(fit.residuals.shape[:2]) / INDEPENDENT_FUNCTIONS)
        self._scale *= surplus * min(surplus, MAX_EXPOSURE)

    def scored_cracks(self) -> list[ScoredCrack]:
        """The best first."""
        fit, rng = self._fit, np.random.default_rng(0)
        probes = rng.standard_normal((PROBES, fit.data_count), np.float32)
        prior_probes = (rng.standard_normal((PROBES, len(fit.jacobian))) @ self._whitener.T).astype(np.float32)
        probes -= (probes @ self._fitted_basis.T + prior_probes) @ self._fitted_basis
        directions = np.vstack([self._residuals, probes]).view(np.complex64).reshape(-1, *fit.weights.shape)
        candidates = fit.layout.block.candidates
        sums = candidates.sums(-fit.response.stiffness_gradients(directions * fit.weights.astype(np.float32)))
        cracks = list(candidates.best(sums[..., 0] / np.sqrt((sums[..., 1:] ** 2).mean(axis=-1) + 1e-30), SHORTLIST))
        scores, information = self.scores_and_information(cracks)
        factors = (scores / information).clip(0.05, 30).tolist()
        scaled = [
            replace(crack, spring_m=crack.spring_m * factor) for crack, factor in zip(cracks, factors, strict=True)
        ]
        return sorted(
            map(ScoredCrack, (scores.clip(0) ** 2 / information).tolist(), scaled), key=lambda scored: -scored.evidence
        )

    def scores_and_information(self, cracks: Sequence[Crack]) -> tuple[Floats, Floats]:
        """Each crack's effect times what is left over, and the square of the part of it that cannot be absorbed."""
        flexibilities = np.array([Section(self._body, crack).flexibility for crack in cracks])
        effects = self._fit.whitened(-self._fit.response.stiffness_slopes(flexibilities))
        totals, absorbed = np.vecdot(effects, effects), effects @ self._fitted_basis.T
        information = np.maximum(totals - np.vecdot(absorbed, absorbed), 1e-5 * totals + 1e-20)
        return effects @ self._residuals / self._scale, information / self._scale
