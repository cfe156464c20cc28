"""Cross-validation that keeps groups apart, done on products of the vectors so that each fold's PCA is cheap."""

from dataclasses import dataclass

import numpy as np

from models.documents import Bools, Floats, Ints
from models.errors import InputError
from models.folds import group_folds
from models.impact.classifier import remainders
from models.impact.mixture import Mixture
from models.training.dataset import Dataset
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM

FOLDS = 5
# The mixtures start close to their answer, and more steps gained nothing.
EM_ITERATIONS = 8
MAX_DIMENSIONS = 64


@dataclass(frozen=True)
class MixtureChoice:
    dimensions: int
    regularisation: Regularisation
    components: int = 1

    def fit(self, points: Floats, labels: Ints, seed: int) -> Mixture:
        em = SemiSupervisedEM(points[:, : self.dimensions], labels, self.regularisation)
        mixture = em.start(self.components, np.random.default_rng(seed))
        unchanging = self.components == 1 and not (self.regularisation.unlabelled_weight and UNLABELLED in labels)
        return mixture if unchanging else em.fit(mixture, EM_ITERATIONS)


@dataclass(frozen=True)
class Outcome:
    """The scores of the labelled specimens that could be held out, each with its hits pooled."""

    places: Ints
    labels: Ints
    log_likelihoods: Floats
    remainders: Floats


class Validation:
    """Tries mixtures on one set of features. `vectors` has a row for each hit of the data set."""

    def __init__(self, dataset: Dataset, vectors: Floats, seed: int, folds: int = FOLDS) -> None:
        self._seed, self._owners, self.labels = seed, dataset.owners, dataset.labels
        self._pooling = (self._owners == np.arange(len(self.labels))[:, None]).astype(float)
        self._pooling /= self._pooling.sum(axis=1, keepdims=True)
        centred = vectors - vectors.mean(axis=0)
        means = np.array([own.mean(axis=0) for own in np.split(centred, np.flatnonzero(np.diff(self._owners)) + 1)])
        pooled, energies = (means @ centred.T).astype(float), np.vecdot(centred, centred).astype(float)
        assigned = group_folds(dataset.groups, self.labels, folds, seed)
        self._folds = [
            (held_out, *self._principal_components(pooled, energies, ~held_out))
            for held_out in (assigned == fold for fold in np.unique(assigned))
            if (~held_out).sum() >= 2
        ]

    def _principal_components(self, pooled: Floats, energies: Floats, training: Bools) -> tuple[Floats, Floats]:
        """Every hit's point on the axes of the training specimens' means, and its energy about their centre.

        pooled : (specimens, hits), the product of each specimen's mean with each hit
        """
        centre, with_centre = self._pooling[training].mean(axis=0), pooled[training].mean(axis=0)
        means, products = self._pooling[training] - centre, pooled[training] - with_centre
        variances, directions = np.linalg.eigh(products @ means.T)
        if not variances[-1] > 0:
            raise InputError("The specimens' recordings are all the same. Check that the manifest lists no copies.")
        kept = np.flatnonzero(variances > 1e-6 * variances[-1])[::-1][:MAX_DIMENSIONS]
        points = products.T @ (directions[:, kept] / np.sqrt(variances[kept]))
        return points - centre @ points, energies - 2 * with_centre + with_centre @ centre

    def run(self, choice: MixtureChoice, labels: Ints | None = None) -> Outcome:
        """Score every fold. `labels` stands in for the true ones in training, as when some are hidden."""
        known = self.labels if labels is None else labels
        log_likelihoods = np.full((len(known), self.labels.max() + 1), -np.inf)
        left = np.zeros(len(known))
        for held_out, points, energies in self._folds:
            training = ~held_out[self._owners]
            present = np.setdiff1d(known[~held_out], UNLABELLED)
            if not len(present):
                continue
            renumbered = np.where(known == UNLABELLED, UNLABELLED, np.searchsorted(present, known))
            mixture = choice.fit(points[training], renumbered[self._owners][training], self._seed)
            tested, pooling = points[~training, : choice.dimensions], self._pooling[held_out][:, ~training]
            log_likelihoods[np.ix_(held_out, present)] = pooling @ mixture.log_likelihoods(tested)
            left[held_out] = pooling @ remainders(energies[~training], tested)
        scored = np.isfinite(log_likelihoods[np.arange(len(known)), self.labels]) & (self.labels != UNLABELLED)
        return Outcome(np.flatnonzero(scored), self.labels[scored], log_likelihoods[scored], left[scored])
