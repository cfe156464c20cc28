from datetime import date

import pytest
import xlsxwriter

from edge.plant.findings import enter_finding, withdraw_finding
from edge.plant.sheet_import import plan_import
from edge.plant.sheet_mapping import SheetMapping
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from models.errors import InputError
from models.files.table_writer import write_table
from models.settings import read_settings
from tests.support.processes import tapstone
from tests.support.records import fill_store, result

MAPPING = """
columns: {specimen: Tabla, label: Resultado, sawn: Fecha}
labels: {grieta: [fisura], veta: [], sano: [OK]}
sound: sano
date_order: day-month-year
slab_id: "{block}-{slab}"
"""
SLABS = SheetMapping(slab_id="{block}-{slab}")


@pytest.fixture
def store(tmp_path):
    names = ["B1", "B2", "B3", "C", "C-1", "D-7"]
    results = [result(specimen=name, seq=seq, time="2026-01-01T12:00:00.000Z") for seq, name in enumerate(names)]
    opened = Store.for_writing(fill_store(tmp_path / "store", results))
    yield opened
    opened.close()


def plan(store, rows, mapping=None, header=("specimen", "label")):
    write_table(sheet := store.folder / "saw.csv", header, rows)
    return plan_import(store, sheet, mapping)


def changes(planned):
    return {result.specimen: label for result, label, _ in planned.changes}


@pytest.mark.slow
def test_a_spanish_workbook_of_slabs_is_imported_and_its_mapping_remembered(store, tmp_path):
    months = {
        "Enero": [["B1-01", "Sano", "02/01/2026"], ["B1-02", "ok", "02/01/2026"], ["B2-01", "veta", "31/01/2026"]],
        "Febrero": [["B2-02", "FISURA", "01/02/2026"], ["B2-03", "sano", "01/02/2026"]],
        "Marzo": [],
    }
    with xlsxwriter.Workbook(book := tmp_path / "sierra.xlsx") as workbook:
        workbook.add_worksheet("Notas").write(0, 0, "Telar 2")
        for name, rows in months.items():
            sheet = workbook.add_worksheet(name)
            for line, row in enumerate([["Tabla", "Resultado", "Fecha"], *rows]):
                sheet.write_row(line, 0, row)
    (mapping := tmp_path / "saw.yaml").write_text(MAPPING)
    said = tapstone("plant", "labels", book, "--store", store.folder, "--mapping", mapping).stdout
    assert "Notas" in said and "B2" in said.partition("Escapes")[2] and "B1" not in said
    assert [store.label_of(store.results_of(name)) for name in ("B1", "B2")] == ["sano", "grieta"]
    assert plan_import(store, book).unchanged == 2
    assert changes(plan(store, [["B3", "Fisura"]])) == {"B3": "grieta"}
    assert plan_import(store, book, read_settings(_with(mapping, "sheets: [ene*]"), SheetMapping)).unchanged == 1

    write_table(strangers := tmp_path / "other.csv", ["specimen", "label"], [["Z9", "sano"]])
    refused = tapstone("plant", "labels", strangers, "--store", store.folder, "--yes", succeeds=False)
    assert "No row" in refused.stderr


def _with(path, line):
    path.write_text(f"{path.read_text()}{line}\n")
    return path


def test_case_variants_are_one_label(store):
    assert changes(plan(store, [["B1", "Sano"], ["B1", "sano"], ["B2", "SANO"]])) == {"B1": "sano", "B2": "sano"}


def test_a_model_says_which_label_is_sound(store):
    assert len(plan(store, [["B1", "Firme"]]).escapes) == 1
    store.model_path("m").parent.mkdir(exist_ok=True)
    store.model_path("m").write_text('{"labels": ["firme", "grieta", "ok"], "sound_label": "firme"}')
    planned = plan(store, [["B1", "Firme"], ["B2", "Grieta"], ["B3", "OK"]])
    assert ([each.specimen for each, _ in planned.escapes], planned.problems) == (["B2", "B3"], [])


def test_a_slab_column_lets_one_bad_slab_decide(store):
    rows = [["B1", "sound", 1], ["B1", "crack", 2], ["B1", "sound", 3]]
    assert changes(plan(store, rows, header=["specimen", "label", "slab"])) == {"B1": "crack"}


def test_sound_slabs_in_a_later_file_do_not_clear_a_defect(store):
    enter_finding(store, store.results_of("B1"), "crack", "Ana")
    assert changes(plan(store, [["B1-09", "sound"]], SLABS)) == {}


def test_an_id_that_may_be_a_slab_or_a_block_is_never_guessed(store):
    planned = plan(store, [["C-1", "crack"], ["D-7", "crack"], ["D-7-2", "sound"]], SLABS)
    assert (changes(planned), planned.problems[0].kind) == ({"D-7": "crack"}, "slab or block")


def test_a_block_tested_after_the_sawing_is_another_block(store):
    assert not plan(store, [["B1", "crack", "2025-12-20"]], header=["specimen", "label", "sawn"]).matched_blocks


@pytest.mark.parametrize(
    ("cell", "order", "day"),
    [
        ("01/01/2027", None, date(2027, 1, 1)),
        ("25.01.2027 14:00", None, date(2027, 1, 25)),
        ("2027/02/01", None, date(2027, 2, 1)),
        ("01/02/27", "day-month-year", date(2027, 2, 1)),
        ("01/02/2027", "month-day-year", date(2027, 1, 2)),
        ("2027-02-01 00:00:00", "month-day-year", date(2027, 2, 1)),
    ],
)
def test_dates_are_read(cell, order, day):
    assert SheetMapping(date_order=order).day_of(cell) == day


@pytest.mark.parametrize("cell", ["01/02/2027", "25/01/27", "soon"])
def test_a_date_in_doubt_is_refused(store, cell):
    with pytest.raises(InputError, match=r"line 2.*YYYY-MM-DD"):
        plan(store, [["B1", "crack", cell]], header=["specimen", "label", "tested"])


@pytest.mark.parametrize("text", ['slab_id: "{block}"', "labels: {a: [x], b: [X]}", "colums: {}"])
def test_a_wrong_mapping_is_refused(tmp_path, text):
    (path := tmp_path / "saw.yaml").write_text(text)
    with pytest.raises(InputError):
        read_settings(path, SheetMapping)


def test_a_finding_is_entered_and_withdrawn_by_name(store):
    enter_finding(store, store.results_of("B2"), "crack", "Ana")
    enter_finding(store, block := store.results_of("B1"), " CRACK ", "Ana")
    withdraw_finding(store, block, "Luis")
    assert [(each.label, each.person) for each in store.findings(block)] == [("crack", "Ana"), ("", "Luis")]
    assert (store.label_of(block), Vocabulary(store).labels) == (None, ["crack"])
    assert "withdrawn" in plan(store, [["B1", "crack"]]).problems[0].text
