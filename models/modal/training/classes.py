"""The classifier of diagnoses: a PCA and a Gaussian mixture, with pseudo-observations from physics as its prior."""

from dataclasses import dataclass

import numpy as np

from models.documents import Array, Bools, Floats, Ints
from models.folds import group_folds
from models.impact.classifier import Calibration, Classifier, Gaussians
from models.impact.mixture import Mixture
from models.modal.diagnosis import NOISE_COST
from models.modal.stored import VECTOR_WIDTH
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM
from models.training.pca import Spool, principal_axes
from models.training.validation import FOLDS, Outcome

# What blocks that do not ring sound are called until a finding names them.
DEFECT_LABEL = "crack"
# What physics expects of a diagnosis's vector: the mean and spread for a sound block, and for one with a faint crack.
EXPECTED_SOUND = (np.array([0, np.log(NOISE_COST) + 0.1, 0.05, 0, 0]), np.array([0.55, 0.3, 0.2, 0.2, 0.2]))
EXPECTED_FAINT = (np.array([2.3, np.log(NOISE_COST) + 0.5, 0.2, 0.05, 0.05]), np.array([0.55, 0.4, 0.25, 0.22, 0.22]))
# Each expectation counts for this many blocks, and is made of this many points.
EXPECTED_WEIGHT, EXPECTED_POINTS = 8, 200
# No class is narrower than this in any direction.
LEAST_SPREAD = 0.2
# A defect's faint cases and its gross ones need a Gaussian each.
DEFECT_COMPONENTS, EM_ITERATIONS = 2, 15


@dataclass(frozen=True)
class Diagnoses:
    """The training blocks' feature vectors.

    findings : each one's labelled class, or UNLABELLED
    guesses : the same, with gaps filled from the sound fits, to start EM
    """

    vectors: Floats
    findings: Ints
    guesses: Ints
    sound: int
    classes: int
    seed: int

    def classifier(self) -> Classifier:
        points, *_ = self._with_expected(np.ones(len(self.vectors), bool))
        mean, axes = principal_axes(Spool(points), VECTOR_WIDTH, np.random.default_rng(self.seed))
        mixture = self._mixture(np.ones(len(self.vectors), bool), mean, axes)
        calibration = Calibration(1, [0.0] * self.classes, [0.0] * self.classes, (0, 0))
        return Classifier(
            pca_mean=Array.of(mean), pca_axes=Array.of(axes), gaussians=Gaussians.of(mixture), calibration=calibration
        )

    def held_out(self, groups: list[str]) -> Outcome:
        """The scores of the blocks that have findings, each from a mixture that did not see it."""
        folds, scores = group_folds(groups, self.guesses, FOLDS, self.seed), np.zeros((len(groups), self.classes))
        found = self.findings != UNLABELLED
        for fold in np.unique(folds[found]):
            mixture = self._mixture(folds != fold, np.zeros(VECTOR_WIDTH), np.eye(VECTOR_WIDTH))
            scores[folds == fold] = mixture.log_likelihoods(self.vectors[folds == fold])
        return Outcome(np.flatnonzero(found), self.findings[found], scores[found], np.zeros(found.sum()))

    def _with_expected(self, kept: Bools) -> tuple[Floats, Ints, Ints, Floats]:
        """Points, guesses, findings and weights: the kept blocks', and then each class's pseudo-observations."""
        noise = np.random.default_rng(self.seed).standard_normal((EXPECTED_POINTS // 2, VECTOR_WIDTH))
        parts = [(self.vectors[kept], self.guesses[kept], self.findings[kept], np.ones(kept.sum()))]
        for label in range(self.classes):
            mean, spread = EXPECTED_SOUND if label == self.sound else EXPECTED_FAINT
            weight, labels = (
                EXPECTED_WEIGHT / (1 if label == self.sound else self.classes - 1),
                np.full(EXPECTED_POINTS, label),
            )
            parts.append(
                (
                    mean + spread * np.vstack([noise, -noise]),
                    labels,
                    labels,
                    np.full(EXPECTED_POINTS, weight / EXPECTED_POINTS),
                )
            )
        points, guesses, findings, counts = map(np.concatenate, zip(*parts, strict=True))
        return points, guesses, findings, counts

    def _mixture(self, kept: Bools, mean: Floats, axes: Floats) -> Mixture:
        points, guesses, findings, counts = self._with_expected(kept)
        points, rng = (points - mean) @ axes.T, np.random.default_rng(self.seed)
        variance = np.average((points - np.average(points, 0, counts)) ** 2, 0, counts).mean()
        regularisation = Regularisation(ridge=LEAST_SPREAD**2 / variance)
        is_rich = (
            np.bincount(self.guesses[kept & (self.guesses != UNLABELLED)], minlength=self.classes) >= 4 * VECTOR_WIDTH
        )
        components = np.where(is_rich & (np.arange(self.classes) != self.sound), DEFECT_COMPONENTS, 1)
        guessed = SemiSupervisedEM(points, guesses, regularisation, counts)
        start = guessed.fit(guessed.start(components, rng), EM_ITERATIONS)
        return SemiSupervisedEM(points, findings, regularisation, counts).fit(start, EM_ITERATIONS)


def starting_classifier(sound: int) -> Classifier:
    """The mixture of sound and cracked blocks that physics alone expects."""
    none = np.zeros(0, int)
    return Diagnoses(np.zeros((0, VECTOR_WIDTH)), none, none, sound, 2, 0).classifier()
