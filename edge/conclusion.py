"""What a station adds to the model's judgement. An audit applies the same rules."""

from edge.messages import Source
from models.impact.model import Model
from models.impact.verdict import MIXED_UP, Judgement

SIMULATED = "the model was trained only on simulated blocks"
UNGUARDED = "the model has no guards, so it cannot vouch for a block"
RECORDS_LOST = "the journal was damaged, so an earlier doubt may be forgotten"
# These say nothing against the block, so a retest clears them.
NOT_THE_BLOCKS_FAULT = (MIXED_UP, SIMULATED, UNGUARDED, RECORDS_LOST, "the model has seen too few sound blocks")


def doubts_the_block(judgement: Judgement) -> bool:
    """Whether the judgement must outlast any retest."""
    return judgement.verdict in ("reject", "review") and not (judgement.reason or "").startswith(NOT_THE_BLOCKS_FAULT)


def conclude(
    judgement: Judgement, model: Model, source: Source, rejected_before: bool, doubted_before: bool = False
) -> Judgement:
    if source == "live" and model.simulated:
        return judgement.doubted(SIMULATED)
    if source != "replay" and not model.guards:
        return judgement.doubted(UNGUARDED)
    if rejected_before:
        return judgement.doubted("it was rejected in an earlier test")
    if doubted_before:
        return judgement.doubted("an earlier test left a doubt about it")
    return judgement
