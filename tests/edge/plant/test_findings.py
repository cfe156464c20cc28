import csv

import pytest

from edge.plant.store.store import Store
from edge.protocol.retests import split_by_block
from models.files.table_writer import write_table
from tests.support.processes import tapstone
from tests.support.records import fill_store, result

pytestmark = pytest.mark.slow
MARCH, MAY = "2026-03-01T10:00:00.000Z", "2026-05-01T10:00:00.000Z"


@pytest.fixture
def store(tmp_path):
    seen = [
        ("007", MARCH),
        ("A1", MARCH),
        ("A1", MARCH),
        ("B2", MARCH),
        ("twice", MARCH),
        ("twice", MAY),
        ("=cmd()", MAY),
    ]
    return fill_store(
        tmp_path / "store", [result(specimen=name, time=time, seq=seq) for seq, (name, time) in enumerate(seen)]
    )


def labels(store, rows, *flags, succeeds=True):
    write_table(sheet := store.with_name("saw.xlsx"), ["Specimen", "Label", "Tested"], rows)
    return tapstone("plant", "labels", sheet, "--store", store, *flags, succeeds=succeeds).stdout


def current(store, specimen):
    opened = Store.for_reading(store)
    return [opened.label_of(block) for block in split_by_block(opened.results_of(specimen))]


def test_problems_are_listed_before_anything_changes(store):
    rows = [[7, "crack"], ["A1", "sound"], ["B2", "crack"], ["B2", "sound"], ["twice", "crack"], ["Z9", "sound"]]
    listing = labels(store, rows, succeeds=False)
    for expected in (
        "007 with its leading zeros dropped",
        "new class",
        "both crack and sound",
        "2026-03-01, 2026-05-01",
        "unmatched",
    ):
        assert expected in listing
    assert current(store, "A1") == [None]
    assert "Imported 1 labels" in labels(store, rows, "--yes")
    assert [current(store, name) for name in ("007", "A1", "B2", "twice")] == [[None], ["sound"], [None], [None, None]]


def test_importing_twice_is_harmless_and_a_correction_keeps_its_history(store):
    labels(store, [["A1", "sound"], ["007", "crack"]], "--yes")
    assert "Imported 0 labels. 2 were there already" in labels(store, [["A1", "sound"], ["007", "crack"]])
    assert "It was sound, and becomes crack" in labels(store, [["A1", "crack"]], "--yes")
    assert "old file" in labels(store, [["A1", "sound"]], succeeds=False)
    opened = Store.for_reading(store)
    assert [each.label for each in opened.findings(opened.results_of("A1"))] == ["sound", "crack"]


def test_a_label_stays_with_its_own_block_when_an_id_is_used_again(store):
    labels(store, [["twice", "crack", "2026-05-01"], ["B2", "crack"]], "--yes")
    fill_store(store, [result(specimen="B2", time=MAY, seq=9)])
    assert (current(store, "twice"), current(store, "B2")) == ([None, "crack"], ["crack", None])


def test_no_exported_cell_can_run_as_a_formula(store):
    tapstone("plant", "export", store.with_name("out"), "--store", store)
    with (store.with_name("out") / "results.csv").open() as file:
        assert [row["specimen"] for row in csv.DictReader(file)][:2] == ["007", "'=cmd()"]
    assert "not empty" in tapstone("plant", "export", store.with_name("out"), "--store", store, succeeds=False).stderr
