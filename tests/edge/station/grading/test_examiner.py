import threading
from contextlib import closing

import pytest

from edge.protocol.messages import Result
from edge.runtime.threads import Worker
from edge.station.config import Config, ReplaySettings
from edge.station.grading.examiner import Examiner
from edge.station.grading.sequencer import Open
from edge.station.inputs.feed import Struck
from edge.station.journal.journal import Journal
from edge.station.updates.model_store import ModelStore
from hw.host import Host
from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    manifest = toy.write_set(tmp_path_factory.mktemp("set"), ["sound", "sound", "crack"] * 10, hits=2)
    return Grader(encode_document(train(survey(read_manifest(manifest)))))


@pytest.mark.parametrize(
    ("revoked", "codes"), [(False, ["defect", "another_id"]), (True, ["model_revoked", "another_id"])]
)
def test_results_wait_in_order_for_a_slow_judge_and_a_revocation_voids_its_test(tmp_path, grader, revoked, codes):
    config = Config(
        station="gate-1", broker=None, state_dir=tmp_path, hardware=ReplaySettings(manifest=tmp_path), hits_per_test=1
    )
    (models := ModelStore(tmp_path, None)).activate(grader)
    with closing(Worker("judge", lambda: None)) as judge, closing(Journal(tmp_path, "gate-1", "")) as journal:
        judge.submit((free := threading.Event()).wait)
        examiner = Examiner(config, Host(), journal, "replay", models, judge)
        for event in (Open(1, "a"), Struck(2, toy.hit("crack")), Open(3, "b"), Open(4, "c")):
            examiner.take(event)
        examiner.advance(5)
        assert (examiner.commit(), journal.backlog()) == ([], 0)
        if revoked:
            examiner.void_tests()
        free.set()
        results = [each for each in examiner.commit(wait=True) if isinstance(each, Result)]
    assert [(each.specimen, each.seq, each.reason_code) for each in results[:2]] == [
        ("a", 1, codes[0]),
        ("b", 2, codes[1]),
    ]
