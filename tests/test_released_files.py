"""What commit 3f31246 stored and sent still works. fixtures/README.md describes the files."""

import csv
import itertools
import json
import re
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import jsonschema
import msgspec
import pytest

from edge.plant.audit import audit
from edge.plant.store import migrations as store_migrations
from edge.plant.store.store import Store
from edge.releases.ledger import read_ledger
from edge.runtime.database import open_database
from edge.station.journal import migrations as journal_migrations
from models.documents import decode_document
from models.files.audio import write_hit
from models.impact import reference
from models.impact.grader import Grader
from tests.support import forked, released, toy
from tests.support.processes import eventually, json_lines, tapstone

ROOT = Path(__file__).parents[1]
CODES = {"007": None, "Be\u0323\u0302": "defect", "mixed": "mixed_up", "loud": "too_few_hits"}
MIGRATE_AND_DIE = """
import importlib, itertools, os, signal, sqlite3, sys
from pathlib import Path
from edge.runtime.database import open_database
steps = importlib.import_module(sys.argv[3])

def connect(*arguments, connect=sqlite3.connect, count=itertools.count(), **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
    database.set_trace_callback(lambda _: next(count) == int(sys.argv[2]) and os.kill(os.getpid(), signal.SIGKILL))
    return database

sqlite3.connect = connect
open_database(Path(sys.argv[1]), *steps.STEPS, functions=steps.FUNCTIONS)
"""


@pytest.fixture
def old(tmp_path):
    return released.unpack("3f31246", tmp_path / "old")


@pytest.fixture
def store(old):
    with closing(Store.for_reading(old / "store")) as opened:
        yield opened


def answers(old, name):
    return json.loads((old / "answers.json").read_text())[name]


def hits_of(store, specimen):
    return [store.hit("gate-1", hit.id) for hit in store.results_of(specimen)[0].hits]


def manifest_of(store, specimens):
    rows = [["file", "specimen", "hammer_channel"]]
    for specimen in specimens:
        for hit in hits_of(store, specimen):
            write_hit(store.folder / (file := f"{len(rows)}.wav"), hit)
            rows.append([file, specimen, 0])
    return toy.write_table(store.folder / "manifest.csv", rows)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_model_gives_the_answers_that_it_gave(old, store, recipe):
    grader = Grader.load(old / f"{recipe}.json")
    for then in answers(old, recipe):
        now = grader.grade(hits_of(store, then["specimen"]))
        assert (now.verdict, now.label) == (then["verdict"], then["label"])
        assert now.posterior == pytest.approx(then["posterior"], abs=1e-3)
        assert now.wave_speed_ratio == pytest.approx(then["wave_speed_ratio"], abs=1e-5)


def test_an_assay_model_gives_the_grades_that_it_gave(old):
    graded = json_lines(tapstone("assay", "grade", old / "assay.json", ROOT / "docs/synthetic-kaolin.csv", "--json"))
    for then, now in zip(answers(old, "assay"), graded[:6], strict=True):
        assert now["memberships"] == pytest.approx(then.pop("memberships"))
        assert then.items() <= now.items()


def test_revocations_still_name_their_model(old):
    assert read_ledger(old / "plant.key").models == [Grader.load(old / "paper.json").name]


def test_a_reference_block_still_tells_swapped_cables(old, store):
    recorded = decode_document((old / "reference.json").read_bytes(), reference.Reference, reference.FORMAT, "it")
    hit = hits_of(store, "007")[0]
    assert recorded.compare([hit]) == []
    assert "changed places" in str(recorded.compare([type(hit)(hit.samples[::-1], hit.sample_rate_hz, 0)]))


def test_a_store_opens_whole_and_its_verdicts_recompute(store):
    tests = {specimen: audit(store, specimen)[0] for specimen in CODES}
    assert {specimen: test.result.reason_code for specimen, test in tests.items()} == CODES
    assert [test.agrees for test in tests.values()] == [True, True, True, None]
    findings = [[finding.label for finding in test.findings] for test in tests.values()]
    assert findings == [["crack", "sound"], ["crack"], [], []]
    assert sum(hit is not None for test in tests.values() for _, hit in test.hits) == 7
    assert [status.station for status, _ in store.statuses()] == ["gate-1"]
    assert tests["loud"].result.hits[0].refusal_code == "clipped"
    assert not store.damaged


def test_a_store_exports_without_its_mixed_up_hits(old):
    summary = tapstone("plant", "export", old / "out", "--store", old / "store", "--source", "replay").stdout
    assert "4 hits, 4 of them labelled. Hits left out: 2 mixed up." in summary


