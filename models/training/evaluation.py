"""Judges a recipe or a model on specimens that it has not seen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed

from models.documents import Bools, Floats, encode_document
from models.errors import InputError
from models.files.manifest import Specimen
from models.folds import group_folds
from models.impact.grader import Grader
from models.impact.model import Model
from models.impact.verdict import Judgement
from models.metrics import Confusion, Share, calibration_error
from models.training.dataset import Dataset, Progress, quietly
from models.training.em import UNLABELLED
from models.training.options import Options
from models.training.recipes import BlockFits, Extent, default_vectors, keeping_levels, shared_extent, train
from models.training.tuning import merged_name
from models.training.validation import Validation

# With fewer, a miss rate's interval says nothing useful.
MIN_DEFECTIVE = 30
# With no miss among this many, the 95 % interval ends below 1 %.
DEFECTIVE_FOR_ONE_PERCENT = 368
# With fewer hits, starting worker processes costs more than they save.
HITS_WORTH_WORKERS = 400


@dataclass(frozen=True)
class Evaluation:
    """A true label and a judgement for each specimen."""

    truths: list[str]
    judgements: list[Judgement]
    sound_label: str
    notes: list[str]
    ids: Sequence[str] = ()
    subject: str = "The model"
    on_own_blocks: bool = False

    @cached_property
    def graded(self) -> list[tuple[str, str, dict[str, float]]]:
        """Truth, answer and posterior of those that had a good hit."""
        return [
            (t, j.label, j.posterior)
            for t, j in zip(self.truths, self.judgements, strict=True)
            if j.label and j.posterior
        ]

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion([truth for truth, _, _ in self.graded], [answer for _, answer, _ in self.graded])

    @property
    def confidences(self) -> tuple[Floats, Bools]:
        """Each answer's probability, and whether it was right."""
        return np.array([p[answer] for _, answer, p in self.graded]), np.array([t == a for t, a, _ in self.graded])

    def share(self, verdict: str, sound: bool | None = None) -> Share:
        """How many got this verdict, of the sound specimens, the defective ones or all."""
        pairs = zip(self.truths, self.judgements, strict=True)
        found = [j.verdict == verdict for truth, j in pairs if sound in (None, truth == self.sound_label)]
        return Share(sum(found), len(found))

    @property
    def missed(self) -> list[str]:
        """The ID and finding of each defective block that passed."""
        return [
            f"{self.ids[place]} ({truth})"
            for place, (truth, judgement) in enumerate(zip(self.truths, self.judgements, strict=True))
            if judgement.verdict == "pass" and truth != self.sound_label
        ]

    def conclusion(self) -> str:
        """What the figures do and do not show, in a few sentences."""
        misses, passed = self.share("pass", sound=False), self.share("pass", sound=True)
        counts = f"{misses.count} of {misses.total} defective blocks and {passed.count} of {passed.total} sound ones"
        if self.on_own_blocks:
            return (
                f"{self.subject} was trained on all of these blocks, so this says nothing about new ones. It passed "
                f"{counts}. For fair figures, give it new blocks, or leave out --model."
            )
        if misses.total < MIN_DEFECTIVE:
            meaning = "That is too few defective blocks to say how often one would pass."
        else:
            meaning = f"Of defective blocks like these, up to {misses.interval[1]:.1%} may pass."
        if passed.value < 0.5:
            meaning += " It holds back most sound blocks."
        return f"{self.subject} passed {counts}. {meaning}"

    def _stated(self, share: Share) -> str:
        # Training blocks are no sample of new ones, so they give counts and no rates.
        return f"{share.count} of {share.total}" if self.on_own_blocks else str(share)

    def summary(self) -> dict[str, str]:
        misses, confusion = self.share("pass", sound=False), self.confusion
        miss_text = self._stated(misses)
        if misses.total < MIN_DEFECTIVE:
            miss_text = f"{misses.count} of {misses.total}: too few defective blocks to state a miss rate"
        elif misses.total < DEFECTIVE_FOR_ONE_PERCENT and not self.on_own_blocks:
            miss_text += f"; showing under 1 % takes at least {DEFECTIVE_FOR_ONE_PERCENT}"
        verdicts = {
            "Misses (defective, passed)": miss_text,
            "False rejects (sound, rejected)": self._stated(self.share("reject", sound=True)),
            "Sound, passed": self._stated(self.share("pass", sound=True)),
            "Review rate": self._stated(self.share("review")),
            "Ungraded (no good hit)": self._stated(self.share("ungraded")),
        }
        if self.on_own_blocks:
            return verdicts
        return verdicts | {
            "Macro F": "{:.1%} ({:.1%} to {:.1%})".format(confusion.macro_f, *confusion.macro_f_interval),
            "Balanced accuracy": f"{confusion.balanced_accuracy:.1%}",
            "Expected calibration error": f"{calibration_error(*self.confidences):.3f}",
        }

    def class_rows(self) -> list[tuple[str, str, str, str]]:
        """Label, precision, recall and F."""
        confusion, stated = self.confusion, self._stated
        scores = ["" if self.on_own_blocks else f"{score:.1%}" for score in confusion.f_scores]
        return [
            (label, stated(confusion.precision(place)), stated(confusion.recall(place)), scores[place])
            for place, label in enumerate(confusion.labels)
        ]


