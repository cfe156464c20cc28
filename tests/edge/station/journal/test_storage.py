import msgspec
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edge.protocol import parcels
from edge.protocol.messages import HitReport, utc_text
from edge.protocol.raw_hits import RawHit, compressed
from edge.station.grading.sensor_problems import SensorProblems
from edge.station.journal.journal import Journal
from edge.station.journal.pruning import Pruner
from models.impact.hit import Hit
from models.impact.reasons import refusal
from tests.support import records, toy


def raw(hit, name="0"):
    report = HitReport(id=name, station="gate-1", time=utc_text(), specimen=None, role="unassigned", refusal=None)
    return RawHit.of(hit, compressed(hit), report, "live")


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2)))
def test_a_stored_hit_comes_back_bit_for_bit(samples):
    assert RawHit.decode(raw(Hit(samples, 1e5)).encode()).hit().samples.tobytes() == samples.tobytes()


@given(st.binary(max_size=200), st.integers(1, 50), st.randoms())
def test_a_parcel_survives_shuffled_and_repeated_chunks(content, chunk_bytes, random):
    *chunks, last = (
        msgspec.msgpack.decode(each, type=parcels.Chunk) for each in parcels.cut("hit", "a", content, chunk_bytes)
    )
    assembler = parcels.Assembler()
    assert not any(map(assembler.add, random.sample(chunks * 2, 2 * len(chunks))))
    assert assembler.add(last) == content


def test_confirmed_hits_are_pruned_first_and_others_only_after_a_warning(tmp_path):
    journal = Journal(tmp_path, "gate-1", "")
    pruner = Pruner(journal, budget_mib=1)

    def add(names):
        with journal.database:
            for name in names:
                journal.add_hit(raw(toy.hit(seed=name), str(name)))

    def kept():
        return [int(name) for (name,) in journal.database.execute("SELECT id FROM hits JOIN samples USING (number)")]

    with journal.database:
        journal.add_result(records.result())
    add(range(50))
    journal.change("UPDATE hits SET confirmed = 1 WHERE number > 10", [()])
    pruner.prune()
    assert (pruner.warning, pruner.raw_hit_bytes <= 2**20) == (None, True)
    assert {*range(10), 49} < set(kept()) < set(range(50))

    add(range(50, 100))
    pruner.prune()
    assert ("will soon be pruned" in pruner.warning.text, sorted(kept())) == (True, [*range(10), *range(50, 100)])
    pruner.prune()
    assert ("are being pruned" in pruner.warning.text, min(kept()) > 50, max(kept())) == (True, True, 99)
    assert journal.value("SELECT count(*) FROM results") == 1


def test_a_sensors_problem_stands_until_a_good_hit():
    problems = SensorProblems()
    problems.note(toy.hit(), "refused", refusal("dead sensor", "did not answer the blow", 2))
    problems.note(toy.hit(), "refused", refusal("double hit", "shows a second blow", 0))
    assert [sensor.problem for sensor in problems.sensors] == [None, None, "dead sensor", None]
    problems.note(toy.hit(), "counted", None)
    assert not any(sensor.problem for sensor in problems.sensors)
