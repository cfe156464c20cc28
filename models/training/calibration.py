"""Calibrates the posteriors on held-out specimens: a temperature, and an offset and a slope for each class."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from models.documents import Floats
from models.impact.classifier import Calibration
from models.training.validation import Outcome

# Offsets and slopes start at zero, and move only as far as the held-out specimens demand.
PENALTY, MIN_SPECIMENS_PER_CLASS = 1.0, 4
# One wild specimen must not set the temperature, so a true class is never held to be less likely than this.
MIN_PROBABILITY = 1e-3


def calibrate(outcome: Outcome, dimensions: int) -> tuple[Calibration, Floats]:
    """The calibration, and each specimen's log loss, weighted so that every class counts equally."""
    count, classes = outcome.log_likelihoods.shape
    # Where no specimen was ever misjudged, nothing else would hold the temperature up.
    usual = np.log(max(1, dimensions / 8))
    if count < 2 or classes < 2:
        return Calibration(float(np.exp(usual)), [0.0] * classes, [0.0] * classes, (0.0, 0.0)), np.zeros(count)
    relative = np.maximum(outcome.log_likelihoods - outcome.log_likelihoods.max(axis=1, keepdims=True), -1e6)
    truth = np.eye(classes)[outcome.labels]
    weights = 1 / np.bincount(outcome.labels)[outcome.labels]
    weights *= count / weights.sum()
    centre, spread = outcome.remainders.mean(), max(outcome.remainders.std(), 0.1)
    terms = np.column_stack([np.ones(count), (outcome.remainders - centre) / spread])

    def losses_and_gradient(parameters: Floats) -> tuple[Floats, Floats]:
        cooled = relative * np.exp(-parameters[0])
        posteriors = softmax(cooled + terms @ parameters[1:].reshape(2, classes), axis=1)
        own = (posteriors * truth).sum(axis=1)
        errors = (posteriors - truth) * (weights * own / (own + MIN_PROBABILITY))[:, None]
        return -weights * np.log(own + MIN_PROBABILITY), np.r_[-(errors * cooled).sum(), (terms.T @ errors).ravel()]

    def objective(parameters: Floats) -> tuple[float, Floats]:
        losses, gradient = losses_and_gradient(parameters)
        moved = parameters - start
        return losses.sum() + PENALTY * moved @ moved / 2, gradient + PENALTY * moved

    start = np.r_[usual, np.zeros(2 * classes)]
    # Starting at a high temperature keeps every specimen's gradient from vanishing.
    first_guess = np.r_[max(usual, np.log1p(-np.quantile(relative[truth > 0], 0.1))), start[1:]]
    reach = 10 if count >= MIN_SPECIMENS_PER_CLASS * classes else 0
    bounds = [(0, 20), *[(-reach, reach)] * (2 * classes)]
    best = minimize(objective, first_guess, jac=True, method="L-BFGS-B", bounds=bounds).x
    offsets, slopes = best[1:].reshape(2, classes)
    calibration = Calibration(
        temperature=float(np.exp(best[0])),
        offsets=(offsets - slopes * centre / spread).tolist(),
        slopes=(slopes / spread).tolist(),
        remainder_range=(float(outcome.remainders.min()), float(outcome.remainders.max())),
    )
    return calibration, losses_and_gradient(best)[0]
