from contextlib import closing
from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pytest

from edge.plant.findings import enter_finding
from edge.plant.retraining.advice import advice_on
from edge.plant.retraining.second_opinions import give_second_opinions, waiting_for_release
from edge.plant.retraining.trainer import Trainer
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.events import events_like
from edge.plant.store.intake import Intake, keep_file
from edge.plant.store.jobs import Graded, Job, add_job, latest_jobs
from edge.plant.store.store import Store
from edge.protocol.messages import HitReport, ResultHit, Status, utc_text
from edge.protocol.pass_rules import NO_MODEL, SIMULATED
from edge.protocol.raw_hits import RawHit, compressed
from edge.protocol.standing import bars_on
from models.documents import encode_document
from models.errors import InputError
from models.impact.grader import Grader
from tests.support import toy
from tests.support.records import result

NOT_GRADED = {"verdict": "ungraded", "reason": NO_MODEL.text, "reason_code": NO_MODEL.code}
OLD = "0" * 16


@pytest.fixture
def store(tmp_path):
    with closing(Store.for_writing(tmp_path)) as opened:
        yield opened


def add_test(store, specimen, label, seed=0, **fields):
    rng, hits = np.random.default_rng(1000 + seed), []
    tones, seq = toy.block(label, rng), 1 + store.database.execute("SELECT count(*) FROM results").fetchone()[0]
    for blow in range(3):
        hit, name = toy.strike(tones, rng), f"{seq}-{blow}"
        report = HitReport(id=name, station="gate-1", time=utc_text(), specimen=specimen, role="counted", refusal=None)
        keep_file(store.hit_path("gate-1", name), RawHit.of(hit, compressed(hit), report, "live").encode())
        hits.append(ResultHit(name, "counted", None))
    made = result(specimen=specimen, hits=hits, seq=seq, **fields)
    with (intake := Intake(store)).transaction():
        intake.add_result(made, msgspec.json.encode(made))


def activate(store, grader):
    status = Status(station="gate-1", online=True, model=grader and grader.name)
    if grader:
        keep_file(store.model_path(grader.name), grader.text)
    with (intake := Intake(store)).transaction():
        intake.add_status(status, msgspec.json.encode(status))


def block(store, specimen):
    return blocks_of(store, specimen)[-1]


def changed(grader, **fields):
    return Grader(encode_document(msgspec.structs.replace(grader.model, **fields)))


def test_a_second_opinion_gives_a_first_verdict_or_holds_and_never_releases(store, grader):
    add_test(store, "none-sound", "sound", **NOT_GRADED)
    add_test(store, "none-cracked", "crack", **NOT_GRADED)
    add_test(store, "escaping", "crack", model=OLD)
    add_test(store, "rejected", "sound", model=OLD, verdict="reject", reason="cracked", reason_code="defect")
    add_test(store, "starter", "sound", model=OLD, verdict="review", reason=SIMULATED.text, reason_code=SIMULATED.code)
    add_test(store, "cancelled", "sound", **NOT_GRADED | {"reason_code": "cancelled"})
    add_test(store, "sawn", "crack", model=OLD)
    add_test(store, "long-gone", "crack", model=OLD, time=utc_text(datetime.now(UTC) - timedelta(100)))
    enter_finding(store, block(store, "sawn").results, "sound", "Ana")
    activate(store, grader)

    assert len(list(give_second_opinions(store))) == 5 and not list(give_second_opinions(store))
    expected = {"none-sound": "pass", "none-cracked": "reject", "escaping": "reject", "rejected": "reject"}
    expected |= {"starter": "review", "cancelled": "ungraded", "sawn": "pass", "long-gone": "pass"}
    assert {name: block(store, name).standing.state for name in expected} == expected
    assert block(store, "escaping").results[0].verdict == block(store, "escaping").deciding.verdict == "pass"
    assert [each.specimen for each in waiting_for_release(store)] == ["starter"]

    def stations_bar_it():
        return bool(bars_on("escaping", "live", events_like(store.database, "escaping")))

    assert stations_bar_it()
    decide(store, block(store, "escaping").number, "release", "Ana", "Looked at it")
    activate(store, changed(grader, sample_rate_hz=1.0))
    assert list(give_second_opinions(store))
    assert block(store, "escaping").standing.state == "released" and not stations_bar_it()

    activate(store, changed(grader, simulated=True))  # as when a starter model is brought back
    assert list(give_second_opinions(store))
    assert block(store, "none-sound").standing.state == "ungraded" and not waiting_for_release(store)


def test_models_are_compared_on_blocks_that_neither_learnt_from(store):
    def add(first, count):
        for seed in range(first, first + count):
            add_test(store, f"b{seed}", label := "crack" if seed % 4 == 0 else "sound", seed, **NOT_GRADED)
            enter_finding(store, block(store, f"b{seed}").results, label, "Ana")

    def train():
        Trainer(store, None, None, None, 1).do(job := add_job(store, Job(kind="train", person="Ana")))
        return job

    def learnt_from(job, specimen):
        hit = store.hit("gate-1", block(store, specimen).results[0].hits[0].id)
        return hit.fingerprint in store.grader(job.model).model.training.fingerprints

    activate(store, None)
    with pytest.raises(InputError, match="Too few blocks"):
        train()
    assert latest_jobs(store)[0].state == "failed"
    add(0, 20)
    activate(store, store.grader((first := train()).model))
    add(20, 8)
    second = train()
    held_out = [each.specimen for each in second.graded if each.was_held_out]
    assert len(held_out) == 6 and second.old_model == first.model and second.blocks_trained_on == 22
    assert not any(learnt_from(job, specimen) for job in (first, second) for specimen in held_out)
    assert sum(learnt_from(second, f"b{seed}") for seed in range(28)) == 22
    assert [each.new for each in second.graded if each.is_cracked].count("pass") == 0


@pytest.mark.parametrize(
    ("extra", "objection"),
    [
        (Graded("X", "crack", True, False, "reject", "pass"), "known cracks would now pass: X"),
        (Graded("X", None, False, True, "reject", "pass"), "Saw them"),
        (Graded("X", None, False, True, "pass", "review"), "hold more"),
        (Graded("X", "sound", False, True, "reject", "pass"), None),
        (Graded("X", "crack", True, True, "pass", "pass"), None),
    ],
)
def test_the_advice(extra, objection):
    advice = advice_on(Job(kind="train", person="", graded=[Graded("A", None, False, True, "pass", "pass"), extra]))
    assert advice.changes == [extra]
    assert objection in advice.objections[0] if objection else not advice.objections
