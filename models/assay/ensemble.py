"""Combines three kinds of membership, each of which suits another shape of grade."""

from typing import Self

import msgspec
import numpy as np
import scipy

from models.assay.boxes import Boxes
from models.assay.prototypes import Bells, Centres
from models.documents import Array, Floats, Ints

ByKind = tuple[float, float, float]  # for the boxes, the centres and the bells
USUAL_WEIGHTS = (0.5, 0.25, 0.25)
POWERS = (1.0, 1.5, 2.0, 3.0, 4.0)  # a kind that is right but timid would get too little weight without one
USUAL_WEIGHTS_PULL = 0.5  # about that of one row, so it decides only where validation cannot
MAX_FITTED_ROWS, ROWS_AT_ONCE = 20_000, 500  # these bound the memory


class Ensemble(msgspec.Struct, frozen=True, kw_only=True):
    """Memberships of scaled rows, which sum to 1. Each kind is sharpened by its power, then weighed."""

    powers: ByKind = (1.0, 1.0, 1.0)
    weights: ByKind = USUAL_WEIGHTS
    covariance: Array
    boxes: Boxes
    centres: Centres
    bells: Bells

    @classmethod
    def of(cls, scaled: Floats, grades: Ints, partitions: int, rng: np.random.Generator) -> Self:
        grade_count, rows = int(grades.max()) + 1, rng.permutation(len(grades))[:MAX_FITTED_ROWS]
        scaled, grades = scaled[rows], grades[rows]
        known = np.nan_to_num(scaled)
        covariance = known.T @ known / len(known) + 0.01 * np.eye(known.shape[1])  # a column may be constant
        points = fill_blanks(scaled, covariance)
        return cls(
            covariance=Array.of(covariance),
            boxes=Boxes.of(points, grades, grade_count, partitions, rng),
            centres=Centres.of(points, grades, grade_count),
            bells=Bells.of(points, grades, grade_count, rng),
        )

    def suits(self, variable_count: int, grade_count: int) -> bool:
        widths = {*self.covariance.shape, self.centres.axes.shape[0], self.bells.centres.shape[-1]}
        counts = {self.boxes.shares.shape[-1], self.centres.centres.shape[0], self.bells.weights.shape[-1]}
        return (widths, counts) == ({variable_count}, {grade_count}) and self.boxes.axes.values.max() < variable_count

    def parts(self, scaled: Floats) -> Floats:
        """Each kind's memberships, shaped (rows, grades, kinds)."""
        points = fill_blanks(scaled, self.covariance.values)
        batches = np.split(points, range(ROWS_AT_ONCE, len(points), ROWS_AT_ONCE))
        kinds = self.boxes, self.centres, self.bells
        return np.concatenate([np.stack([kind.memberships(batch) for kind in kinds], axis=-1) for batch in batches])

    def memberships(self, scaled: Floats) -> Floats:
        return sharpened(self.parts(scaled), self.powers) @ self.weights


def sharpened(parts: Floats, powers: ByKind | float) -> Floats:
    raised = parts ** np.array(powers)
    return raised / np.maximum(raised.sum(axis=1, keepdims=True), 1e-300)


def best_powers(parts: Floats, truth: Floats) -> ByKind:
    """Each kind's power with the least Brier score. The arguments are those of `best_weights`."""
    scores = [((sharpened(parts, power) - truth[:, :, None]) ** 2).sum(axis=(0, 1)) for power in POWERS]
    return tuple(np.take(POWERS, np.argmin(scores, axis=0)).tolist())


def best_weights(parts: Floats, truth: Floats) -> ByKind:
    """The weights with the least Brier score, from held-out rows' `parts` and their (rows, grades) of 0 and 1."""
    errors = (parts - truth[:, :, None]).reshape(-1, 3)
    pull = USUAL_WEIGHTS_PULL**0.5 * (np.eye(3) - np.array(USUAL_WEIGHTS)[:, None])
    # All but the last equation scale with the weights, so that one sets only their sum.
    weights = scipy.optimize.nnls(np.vstack([errors, pull, np.ones(3)]), np.r_[np.zeros(len(errors) + 3), 1])[0]
    return tuple((weights / weights.sum()).tolist())


def fill_blanks(scaled: Floats, covariance: Floats) -> Floats:
    """Fill each blank with the value that the rest of its row suggests, by linear regression."""
    filled, blanks = scaled.copy(), np.isnan(scaled)
    gapped = np.flatnonzero(blanks.any(axis=1))
    patterns, owners = np.unique(blanks[gapped], axis=0, return_inverse=True)
    for place, blank in enumerate(patterns):
        rows = gapped[owners.ravel() == place]
        slopes = np.linalg.solve(covariance[np.ix_(~blank, ~blank)], covariance[np.ix_(~blank, blank)])
        filled[np.ix_(rows, blank)] = scaled[np.ix_(rows, ~blank)] @ slopes
    return filled
