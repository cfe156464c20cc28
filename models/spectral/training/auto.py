"""The default recipe, which is built for blocks that the model has never seen."""

from dataclasses import dataclass

import numpy as np

from models.documents import Array, Floats
from models.impact.classifier import Calibration, Classifier, Gaussians
from models.impact.mixture import Mixture
from models.impact.model import Model
from models.impact.policy import HeldOut, Policy
from models.impact.verdict import log_odds
from models.spectral.guards import Guards
from models.spectral.recipes import Auto
from models.spectral.training.levels import measure
from models.spectral.training.limits import MIN_SOUND_HITS, learn_guards, learn_sound_blocks
from models.spectral.training.odd_blocks import without_odd_blocks
from models.spectral.training.selection import Choice, can_validate, choose, safe_choice
from models.spectral.training.spectra import Extent
from models.training.calibration import calibrate
from models.training.dataset import MIN_SOUND_BLOCKS, Dataset, Progress
from models.training.options import Options
from models.training.pca import Spool, principal_axes, project
from models.training.validation import Validation

# Validation holds its features in memory, so it works on this much of a large set.
VALIDATED_SPECIMENS, VALIDATED_HITS, HITS_WHILE_CHOOSING = 900, 1800, 900
CALIBRATION_FOLDS = 10


@dataclass(frozen=True)
class _Fit:
    """`points` and `speeds` have a row for each hit."""

    mean: Floats
    axes: Floats
    mixture: Mixture
    points: Floats
    speeds: Floats | None


def train_auto(dataset: Dataset, options: Options, progress: Progress, extent: Extent) -> Model:
    offered, dataset = len(dataset.entries), dataset.covering(extent.window_s - extent.lead_s, extent.high_hz)
    dataset.require_label(options.sound_label)
    notes = []
    if odd := offered - len(dataset.entries):
        dataset = dataset.noting(f"Left out {odd} hits that are shorter than the rest, or of a lower rate.")
    dataset = without_odd_blocks(dataset, extent.spectra()[0], options.sound_label, progress)
    if len(set(dataset.groups)) == 1:
        notes.append("All specimens are in one group, so validation could keep only specimens apart.")
        dataset = dataset.ungrouped()
    if len(dataset.label_names) == 1:
        notes.append("Only sound blocks are labelled. This is a screening model, which says pass or review.")
    elif not can_validate(dataset):
        notes.append("There are too few labels to choose settings by validation, so safe defaults were used.")
    if can_validate(dataset):
        subset = dataset.thinned(VALIDATED_SPECIMENS, HITS_WHILE_CHOOSING, options.seed)
        choice = choose(subset, extent, options, progress)
    else:
        choice = safe_choice(dataset, extent, options.sound_label)

    fit = _fit(dataset, choice, options.seed, progress)
    calibration, guards, held_out = _judge_held_out(dataset, choice, fit, options, progress)
    if not guards.max_strangeness:
        notes.append(
            f"The model will pass nothing. It needs {MIN_SOUND_BLOCKS} sound blocks that ring alike, with "
            f"{MIN_SOUND_HITS} good hits among them, and has {dataset.count(options.sound_label)} such blocks. "
            "Aim for twenty, with three hits each."
        )
    notes.append(_describe(choice, len(fit.axes)))
    # Until the plant's own rate is given, every class starts out equally likely.
    rate = 1 - 1 / len(dataset.label_names)
    return Model(
        **dataset.description(options, Auto(features=choice.spectrum, guards=guards), notes),
        policy=Policy(defect_rate=rate, pass_evidence=held_out.threshold(rate, None, None)) if rate else Policy(),
        classifier=Classifier(
            pca_mean=Array.of(fit.mean),
            pca_axes=Array.of(fit.axes),
            gaussians=Gaussians.of(fit.mixture),
            calibration=calibration,
        ),
        held_out=held_out,
    )


def _fit(dataset: Dataset, choice: Choice, seed: int, progress: Progress) -> _Fit:
    """Fit the axes and the mixture. The axes come from specimens' means, so they follow blocks and not blows."""
    hits, means, speeds = Spool(), Spool(), []
    for sample in progress(dataset.samples, "Taking spectra"):
        measured = measure(choice.spectrum, sample, dataset)
        hits.extend(measured.vectors)
        means.extend([measured.vectors.mean(axis=0)])
        speeds += measured.wave_speed_ratios or []
    mean, axes = principal_axes(means, choice.mixture.dimensions, np.random.default_rng(seed))
    points = project(hits, mean, axes)
    mixture = choice.mixture.fit(points, dataset.labels[dataset.owners], seed)
    return _Fit(mean, axes, mixture, points, np.array(speeds) if speeds else None)


def _judge_held_out(
    dataset: Dataset, choice: Choice, fit: _Fit, options: Options, progress: Progress
) -> tuple[Calibration, Guards, HeldOut]:
    subset = dataset.thinned(VALIDATED_SPECIMENS, VALIDATED_HITS, options.seed)
    measured = [measure(choice.spectrum, sample, dataset) for sample in progress(subset.samples, "Calibrating")]
    vectors = np.concatenate([each.vectors for each in measured])
    outcome = Validation(subset, vectors, options.seed, CALIBRATION_FOLDS).run(choice.mixture)
    calibration, _ = calibrate(outcome, len(fit.axes))

    sound = dataset.label_names.index(options.sound_label)
    places = np.flatnonzero(subset.labels == sound).tolist()
    groups = [subset.groups[place] for place in places]
    groups = groups if len(set(groups)) > 1 else list(map(str, places))
    limits = learn_sound_blocks([measured[place].profiles for place in places], groups, options.seed)
    guards = learn_guards(limits, fit.points, fit.speeds, dataset.owners, dataset.labels == sound, outcome.remainders)

    without = dict(zip(places, limits.without, strict=True))
    held_out = HeldOut([], [])
    all_logits = calibration.logits(outcome.log_likelihoods, outcome.remainders)
    for place, label, logits in zip(outcome.places.tolist(), outcome.labels, all_logits, strict=True):
        strangeness = without.get(place, guards.sound_blocks).compare(measured[place].profiles)
        stopped = guards.unlike_sound_blocks(strangeness, measured[place].wave_speed_ratio)
        found = None if stopped else round(float(np.clip(log_odds(logits, sound), -1e6, 1e6)), 4)
        (held_out.sound if label == sound else held_out.defective).append(found)
    return calibration, guards, held_out


def _describe(choice: Choice, dimensions: int) -> str:
    spectrum, regularisation = choice.spectrum, choice.mixture.regularisation
    aligned = "aligned" if spectrum.alignment and spectrum.alignment.applied else "not aligned"
    return (
        f"Settings: {1000 * spectrum.window_s:.3g} ms, {spectrum.low_hz:.0f} to {spectrum.high_hz:.0f} Hz, "
        f"{spectrum.scale} scale, {aligned}, {dimensions} dimensions, Gaussians a class {choice.mixture.components}, "
        f"shrinkage {regularisation.shrinkage}, unlabelled weight {regularisation.unlabelled_weight}."
    )
