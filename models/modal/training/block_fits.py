"""The costly part of modal training, which folds share: learning the stone, fitting blocks and simulating defects."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from models.documents import Array, Floats
from models.errors import InputError, did_you_mean
from models.impact.recipe import Window
from models.modal.detection_limit import smallest_cracks
from models.modal.diagnosis import Diagnosis
from models.modal.recipe import CHANCE_EVIDENCE, SEARCH_RATIO, Modal
from models.modal.shifts import Reference, measured_shifts
from models.modal.stored import MAX_SOUND_EVIDENCE, Shifts, SmallestCracks
from models.modal.training.learning import LinearFit, learn_gains, learn_stone
from models.modal.training.soundness import find_sound_blocks
from models.modal.training.starter import starting_recipe
from models.modal.trial import Trial
from models.parallel import in_parallel
from models.physics.rig import Defect, Rig
from models.simulation.defects import ALL_LABELS, LABELS
from models.simulation.pieces import solve_piece
from models.training.dataset import Dataset, Progress, Sample
from models.training.options import Options

# The stone is learnt in rounds, each from about so many sound blocks. Those are sought a batch at a time.
LEARNING_BLOCKS, BATCH_BLOCKS = (6, 16), 10
# Simulated pieces for each defect, and for all together, which keeps two cores under two minutes.
PIECES_EACH, PIECES_IN_ALL = 100, 1100
# A mode is used if it is found in this share of the real pieces. With fewer modes, defects cannot be told apart.
MEASURED_SHARE, MIN_SHIFTED_MODES = 0.8, 5
# The least standard error of a measured shift.
SHIFT_NOISE = 4e-4
# When sound blocks are sought, one is fitted only if its initial estimate matches this well.
PROMISING_MATCH = 0.6


@dataclass(frozen=True)
class BlockFit:
    """What training keeps of one block's diagnosis. `evidence` is infinite if the sound block does not fit at all."""

    vector: Floats
    evidence: float
    speed_m_s: float
    top_hz: float
    shifts: Floats | None
    smallest_cracks: tuple[float, float] | None


class _SoundFit(NamedTuple):
    """A block that fits as a sound one, from which the priors may be learnt."""

    sample: Sample
    evidence: float
    kind: str
    fit: LinearFit


@dataclass(frozen=True)
class BlockFits:
    """A dataset's fits, and the recipe that made them.

    fits : by specimen, with None for a block that shows too few modes
    simulated : each label's mode shifts, with a row for each simulated piece
    """

    dataset: Dataset
    modal: Modal
    fits: dict[str, BlockFit | None]
    simulated: dict[str, Floats] = field(default_factory=dict)

    @property
    def fold_notes(self) -> list[str]:
        """What an evaluation must say of the work that its folds shared."""
        notes = ["The stone and the sensors' gains were learnt once, for all folds."]
        return notes + ["Simulated pieces helped to train, and none is counted."] * bool(self.simulated)

    def covers(self, dataset: Dataset) -> bool:
        """Whether these fits include every one of a dataset's tests, with the same hits."""
        fitted_entries = {sample.specimen.id: sample.entries for sample in self.dataset.samples}
        return all(fitted_entries.get(sample.specimen.id) == sample.entries for sample in dataset.samples)

    def shifts(self, fitted: Sequence[BlockFit]) -> Shifts | None:
        """The features for naming these pieces' defects, if any were simulated and enough modes are heard."""
        if not self.simulated:
            return None
        modes = np.flatnonzero(np.isfinite(np.array([each.shifts for each in fitted])).mean(axis=0) >= MEASURED_SHARE)
        if len(modes) < MIN_SHIFTED_MODES:
            return None
        rows = np.ma.masked_invalid(np.concatenate(list(self.simulated.values()))[:, modes])
        rows = (rows - rows.mean(axis=1, keepdims=True)).filled(0)
        return Shifts(modes.tolist(), Array.of(rows.T @ rows / len(rows) + SHIFT_NOISE**2 * np.eye(len(modes))))