def test_a_journal_exports_and_is_left_as_it_was(old):
    before = (old / "state/journal.sqlite").read_bytes()
    config = {"station": "gate-1", "broker": {"host": "127.0.0.1"}, "state_dir": "state"}
    (old / "station.yaml").write_text(json.dumps(config | {"hardware": {"backend": "replay", "manifest": "none"}}))
    tapstone("export", old / "station.yaml", old / "out", "--source", "replay")
    assert [row["verdict"] for row in table(old / "out/results.csv")] == ["pass", "reject", "ungraded", "review"]
    assert [row["specimen"] for row in table(old / "out/manifest.csv")] == ["007"] * 2 + ["B\u1ec7"] * 2
    assert (old / "state/journal.sqlite").read_bytes() == before


def test_an_upgraded_station_keeps_its_release_and_history_and_can_refill_a_store(site, old, store):
    broker = site.broker()
    client = site.client(broker)
    site.collector(broker)
    settings = {"state_dir": old / "state", "model": old / "paper.json", "hits_per_test": 2}
    site.station(broker, manifest_of(store, ["Be\u0323\u0302"]), **settings)
    (retest,) = client.wait("result", attempt=2)[:1]
    assert (retest["model"], retest["rejected_before"]) == (Grader.load(old / "auto.json").name, True)
    client.wait("status", release=2)
    eventually(lambda: len(site.stored()) == 5 and len(list(site.folder.glob("store/hits/*/*.hit"))) == 9)
    assert all(result in site.stored() for result in site.stored(file="old/store/store.sqlite"))


def test_a_release_still_installs(site, old, store):
    broker = site.broker()
    client = site.client(broker)
    site.station(broker, manifest_of(store, ["007"]), trusted_keys=[old / "plant.pub"], hits_per_test=2)
    client.wait("result")
    tapstone("model", "install", old / "2.release", "--config", site.folder / "gate-1/station.yaml")
    assert client.wait("update", outcome="installed", number=2)[0]["model"] == Grader.load(old / "auto.json").name


def test_the_collector_serves_a_station_that_is_not_upgraded(site, old):
    broker = site.broker()
    client = site.client(broker, "tapstone/gate-1/receipt")
    collector = site.collector(broker)
    probe = {"station": "gate-1", "online": True, "model": None, "time": "2026-03-01T10:00:00.000Z"}
    eventually(lambda: client.publish("tapstone/gate-1/status", probe) and client.on("receipt"))
    eventually(lambda: client.publish("tapstone/probe/parcel", b"?") and "probe/parcel" in collector.log)
    for topic, payload in msgspec.msgpack.decode((old / "messages.msgpack").read_bytes()):
        client.publish(topic, payload)

    def confirmed(kind):
        return {name for receipt in client.on("receipt") for name in receipt[kind]}

    def files(folder):
        return {path.name: path.read_bytes() for path in [*folder.glob("hits/*/*"), *folder.glob("models/*")]}

    eventually(lambda: len(confirmed("results")) == 4 and len(confirmed("parcels")) == 8)
    assert site.stored() == site.stored(file="old/store/store.sqlite")
    assert files(site.folder / "store") == files(old / "store")
    assert "gate-1" not in collector.log  # it would name a message that it skipped
    for receipt in client.on("receipt"):
        jsonschema.validate(receipt, json.loads((old / "receipt.schema.json").read_text()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "file", "stride"),
    [(journal_migrations, "state/journal.sqlite", 3), (store_migrations, "store/store.sqlite", 11)],
)
def test_a_kill_during_a_migration_loses_nothing(old, steps, file, stride):
    def migrated(path):
        with closing(open_database(path, *steps.STEPS, functions=steps.FUNCTIONS)) as database:
            return [re.sub("'[0-9A-F]{12,16}'", "a random mark", line) for line in database.iterdump()]

    def records(path):
        with closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT body FROM results").fetchall()

    original, script = old / file, old / "migrate_and_die.py"
    script.write_text(MIGRATE_AND_DIE)
    whole = migrated(shutil.copy(original, old / "whole.sqlite"))
    for statement in itertools.count(0, stride):
        path = shutil.copy(original, old / f"{statement}.sqlite")
        status = forked.run([script, path, statement, steps.__name__], timeout=60).returncode
        assert migrated(path) == whole
        assert records(path) == records(original)
        if status != -signal.SIGKILL:
            break
    assert status == 0 and len(records(path)) >= 4
    assert statement > 8
