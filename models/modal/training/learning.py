"""Learns the priors from fits of sound blocks, by maximising their marginal likelihood (MacKay, 1992).

Each fit is linearised about where it ended, so no block is fitted again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from models.documents import Array, Floats
from models.modal.fit import Fit
from models.modal.stone import SUPPORT_DAMPING_RATIO, Stone, starting_spread
from models.modal.variations import constant_changes

ROUNDS = 4
# The kinds that have a usual value other than 0, and those that each test settles by itself.
WITH_MEANS, UNLEARNT = (
    {"damping_slope", "support_loss", "support 0", "grip 0", "lag", "mount"},
    {"speed", "level", "pulse"},
)
# The prior so far counts for as much as this many well-measured unknowns.
PRIOR_WEIGHT = 2
# No sound block is better fitted than this, and no spread is learnt to be more than so many times its start.
LEAST_MISFIT, MAX_WIDENING = 0.001, 8
# A wet block is damped half as much again, whether or not training saw one.
LEAST_DAMPING_SPREAD = 0.3
# A support's damping is a logarithm, which runs away where the supports are barely heard.
# This keeps its ratio under a half.
MAX_SUPPORT_LOSS = np.log(0.5 / SUPPORT_DAMPING_RATIO)


@dataclass(frozen=True)
class LinearFit:
    """A fit's data as `slopes` times its amounts, plus error. Both are in units of the level, as is the `noise`."""

    kinds: list[str]
    slopes: Floats
    data: Floats
    noise: Floats
    speed_m_s: float
    gains: Floats

    @classmethod
    def of(cls, fit: Fit) -> "LinearFit":
        target, layout = fit.target, fit.layout
        scales, noise = (
            np.repeat(each.ravel(), 2) for each in (fit.weights * target.levels, target.transfers.noise / target.levels)
        )
        slopes = fit.jacobian / layout.prior[1][:, None]
        amounts = fit.amounts.copy()
        amounts[layout.block.variations.moving] += layout.block.face_amounts
        gains = layout.estimate.gains[0] * np.exp(
            fit.response.amounts["sensor_terms"].reshape(len(layout.sensors), -1)[:, 0]
        )
        data = (fit.whitened(fit.residuals) + amounts @ slopes) / scales
        return cls(layout.kinds, (slopes / scales).astype(np.float32), data, noise, fit.response.speed_m_s, gains)

    def posterior(self, means: Floats, spreads: Floats, misfit: float) -> tuple[Floats, Floats, float]:
        """The posterior means in units of the priors' spreads, how well each is determined (0 to 1), and the misfit."""
        weights = 1 / np.hypot(self.noise, misfit)
        jacobian = self.slopes * np.outer(spreads, weights)
        residuals, normal_matrix = (self.data - means @ self.slopes) * weights, jacobian @ jacobian.T
        factor = np.linalg.cholesky(normal_matrix + np.eye(len(normal_matrix)))
        whitener = scipy.linalg.lapack.dtrtri(factor, lower=True)[0]
        unknowns, determined = whitener.T @ (whitener @ (jacobian @ residuals)), 1 - (whitener**2).sum(axis=0)
        squares = ((residuals - unknowns @ jacobian) / weights) ** 2 / (1 - determined.sum() / len(weights))
        return unknowns, determined, float(np.average(squares - self.noise**2, weights=weights**4).clip(0) ** 0.5)


def learn_stone(stone: Stone, fits: Sequence[LinearFit]) -> Stone:
    """Move the stone's means and spreads to those of these blocks, which were fitted with it."""
    names = sorted({kind for fit in fits for kind in fit.kinds})
    places = [np.searchsorted(names, fit.kinds) for fit in fits]
    (means, spreads), every_place = stone.prior(names), np.concatenate(places)
    has_mean, is_learnt = np.isin(names, [*WITH_MEANS, "damping"]), ~np.isin(names, list(UNLEARNT))
    widest, misfits = MAX_WIDENING * np.array([*map(starting_spread, names)]), [stone.misfit] * len(fits)
    loss = names.index("support_loss")
    for _ in range(ROUNDS):
        found = [
            fit.posterior(means[at], spreads[at], max(LEAST_MISFIT, misfit))
            for fit, at, misfit in zip(fits, places, misfits, strict=True)
        ]
        unknowns, determined = (np.concatenate([each[part] for each in found]) for part in (0, 1))
        amounts = [means[at] + spreads[at] * each[0] for at, each in zip(places, found, strict=True)]
        misfits = [each[2] for each in found]
        sums, squares, counts = (
            np.bincount(every_place, each, len(names)) for each in (unknowns, unknowns**2, determined)
        )
        means = means + np.where(has_mean, spreads * sums / (counts + 1), 0)
        means[loss] = means[loss].clip(-MAX_SUPPORT_LOSS, MAX_SUPPORT_LOSS)
        spreads = np.minimum(
            widest, spreads * np.where(is_learnt, np.sqrt((squares + PRIOR_WEIGHT) / (counts + PRIOR_WEIGHT)), 1)
        )

    # Blocks lie either way round, so only the part of the stiffness that is symmetric about the axes has a mean.
    changes, stiffness = constant_changes(old := stone.stiffness.values.astype(float)), old
    fabric = np.median([each[: len(changes)] for each in amounts], axis=0) * (
        np.array(fits[0].kinds[: len(changes)]) == "fabric"
    )
    stiffness = stiffness + np.tensordot(fabric, changes, 1)
    compliance = float(np.linalg.inv(stiffness).diagonal()[:3].mean())  # keeps the wave speed that of a bar
    learnt = dict(zip(names, np.round(spreads, 6).tolist(), strict=True))
    learnt["damping"] = max(learnt["damping"], LEAST_DAMPING_SPREAD)
    return Stone(
        stiffness=Array.of(stiffness * compliance),
        speed_m_s=float(np.median([fit.speed_m_s for fit in fits]) / compliance**0.5),
        damping_ratio=stone.damping_ratio * float(np.exp(means[names.index("damping")])),
        means={name: round(float(mean), 6) for name, mean in zip(names, means, strict=True) if name in WITH_MEANS},
        spreads=stone.spreads | {name: spread for name, spread in learnt.items() if name not in UNLEARNT},
        misfit=max(LEAST_MISFIT, float(np.median(misfits))),
    )


def learn_gains(fits: Sequence[LinearFit]) -> Floats:
    """Each sensor's gain and polarity, against the others'."""
    gains = np.array([fit.gains / np.exp(np.log(np.abs(fit.gains)).mean()) for fit in fits])
    usual = np.linalg.svd(np.sign(gains)).Vh[0]
    return np.median(gains * np.copysign(1, gains @ usual)[:, None], axis=0)
