"""Augments the few labelled pieces of each class with simulated ones, to train the mixture on mode shifts.

The real pieces, labelled or not, set the simulated shifts' offset, scatter and scale. Cross-validation on the labelled
ones decides how much the simulated pieces weigh. A simulated piece is never scored.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from models.documents import Bools, Floats, Ints
from models.folds import group_folds
from models.impact.classifier import Calibration
from models.impact.mixture import Mixture
from models.modal.training.block_fits import SHIFT_NOISE
from models.training.calibration import calibrate
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM
from models.training.validation import FOLDS, Outcome

# Each solved piece is used this often, with fresh scatter, and its shifts scaled by this much in the logarithm.
COPIES, SCALE_SPREAD = 4, 0.1
# Shifts go with a void's volume, so these cover voids from about half to twice the width that was simulated.
LOG_SCALES = np.arange(-1.6, 1.61, 0.08)
# The prior standard deviation of one class's log scale about the common one.
CLASS_SCALE_SPREAD = 0.1
# How many real pieces a class's simulated ones count for. The first is kept unless another is clearly better.
WEIGHTS = (60, 10)
CLEARLY_BETTER = 2.0
# A class with no simulated pieces gets a broad prior: it varies as all defects do, with the weight of this many pieces.
BROAD_WEIGHT, BROAD_POINTS = 0.5, 200
# A defect's shifts trace a curve as its place changes, which takes several Gaussians. Pooling starts smooths them.
COMPONENTS, STARTS, EM_ITERATIONS, LATE_ITERATIONS = 4, 4, 10, 3
RIDGE = 0.004


class Choice(NamedTuple):
    """A weighting and its cross-validated result. A class's weight is 0 where its simulation is not used."""

    weights: Floats
    outcome: Outcome
    calibration: Calibration
    loss: float


