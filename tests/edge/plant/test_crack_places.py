"""Findings that say where the crack was, and what the quality report makes of them."""

from contextlib import closing

import pytest

from edge.plant.findings import enter_finding, withdraw_finding
from edge.plant.people import set_password
from edge.plant.quality_report import quality_report
from edge.plant.sheet_mapping import Columns, SheetMapping
from edge.plant.store.findings import add_findings
from edge.plant.store.store import Store
from edge.plant.web.pages import make_app
from models.errors import InputError
from models.impact.found_crack import FoundCrack
from models.metrics import Share
from tests.edge.plant.test_page_forms import PASSWORD, REJECT, post, sign_in
from tests.edge.plant.test_sheet_import import plan
from tests.support.records import fill_store, result

CRACK = FoundCrack(
    middle_mm=(2000, 700, 600),
    normal=(1, 0, 0),
    area_m2=0.5,
    outline_mm=[(2000, 200, 267), (2000, 1200, 267), (2000, 700, 1266)],
    is_open=True,
    crosses=False,
    within_mm=200,
    within_degrees=10,
    plane_within_mm=100,
    edge_within_mm=150,
)
HEADER = ("specimen", "label", "along_length_cm", "Along height cm")


@pytest.fixture
def store(tmp_path):
    cracked = REJECT | {"crack": CRACK, "crack_mm": CRACK.middle_mm}
    kinds = dict.fromkeys("ABCD", cracked) | {"old": REJECT | {"crack_mm": (500, 500, 500)}, "passed": {}}
    usual = {"size_mm": (2800, 1500, 1300), "time": "2026-03-01T10:00:00.000Z"}
    tests = [result(specimen=name, seq=seq, **usual, **kind) for seq, (name, kind) in enumerate(kinds.items())]
    with closing(Store.for_writing(fill_store(tmp_path, tests))) as opened:
        yield opened


def find(store, specimen, *place_cm, label="crack"):
    enter_finding(store, store.results_of(specimen), label, "Ana", place_cm)


def test_the_latest_finding_is_compared_over_the_axes_that_it_gives(store):
    find(store, "A", "10", "", "")
    find(store, "A", "203", "", "64")
    find(store, "B", "", "0", "")
    find(store, "C", "100", "", "")
    withdraw_finding(store, store.results_of("C"), "Ana")
    find(store, "D")
    find(store, "old", "60,5 cm", "", "")
    find(store, "passed", "", "", "20")
    cracks = quality_report(store, "2026-03").cracks
    assert (sorted(cracks.distances_mm), cracks.inside_bound, cracks.unplaced) == ([50, 105, 700], Share(1, 2), 1)
    assert not quality_report(store, "2026-04").cracks.rows and not quality_report(store, source="replay").cracks.rows


@pytest.mark.parametrize(
    ("cell", "label"),
    [("2000", "crack"), ("-5", "crack"), ("<5", "crack"), ("1 kg", "crack"), ("left", "crack"), ("5", "sound")],
)
def test_a_place_that_cannot_be_right_is_refused(store, cell, label):
    with pytest.raises(InputError):
        find(store, "A", cell, "", "", label=label)


def test_a_sheet_gives_places_and_never_erases_one(store):
    find(store, "A")
    find(store, "B", "50", "", "")
    rows = [
        ["A", "crack", "190,5", "-"],
        ["B", "crack", "", ""],
        ["C", "crack", "1900", ""],
        ["passed", "sound", "9", ""],
    ]
    planned = plan(store, [*rows, ["D", "crack", "10", ""], ["D", "crack", "200", ""]], header=HEADER)
    assert {test.specimen: place[0] for test, _, place in planned.changes} == {"A": 1905} | dict.fromkeys(
        ["C", "D", "passed"]
    )
    assert [each.kind for each in planned.problems if each.kind != "new class"] == ["place"] * 3
    add_findings(store.database, planned.changes, "saw.csv")
    assert not plan(store, rows, header=HEADER).changes
    with pytest.raises(InputError, match="line 2: '1-2' is not a distance"):
        plan(store, [["A", "crack", "1-2", ""]], header=HEADER)


def test_the_cracked_slabs_of_a_mapped_sheet_give_the_middle(store):
    mapping = SheetMapping(Columns(along_width_cm="Ancho"), slab_id="{block}-{slab}")
    rows = [["A-1", "crack", "40"], ["A-2", "crack", "60"], ["A-3", "sound", ""]]
    assert plan(store, rows, mapping, ("specimen", "label", "Ancho")).changes[0][2] == (None, 500, None)


def test_a_place_is_entered_on_the_page_and_reported(store):
    set_password(store.folder, "Ana", PASSWORD)
    sign_in(page := make_app(store.folder).test_client())
    assert post(page, "/blocks/1/finding", label="crack", along_length_cm="188", along_width_cm="").status_code == 303
    assert "188 cm along the length" in page.get("/specimen?id=A").text
    assert "12 cm" in page.get("/quality").text.partition("Median distance")[2]
