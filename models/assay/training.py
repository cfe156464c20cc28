"""Chooses an assay model's method by validation, and the limit below which no grade fits."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import softmax

from models.assay.ensemble import ByKind, best_powers, best_weights, sharpened
from models.assay.fitting import fit
from models.assay.model import AssayModel, Memberships, Method, scale
from models.assay.samples import Samples
from models.documents import Floats, Ints
from models.errors import InputError
from models.folds import group_folds

MAX_VALIDATED_ROWS = 2000  # enough to tell methods apart, and it bounds the time
VALIDATED_PARTITIONS = 30  # enough to weigh a blend's boxes
# A bounded sum of geometric means is left out: it saturates, and ties.
AGGREGATIONS = [("density", "sum"), ("geometric", "max"), ("min", "max"), ("min", "sum")]
# Each stage varies these around the best method so far. The first of each is the default.
STAGES: list[dict[str, list[Any]]] = [
    {"sub_classes": [3, 1, 2, 5, 8, 12], "rotated": [False, True]},
    {"ranks": [True, False], "bandwidth_factor": [1, 0.5, 2]},
]
# The published histogram variant has none of this project's additions.
PUBLISHED = {"ranks": False, "rotated": False}
# Share of rows that may fit no grade though they are of the kind trained on, and the range of the limit.
UNFITTING_SHARE, LEAST_FIT_RANGE = 0.01, (1e-12, 1e-3)


@dataclass(frozen=True)
class _Trial:
    """How a method did in validation. `losses` and `log_fits` are for each held-out row."""

    method: Method
    losses: Floats
    log_fits: Floats


class _Validation:
    """The rows that validate, and their folds. `truth` is shaped (rows, grades), with a 1 for each row's grade."""

    def __init__(self, samples: Samples, seed: int) -> None:
        rows = np.random.default_rng(seed).permutation(len(samples.grades))[:MAX_VALIDATED_ROWS]
        self._samples, self._seed = samples.only(np.sort(rows)), seed
        self._names, grades = np.unique(self._samples.grades, return_inverse=True)
        self._assigned = group_folds(self._samples.groups, grades, 3 if len(grades) > 600 else 5, seed)
        self.values, self.truth = self._samples.values, np.eye(len(self._names))[grades]

    def folds(self, method: Method) -> Iterator[tuple[AssayModel, Ints, Ints]]:
        """For each fold: a model trained without it, its rows, and the places of the model's grades among them all."""
        for fold in np.unique(self._assigned) if self._assigned.any() else []:
            others = self._samples.only(np.flatnonzero(self._assigned != fold))
            model = fit(others, method, self._seed, VALIDATED_PARTITIONS)
            yield model, np.flatnonzero(self._assigned == fold), np.searchsorted(self._names, model.grades)


def train(samples: Samples, fixed: Mapping[str, Any], seed: int = 0) -> AssayModel:
    """Train a model. `fixed` has the fields of Method that the user has set, and validation chooses the rest.

    With none set, the model is a blend. The options shape the sub-classes, so setting one lets those rank the grades.
    """
    if len(set(samples.grades)) < 2:
        raise InputError("Every row has the same grade. Training needs at least two.")
    if fixed.get("variant") == "histogram":
        fixed = {**PUBLISHED, **fixed}
    elif set(fixed) <= {"variant"}:
        fixed = {"aggregation": "blend"}
    try:
        method = msgspec.convert(fixed, Method)
    except msgspec.ValidationError as error:
        raise InputError(f"A setting is out of range: {error}.") from error
    validation = _Validation(samples, seed)
    if method.aggregation == "blend":
        powers, weights, log_fits = _weigh(validation, method)
        model = fit(samples, method, seed)
        model = replace(model, blend=model.blend and replace(model.blend, powers=powers, weights=weights))
    else:
        best = _search(validation, method, fixed)
        model, log_fits = fit(samples, best.method, seed), best.log_fits
    least_fit = np.exp(np.quantile(log_fits, UNFITTING_SHARE)) if len(log_fits) else 1
    return replace(model, least_fit=float(np.clip(least_fit, *LEAST_FIT_RANGE)))


def _weigh(validation: _Validation, method: Method) -> tuple[ByKind, ByKind, Floats]:
    """Cross-validate a blend. Return its powers and weights, and how held-out rows fit their nearest grades."""
    truth = validation.truth
    parts, log_fits = np.zeros((*truth.shape, 3)), np.full(truth.shape, np.nan)
    for model, held_out, known in validation.folds(method):
        assert model.blend
        values, cells = validation.values[held_out], np.ix_(held_out, known)
        parts[cells] = model.blend.parts(scale(model.variables, values))
        log_fits[cells] = Memberships(model, values).weakest[0]
    powers = best_powers(parts, truth)
    sharp = sharpened(parts, powers)
    weights = best_weights(sharp, truth)
    nearest = log_fits[np.arange(len(truth)), (sharp @ weights).argmax(axis=1)]
    return powers, weights, nearest[nearest <= 0]


def _search(validation: _Validation, method: Method, fixed: Mapping[str, Any]) -> _Trial:
    """Choose the options that are not fixed."""
    for stage in STAGES:
        free = {name: values for name, values in stage.items() if name not in fixed}
        choices = itertools.product(*free.values())
        methods = [replace(method, **dict(zip(free, values, strict=True))) for values in choices]
        best = _best([trial for each in methods for trial in _trials(validation, each, fixed)])
        method = best.method
    return best


def _trials(validation: _Validation, method: Method, fixed: Mapping[str, Any]) -> list[_Trial]:
    """Cross-validate the method with each aggregation, since those share their membership functions."""
    pairs = [pair for pair in AGGREGATIONS if method.variant == "kernel" or pair[0] != "density"]
    pairs = list(dict.fromkeys((fixed.get("aggregation", a), fixed.get("combination", c)) for a, c in pairs))
    methods = [replace(method, aggregation=aggregation, combination=combination) for aggregation, combination in pairs]
    truth = validation.truth
    log_memberships = np.full((len(methods), *truth.shape), -1e9)
    fits = np.full((len(methods), len(truth)), np.nan)
    for model, held_out, known in validation.folds(method):
        memberships = Memberships(model, validation.values[held_out])
        for place, each in enumerate(methods):
            found = memberships.of_grades(each.aggregation, each.combination)
            log_memberships[place][np.ix_(held_out, known)] = found
            fits[place, held_out] = memberships.fits(found.argmax(axis=1))
    return [
        _Trial(each, _brier(own, truth), log_fits[log_fits <= 0])
        for each, own, log_fits in zip(methods, log_memberships, fits, strict=True)
    ]


def _brier(log_memberships: Floats, truth: Floats) -> Floats:
    """Brier scores at the sharpness that suits these memberships. They are steadier than a count of errors."""
    sharpened = log_memberships * np.geomspace(0.1, 100, 13)[:, None, None]
    scores = ((softmax(sharpened, axis=-1) - truth) ** 2).sum(axis=2)
    return scores[scores.sum(axis=1).argmin()]


def _best(trials: list[_Trial]) -> _Trial:
    """The trial that gains most over the default, less one standard error, since the best of many is lucky."""
    gains = trials[0].losses - np.array([trial.losses for trial in trials])
    return trials[int(np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1])))]
