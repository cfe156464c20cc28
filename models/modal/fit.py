"""Fits a block's transfer functions by Gauss-Newton steps, with every unknown under a Gaussian prior.

A residual's variance has three parts: the recording's noise, the stone's usual misfit, and an excess error that each
fit estimates by maximum likelihood. The cost is twice the negative log posterior. So a poor fit takes cautious steps,
and the costs of different fits can be compared.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.linalg

from models.documents import Floats
from models.modal.crack import SIZES, UNKNOWNS, Crack, Section
from models.modal.layout import FREE_MODES, Layout
from models.modal.response import Response
from models.modal.transfer import Complexes, Transfers

# The prior standard deviations of a crack's log radius, spring, shear, freedom and loss. Its place and angle are free.
CRACK_SPREADS = np.array([1.2, 2.5, 0.3, 0.6, 1.0])
# Levenberg-Marquardt damping, as a crack's usual step: in shares of the mean side, in radians, and in its logarithms.
CRACK_STEPS = np.array([0.15, 0.15, 0.1, 0.25, 0.25, 0.4, 1.2, 0.5, 0.7, 0.5])
# A step is weighted for the excess error expected after it, which is this share of the present one.
EXPECTED_ERROR_SHARE = 0.4
# The line search's step lengths, the most chord steps, and the decrease in cost for each datum that earns another.
STEP_SHARES, CHORD_STEPS, MIN_CHORD_DECREASE = (1, 0.3, 0.08), 5, 0.02


class Target(NamedTuple):
    """Measured transfer functions at one blur, ready to fit.

    levels : their rms over places and sensors at each frequency, in each channel's own gain
    relative_frequencies : as shares of the top of the fitted band
    variances : of a real or an imaginary part, from noise and the stone's usual misfit
    """

    transfers: Transfers
    levels: Floats
    relative_frequencies: Floats
    variances: Floats

    @classmethod
    def of(cls, transfers: Transfers, layout: Layout) -> "Target":
        scales = np.abs(layout.estimate.factors(transfers.s))
        levels = scales * np.sqrt((np.abs(transfers.values / scales) ** 2).mean(axis=(0, 1)) / 2)
        relative_frequencies = transfers.s.imag / (layout.estimate.speed_m_s * layout.block.top)
        return cls(transfers, levels, relative_frequencies, transfers.noise**2 + (layout.stone.misfit * levels) ** 2)

    def likeliest_excess_error(self, squares: Floats) -> float:
        """The maximum-likelihood rms error beyond `variances`, as a share of the level, given squared residuals."""
        squares, usual = squares / self.levels**2, self.variances / self.levels**2
        extra = float(squares.mean())
        for _ in range(5):
            extra = max(0, float(np.average(squares - usual, weights=(usual + extra) ** -2)))
        return math.sqrt(extra)


class Fit:
    """One point in a fit: a block with given unknowns and perhaps a crack, and its residuals against a target.

    unknowns : each one's distance from its prior mean, in standard deviations
    amounts : the same in their own units
    basis : the modes to which the damping unknowns refer. See `response.Modes`.
    """

    def __init__(
        self,
        layout: Layout,
        target: Target,
        unknowns: Floats | None = None,
        section: Section | None = None,
        basis: Floats | None = None,
    ) -> None:
        self.layout, self.target, self.section, (means, spreads) = layout, target, section, layout.prior
        self.unknowns = np.zeros(len(means)) if unknowns is None else unknowns
        self._basis = np.eye(len(layout.block.body.eigenvalues))[:, FREE_MODES] if basis is None else basis
        self.amounts = means + spreads * self.unknowns
        self.response = Response(layout, target.transfers.s, self.amounts, section, self._basis)
        self.residuals = target.transfers.values - self.response.values
        squares = (self.residuals.real**2 + self.residuals.imag**2) / 2
        self.excess_error = target.likeliest_excess_error(squares)
        variances = target.variances + (self.excess_error * target.levels) ** 2
        self.weights = (target.variances + (EXPECTED_ERROR_SHARE * self.excess_error * target.levels) ** 2) ** -0.5
        self.data_count = 2 * squares.size
        self.cost = float(
            2 * (squares / variances + np.log(variances / target.variances)).sum()
            + self._prior_deviations @ self._prior_deviations
        )

    @property
    def misfit(self) -> float:
        """The rms residual beyond the recording's noise, as a share of the transfer functions' level."""
        return math.hypot(self.excess_error, self.layout.stone.misfit)

    def refined(self, steps: int, min_decrease: float) -> "Fit":
        """Take up to `steps` Gauss-Newton steps, while each lowers the cost by `min_decrease` for each datum."""
        fit = self
        for _ in range(steps):
            before = fit
            if fit.step @ fit.normal_matrix @ fit.step > min_decrease * fit.data_count:
                fit = next((each for each in map(before._after_step, STEP_SHARES) if each.cost < before.cost), before)
            if not before.cost - fit.cost > min_decrease * fit.data_count:
                break
        return fit

    def retargeted(self, target: Target) -> "Fit":
        """The same block against another target. The damping unknowns are restated for its present modes."""
        unknowns, groups, modes = self.unknowns.copy(), self.layout.groups, self.response.modes
        unknowns[groups["mode_damping"]] = (
            modes.damping_deviations.diagonal() / self.layout.prior[1][groups["mode_damping"]]
        )
        unknowns[groups["mode_coupling"]] = 0
        return Fit(self.layout, target, unknowns, self.section, modes.basis)

    def cracked(self, crack: Crack) -> "Fit":
        return Fit(self.layout, self.target, self.unknowns, Section(self.layout.block.body, crack), self._basis)

    def whitened(self, values: Complexes) -> Floats:
        """Weighted real and imaginary parts in a row, from (..., places, sensors, frequencies)."""
        weighted = np.multiply(values, self.weights, dtype=np.complex64, order="C")
        return weighted.view(np.float32).reshape(*values.shape[:-3], -1)

    @cached_property
    def jacobian(self) -> Floats:
        """The whitened derivatives, shaped (unknowns, data). The crack's come last."""
        jacobian = np.vstack([self.whitened(each) for each in self.response.slopes()])
        jacobian[: len(self.unknowns)] *= self.layout.prior[1][:, None].astype(np.float32)
        return jacobian

    @cached_property
    def normal_matrix(self) -> Floats:
        """The Gauss-Newton approximation to half the cost's Hessian, which is the posterior's inverse covariance."""
        return self._double_jacobian @ self._double_jacobian.T + np.diag(self._precisions)

    @cached_property
    def _double_jacobian(self) -> Floats:
        return self.jacobian.astype(float)  # in single precision, its products' rounding would outweigh the priors

    @cached_property
    def cholesky(self) -> Floats:
        return scipy.linalg.cholesky(self.normal_matrix, lower=True, check_finite=False)

    @cached_property
    def step(self) -> Floats:
        return self._step_from(self)

    @cached_property
    def _prior_deviations(self) -> Floats:
        """Each unknown's distance from its prior mean, in standard deviations. A crack's prior is large and soft."""
        if not self.section:
            return self.unknowns
        crack, side_m = self.section.crack, self.layout.block.shape.size_m.mean()
        usual = Crack(crack.centre_m, crack.normal, side_m / 2, side_m / 3)
        return np.r_[self.unknowns, (crack.logs - usual.logs) / CRACK_SPREADS]

    @cached_property
    def _precisions(self) -> Floats:
        """The normal matrix's diagonal terms from the priors, and from the damping of a crack's step."""
        if not self.section:
            return np.ones(len(self.unknowns))
        steps = CRACK_STEPS * np.where(np.arange(UNKNOWNS) < 3, self.layout.block.shape.size_m.mean(), 1)
        return np.r_[np.ones(len(self.unknowns)), steps**-2 + np.r_[np.zeros(SIZES.start), CRACK_SPREADS**-2]]

    def _step_from(self, other: "Fit") -> Floats:
        """The Gauss-Newton step from a nearby fit, with this one's Jacobian and weights."""
        prior_gradient = other.unknowns
        if self.section:
            prior_gradient = np.r_[
                prior_gradient, np.zeros(SIZES.start), other._prior_deviations[len(prior_gradient) :] / CRACK_SPREADS
            ]
        descent = self._double_jacobian @ self.whitened(other.residuals) - prior_gradient
        return scipy.linalg.cho_solve((self.cholesky, True), descent, check_finite=False)

    def _after_step(self, share: float) -> "Fit":
        return min(self._chord_steps(share), key=lambda fit: fit.cost, default=self)

    def _chord_steps(self, share: float) -> Iterator["Fit"]:
        """Take a share of the step, and then chord steps, which are cheap since they reuse the Jacobian.

        The cost's valley is curved, so a long step climbs its side. The later ones come back down.
        """
        count, fit = len(self.unknowns), self
        if self.section:
            share /= max(1, np.abs(self.step[count:] * np.sqrt(self._precisions[count:])).max() / 2)
        with suppress(np.linalg.LinAlgError, OverflowError):  # a wild step can leave the block with no mass
            for number in range(CHORD_STEPS):
                step, section = self._step_from(fit) - (1 - share) * self.step, fit.section
                if section:
                    step /= max(1, np.abs(step[count:] * np.sqrt(self._precisions[count:])).max() / 2)
                    section = Section(self.layout.block.body, section.crack.moved(step[count:], section.pivot_m))
                last, fit = fit, Fit(self.layout, self.target, fit.unknowns + step[:count], section, self._basis)
                if not math.isfinite(fit.cost):
                    return
                yield fit
                if number and fit.cost > last.cost - MIN_CHORD_DECREASE * fit.data_count:
                    return
