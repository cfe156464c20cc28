"""Which verdicts leave a doubt about a block, and why a station withholds a pass that its model gave."""

from collections.abc import Sequence

from edge.protocol.messages import Decision, Doubt, Result, Source
from edge.protocol.specimen_ids import specimen_key
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.model import Model
from models.impact.reasons import (
    MISPLACED_SENSOR,
    MISSED_PLACE,
    MIXED_UP,
    SOFT_MOUNT,
    SWAPPED_CABLES,
    TOO_LITTLE_EVIDENCE,
    WRONG_PLACE,
    WRONG_SIZE,
    Reason,
)
from models.impact.verdict import Judgement
from models.modal.recipe import NEEDS_SCAN
from models.physics.shape import Shape

NO_MODEL = Reason("no_model", "the station has no model")
SIMULATED = Reason("simulated_model", "it rang sound, but the model has seen no real block")
UNGUARDED = Reason("unguarded_model", "the model has no guards, so it cannot vouch for a block")
RECORDS_LOST = Reason("records_lost", "the journal was damaged, so an earlier doubt may be forgotten")
NOT_CAUGHT_UP = Reason("not_caught_up", "the station has not yet heard from the broker which blocks are held")
REJECTED_BEFORE = Reason("rejected_before", "it was rejected in an earlier test")
DOUBTED_BEFORE = Reason("doubted_before", "an earlier test left a doubt about it")
HELD = Reason("held", "the plant holds it, or has downgraded, trimmed or scrapped it")
LIKE_HELD = "like_held"

REPEATS_A_DOUBT = {REJECTED_BEFORE.code, DOUBTED_BEFORE.code, HELD.code, LIKE_HELD}
WITHHELD = REPEATS_A_DOUBT | {SIMULATED.code, UNGUARDED.code, RECORDS_LOST.code, NOT_CAUGHT_UP.code}
# The operator slipped, so the hits are not a true record of one block.
SLIPS = {MIXED_UP.code, WRONG_SIZE, SWAPPED_CABLES, MISPLACED_SENSOR, WRONG_PLACE, MISSED_PLACE, SOFT_MOUNT}
# Only a retest can show these to be mere slips. A model names the others only for hits that ring sound once
# it has undone the slip itself.
UNPROVEN_SLIPS = {MIXED_UP.code, WRONG_SIZE, NEEDS_SCAN.code}
_NO_DOUBT = (SLIPS - UNPROVEN_SLIPS) | WITHHELD | {TOO_LITTLE_EVIDENCE.code}


def raises_a_doubt(judgement: Judgement) -> bool:
    """Whether the judgement speaks against the block, and so must outlast any retest."""
    return judgement.verdict in ("reject", "review") and judgement.reason_code not in _NO_DOUBT


def retest_may_clear(result: Result) -> bool:
    """Whether a retest could show that a doubt came from a slip.

    Mixed-up hits are cleared only if each passes alone, and no single hit of a roving hammer can rule out a crack.
    """
    is_roving = len({hit.place for hit in result.hits if hit.role == "counted"}) > 1
    return result.reason_code in UNPROVEN_SLIPS and not (is_roving and result.reason_code == MIXED_UP.code)


def rings_sound_once_corrected(grader: Grader, slip: Doubt, hits: Sequence[Hit], shape: Shape | None) -> bool:
    """Whether a slip's own hits pass at the retest's shape: each alone, if they were mixed up."""
    tests = [[hit] for hit in hits] if slip.reason_code == MIXED_UP.code else [list(hits)]
    return bool(hits) and all(grader.grade(test, shape).verdict == "pass" for test in tests)


def unfit_to_pass(model: Model, source: Source) -> Reason | None:
    if source == "live" and model.simulated:
        return SIMULATED
    return UNGUARDED if source != "replay" and not model.recipe.is_guarded else None


def as_issued(judgement: Judgement, model: Model, source: Source) -> Judgement:
    """A model's judgement, with its pass withheld if the model may not vouch for a block from this source."""
    reason = unfit_to_pass(model, source)
    return judgement.doubted(reason) if reason else judgement


def own_doubts(bars: Sequence[Doubt | Decision], specimen: str, station: str) -> list[Doubt]:
    """This station's doubts about this ID, without those about similar IDs."""
    doubts = (bar for bar in bars if isinstance(bar, Doubt) and bar.station == station)
    return [doubt for doubt in doubts if specimen_key(doubt.specimen) == specimen_key(specimen)]


def barred(bars: Sequence[Doubt | Decision], specimen: str, station: str) -> Reason | None:
    """Why an ID may not pass, given the doubts and decisions that bar it. None if there are none."""
    if doubts := own_doubts(bars, specimen, station):
        return REJECTED_BEFORE if any(doubt.verdict == "reject" for doubt in doubts) else DOUBTED_BEFORE
    if any(specimen_key(bar.specimen) == specimen_key(specimen) for bar in bars):
        return HELD
    if not bars:
        return None
    return Reason.of(LIKE_HELD, "its ID is much like {other}, which is held; check the ID", other=bars[0].specimen)
