"""A block's crack and plan, on its page, on its sheets and in the CSV."""

import csv

import numpy as np
import pytest
from typer.testing import CliRunner

from edge.cli import app
from edge.demo.tour import write_saw_sheet
from edge.plant import block_view as views
from edge.plant.block_view import view_of_tests
from edge.plant.web.pages import make_app
from edge.reports.block_scene import Scene
from edge.reports.export import STONE_COLUMNS
from edge.reports.pages import BLUE, RED
from edge.reports.sides import BACK, BOTTOM, FRONT, LEFT, RIGHT, TOP
from edge.reports.unfolded import TRUTH, unfolded_faces
from models.physics.shape import Shape
from models.sawing.dividing import Cut
from models.sawing.saws import Saws
from tests.support.cracks import SIZE_MM, cracked, disc, rough_shape
from tests.support.records import fill_store, result

WHOLE = disc((2400, 750, 700), radius_mm=2000, crosses=True)
SOUND = result(size_mm=SIZE_MM, specimen="S")


def review(code):
    return result(verdict="review", reason=code, reason_code=code, size_mm=SIZE_MM)


def test_a_retest_never_hides_a_crack():
    view = view_of_tests([cracked(WHOLE), result(size_mm=(2790, 1500, 1400))], "released", Saws())
    (cut,) = view.scene.cuts
    assert 2200 < cut.position_mm < 2340
    off_cm, kept_m3 = round(280 - cut.position_mm / 10), (cut.position_mm - 6) * 1.5 * 1.4 / 1000
    assert view.sentence == (
        f"Tight crack right through, near the right end. Cut {off_cm} cm off that end, and keep {kept_m3:.1f} m³."
    )


@pytest.mark.parametrize(
    ("tests", "state", "words", "cracks"),
    [
        ([review("unexplained")], "review", "One crack does not explain", 0),
        ([review("needs_scan"), SOUND], "released", "One crack does not explain", 0),
        ([cracked(), review("unexplained")], "reject", "One crack does not explain", 1),
        ([cracked(), cracked(disc((500, 700, 700)))], "reject", "One crack does not explain", 2),
        ([result(verdict="reject", size_mm=SIZE_MM), SOUND], "released", "does not say where", 0),
        ([review("unsure")], "review", "do not show whether", 0),
        ([cracked()], "scrapped", "Tight crack", 1),
    ],
)
def test_some_blocks_get_no_plan(tests, state, words, cracks):
    view = view_of_tests(tests, state, Saws())
    assert words in view.sentence
    assert (view.plan, view.saleable_m3, len(view.scene.cracks)) == (None, None, cracks)


def test_a_scan_answers_a_call_for_one_and_is_turned_into_the_rigs_axes():
    scanned = rough_shape().turned(3)
    view = view_of_tests([review("needs_scan"), cracked(shape=scanned, shape_turns=1)], "reject", Saws())
    assert view.shape == rough_shape()
    assert view.plan.recommended


def test_a_trace_is_where_the_disc_meets_each_face():
    scene, crack = Scene(Shape(SIZE_MM)), disc()
    assert not any(scene.trace_mm(side, crack) for side in (LEFT, RIGHT, BACK, BOTTOM))
    (front,), (top,) = scene.trace_mm(FRONT, crack), scene.trace_mm(TOP, crack)
    assert front[:, :2] == pytest.approx(np.tile((2400, 0), (len(front), 1)))
    assert sorted(front[[0, -1], 2]) == pytest.approx([1000 - np.sqrt(700**2 - 500**2), 1400], abs=80)
    assert sorted(top[[0, -1], 1]) == pytest.approx([0, 500 + np.sqrt(700**2 - 400**2)], abs=80)


def test_a_later_cut_is_chalked_only_on_its_own_piece():
    cuts = [Cut(0, 1000, (0, 0, 0), SIZE_MM), Cut(2, 600, (1006, 0, 0), SIZE_MM)]
    scene = Scene(Shape(SIZE_MM), cuts=cuts)
    assert not scene.chalk_mm(LEFT, cuts[1])
    assert sorted(scene.chalk_mm(FRONT, cuts[1])[0][[0, -1], 0]) == pytest.approx([1000, 2800], abs=10)


def test_the_sheet_shows_each_face_from_outside():
    drawing = unfolded_faces(view_of_tests([cracked(WHOLE)], "reject", Saws()).scene, truth=disc())
    names = {words.text: words for words in drawing.words}
    labels = [words for words in drawing.words if words.colour == BLUE]
    assert [each.x > names["FRONT"].x for each in labels] == [True, True, True, False]  # the last is on the back
    assert {RED, TRUTH} <= {shapes.colour for shapes in drawing.shapes}


def test_the_page_the_commands_and_the_csv_agree(tmp_path):
    store = fill_store(tmp_path / "store", [cracked(WHOLE, specimen="<C>", seq=2), SOUND])
    (store / "saws.yaml").write_text("slab_mm: 30\nprices: {slab_per_m2: 100}")
    page, view = make_app(store).test_client(), view_of_tests([cracked(WHOLE)], "reject", Saws(slab_mm=30))
    for command in (["saw-sheet", "<C>", "-o", tmp_path / "sheet.html"], ["export", tmp_path / "out"]):
        assert CliRunner().invoke(app, ["plant", *map(str, command), "--store", str(store)]).exit_code == 0
    shown = page.get("/specimen?id=<C>").text
    assert all(words in shown for words in ("could part in the saw", f"{100 * view.plan.recommended.slab_m2:,.0f}"))
    for text in (shown, page.get("/saw-sheet?id=<C>").text, (tmp_path / "sheet.html").read_text("utf-8")):
        assert view.sentence in text
        assert "<C>" not in text
    for text in (page.get("/results.csv").data.decode("utf-8-sig"), (tmp_path / "out/results.csv").read_text()):
        assert {row[0]: row[-7:] for row in csv.reader(text.splitlines())} == {
            "specimen": STONE_COLUMNS,
            "<C>": ["2400.0", "750.0", "700.0", "1.1", "tight", "True", str(view.saleable_m3)],
            "S": [*[""] * 6, "5.88"],
        }
    buyer = page.get("/certificate?id=S").text.partition("Annex")[0]
    assert all(words in buyer for words in ("<svg", "5.88 m³", "No crack was heard.", "cannot hear"))
    assert SOUND.id not in buyer


def test_a_sound_blocks_row_needs_no_plan(monkeypatch):
    monkeypatch.delattr(views, "_plan")
    assert view_of_tests([SOUND], "pass", Saws()).cells()[-1] == 5.88


def test_a_mistake_in_the_saws_is_named_and_the_crack_still_shows(tmp_path):
    (fill_store(tmp_path, [cracked()]) / "saws.yaml").write_text("slab_m: 30")
    page = make_app(tmp_path).test_client()
    shown = page.get("/specimen?id=007").text
    assert "Tight crack near the right end." in shown
    assert "Sound slab" not in shown
    assert all("`slab_m` is not a setting" in text for text in (shown, page.get("/saw-sheet?id=007").text))


def test_the_demo_writes_a_cracked_blocks_sheet(tmp_path):
    assert "no saw sheet" in write_saw_sheet([SOUND], tmp_path)
    said = write_saw_sheet([SOUND, cracked(WHOLE, specimen="B002")], tmp_path)
    assert str(file := tmp_path / "saw-sheet-B002.html") in said
    assert "off that end" in file.read_text("utf-8")
