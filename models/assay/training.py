"""Chooses an assay model's method by validation, and the limit below which no grade fits."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.special import softmax

from models.assay.fitting import fit
from models.assay.model import AssayModel, Memberships, Method
from models.assay.samples import Samples
from models.documents import Floats
from models.errors import InputError
from models.folds import group_folds

MAX_VALIDATED_ROWS = 2000  # enough to tell methods apart, and it bounds the time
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


def train(samples: Samples, fixed: Mapping[str, Any], seed: int = 0) -> AssayModel:
    """Train a model. `fixed` has the fields of Method that the user has set, and validation chooses the rest."""
    if len(set(samples.grades)) < 2:
        raise InputError("Every row has the same grade. Training needs at least two.")
    if fixed.get("variant") == "histogram":
        fixed = {**PUBLISHED, **fixed}
    try:
        method = msgspec.convert(fixed, Method)
    except msgspec.ValidationError as error:
        raise InputError(f"A setting is out of range: {error}.") from error
    rows = np.random.default_rng(seed).permutation(len(samples.grades))[:MAX_VALIDATED_ROWS]
    validated = samples.only(np.sort(rows))
    for stage in STAGES:
        free = {name: values for name, values in stage.items() if name not in fixed}
        choices = itertools.product(*free.values())
        methods = [replace(method, **dict(zip(free, values, strict=True))) for values in choices]
        best = _best([trial for each in methods for trial in _trials(validated, each, fixed, seed)])
        method = best.method
    least_fit = np.exp(np.quantile(best.log_fits, UNFITTING_SHARE)) if len(best.log_fits) else 1
    return replace(fit(samples, method, seed), least_fit=float(np.clip(least_fit, *LEAST_FIT_RANGE)))


def _trials(samples: Samples, method: Method, fixed: Mapping[str, Any], seed: int) -> list[_Trial]:
    """Cross-validate the method with each aggregation, since those share their membership functions."""
    pairs = [pair for pair in AGGREGATIONS if method.variant == "kernel" or pair[0] != "density"]
    pairs = list(dict.fromkeys((fixed.get("aggregation", a), fixed.get("combination", c)) for a, c in pairs))
    methods = [replace(method, aggregation=aggregation, combination=combination) for aggregation, combination in pairs]
    names, grades = np.unique(samples.grades, return_inverse=True)
    assigned = group_folds(samples.groups, grades, 3 if len(grades) > 600 else 5, seed)
    log_memberships = np.full((len(methods), len(grades), len(names)), -1e9)
    fits = np.full((len(methods), len(grades)), np.nan)
    for fold in np.unique(assigned) if assigned.any() else []:
        held_out = np.flatnonzero(assigned == fold)
        model = fit(samples.only(np.flatnonzero(assigned != fold)), method, seed)
        memberships = Memberships(model, samples.values[held_out])
        for place, each in enumerate(methods):
            found = memberships.of_grades(each.aggregation, each.combination)
            log_memberships[place][np.ix_(held_out, np.searchsorted(names, model.grades))] = found
            fits[place, held_out] = memberships.fits(found.argmax(axis=1))
    truth = np.eye(len(names))[grades]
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
