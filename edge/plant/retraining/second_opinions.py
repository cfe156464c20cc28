"""Has each station's present model grade the stored hits of that station's blocks that are still in the yard."""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from edge.plant.store.blocks import Block, block_numbered, blocks_of
from edge.plant.store.derived import mark_stale, refresh_stale
from edge.plant.store.events import add_events
from edge.plant.store.opinions import Opinion, add_opinion, blocks_without_opinion, held_blocks_with_opinions
from edge.plant.store.store import Store
from edge.plant.stored_specimens import counted_hits, last_whole_test
from edge.protocol.messages import THE_PLANT, Doubt, Result, utc_text
from edge.protocol.pass_rules import SIMULATED, as_issued, raises_a_doubt
from models.impact.grader import Grader
from models.impact.verdict import Judgement, too_few_hits

IN_THE_YARD_FOR = timedelta(days=90)  # an older block with no finding has most likely been sawn or sold
RELEASED_AT_ONCE = 100


def give_second_opinions(store: Store) -> Iterator[Opinion]:
    """Record an opinion on each block that is due one, and yield it. A caller may stop between any two."""
    since = utc_text(datetime.now(UTC) - IN_THE_YARD_FOR)
    for status, _ in store.statuses():
        if not (grader := store.grader(status.model)):
            continue
        for number in blocks_without_opinion(store.database, status.station, grader.name, since):
            test = last_whole_test(block := block_numbered(store, number))
            is_due = test and test.station == status.station and _is_due(store, block, test, grader)
            if test and is_due and (judgement := _judged(store, test, grader)):
                yield _recorded(store, block, test, grader.name, judgement)


def waiting_for_release(store: Store) -> list[Block]:
    """The blocks that were held only because a starter model passes none, and that a trained model now passes."""
    blocks = (block_numbered(store, number) for number in held_blocks_with_opinions(store.database, RELEASED_AT_ONCE))
    return [
        block
        for block in blocks
        if not block.standing.bars_pass
        and (test := block.results[-1]).reason_code == SIMULATED.code
        and [(each.test, each.judgement.verdict) for each in block.opinions[-1:]] == [(test.id, "pass")]
    ]


def _is_due(store: Store, block: Block, test: Result, grader: Grader) -> bool:
    """Whether this model has yet to grade the block. Not if its ID was re-used, or the rig has changed since."""
    last_model = [test.model, *(each.model for each in block.opinions if each.test == test.id)][-1]
    is_latest = blocks_of(store, block.specimen)[-1].number == block.number
    return last_model != grader.name and is_latest and grader.may_replace(store.grader(test.model))


def _judged(store: Store, test: Result, grader: Grader) -> Judgement | None:
    """As at a station, a pass needs every one of the test's hits."""
    if not (hits := counted_hits(store, test)):
        return None
    judgement = as_issued(grader.grade(hits, test.block_shape), grader.model, test.source)
    if judgement.verdict == "pass" and (refusals := list(filter(None, map(grader.check, hits)))):
        return too_few_hits(len(hits) - len(refusals), len(hits), refusals)
    return judgement


def _recorded(store: Store, block: Block, test: Result, model: str, judgement: Judgement) -> Opinion:
    # What is no worse than before has been weighed already, perhaps by a person who then released the block.
    before = [test, *(each.judgement for each in block.opinions if each.test == test.id)]
    opinion = Opinion(test.id, model, utc_text(), judgement, _gravity(judgement) > max(map(_gravity, before)))
    doubt = Doubt(
        id=uuid.uuid4().hex,
        specimen=test.specimen,
        source=test.source,
        verdict="reject" if judgement.verdict == "reject" else "review",
        reason_code=judgement.reason_code,
        station=THE_PLANT,
        journal="",
        seq=0,
        time=opinion.time,
        clock_synchronised=True,
        opinion_on=test.id,
    )
    with store.database:
        add_opinion(store.database, test.specimen, opinion)
        add_events(store.database, [doubt] if opinion.holds else [])
        mark_stale(store.database, test.specimen)
        refresh_stale(store.database)
    return opinion


def _gravity(judgement: Judgement) -> int:
    """2 for a reject, 1 for a review that doubts the block, and otherwise 0."""
    return raises_a_doubt(judgement) + (judgement.verdict == "reject")
