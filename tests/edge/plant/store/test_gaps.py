"""What the collector asks a station to send again."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st

from edge.plant.store.intake import Intake
from edge.plant.store.migrations import FUNCTIONS, STEPS
from edge.plant.store.store import Store
from edge.protocol.messages import Status
from tests.support.records import result


@contextmanager
def empty_intake():
    with closing(sqlite3.connect(":memory:")) as database:
        for function in FUNCTIONS:
            database.create_function(function.__name__, 1, function)
        database.executescript(";".join(STEPS))
        yield Intake(Store(Path("nowhere"), database))


def gaps_after(intake, seqs, last_seq, backlog=0, **fields):
    for made in (result(seq=seq, **fields) for seq in seqs):
        intake.add_result(made, msgspec.json.encode(made))
    status = Status(station="gate-1", online=True, model=None, journals={"j": last_seq}, backlog=backlog)
    return [gap[1:] for gap in intake.add_status(status, msgspec.json.encode(status)).gaps]


def test_gaps_are_found_at_the_start_middle_and_end_but_not_during_a_backlog():
    with empty_intake() as intake:
        assert gaps_after(intake, [3, 4, 6], 9, backlog=1) == []
        assert gaps_after(intake, [1], 9, station="gate-2") == [(1, 2), (5, 5), (7, 9)]
        assert gaps_after(intake, [2], 9, journal="other") == [(1, 2), (5, 5), (7, 9)]
        assert gaps_after(intake, [1, 2, 8], 9) == [(5, 5), (7, 7), (9, 9)]
        assert gaps_after(intake, [5, 7, 9], 9) == []


@given(st.sets(st.integers(1, 12)))
@example(set(range(1, 12)))
def test_answering_the_requests_brings_each_missing_result_once(held):
    with empty_intake() as intake, patch("edge.plant.store.intake.SEQS_AT_ONCE", 5):
        asked, answer = [], held
        for _ in range(6):
            answer = [seq for first, last in gaps_after(intake, answer, 12) for seq in range(first, last + 1)]
            asked += answer
    assert asked == sorted({*range(1, 13)} - held)
