"""What the collector asks a station to send again."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st

from edge.plant.store.intake import Intake
from edge.plant.store.store import Store
from edge.protocol.messages import Status
from tests.support.records import fill_store, result


def gaps_after(folder, seqs, last_seq, backlog=0):
    fill_store(folder, [result(seq=seq) for seq in seqs])
    status = Status(station="gate-1", online=True, model=None, journals={"j": last_seq}, backlog=backlog)
    with closing(Store.for_writing(folder)) as store, store.database:
        return [gap[1:] for gap in Intake(store).add_status(status, msgspec.json.encode(status)).gaps]


def test_gaps_are_found_at_the_start_middle_and_end_but_not_during_a_backlog(tmp_path):
    fill_store(tmp_path, [result(seq=1, station="gate-2"), result(seq=2, journal="other")])
    assert gaps_after(tmp_path, [3, 4, 6], 9, backlog=1) == []
    assert gaps_after(tmp_path, [], 9) == [(1, 2), (5, 5), (7, 9)]
    assert gaps_after(tmp_path, [1, 2, 8], 9) == [(5, 5), (7, 7), (9, 9)]
    assert gaps_after(tmp_path, [5, 7, 9], 9) == []


@given(st.sets(st.integers(1, 12)))
@example(set(range(1, 12)))
def test_answering_the_requests_brings_each_missing_result_once(held):
    with TemporaryDirectory() as folder, patch("edge.plant.store.intake.SEQS_AT_ONCE", 5):
        asked, answer = [], held
        for _ in range(6):
            gaps = gaps_after(Path(folder), answer, 12)
            asked += (answer := [seq for first, last in gaps for seq in range(first, last + 1)])
    assert asked == sorted({*range(1, 13)} - held)
