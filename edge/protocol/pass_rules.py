"""The reasons for which a station withholds a pass that its model gave."""

from typing import NamedTuple

from edge.protocol.messages import Source
from models.impact.model import Model
from models.impact.reasons import MISPLACED_SENSOR, MIXED_UP, SWAPPED_CABLES, TOO_LITTLE_EVIDENCE, WRONG_SIZE, Reason
from models.impact.verdict import Judgement

SIMULATED = Reason("simulated_model", "the model was trained only on simulated blocks")
UNGUARDED = Reason("unguarded_model", "the model has no guards, so it cannot vouch for a block")
REJECTED_BEFORE = Reason("rejected_before", "it was rejected in an earlier test")
DOUBTED_BEFORE = Reason("doubted_before", "an earlier test left a doubt about it")
HELD = Reason("held", "the plant holds it, or has downgraded or scrapped it")
RECORDS_LOST = Reason("records_lost", "the journal was damaged, so an earlier doubt may be forgotten")
WITHHELD = (SIMULATED, UNGUARDED, REJECTED_BEFORE, DOUBTED_BEFORE, HELD, RECORDS_LOST)
# The operator slipped, so the hits are not a true record of one block.
SLIPS = {MIXED_UP.code, WRONG_SIZE, SWAPPED_CABLES, MISPLACED_SENSOR}
# These say nothing against the block, so a retest clears them.
NOT_THE_BLOCKS_FAULT = SLIPS | {each.code for each in (TOO_LITTLE_EVIDENCE, SIMULATED, UNGUARDED, RECORDS_LOST)}
REPEATED_DOUBTS = {REJECTED_BEFORE.code, DOUBTED_BEFORE.code, HELD.code}


class History(NamedTuple):
    """What stands against an ID: this station's tests that nobody has released, and the plant's hold."""

    tests: int = 0
    rejected: bool = False
    doubted: bool = False
    held: bool = False


def doubts_the_block(judgement: Judgement) -> bool:
    """Whether the judgement must outlast any retest."""
    return judgement.verdict in ("reject", "review") and judgement.reason_code not in NOT_THE_BLOCKS_FAULT


def raises_a_doubt(judgement: Judgement) -> bool:
    """Whether it doubts the block afresh, and does not merely repeat an earlier doubt."""
    return doubts_the_block(judgement) and judgement.reason_code not in REPEATED_DOUBTS


def conclude(judgement: Judgement, model: Model, source: Source, history: History) -> Judgement:
    if source == "live" and model.simulated:
        return judgement.doubted(SIMULATED)
    if source != "replay" and not model.guards:
        return judgement.doubted(UNGUARDED)
    if history.rejected or history.doubted:
        return judgement.doubted(REJECTED_BEFORE if history.rejected else DOUBTED_BEFORE)
    return judgement.doubted(HELD) if history.held else judgement