def learn_and_fit(dataset: Dataset, options: Options, progress: Progress) -> BlockFits:
    """Learn the stone and the gains, and then fit every block with them."""
    rig, sized = _checked_rig(dataset, options.rig), dataset.with_sizes()
    ring_s, band_hz = sized.usual_extent()
    modal = structs.replace(
        starting_recipe(rig),
        reads=Window(lead_s=ring_s / 50, window_s=ring_s, high_hz=band_hz),
        size_mm=None if any(sample.specimen.block_shape for sample in sized.samples) else rig.size_mm,
    )
    shuffled = [sized.samples[at] for at in np.random.default_rng(options.seed).permutation(len(sized.samples))]
    likeliest_sound = sorted(shuffled, key=lambda s: {options.sound_label: 0, None: 1}.get(s.specimen.label, 2))
    modal, defects = _learnt(modal, likeliest_sound, options, progress), _simulated_defects(sized, rig, options)
    fits = fit_blocks(dataset, modal, options.jobs, progress, with_shifts=bool(defects))
    return with_simulated(fits, rig, options, progress)


def fit_blocks(dataset: Dataset, modal: Modal, jobs: int, progress: Progress, with_shifts: bool = False) -> BlockFits:
    """Diagnose every block with a recipe as it stands."""
    tells_kinds = len(dataset.label_names) > 2
    tasks = [(modal, sample, with_shifts or bool(modal.shifts), tells_kinds) for sample in dataset.samples]
    fits = _each(_fit, tasks, jobs, progress, "Diagnosing blocks")
    return BlockFits(
        dataset, modal, {sample.specimen.id: fit for sample, fit in zip(dataset.samples, fits, strict=True)}
    )


