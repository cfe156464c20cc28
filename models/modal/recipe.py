"""The modal recipe as a model file stores it, and how it turns a test's diagnosis into evidence for a verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, ClassVar

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.impact import reasons
from models.impact.classifier import Classifier
from models.impact.hit import Hit
from models.impact.reasons import Reason
from models.impact.recipe import Evidence, Recipe, Window
from models.modal.stone import Positive, Stone
from models.modal.stored import MAX_SOUND_EVIDENCE, VECTOR_WIDTH, Shifts, SmallestCracks
from models.physics.shape import Shape, SizeMm

# The fitting code is imported where it is used. With SciPy it takes 50 MiB, which other recipes' stations can spare.
if TYPE_CHECKING:
    from models.modal.block import Block
    from models.modal.diagnosis import Diagnosis
    from models.modal.slips import Slip
    from models.modal.trial import Trial

Place = tuple[float, float, float]
# The evidence that a sound block shows by chance, among some thousands of candidate cracks.
CHANCE_EVIDENCE = 12.0
# As multiples of the usual evidence: a crack is sought above the first, and a block is rejected only above the second.
SEARCH_RATIO, REJECT_RATIO = 3.0, 4.5
# One crack leaves signs of another, since no real one is a disc. Beyond this multiple, there is a second.
SECOND_CRACK_RATIO = 25
# Hits on one block agree almost perfectly, and hits on two blocks by a half at most.
MIN_AGREEMENT = 0.7
TOO_FEW_MODES = Reason(
    "too_few_modes", "too few of its modes rise above the noise; check the hammer, supports and sensors"
)
UNEXPLAINED = Reason("unexplained", "it rings neither like a sound block nor like one with a single crack")
NEEDS_SCAN = Reason(
    "needs_scan", "it does not ring like a box of its taped size, with or without a crack; scan it and test again"
)
FAINT_CRACK = Reason("faint_crack", "it may have a small crack, but the evidence is too faint to be sure")


class Modal(Recipe, frozen=True, kw_only=True, tag="modal", dict=True):
    """The rig and the stone. Places run from -1 to 1 along each edge.

    hammer_places : None if the blow's place is not known, and is found from each test
    gains : each sensor's, with its polarity, or None if they are found from each test
    size_mm : for a test that brings none, where all blocks are of one size
    usual_evidence : that of a sound block, where it has been learnt, for `scanned` blocks and for `taped` ones
    max_evidence : no block passes with more. It is 0 if training saw too few sound blocks.
    sound_speeds_m_s : the wave speeds at which a block may pass
    shifts : if given, the mixture sees the modes' shifts, which tell voids apart, in place of the diagnosis
    """

    method: ClassVar[int] = 2
    is_slow: ClassVar[bool] = True
    reads: Window
    sensor_places: Annotated[list[Place], msgspec.Meta(min_length=1)]
    hammer_places: Annotated[list[Place], msgspec.Meta(min_length=1)] | None
    gains: list[float] | None = None
    stone: Stone
    size_mm: SizeMm | None = None
    usual_evidence: dict[str, Positive] = {}
    max_evidence: Annotated[float, msgspec.Meta(ge=0)] = MAX_SOUND_EVIDENCE
    sound_speeds_m_s: tuple[Positive, Positive] | None = None
    smallest_cracks: SmallestCracks | None = None
    shifts: Shifts | None = None
    is_migrated: bool = False
    """It was trained for the first method, and has learnt nothing of the spreads that this one uses."""

    @property
    def window(self) -> Window:
        return self.reads

    @property
    def needs_size(self) -> bool:
        return self.size_mm is None

    @property
    def place_count(self) -> int | None:
        return len(self.hammer_places) if self.hammer_places else None

    @property
    def rig_places(self) -> list[tuple[float, ...]]:
        places = (*self.sensor_places, *self.hammer_places) if self.hammer_places else ()
        return [tuple(round(at, 3) for at in place) for place in places]

    def vector_width(self, sensors: int) -> int:
        if len(self.sensor_places) != sensors or (self.gains and not (len(self.gains) == sensors and all(self.gains))):
            raise ValueError(f"there must be a place and a gain for each of {sensors} sensors")
        return len(self.shifts.modes) if self.shifts else VECTOR_WIDTH

    def prepare(self, shape: Shape | None) -> None:
        """Solve the block before its hits arrive."""
        block = self._block(shape)
        _ = block.variations, block.candidates

    def trial(self, hits: Sequence[Hit], shape: Shape | None) -> "Trial":
        from models.modal.trial import Trial

        hammers, gains = (None if each is None else np.array(each) for each in (self.hammer_places, self.gains))
        # Pieces of one size are made to it, so their faces need no second solve.
        return Trial(
            hits,
            self._block(shape),
            self.stone,
            np.array(self.sensor_places),
            hammers,
            gains,
            self.needs_size and not self.shifts,
        )

    def usual(self, trial: "Trial") -> float:
        """A sound block's usual evidence, for this kind of shape."""
        return self.usual_evidence.get(trial.block.kind, max(self.usual_evidence.values(), default=CHANCE_EVIDENCE))

    def diagnose(self, trial: "Trial") -> "Diagnosis":
        """Fit the block as a sound one and, unless it plainly is, with a crack."""
        from models.modal.crack_evidence import ProjectedResidual
        from models.modal.crack_search import search_for_crack
        from models.modal.diagnosis import Diagnosis

        diagnosis = Diagnosis(trial)
        if self.shifts or self._rings_sound(diagnosis):
            return diagnosis
        cracked = search_for_crack(trial)
        second = ProjectedResidual(cracked).scored_cracks()[0]
        return Diagnosis(trial, cracked, has_second_crack=second.evidence > SECOND_CRACK_RATIO * self.usual(trial))

    def examine(self, hits: Sequence[Hit], shape: Shape | None, classifier: Classifier) -> Evidence:
        """Accept a block that fits as a sound one. Otherwise rule out the operator's slips, and seek a crack."""
        from models.modal.crack_search import EXCELLENT_ERROR
        from models.modal.diagnosis import Diagnosis
        from models.modal.slips import FAIR_MATCH, missed_places, mistaken_unit, rig_slips, size_slips, wrong_side

        trial = self.trial(hits, shape)
        if trial.match < FAIR_MATCH and (impossible := mistaken_unit(trial)):
            return Evidence(no_verdict=impossible)
        if not trial.has_enough_modes:
            return Evidence(distrust=TOO_FEW_MODES)
        plain, is_mixed_up = Diagnosis(trial), trial.targets[-1].transfers.agreement < MIN_AGREEMENT
        if self._rings_sound(plain) and not is_mixed_up:
            return replace(self._evidence(plain, trial), distrust=wrong_side(plain.sound) or missed_places(trial))
        if slipped := self._slipped(trial, rig_slips(trial)):
            return slipped
        if is_mixed_up:
            return replace(self._evidence(plain, trial), distrust=reasons.MIXED_UP)
        diagnosis = self.diagnose(trial)
        is_size_in_doubt = self.needs_size and diagnosis.best.excess_error > 3 * EXCELLENT_ERROR
        return self._slipped(trial, size_slips(trial) if is_size_in_doubt else ()) or self._evidence(diagnosis, trial)

    def vector(self, diagnosis: "Diagnosis", as_recorded: "Trial") -> Floats:
        """A slip that is suspected does not change the shifts, and so cannot rename a void."""
        from models.modal.shifts import measured_shifts

        if self.shifts:
            return self.shifts.vector(measured_shifts(as_recorded))
        return diagnosis.vector(self.usual(diagnosis.trial))

    def describe(self) -> list[str]:
        gains = "Each sensor's gain and polarity is found afresh for each test."
        if self.gains:
            listed = ", ".join(f"{gain:.2f}" for gain in self.gains)
            gains = f"The sensors' gains are {listed}, and a minus is a reversed one."
        migrated = "It was trained for an earlier method. Train it again, to learn the stone and hear smaller cracks."
        return [*self.stone.describe(), gains, *[migrated] * self.is_migrated]

    def blind_spots(self) -> list[Reason]:
        smallest = [self.smallest_cracks.describe()] if self.smallest_cracks else []
        return [*smallest, Reason("healed_vein", "A healed vein that carries load cannot be heard.")]

    def _rings_sound(self, diagnosis: "Diagnosis") -> bool:
        """Whether the sound fit is so good that neither a slip nor a crack need be sought."""
        return diagnosis.rings_sound(self.max_evidence if self.shifts else SEARCH_RATIO * self.usual(diagnosis.trial))

    def _slipped(self, trial: "Trial", slips: "Iterable[Slip]") -> Evidence | None:
        """The evidence for the first of these slips whose undoing leaves a sound block."""
        from models.modal.diagnosis import Diagnosis

        for slip in slips:
            if self._rings_sound(undone := Diagnosis(slip.undone)):
                return replace(self._evidence(undone, trial), distrust=slip.reason)
        return None

    def _block(self, shape: Shape | None) -> "Block":
        places = (*(self.hammer_places or ()), *self.sensor_places)
        return _solved(shape or Shape(self.size_mm or (1, 1, 1)), self.stone.stiffness, places)

    def _evidence(self, diagnosis: "Diagnosis", as_recorded: "Trial") -> Evidence:
        """The classifier's vector, with any physical reason that forbids a pass or a reject."""
        speed_m_s, is_scanned = diagnosis.wave_speed_m_s, diagnosis.trial.block.is_scanned
        misfit, no_pass, no_reject = UNEXPLAINED if is_scanned else NEEDS_SCAN, None, None
        if not diagnosis.rings_sound(self.max_evidence):
            no_pass = misfit if self.max_evidence else reasons.TOO_LITTLE_EVIDENCE
        elif self.sound_speeds_m_s and not self.sound_speeds_m_s[0] <= speed_m_s <= self.sound_speeds_m_s[1]:
            low, high = self.sound_speeds_m_s
            no_pass = Reason.of(
                reasons.WAVE_SPEED,
                "its wave speed is {speed_m_s:.0f} m/s, and sound blocks lie from {low:.0f} to {high:.0f}",
                speed_m_s=speed_m_s,
                low=low,
                high=high,
            )
        if diagnosis.rings_sound(REJECT_RATIO * self.usual(diagnosis.trial)):
            no_reject = FAINT_CRACK
        elif not diagnosis.crack:
            no_reject = misfit
        return Evidence(
            vectors=self.vector(diagnosis, as_recorded)[None],
            no_pass=no_pass,
            no_reject=None if self.shifts else no_reject,
            wave_speed_ratio=speed_m_s / self.stone.speed_m_s,
            details=diagnosis,
        )


@lru_cache(maxsize=1)
def _solved(shape: Shape, stiffness: Array, places: tuple[Place, ...]) -> "Block":
    from models.modal.block import Block

    return Block(shape, stiffness.values.astype(float), np.array(places))
