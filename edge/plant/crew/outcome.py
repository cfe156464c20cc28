"""What the crew is told once its test has ended: what holds for the block, and what to do with it."""

import sys
from contextlib import suppress
from dataclasses import dataclass

from edge.plant.block_view import block_view, read_saws
from edge.plant.crew.link import StationLink
from edge.plant.crew.phone import OwnTest
from edge.plant.store.events import events_like
from edge.plant.store.records import OF_KEY, Block, blocks_from
from edge.plant.store.store import Store
from edge.protocol.messages import Result
from edge.protocol.pass_rules import retest_may_clear
from edge.protocol.specimen_ids import specimen_key
from edge.protocol.standing import State
from edge.reports.language import _
from models.errors import InputError


@dataclass(frozen=True)
class Outcome:
    result: Result
    block: Block
    advice: str

    @property
    def state(self) -> State:
        """The block's standing. It is never good while the block is held, nor a pass unless this test passed."""
        standing = self.block.standing
        if standing.is_held and standing.state in ("pass", "released"):
            return "review"
        return self.result.verdict if standing.state == "pass" else standing.state

    @property
    def wants_retest(self) -> bool:
        may_clear = not self.block.standing.bars_pass or retest_may_clear(self.result)
        return self.state in ("review", "ungraded") and may_clear

    @property
    def instruction(self) -> str:
        if self.wants_retest:
            return _("Keep the block here, and test it again.")
        if self.state in ("pass", "released"):
            return _("Send the block on.")
        if self.block.standing.is_held:
            return _("Set the block aside. The office decides on it.")
        return _("Set the block aside. The office has already decided on it.")


def outcome_of(test: OwnTest, station: str, link: StationLink, store: Store) -> Outcome | None:
    """None until the test's result is known. Results that the collector has yet to store count too."""
    arrived = list(store.numbered_results(OF_KEY, specimen_key(test.specimen)))
    stored = {(result.station, result.id) for _number, result in arrived}
    heard = {(result.station, result.id): result for result in link.results_of(test.specimen)}
    arrived += [(sys.maxsize, result) for name, result in heard.items() if name not in stored]
    for block in blocks_from(arrived, events_like(store.database, test.specimen)):
        for result in block.results:
            if (result.station, result.test) == (station, test.id):
                return Outcome(result, block, _crack_advice(block, store))
    return None


def _crack_advice(block: Block, store: Store) -> str:
    if not any(result.crack for result in block.results):
        return ""
    saws = None
    with suppress(InputError):  # the block's page names the fault in the saws file
        saws = read_saws(store.folder)
    return block_view(block, saws).sentence