def in_the_models_words(specimens: Sequence[Specimen], model: Model, sound_label: str | None) -> list[Specimen]:
    """Give the model's sound label to the specimens labelled `sound_label`. Refuse labels that leave it in doubt."""
    labels, own = {each.label for each in specimens if each.label}, model.sound_label
    if sound_label and sound_label not in labels:
        raise InputError(f"No specimen is labelled {sound_label!r}; the labels are {sorted(labels)}. Check --sound.")
    unknown = labels - {sound_label, *model.labels, *model.policy.merged.values()}
    looks_sound = {label.casefold() for label in unknown} & {own.casefold(), "sound"}
    if looks_sound or (unknown and not labels & {sound_label, own}):
        raise InputError(
            f"The model calls sound blocks {own!r}, and does not know the manifest's {sorted(unknown)}, so sound "
            "blocks could be counted as defective. Name the manifest's label for sound blocks with --sound, "
            "or add some if it has none."
        )
    return [replace(each, label=own) if sound_label and each.label == sound_label else each for each in specimens]


def evaluate_model(grader: Grader, specimens: Iterable[Specimen]) -> Evaluation:
    """Judge a model on the labelled specimens that it was not trained on, or on its own if there are no others."""
    model, known = grader.model, set(grader.model.training.fingerprints)
    new: list[tuple[Specimen, Judgement]] = []
    own: list[tuple[Specimen, Judgement]] = []
    simulated = []
    for specimen in (each for each in specimens if each.label):
        hits = list(specimen.hits())
        is_own = any(hit.fingerprint in known for hit in hits)
        (own if is_own else new).append((specimen, grader.grade(hits, specimen.block_shape)))
        simulated += [hit.simulated for hit in hits]
    counted = new or own
    if not any(judgement.label for _, judgement in counted):
        why = f"For {counted[0][0].id!r}: {counted[0][1].reason}." if counted else "Fill in the column `label`."
        raise InputError(f"No labelled specimen has a hit that this model can grade. {why}")
    labels = [specimen.label or "" for specimen, _ in counted]
    notes = _simulation_notes(simulated) + ["The model has seen no real block."] * model.simulated
    if new and own:
        notes.append(f"Left out {len(own)} specimens that the model was trained on.")
    if not (known or model.is_starter):
        notes.append("The model does not record its training blocks. The figures hold only if these are new to it.")
    if unknown := sorted(set(labels) - {*model.labels, *model.policy.merged.values()}):
        notes.append(f"The model does not know {', '.join(unknown)}, and such blocks are counted as defective.")
    return Evaluation(
        [model.policy.merged.get(label, label) for label in labels],
        [judgement for _, judgement in counted],
        model.sound_label,
        notes,
        ids=[specimen.id for specimen, _ in counted],
        subject=f"Model {grader.name}",
        on_own_blocks=not new,
    )


def _simulation_notes(simulated: Sequence[bool]) -> list[str]:
    if all(simulated):
        return ["These recordings are simulated."]
    return ["Some of these recordings are simulated, and the figures count them with the real ones."] * any(simulated)


