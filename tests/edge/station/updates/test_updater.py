"""The updater, with real releases, keys and files. Its worker runs each job at once."""

from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from edge.releases import keys
from edge.releases.release import contents_for, sign
from edge.station.updates.model_store import INCOMING, ModelStore
from edge.station.updates.updater import DISK_EVERY_S, Updater
from models.documents import encode_document
from models.impact.grader import Grader
from tests.support.by_hand import HandClock, RecordingConnection


def run_at_once(job):
    future = Future()
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
    return future


class Bench:
    def __init__(self, folder, first_model):
        self.folder, self.clock, self.updates, self.voided = folder, HandClock(), [], []
        self.key, public = keys.generate(folder / "plant")
        self.models = ModelStore(folder, first_model)
        self.models.activate(next(self.models.usable()))
        self.feed = SimpleNamespace(source="live", misfit=lambda _grader: None)
        self.examiner = SimpleNamespace(
            is_testing=False, is_behind=False, take_failed_test=lambda: None, void_tests=lambda: self.voided.append(1)
        )
        config = SimpleNamespace(station="gate-1", trusted_keys=[public], state_dir=folder)
        uplink = SimpleNamespace(connection=RecordingConnection(), publish=self.updates.append, reconnect=lambda: None)
        worker = SimpleNamespace(submit=run_at_once)
        self.updater = Updater(config, self.models, uplink, self.feed, self.examiner, worker, self.clock)

    def hand_in(self, grader, number, key=None, **options):
        release = sign(contents_for(grader, number, **options), keys.load_private(key or self.key))
        (self.folder / INCOMING).write_bytes(release)
        self.clock.now_s += DISK_EVERY_S
        self.updater.pump()  # takes the file
        self.updater.pump()  # acts on its check


@pytest.fixture
def bench(tmp_path, toy_model):
    return Bench(tmp_path, toy_model)


@pytest.fixture(scope="module")
def newer(grader):
    return Grader(encode_document(replace(grader.model, policy=replace(grader.model.policy, defect_rate=0.123))))


def test_a_release_waits_for_the_open_test_and_outlasts_a_restart(bench, grader, newer):
    bench.examiner.is_testing = True
    bench.hand_in(newer, 1)
    assert (bench.models.active_name, bench.updates) == (grader.name, [])
    bench.examiner.is_testing = False
    bench.updater.pump()
    assert [(each.outcome, each.model) for each in bench.updates] == [("installed", newer.name)]
    assert next(ModelStore(bench.folder, None).usable()).name == newer.name


def test_a_revocation_does_not_wait_for_the_open_test(bench, grader, newer):
    bench.examiner.is_testing = True
    bench.hand_in(newer, 1, revokes=[grader.name])
    assert (bench.models.active, bench.voided) == (None, [1])


def test_a_refused_release_leaves_the_model_and_says_why(bench, grader, newer):
    bench.hand_in(grader, 2)
    bench.hand_in(newer, 2)
    bench.hand_in(newer, 3, key=keys.generate(bench.folder / "stranger")[0], revokes=[grader.name])
    bench.hand_in(newer, 3, stations=["gate-2"])
    bench.feed.misfit = lambda _grader: "it has other channels"
    bench.hand_in(newer, 3)
    codes = [None, "too_old", "not_genuine", "not_addressed", "unfit_model"]
    assert [(each.reason_code, each.model) for each in bench.updates] == [(code, grader.name) for code in codes]