@dataclass(frozen=True)
class AugmentedSet:
    """Real pieces and simulated ones, as vectors of mode shifts.

    points, findings : the real pieces, and each one's class or UNLABELLED
    is_sound : those that are taken to be sound, labelled or not
    simulated : the simulated pieces of each class that has any
    """

    points: Floats
    findings: Ints
    is_sound: Bools
    sound: int
    classes: int
    simulated: dict[int, Floats]
    seed: int

    def mixture(self, weights: Floats, kept: Bools, starts: int = STARTS) -> Mixture:
        """Fit to the `kept` real pieces and the simulated ones."""
        rng = np.random.default_rng(self.seed)
        points, labels = self.points[kept], np.where(self.is_sound, self.sound, self.findings)[kept]
        scales = self._scales(labels, kept)
        parts = [(points, labels, np.ones(len(points)))]
        for label, weight in enumerate(weights):
            if weight:
                added = self._with_scatter(self.simulated[label] * scales[label], rng)
            elif label == self.sound:
                added = self._with_scatter(np.zeros((BROAD_POINTS // COPIES, points.shape[1])), rng)
            else:
                added = self._broad_prior(points[labels == label], points[labels != self.sound], rng)
            parts.append(
                (added, np.full(len(added), label), np.full(len(added), (weight or BROAD_WEIGHT) / len(added)))
            )
        points, labels, counts = map(np.concatenate, zip(*parts, strict=True))
        return _pooled(points, labels, counts, np.where(weights, COMPONENTS, 1), starts, rng)

    def weights(self, weight: float = WEIGHTS[0]) -> Floats:
        return weight * np.isin(range(self.classes), list(self.simulated)).astype(float)

    def choose(self, groups: list[str]) -> Choice:
        """Choose the simulated pieces' weight by cross-validation: full, light or none.

        Each weight is also tried on only those classes in which the simulation alone names half the labels rightly.
        """
        answers = self._log_likelihoods(self._scales(self.findings, np.ones(len(self.points), bool))).argmax(axis=1)
        own = self.findings == np.arange(self.classes)[:, None]
        borne_out = 2 * (own & (answers == self.findings)).sum(axis=1) >= own.sum(axis=1)
        trials = [self.weights(weight) * used for weight in WEIGHTS for used in (1, borne_out)] + [self.weights(0)]
        folds = group_folds(groups, self.findings, FOLDS, self.seed)
        first, *others = (self._tried(np.array(each), folds) for each in dict.fromkeys(map(tuple, trials)))
        best = min(others, key=lambda choice: choice.loss, default=first)
        return best if best.loss < first.loss - CLEARLY_BETTER else first

    def _tried(self, weights: Floats, folds: Ints) -> Choice:
        log_likelihoods, scored = np.zeros((len(folds), self.classes)), np.zeros(len(folds), bool)
        for fold in np.unique(folds[self.findings != UNLABELLED]):
            kept = folds != fold
            if kept.sum() >= 2:
                log_likelihoods[~kept] = self.mixture(weights, kept, starts=2).log_likelihoods(self.points[~kept])
                scored |= ~kept & (self.findings != UNLABELLED)
        outcome = Outcome(
            np.flatnonzero(scored), self.findings[scored], log_likelihoods[scored], np.zeros(scored.sum())
        )
        calibration, losses = calibrate(outcome, self.points.shape[1])
        return Choice(weights, outcome, calibration, float(losses.sum()))

    @cached_property
    def _offset(self) -> Floats:
        return np.median(self.points[self.is_sound], axis=0)

    def _with_scatter(self, simulated: Floats, rng: np.random.Generator) -> Floats:
        """Move simulated shifts to where real sound pieces lie, and scatter them as size errors scatter those."""
        rows = simulated.repeat(COPIES, axis=0)
        deviations = self.points[self.is_sound] - self._offset
        scatter = rng.normal(0, len(deviations) ** -0.5, (len(rows), len(deviations))) @ deviations
        noise = rng.normal(0, SHIFT_NOISE, rows.shape)
        noise -= noise.mean(axis=1, keepdims=True)
        return self._offset + rows * rng.lognormal(0, SCALE_SPREAD, (len(rows), 1)) + scatter + noise

    def _broad_prior(self, own: Floats, defective: Floats, rng: np.random.Generator) -> Floats:
        """Points about a class's own pieces. They vary as all defects do, at the size of its own shifts."""
        deviations = np.vstack(
            [defective - self._offset, *([] if len(defective) > COPIES * own.shape[1] else self.simulated.values())]
        )
        own = (own if len(own) else deviations + self._offset) - self._offset
        directions = deviations / np.linalg.norm(deviations, axis=1, keepdims=True).clip(SHIFT_NOISE)
        spread = np.sqrt(np.vecdot(own, own).mean() / len(deviations))
        return self._offset + own.mean(axis=0) + rng.normal(0, spread, (BROAD_POINTS, len(deviations))) @ directions

    @cached_property
    def _by_scale(self) -> Floats:
        """Each real piece's log likelihood under the simulation alone, shaped (scales, pieces, simulated classes)."""
        rng = np.random.default_rng(self.seed)
        rows = [self._with_scatter(each, rng) - self._offset for each in self.simulated.values()]
        labels = np.repeat(range(len(rows)), list(map(len, rows)))
        alone = _pooled(np.vstack(rows), labels, np.ones(len(labels)), COMPONENTS, STARTS, rng)
        # Taking out the mean leaves one dimension fewer.
        centred, dimensions = self.points - self._offset, self.points.shape[1] - 1
        return np.array([alone.log_likelihoods(centred / np.exp(each)) - dimensions * each for each in LOG_SCALES])

    def _log_likelihoods(self, scales: dict[int, float]) -> Floats:
        """Under the simulation alone, at these scales, shaped (pieces, classes)."""
        found = np.full((len(self.points), self.classes), -np.inf)
        for column, (label, scale) in enumerate(scales.items()):
            found[:, label] = self._by_scale[np.abs(LOG_SCALES - np.log(scale)).argmin(), :, column]
        return found

    def _scales(self, labels: Ints, kept: Bools) -> dict[int, float]:
        """How much larger the real shifts are than the simulated ones: first for all classes, then for each."""
        allowed = (labels[:, None] == list(self.simulated)) | (labels == UNLABELLED)[:, None]
        table = np.where(allowed, self._by_scale[:, kept], -np.inf)[:, allowed.any(axis=1)]
        common = logsumexp(table, axis=2).sum(axis=1).argmax() if table.size else np.abs(LOG_SCALES).argmin()
        shares = np.exp(table[common] - np.logaddexp.reduce(table[common], axis=1, keepdims=True))
        scores = (shares * np.where(shares > 0, table, 0)).sum(axis=1)
        scores -= ((LOG_SCALES - LOG_SCALES[common]) / CLASS_SCALE_SPREAD)[:, None] ** 2 / 2
        return dict(zip(self.simulated, np.exp(LOG_SCALES[scores.argmax(axis=0)]).tolist(), strict=True))


def _pooled(
    points: Floats, labels: Ints, counts: Floats, components: int | Ints, starts: int, rng: np.random.Generator
) -> Mixture:
    """The mean of the mixtures that EM reaches from several starts."""
    # Unlabelled pieces join late, since one that a rough first mixture misnames would draw its wrong class after it.
    first, then = (SemiSupervisedEM(points, labels, Regularisation(RIDGE, 0, share), counts) for share in (0, 1))
    fitted = [then.fit(first.fit(first.start(components, rng), EM_ITERATIONS), LATE_ITERATIONS) for _ in range(starts)]
    classes, weights, means, whiteners = (
        np.concatenate([getattr(each, part) for each in fitted])
        for part in ("classes", "weights", "means", "whiteners")
    )
    order = classes.argsort(kind="stable")
    return Mixture(classes[order], weights[order] / starts, means[order], whiteners[order])