def cross_validate(
    specimens: Sequence[Specimen],
    dataset: Dataset,
    options: Options,
    folds: int,
    progress: Progress = quietly,
    block_fits: BlockFits | None = None,
) -> Evaluation:
    """Judge a recipe in folds. Each makes its own choice of settings; they share only `block_fits` or an extent."""
    dataset.require_label(options.sound_label)
    labelled = [specimen for specimen in specimens if specimen.label]
    truths = [merged_name(specimen.label or "", options.trade_off.merge) for specimen in labelled]
    groups = [specimen.group or specimen.id for specimen in labelled]
    assigned = group_folds(groups, np.unique(truths, return_inverse=True)[1], folds, options.seed)
    places = [np.flatnonzero(assigned == fold).tolist() for fold in np.unique(assigned)]
    extent = shared_extent(dataset, options)
    judged = _judge_folds(
        [[labelled[place] for place in fold] for fold in places], dataset, options, block_fits, extent
    )
    judgements: dict[int, Judgement] = {}
    for fold, found in zip(progress(places, "Training and testing folds"), judged, strict=True):
        judgements |= dict(zip(fold, found, strict=True))
    notes = [
        f"{len(labelled)} labelled specimens in {len(set(groups))} groups, held out in {assigned.max() + 1} folds."
    ]
    if extent:
        notes.append("The longest window and widest band to try were set once, for all folds, without labels.")
    if block_fits:
        notes += block_fits.fold_notes
    if len(set(groups)) < len(groups):
        notes.append("The intervals count specimens as independent, so with few groups they are too narrow.")
    notes += _simulation_notes([entry.simulated for entry in dataset.entries])
    in_order, ids = [judgements[place] for place in range(len(labelled))], [specimen.id for specimen in labelled]
    return Evaluation(truths, in_order, options.sound_label, notes, ids, f"The {options.recipe} recipe")


def _judge_folds(
    folds: list[list[Specimen]], dataset: Dataset, options: Options, block_fits: BlockFits | None, extent: Extent | None
) -> Iterator[list[Judgement]]:
    """The first fold has every core, and takes most of the spectra. The others find them, and run side by side."""
    with keeping_levels(dataset) as kept:
        yield _judge_fold(folds[0], kept, options, block_fits, extent)
        workers = Parallel(options.jobs if len(dataset.entries) > HITS_WORTH_WORKERS else 1, return_as="generator")
        one_core = replace(options, jobs=1)
        yield from workers(delayed(_judge_fold)(fold, kept, one_core, block_fits, extent) for fold in folds[1:])


def _judge_fold(
    held_out: list[Specimen], dataset: Dataset, options: Options, block_fits: BlockFits | None, extent: Extent | None
) -> list[Judgement]:
    kept_out = {specimen.group or specimen.id for specimen in held_out}
    training = dataset.only(place for place, group in enumerate(dataset.groups) if group not in kept_out)
    try:
        grader = Grader(encode_document(train(training, options, block_fits=block_fits, extent=extent)))
    except InputError as error:
        raise InputError(
            f"There are too few groups to hold any out. Without {sorted(kept_out)[:5]}: {error}"
        ) from error
    return [grader.grade(specimen.hits(), specimen.block_shape) for specimen in held_out]


@dataclass(frozen=True)
class Overview:
    """A map of the specimens, and macro F by the number of labels. Both use the safe default settings."""

    points: Floats
    labels: list[str | None]
    gain: list[tuple[int, float]]


def overview(dataset: Dataset, options: Options, block_fits: BlockFits | None = None) -> Overview:
    """Of the modal features if there are `block_fits`, and otherwise of spectra."""
    dataset, vectors, mixture = default_vectors(dataset.thinned(600, 1200, options.seed), options, block_fits)
    validation = Validation(dataset, np.concatenate(vectors), options.seed)
    rng, gain = np.random.default_rng(options.seed), {}
    for share in (0.1, 0.2, 0.35, 0.5, 0.75, 1):
        scores = []
        for _ in range(3):
            hidden = dataset.labels.copy()
            for label in range(len(dataset.label_names)):
                own = rng.permutation(np.flatnonzero(hidden == label))
                hidden[own[max(2, round(share * len(own))) :]] = UNLABELLED
            outcome = validation.run(mixture, hidden)
            names = np.array([merged_name(label, options.trade_off.merge) for label in dataset.label_names])
            if len(outcome.labels):
                scores.append(
                    Confusion(
                        names[outcome.labels].tolist(), names[outcome.log_likelihoods.argmax(axis=1)].tolist()
                    ).macro_f
                )
        if scores:
            gain[int((hidden != UNLABELLED).sum())] = float(np.mean(scores))
    means = np.array([np.mean(each, axis=0) for each in vectors])
    left, sizes, _ = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    labels = [s.specimen.label and merged_name(s.specimen.label, options.trade_off.merge) for s in dataset.samples]
    points = np.pad(left * sizes, ((0, 0), (0, 1)))[:, :2]  # a lone specimen has only one component
    return Overview(points, labels, list(gain.items()))
