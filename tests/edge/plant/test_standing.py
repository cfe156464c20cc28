import random
import sqlite3
from contextlib import closing

import msgspec
import pytest

from edge.plant.store.blocks import StaleView, blocks_of, decide, held_blocks, holds_after
from edge.plant.store.migrations import VERSION_1
from edge.plant.store.records import BLOCK_COLUMNS, KEPT_COLUMNS
from edge.plant.store.store import FILE_NAME, Store
from edge.protocol.messages import Receipt
from edge.protocol.pass_rules import History
from edge.protocol.standing import Decision, standing_of
from edge.runtime.database import open_database
from edge.station.journal.holds import holds_mark, learn_holds
from edge.station.journal.journal import Journal
from models.errors import InputError
from tests.support.records import fill_store, result

KINDS = {
    "pass": {},
    "reject": {"verdict": "reject", "reason": "it rings like crack", "reason_code": "defect"},
    "unsure": {"verdict": "review", "reason": "unsure", "reason_code": "unsure"},
    "slip": {"verdict": "review", "reason": "tape it again", "reason_code": "wrong_size"},
    "repeat": {"verdict": "review", "reason": "held", "reason_code": "held"},
    "ungraded": {"verdict": "ungraded", "reason": "no hits", "reason_code": "timeout"},
    "replayed": {"source": "replay"},
}
MARCH, MAY = "2026-03-01T08:00:00.000Z", "2026-05-01T08:00:00.000Z"


@pytest.fixture
def store(tmp_path):
    with closing(Store.for_writing(tmp_path)) as opened:
        yield opened


def add(store, kind, **fields):
    fill_store(store.folder, [made := result(**KINDS[kind] | fields)])
    return made


def teach(journal, store, limit=100):
    mark = holds_mark(journal.database)
    learn_holds(journal.database, Receipt(holds=holds_after(store, mark, limit), holds_after=mark))


@pytest.mark.parametrize(
    ("story", "state", "flags"),
    [
        ("pass ungraded", "pass", ""),
        ("reject pass", "reject", "is_held conflict bars_pass"),
        ("pass unsure reject ungraded", "reject", "is_held bars_pass"),
        ("slip ungraded", "review", "is_held"),
        ("slip pass", "pass", ""),
        ("slip replayed", "review", "is_held"),
        ("repeat", "review", "is_held bars_pass"),
        ("reject pass release repeat pass", "released", ""),
        ("reject release unsure", "review", "is_held bars_pass"),
        ("reject release scrap", "scrapped", "bars_pass"),
        ("reject downgrade pass", "downgraded", "is_held conflict bars_pass"),
        ("replayed release ungraded", "ungraded", ""),
    ],
)
def test_the_worst_doubt_stands_until_a_person_decides(story, state, flags):
    results, decisions = [], []
    for word in story.split():
        if word in KINDS:
            results.append(result(**KINDS[word]))
        else:
            decisions.append(Decision(word, "Ana", "seen", MARCH, tuple(each.id for each in results)))
    standing = standing_of(results, decisions)
    raised = [flag for flag in ("is_held", "conflict", "bars_pass") if getattr(standing, flag)]
    assert (standing.state, raised) == (state, flags.split())


def test_a_hold_stays_on_an_id_that_comes_back_much_later(store):
    add(store, "reject", specimen="B 1", time=MARCH)
    add(store, "pass", specimen="b1", time=MAY, station="gate-2")
    (new, old), total = held_blocks(store)
    assert (total, new.standing.conflict, old.standing.state) == (2, True, "reject")
    decide(store, old.number, "release", "Ana", "only a vein")
    assert [block.standing.state for block in blocks_of(store, "B1")] == ["released", "pass"]
    assert held_blocks(store).total == 0


def test_a_decision_needs_a_fresh_view_and_a_name_and_is_final(store):
    add(store, "unsure")
    (seen,) = blocks_of(store, "007")
    add(store, "reject", seq=2)
    with pytest.raises(StaleView):
        decide(store, seen.number, "release", "Ana", "fine", seen.version)
    with pytest.raises(InputError, match="needs a name"):
        decide(store, seen.number, "release", " ", "fine")
    assert len(decide(store, seen.number, "scrap", "Ana", "cracked").decisions) == 1
    with pytest.raises(sqlite3.IntegrityError, match="final"):
        store.database.execute("DELETE FROM decisions")


def test_an_upgraded_store_has_the_blocks_that_intake_would_have_made(store, tmp_path):
    rng, old = random.Random(1), tmp_path / "old"
    results = [
        result(
            **rng.choice(list(KINDS.values())),
            specimen=rng.choice("aAbBñÑcdefg"),
            station=f"gate-{seq}",
            time=f"2026-03-0{rng.randint(1, 8)}T{rng.randint(10, 23)}:00:00.000Z",
        )
        for seq in range(80)
    ]
    fill_store(store.folder, results)
    old.mkdir()
    with closing(open_database(old / FILE_NAME, VERSION_1)) as database, database:
        rows = [[*(getattr(each, name) for name in KEPT_COLUMNS), msgspec.json.encode(each)] for each in results]
        database.executemany(f"INSERT INTO results {(*KEPT_COLUMNS, 'body')} VALUES (?,?,?,?,?,?,?,?)", rows)
    blocks = f"SELECT {', '.join(BLOCK_COLUMNS)}, version FROM blocks ORDER BY 1"
    with closing(Store.for_writing(old)) as upgraded:
        for query in (blocks, "SELECT number, key, block FROM results ORDER BY 1"):
            assert upgraded.database.execute(query).fetchall() == store.database.execute(query).fetchall() != []
        barred = [{(a.key, a.source) for a in holds_after(each, "", 99) if a.is_barred} for each in (upgraded, store)]
    assert barred[0] == barred[1] != set()


def test_a_release_never_ends_a_doubt_that_the_person_did_not_see(store, tmp_path):
    with closing(Journal(tmp_path, "gate-1", "serial")) as journal:
        with journal.transaction():
            journal.add_result(add(store, "unsure"))
            journal.add_result(unsent := result(seq=2, **KINDS["reject"]))
        decide(store, 1, "release", "Ana", "fine")
        teach(journal, store)
        assert journal.history("007", "live") == History(2, rejected=True, doubted=True)
        fill_store(store.folder, [unsent])
        decide(store, 1, "release", "Ana", "still fine")
        teach(journal, store)
        assert journal.history("007", "live") == History(2)


def test_a_station_resumes_in_order_and_survives_a_restored_store(store, tmp_path):
    for name in "abc":
        add(store, "reject", specimen=name)
    restored = fill_store(tmp_path / "restored", [result(specimen="d", **KINDS["reject"])])
    with closing(Journal(tmp_path, "gate-2", "serial")) as journal, closing(Store.for_reading(restored)) as other:
        stale = Receipt(holds=holds_after(store, "", 1), holds_after="")
        teach(journal, store, limit=2)
        decide(store, 1, "release", "Ana", "fine")
        teach(journal, store)
        learn_holds(journal.database, stale)
        teach(journal, other)
        assert [journal.history(name, "live").held for name in "ABCD"] == [False, True, True, True]
        assert not journal.history("b", "replay").held
