"""A score test for a crack: how much of a fit's residual each candidate explains, to first order in its compliance.

The fit's own unknowns are nuisance parameters. What they could explain is projected out first, so a crack is credited
only with the rest.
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

# Every candidate's Fisher information is estimated from this many random probes. The best few of each radius are then
# scored exactly.
PROBES, SHORTLIST = 16, 5

# A model error, such as a thin bed, is common to all transfer functions, so only this many count as independent. More
# of them also leave the fit less freedom to absorb that error, by up to the second factor.
INDEPENDENT_FUNCTIONS, MAX_EXPOSURE = 7, 3


class ScoredCrack(NamedTuple):
    """`evidence` is the predicted decrease in cost from adding the crack: twice the log likelihood ratio."""

    evidence: float
    crack: Crack


class ProjectedResidual:
    """A fit's whitened residual after one more linear step, with the projection that removes the fit's own unknowns."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._body = fit, fit.layout.block.body
        self._residuals = fit.whitened(fit.residuals) - (fit.step @ fit.jacobian).astype(np.float32)
        self._whitener = scipy.linalg.lapack.dtrtri(fit.cholesky, lower=True)[0]
        self._fitted_basis = (self._whitener @ fit.jacobian).astype(np.float32)
        # The fit's weights assume a smaller error than it has, so the variance is taken from the residual itself.
        self._scale = max(1, float(self._residuals @ self._residuals) / fit.data_count)
        surplus = max(1, math.prod(fit.residuals.shape[:2]) / INDEPENDENT_FUNCTIONS)
        self._scale *= surplus * min(surplus, MAX_EXPOSURE)

    def scored_cracks(self) -> list[ScoredCrack]:
        """The shortlisted candidates, the best first, each with its spring scaled to fit the residual."""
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
        """The score and the Fisher information for each crack's strength.

        The score is the inner product of its effect with the residual. The information is the squared norm of the part
        of that effect which the fit's own unknowns cannot imitate.
        """
        flexibilities = np.array([Section(self._body, crack).flexibility for crack in cracks])
        effects = self._fit.whitened(-self._fit.response.stiffness_slopes(flexibilities))
        totals, absorbed = np.vecdot(effects, effects), effects @ self._fitted_basis.T
        information = np.maximum(totals - np.vecdot(absorbed, absorbed), 1e-5 * totals + 1e-20)
        return effects @ self._residuals / self._scale, information / self._scale
