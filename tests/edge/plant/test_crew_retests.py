from contextlib import closing

import pytest

from edge.plant.crew.outcome import Outcome
from edge.plant.store.blocks import blocks_of
from edge.plant.store.store import Store
from edge.protocol.messages import ResultHit
from tests.support.records import fill_store, result


@pytest.mark.parametrize(
    ("code", "places", "is_asked"),
    [("mixed_up", [1, 1, 1], True), ("mixed_up", [1, 1, 2, 2], False), ("wrong_size", [1, 2], True)],
)
def test_the_crew_is_asked_for_a_retest_only_if_it_could_clear_the_block(tmp_path, code, places, is_asked):
    hits = [ResultHit(f"hit-{number}", "counted", None, place=place) for number, place in enumerate(places)]
    doubted = result(specimen="B1", verdict="review", reason="a slip", reason_code=code, hits=hits)
    with closing(Store.for_reading(fill_store(tmp_path, [doubted]))) as store:
        assert Outcome(doubted, blocks_of(store, "B1")[0], "").wants_retest == is_asked
