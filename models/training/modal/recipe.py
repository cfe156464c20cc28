"""Trains a modal model: the stone, then every block's fit, then the mixture and the limits."""

import math
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed
from msgspec import structs

from models.documents import Array, Bools, Floats
from models.errors import InputError
from models.impact.classifier import Calibration, Classifier, Gaussians
from models.impact.features.modal.features import MIN_MODES, MIN_SENSORS, Modal
from models.impact.guards import Guards, SoundBlocks
from models.impact.model import Model
from models.impact.policy import HeldOut, Policy
from models.impact.verdict import evidence
from models.physics.rig import Rig
from models.training.calibration import calibrate
from models.training.core import NAMED
from models.training.dataset import Dataset, Progress, Sample
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM
from models.training.limits import MIN_SOUND_BLOCKS
from models.training.modal.soundness import PHYSICAL_LIMIT, Soundness, find_sound_blocks, smallest_crack
from models.training.modal.stone import learn_stone
from models.training.options import Options
from models.training.pca import Spool, principal_axes, project
from models.training.validation import MixtureChoice, Validation

# What blocks that do not fit are called until a finding names them, and how many it takes to make a class.
DEFECT_LABEL, MIN_DEFECTIVE_BLOCKS = "crack", 2
MIXTURE = MixtureChoice(3, Regularisation(ridge=0.01, shrinkage=0.8))
# Beyond the sound blocks' wave speeds: how far a block may lie and pass, and how far the search goes.
SPEED_MARGIN, SEARCH_MARGIN = 0.04, 0.15
# Below this many blocks, starting worker processes costs more than they save.
WORTH_WORKERS = 60
# Blocks enough for a steady median.
CRACK_SIZED_BLOCKS = 15


@dataclass(frozen=True)
class _Fitted:
    """What training keeps of one block's fit."""

    sample: Sample
    vector: Floats
    unsoundness: float
    speed_m_s: float
    modes: int
    agreement: float


def train_modal(dataset: Dataset, options: Options, progress: Progress) -> Model:
    rig = _checked_rig(dataset, options.rig)
    if any(sample.specimen.size_mm for sample in dataset.samples):
        dataset = dataset.keeping([bool(sample.specimen.size_mm) for sample in dataset.samples], "have no size")
    shuffled = [dataset.samples[at] for at in np.random.default_rng(options.seed).permutation(len(dataset.samples))]
    likeliest_sound = sorted(shuffled, key=lambda s: {options.sound_label: 0, None: 1}.get(s.specimen.label, 2))
    modal = learn_stone(dataset, likeliest_sound, rig, progress)

    workers = Parallel(options.jobs if len(dataset.samples) > WORTH_WORKERS else 1, return_as="generator")
    fits = workers(delayed(_fit)(modal, sample) for sample in dataset.samples)
    found = [each for each, _ in zip(fits, progress(dataset.samples, "Fitting sound blocks"), strict=True)]
    dataset = dataset.keeping([bool(each) for each in found], f"show fewer than {MIN_MODES} modes")
    fitted = list(filter(None, found))

    labels = np.array([each.sample.specimen.label or "" for each in fitted])
    unsoundness = np.array([each.unsoundness for each in fitted])
    labelled_sound = labels == options.sound_label
    is_sound, limit = find_sound_blocks(unsoundness, labelled_sound, ~labelled_sound & (labels != ""))
    if is_sound.sum() < 2:
        raise InputError(
            f"Only {is_sound.sum()} of {len(fitted)} blocks ring like a sound one. If more are sound, check the sizes, "
            "the sensors' places and order in the rig file, and that the faces are sawn."
        )
    if (odd := labelled_sound & ~is_sound).any():
        names = ", ".join(each.sample.specimen.id for each in np.array(fitted)[odd])
        dataset = dataset.only(np.flatnonzero(~odd)).noting(
            NAMED.format(odd.sum(), labelled_sound.sum(), options.sound_label, names)
        )
        fitted, is_sound = np.array(fitted)[~odd].tolist(), is_sound[~odd]
    return _model(dataset, modal, fitted, Soundness(is_sound, limit), options)


def _checked_rig(dataset: Dataset, rig: Rig | None) -> Rig:
    if not rig:
        raise InputError("The modal recipe needs to know where the sensors are. Give --rig.")
    sensors = dataset.channels - (dataset.hammer_channel is not None)
    if sensors != len(rig.points_mm) - 1:
        raise InputError(
            f"The rig has {len(rig.points_mm) - 1} sensors, and the recordings have {sensors}. "
            "List one place in `sensors_mm` for each, in channel order, and name any hammer with --hammer-channel."
        )
    if sensors < MIN_SENSORS:
        raise InputError(f"The modal recipe needs at least {MIN_SENSORS} sensors, and works best with six or more.")
    return rig


def _fit(modal: Modal, sample: Sample) -> _Fitted | None:
    if not (found := modal.explain(modal.setup(sample.hits(), sample.specimen.size_mm))):
        return None
    vector, ringing = found.measurement(modal.speed_m_s).vectors[0], found.fit.ringing
    agreement = float(np.median(ringing.agreements))
    return _Fitted(sample, vector, found.unsoundness, found.fit.speed_m_s, len(ringing.frequencies_hz), agreement)


