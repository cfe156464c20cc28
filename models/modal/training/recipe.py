"""Trains a modal model from the fits of its blocks: which are sound, then the mixture and the limits."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import structs

from models.documents import Array, Bools, Floats
from models.errors import InputError
from models.impact.classifier import Classifier, Gaussians
from models.impact.model import Model
from models.impact.policy import HeldOut, Policy
from models.impact.verdict import log_odds
from models.modal.recipe import Modal
from models.modal.stored import MAX_SOUND_EVIDENCE, Shifts
from models.modal.training.augmentation import AugmentedSet
from models.modal.training.block_fits import BlockFit, BlockFits, typical_smallest_cracks
from models.modal.training.classes import DEFECT_LABEL, Diagnoses
from models.modal.training.soundness import Soundness, find_sound_blocks
from models.modal.trial import MIN_MODES
from models.training.dataset import MIN_SOUND_BLOCKS, Dataset
from models.training.em import UNLABELLED, Regularisation
from models.training.options import Options
from models.training.validation import MixtureChoice, Outcome

# How far beyond the sound blocks' wave speeds a block may lie, and pass.
SPEED_MARGIN = 0.05
# Where the modes' shifts are a second, separate check, the limit lies this many standard deviations out.
CHECKED_TOLERANCE = 3.0


class _Classes(NamedTuple):
    """`outcome` has the scores of the blocks with findings, held out in turn."""

    labels: list[str]
    classifier: Classifier
    outcome: Outcome
    simulated_labels: list[str]


def train_modal(dataset: Dataset, options: Options, block_fits: BlockFits) -> Model:
    dataset = dataset.with_sizes()
    has_modes = [bool(block_fits.fits[sample.specimen.id]) for sample in dataset.samples]
    dataset = dataset.keeping(has_modes, f"show fewer than {MIN_MODES} modes")
    shifts = (
        block_fits.shifts(_fits(dataset, block_fits)) if block_fits.simulated.keys() & dataset.label_names else None
    )
    soundness = _soundness(dataset, block_fits, shifts, options)
    labelled_sound = np.array([sample.specimen.label == options.sound_label for sample in dataset.samples])
    if (odd := labelled_sound & ~soundness.is_sound).any():
        names = ", ".join(dataset.samples[place].specimen.id for place in np.flatnonzero(odd))
        dataset = dataset.only(np.flatnonzero(~odd)).noting(
            f"Left out {odd.sum()} of {labelled_sound.sum()} blocks labelled {options.sound_label}, which do not ring "
            f"like a sound block. Check their findings: {names}."
        )
        soundness = soundness._replace(is_sound=soundness.is_sound[~odd])
    fitted = _fits(dataset, block_fits)
    if shifts:
        classes = _augmented_classes(
            dataset, _augmented_set(dataset, block_fits, shifts, soundness.is_sound, options), options
        )
    else:
        classes = _classes(dataset, np.array([each.vector for each in fitted]), soundness.is_sound, options)
    return _model(dataset, structs.replace(block_fits.modal, shifts=shifts), fitted, soundness, classes, options)


def modal_vectors(dataset: Dataset, block_fits: BlockFits) -> tuple[Dataset, list[Floats], MixtureChoice]:
    fits = {place: fit for place, each in enumerate(dataset.samples) if (fit := block_fits.fits.get(each.specimen.id))}
    dataset, shifts = dataset.only(fits), block_fits.modal.shifts or block_fits.shifts(list(fits.values()))
    vectors = [_vector(fit, shifts)[None] for fit in fits.values()]
    dataset = dataset.with_rows_of_tests([sample.specimen.label for sample in dataset.samples])
    return dataset, vectors, MixtureChoice(vectors[0].size, Regularisation(ridge=0.01, shrinkage=0.8))


def _vector(fit: BlockFit, shifts: Shifts | None) -> Floats:
    return shifts.vector(fit.shifts) if shifts and fit.shifts is not None else fit.vector


def _fits(dataset: Dataset, block_fits: BlockFits) -> list[BlockFit]:
    return [fit for sample in dataset.samples if (fit := block_fits.fits[sample.specimen.id])]


def _soundness(dataset: Dataset, block_fits: BlockFits, shifts: Shifts | None, options: Options) -> Soundness:
    labels = np.array([sample.specimen.label or "" for sample in dataset.samples])
    evidence = np.array([each.evidence for each in _fits(dataset, block_fits)])
    labelled_sound = labels == options.sound_label
    defective = ~labelled_sound & (labels != "")
    found = find_sound_blocks(evidence, defective)
    if shifts and found.is_sound.any():
        # Small voids may lie under the physical limit, and outnumber the sound pieces. So the mixture starts from
        # the surest pieces alone, and those that it then names as defects have no say in the limit.
        vouched = found.is_sound & labelled_sound
        bar = np.median(evidence[vouched] if vouched.any() else np.sort(evidence[found.is_sound])[:MIN_SOUND_BLOCKS])
        augmented = _augmented_set(dataset, block_fits, shifts, found.is_sound & (evidence <= bar), options)
        mixture = augmented.mixture(augmented.weights(), np.ones(len(labels), bool))
        defective |= (labels == "") & (mixture.log_likelihoods(augmented.points).argmax(axis=1) != augmented.sound)
        found = find_sound_blocks(evidence, defective, CHECKED_TOLERANCE)
    if found.is_sound.sum() < 2:
        doubted = ", ".join(dataset.samples[at].specimen.id for at in np.flatnonzero(labelled_sound & ~found.is_sound))
        raise InputError(
            f"Only {found.is_sound.sum()} of {len(labels)} blocks ring like a sound one. If more are sound, check the "
            "sizes, which are in millimetres, and the rig file's places and their order. Scan blocks that are rough."
            + f" These are labelled {options.sound_label}, so check their findings: {doubted}."
            * bool(doubted)
        )
    return found


def _model(
    dataset: Dataset, modal: Modal, fitted: list[BlockFit], soundness: Soundness, classes: _Classes, options: Options
) -> Model:
    places = sorted(np.flatnonzero(soundness.is_sound).tolist(), key=lambda place: fitted[place].evidence)
    sound, samples = [fitted[place] for place in places], dataset.only(places).samples
    speeds = np.array([each.speed_m_s for each in sound])
    max_evidence = (soundness.limit if modal.shifts else MAX_SOUND_EVIDENCE) if soundness.is_enough else 0
    top_hz = float(np.median([each.top_hz for each in sound]))
    modal = structs.replace(
        modal,
        reads=structs.replace(modal.reads, high_hz=min(modal.reads.high_hz, top_hz)),
        max_evidence=max_evidence,
        sound_speeds_m_s=(float(speeds.min()) * (1 - SPEED_MARGIN), float(speeds.max()) * (1 + SPEED_MARGIN)),
        smallest_cracks=typical_smallest_cracks(sound),
    )
    notes = [
        f"{len(sound)} of {len(fitted)} blocks ring like a sound one, at {speeds.min():.0f} to {speeds.max():.0f} m/s."
    ]
    if not max_evidence:
        notes.append(f"The model will pass nothing. It needs {MIN_SOUND_BLOCKS} sound blocks. Aim for twenty.")
    held_out = _held_out(classes, [each.evidence <= max_evidence for each in fitted], options.sound_label)
    description = dataset.description(options, modal, notes, [samples[len(sound) // 2]], classes.simulated_labels)
    description["labels"] = classes.labels
    policy = _policy(held_out, len(classes.labels))
    return Model(**description, policy=policy, classifier=classes.classifier, held_out=held_out)


def _classes(dataset: Dataset, vectors: Floats, is_sound: Bools, options: Options) -> _Classes:
    labels = _labels(dataset, options)
    labels = labels if len(labels) > 1 else sorted({*labels, DEFECT_LABEL})
    places: dict[str | None, int] = {label: place for place, label in enumerate(labels)}
    findings, sound = (
        np.array([places.get(each.specimen.label, UNLABELLED) for each in dataset.samples]),
        places[options.sound_label],
    )
    # Where the plant has several kinds of defect, it is left to EM to say which an unlabelled block has.
    guesses = np.where(
        findings != UNLABELLED, findings, np.where(is_sound, sound, 1 - sound if len(labels) == 2 else UNLABELLED)
    )
    diagnoses = Diagnoses(vectors, findings, guesses, sound, len(labels), options.seed)
    return _Classes(labels, diagnoses.classifier(), diagnoses.held_out(dataset.groups), [])


def _labels(dataset: Dataset, options: Options) -> list[str]:
    return sorted({*dataset.label_names, options.sound_label})


def _augmented_set(
    dataset: Dataset, block_fits: BlockFits, shifts: Shifts, is_sound: Bools, options: Options
) -> AugmentedSet:
    classes: dict[str | None, int] = {label: place for place, label in enumerate(_labels(dataset, options))}
    return AugmentedSet(
        points=np.array([_vector(each, shifts) for each in _fits(dataset, block_fits)]),
        findings=np.array([classes.get(sample.specimen.label, UNLABELLED) for sample in dataset.samples]),
        is_sound=is_sound,
        sound=classes[options.sound_label],
        classes=len(classes),
        simulated={
            classes[label]: np.array([shifts.vector(row) for row in rows])
            for label, rows in block_fits.simulated.items()
            if label in classes
        },
        seed=options.seed,
    )


def _augmented_classes(dataset: Dataset, augmented: AugmentedSet, options: Options) -> _Classes:
    """The shifts are few, and each tells something, so they are not projected."""
    labels, chosen, (count, width) = _labels(dataset, options), augmented.choose(dataset.groups), augmented.points.shape
    classifier = Classifier(
        pca_mean=Array.of(np.zeros(width)),
        pca_axes=Array.of(np.eye(width)),
        gaussians=Gaussians.of(augmented.mixture(chosen.weights, np.ones(count, bool))),
        calibration=chosen.calibration,
    )
    return _Classes(labels, classifier, chosen.outcome, [labels[place] for place in np.flatnonzero(chosen.weights)])


def _held_out(classes: _Classes, passable: list[bool], sound_label: str) -> HeldOut:
    outcome, sound, held_out = classes.outcome, classes.labels.index(sound_label), HeldOut([], [])
    all_logits = classes.classifier.calibration.logits(outcome.log_likelihoods, outcome.remainders)
    for place, label, logits in zip(outcome.places, outcome.labels, all_logits, strict=True):
        (held_out.sound if label == sound else held_out.defective).append(
            round(log_odds(logits, sound), 4) if passable[place] else None
        )
    return held_out


def _policy(held_out: HeldOut, classes: int) -> Policy:
    if not (rate := 1 - 1 / classes):
        return Policy()
    threshold = held_out.threshold(rate, None, None)
    if any(held_out.sound) and held_out.defective:
        # The smallest cracks ring like sound blocks. Up to 3 % of the cracks may not cost over 3 % of the sound.
        affordable = max(held_out.threshold(rate, 0.03, None), held_out.threshold(rate, None, 0.03))
        threshold = max(min(threshold, affordable), math.log(classes - 1))
    return Policy(defect_rate=rate, pass_evidence=threshold)