def with_simulated(block_fits: BlockFits, rig: Rig, options: Options, progress: Progress) -> BlockFits:
    """Add simulated mode shifts for each labelled defect that the simulator knows."""
    dataset, modal = block_fits.dataset.with_sizes(), block_fits.modal
    if not (defects := _simulated_defects(dataset, rig, options)):
        return replace(block_fits, simulated={})
    size_mm = modal.size_mm or np.median([each.specimen.size_mm or () for each in dataset.samples], axis=0)
    size_m, places, stiffness = np.divide(size_mm, 1000), np.array(modal.sensor_places), modal.stone.stiffness.values
    poisson = modal.stone.poisson
    count = min(PIECES_EACH, PIECES_IN_ALL // len(defects))
    wanted = [Defect("sound"), *(defect for defect in defects.values() for _ in range(count))]
    tasks = [(tuple(size_m), poisson, places, defect, [options.seed, number]) for number, defect in enumerate(wanted)]
    pieces = _each(solve_piece, tasks, options.jobs, progress, "Simulating defects")
    reference = Reference.of(size_m, stiffness, places)
    # Against the same solver's solid piece, so that the solver's own errors cancel.
    solid, *cut = (reference.shifts(piece.frequencies, piece.shapes, 1) for piece in pieces)
    return replace(block_fits, simulated=dict(zip(defects, np.split(np.array(cut) - solid, len(defects)), strict=True)))


def _simulated_defects(dataset: Dataset, rig: Rig, options: Options) -> dict[str, Defect]:
    """Each label that the rig file explains or the simulator knows, if the pieces are of one size."""
    known = {label: Defect(label, rig.defect_scale) for label in LABELS if label != "sound"} | rig.defects
    defects = {name: it for name in dataset.label_names if name != options.sound_label and (it := known.get(name))}
    return defects if dataset.is_of_one_size else {}


def _learnt(modal: Modal, samples: list[Sample], options: Options, progress: Progress) -> Modal:
    """The recipe with its stone and gains learnt from the first blocks that fit as sound ones."""
    for wanted in LEARNING_BLOCKS:
        sound, unused = _first_sound_blocks(modal, samples, wanted, options, progress)
        if not sound:
            break
        # The priors overfit the blocks that they were learnt from, so the others come first in the next round.
        samples, linear = [*unused, *(each.sample for each in sound)], [each.fit for each in sound]
        usual = {kind: [each.evidence for each in sound if each.kind == kind] for kind in {each.kind for each in sound}}
        modal = structs.replace(
            modal,
            stone=learn_stone(modal.stone, linear),
            gains=learn_gains(linear).round(4).tolist(),
            usual_evidence={kind: max(CHANCE_EVIDENCE, float(np.median(own))) for kind, own in sorted(usual.items())},
        )
    return modal


def _first_sound_blocks(
    modal: Modal, samples: list[Sample], wanted: int, options: Options, progress: Progress
) -> tuple[list[_SoundFit], list[Sample]]:
    """Fit blocks until enough are sound. Also returns those that were not tried."""
    tried: list[_SoundFit] = []
    sound: list[_SoundFit] = []
    while samples and len(sound) < wanted:
        batch, samples = [(modal, each) for each in samples[:BATCH_BLOCKS]], samples[BATCH_BLOCKS:]
        tried += filter(None, _each(_sound_fit, batch, options.jobs, progress, "Learning the stone"))
        is_defective = np.array([each.sample.specimen.label not in (None, options.sound_label) for each in tried], bool)
        sound = list(
            compress(tried, find_sound_blocks(np.array([each.evidence for each in tried]), is_defective).is_sound)
        )
    return sound, samples


def _each(
    work: Callable[..., Any], tasks: Sequence[tuple[Any, ...]], jobs: int, progress: Progress, doing: str
) -> list[Any]:
    return [each for each, _ in zip(in_parallel(work, tasks, jobs), progress(tasks, doing), strict=True)]


def _checked_rig(dataset: Dataset, rig: Rig | None) -> Rig:
    if not rig:
        raise InputError("The modal recipe needs to know where the sensors are. Give --rig.")
    sensors = dataset.channels - (dataset.hammer_channel is not None)
    if sensors != len(rig.sensor_places):
        raise InputError(
            f"The rig has {len(rig.sensor_places)} sensors, and the recordings have {sensors}. "
            "List one place in `sensors_mm` for each, in channel order, and name any hammer with --hammer-channel."
        )
    kinds = [label for label in ALL_LABELS if label != "sound"]
    for label, defect in rig.defects.items():
        if defect and defect.like not in kinds:
            raise InputError(
                f"The rig's `defects` says that {label!r} is like {defect.like!r}, which cannot be simulated. "
                f"The defects are {', '.join(kinds)}.{did_you_mean(defect.like, kinds)}"
            )
    return rig


def _trial(modal: Modal, sample: Sample) -> Trial | None:
    if modal.needs_size and not sample.specimen.block_shape:
        return None
    trial = modal.trial(sample.hits(), sample.specimen.block_shape)
    return trial if trial.has_enough_modes else None


@np.errstate(all="ignore")
def _sound_fit(modal: Modal, sample: Sample) -> _SoundFit | None:
    if not (trial := _trial(modal, sample)) or trial.match < PROMISING_MATCH:
        return None
    if not (diagnosis := Diagnosis(trial)).rings_sound(math.inf):
        return None
    return _SoundFit(sample, diagnosis.evidence, trial.block.kind, LinearFit.of(diagnosis.sound))


@np.errstate(all="ignore")
def _fit(modal: Modal, sample: Sample, with_shifts: bool, tells_kinds: bool) -> BlockFit | None:
    if not (trial := _trial(modal, sample)):
        return None
    diagnosis, usual = Diagnosis(trial), modal.usual(trial)
    # The search is slow. A block that is plainly cracked needs it only where there are kinds of crack to tell apart.
    if not with_shifts and (tells_kinds or diagnosis.rings_sound(MAX_SOUND_EVIDENCE)):
        diagnosis = modal.diagnose(trial)
    is_typical = diagnosis.rings_sound(SEARCH_RATIO * usual)
    return BlockFit(
        vector=diagnosis.vector(usual),
        evidence=diagnosis.evidence if diagnosis.rings_sound(MAX_SOUND_EVIDENCE) else math.inf,
        speed_m_s=diagnosis.wave_speed_m_s,
        top_hz=trial.block.top * diagnosis.wave_speed_m_s / (2 * math.pi),
        shifts=measured_shifts(trial) if with_shifts else None,
        smallest_cracks=smallest_cracks(diagnosis.sound, (SEARCH_RATIO + 1) * usual) if is_typical else None,
    )


def typical_smallest_cracks(fitted: Sequence[BlockFit]) -> SmallestCracks | None:
    found = [each.smallest_cracks for each in fitted if each.smallest_cracks]
    return SmallestCracks(*np.median(found, axis=0).round(3).tolist()) if found else None