def _model(dataset: Dataset, modal: Modal, fitted: list[_Fitted], soundness: Soundness, options: Options) -> Model:
    is_sound, limit = soundness
    sound = sorted(
        (each for each, kept in zip(fitted, is_sound, strict=True) if kept), key=lambda each: each.unsoundness
    )
    speeds = np.array([each.speed_m_s for each in sound])
    modal = structs.replace(
        modal,
        speed_m_s=float(np.median(speeds)),
        speeds_m_s=(float(speeds.min()) * (1 - SEARCH_MARGIN), float(speeds.max()) * (1 + SEARCH_MARGIN)),
        min_modes=max(MIN_MODES, round(0.6 * np.median([each.modes for each in sound]))),
        # Hits on two blocks agree by a half at most, and a rig's own hits may agree less than perfectly.
        min_agreement=min(0.8, float(np.quantile([each.agreement for each in sound], 0.05)) - 0.1),
        max_unsoundness=limit or PHYSICAL_LIMIT,
    )
    ratios = speeds / modal.speed_m_s
    zero = Array.of(np.zeros(1))
    guards = Guards(
        sound_blocks=SoundBlocks(zero, zero, Array.of(np.zeros((0, 1)))),
        max_strangeness=[math.log(limit)] if limit else [],
        sound_speeds=(float(ratios.min()) - SPEED_MARGIN, float(ratios.max()) + SPEED_MARGIN),
    )
    notes = [
        f"{len(sound)} of {len(fitted)} blocks ring like a sound one, at {speeds.min():.0f} to {speeds.max():.0f} m/s."
    ]
    if not limit:
        notes.append(f"The model will pass nothing. It needs {MIN_SOUND_BLOCKS} sound blocks. Aim for twenty.")
    vectors = np.array([each.vector for each in fitted])
    passable = np.array([each.unsoundness <= (limit or 0) for each in fitted])
    labels, classifier, held_out = _classifier(dataset, vectors, is_sound, passable, options)
    typical = [each.sample for each in sound[:: max(1, len(sound) // CRACK_SIZED_BLOCKS)]]
    explained = filter(None, (modal.explain(modal.setup(each.hits(), each.specimen.size_mm)) for each in typical))
    description = dataset.description(options, modal, notes, examples=[sound[len(sound) // 2].sample])
    description["labels"] = labels
    return Model(
        **description,
        policy=_policy(held_out, len(labels)),
        classifier=classifier,
        guards=guards,
        held_out=held_out,
        smallest_crack=limit and round(float(np.median([smallest_crack(each, limit) for each in explained])), 3),
    )


def _classifier(
    dataset: Dataset, vectors: Floats, is_sound: Bools, passable: Bools, options: Options
) -> tuple[list[str], Classifier, HeldOut]:
    """Start the mixture from what physics says of each block, and let EM and the findings take it from there."""
    defects = set(dataset.label_names) - {options.sound_label}
    unnamed = DEFECT_LABEL if not defects and (~is_sound).sum() >= MIN_DEFECTIVE_BLOCKS else None
    guessed = dataset.with_rows_of_tests(
        [
            sample.specimen.label or (options.sound_label if sound else unnamed)
            for sample, sound in zip(dataset.samples, is_sound, strict=True)
        ]
    )
    findings = np.where(dataset.labels == UNLABELLED, UNLABELLED, guessed.labels)
    spool, rng = Spool(vectors), np.random.default_rng(options.seed)
    mean, axes = principal_axes(spool, MIXTURE.dimensions, rng)
    points = project(spool, mean, axes)
    mixture = SemiSupervisedEM(points, guessed.labels, MIXTURE.regularisation).start(1, rng)
    if len(guessed.label_names) > 1:
        mixture = SemiSupervisedEM(points, findings, MIXTURE.regularisation).fit(mixture)

    outcome = Validation(guessed, vectors, options.seed).run(MIXTURE)
    calibration: Calibration = calibrate(replace(outcome, remainders=0 * outcome.remainders), len(axes))[0]
    sound, held_out = guessed.label_names.index(options.sound_label), HeldOut([], [])
    all_logits = calibration.logits(outcome.log_likelihoods, outcome.remainders)
    for place, label, logits in zip(outcome.places, outcome.labels, all_logits, strict=True):
        if findings[place] != UNLABELLED:  # the model's own guesses are no evidence
            (held_out.sound if label == sound else held_out.defective).append(
                round(evidence(logits, sound), 4) if passable[place] else None
            )
    classifier = Classifier(
        pca_mean=Array.of(mean), pca_axes=Array.of(axes), gaussians=Gaussians.of(mixture), calibration=calibration
    )
    return guessed.label_names, classifier, held_out


def _policy(held_out: HeldOut, classes: int) -> Policy:
    if not (rate := 1 - 1 / classes):
        return Policy()
    threshold = held_out.threshold(rate, None, None)
    if any(held_out.sound) and held_out.defective:
        # The smallest cracks ring like sound blocks. Up to 3 % of the cracks may not cost over 3 % of the sound.
        affordable = max(held_out.threshold(rate, 0.03, None), held_out.threshold(rate, None, 0.03))
        threshold = max(min(threshold, affordable), math.log(classes - 1))
    return Policy(defect_rate=rate, pass_evidence=threshold)
