"""The lab's record, its pages and its certificates."""

import csv
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from edge.cli import assay
from edge.plant.lab import lab_contract, lab_repeatabilities, stored_lots, stored_samples
from edge.plant.people import set_password
from edge.plant.store.assays import add_assay, decide_on_assay
from edge.plant.store.migrations import FUNCTIONS, STEPS
from edge.plant.store.store import FILE_NAME, Store
from edge.plant.web.pages import make_app
from edge.runtime.database import open_database
from models.assay.contract import Contract
from models.assay.lab_checks import repeatabilities
from models.assay.lots import grade_lots
from models.assay.samples import read_samples
from tests.edge.plant.test_spanish import SPANISH, english_in

DOCS = Path(__file__).parents[3] / "docs"
LIMITS = """grades: {alta: {Fe2O3: {max: 0.6}}, baja: {Fe2O3: {max: 1.2}}}
customers: {Acme: {alta: {Fe2O3: {max: 0.45, by: mean}}}}"""
HEADER = "Muestra,Lote,Fecha,Fe2O3 (%),MnO,Cu\n"
TABLE = HEADER + "a,L1,2027-01-02,0.4,<0.01,<LOD\nb,L1,2027-01-03,0.55,<0.01,<LOD\nc,L2,2027-01-03,0.7,0.02,3\n"


def message(second, value=0.5, grade="top", **fields):
    row = {"id": "a", "lot": "L1", "grade": grade, "nearest": None, "memberships": {}, "model": "none"}
    return json.dumps(row | {"time": f"2020-01-01T00:00:{second:02}Z", "values": {"Fe2O3": value}} | fields).encode()


@pytest.fixture
def store(tmp_path):
    with closing(Store.for_writing(tmp_path)) as opened:
        yield opened


def send(store, *messages):
    with store.database:
        return [add_assay(store, "lab", each).outcome for each in messages]


def standing(store):
    return [(lot.grade, lot.values["Fe2O3"]) for lot in stored_lots(store, None)]


def test_a_regrade_may_return_to_an_earlier_grade_and_a_late_one_changes_nothing(store):
    regrades = [message(1), message(2, grade="poor"), message(3)]
    assert send(store, *regrades) == ["new", "regraded", "regraded"]
    assert send(store, *regrades, message(5), message(4, grade="poor")) == ["known"] * 5
    assert standing(store) == [("top", 0.5)]


def test_neither_an_old_file_nor_a_late_message_undoes_a_correction_or_a_withdrawal(store):
    outcomes = send(store, message(1), message(3, 0.9, "poor"), message(4), message(2, 0.4))
    assert (outcomes, standing(store)) == (["new", "retest", "outdated", "outdated"], [("poor", 0.9)])
    assert [decide_on_assay(store, 2, "withdraw", "Ana") for _ in range(2)] == [True, False]
    assert send(store, message(5, 0.9, "top"), message(6), message(7, 0.3)) == ["withdrawn"] * 3
    assert not standing(store)
    assert decide_on_assay(store, 1, "restore", "Ana") and standing(store) == [("top", 0.5)]


def test_the_later_date_counts_and_fewer_columns_lose_nothing(store):
    wide = message(1, day="2027-01-05", others={"values": {"TiO2": 0.1}})
    assert send(store, wide, message(2, 0.9, day="2027-01-04"), message(3)) == ["new", "outdated", "known"]
    assert stored_lots(store, None)[0].values == {"Fe2O3": 0.5, "TiO2": 0.1}


def test_the_assays_of_version_3_open_with_their_true_dates(tmp_path):
    bodies = [message(1, date="2027-01-02"), message(2, 0.7, date="2027-01-02"), message(3, id="b", date="3/4/27")]
    with closing(open_database(tmp_path / FILE_NAME, *STEPS[:3], functions=FUNCTIONS)) as old, old:
        for at, (sample, body) in enumerate(zip("aabc", [*bodies, b"\xff"], strict=True)):
            old.execute(
                "INSERT INTO assays VALUES (NULL, 'lab', ?, 'L1', '2027-01-02', 'top', ?, ?)", (sample, at, body)
            )
    with closing(Store.for_writing(tmp_path)) as store:
        assert send(store, *bodies) == ["outdated", "known", "known"]
        samples = stored_samples(store)
        assert dict(zip(samples.ids, map(str, samples.days), strict=True)) == {
            "a": "2027-01-02",
            "b": "None",
            "c": "None",
        }
        assert stored_lots(store, None)[0].ungraded.keys() == {"c"}


class Lab:
    def __init__(self, store):
        set_password(store.folder, "Ana", "contraseña", "lab")
        app = make_app(store.folder)
        app.config["WTF_CSRF_ENABLED"] = False
        self.client = app.test_client()
        self.client.post("/sign-in", data={"name": "Ana", "password": "contraseña"})

    def send_file(self, address, text, **fields):
        return self.client.post(address, data={"file": (io.BytesIO(text.encode()), "lab.csv"), **fields})

    def upload(self, text):
        assert self.send_file("/lab/upload", text, confirm="yes").status_code == 303

    def form(self, address, name):
        """What a browser would send."""
        fields = {}
        for each in BeautifulSoup(self.client.get(address).text, "html.parser").select(f"#{name} [name]"):
            chosen = each.select_one("[selected]") or each.find("option") or each
            fields.setdefault(each["name"], []).append(chosen.get("value", ""))
        return fields

    def issue(self, query):
        return self.client.post("/lab/certificate", data=self.form(f"/lab/certificate?{query}", "issue"))

    def text(self, address, **options):
        return " ".join(BeautifulSoup(self.client.get(address, **options).text, "html.parser").main.stripped_strings)


@pytest.fixture
def lab(store):
    lab = Lab(store)
    assert lab.send_file("/lab/limits/limits", LIMITS).status_code == 303
    lab.upload(TABLE)
    return lab


def test_the_store_grades_the_example_as_the_command_does_and_the_form_keeps_its_limits(store):
    lab, table, limits = Lab(store), DOCS / "synthetic-kaolin.csv", DOCS / "kaolin-limits.yaml"
    lab.upload(table.read_text())  # before there are limits
    lab.send_file("/lab/limits/limits", limits.read_text())
    for address in ("/lab/limits", "/lab/limits?customer=Example Paper"):
        assert lab.client.post("/lab/limits", data=lab.form(address, "limits")).status_code == 303
    contract = Contract.read(None, limits)
    samples, _ = read_samples(table, contract.variables, every_column=True)
    assert lab_contract(store) == contract and lab_repeatabilities(store) == pytest.approx(repeatabilities(samples))
    found = {lot.name: (lot.grade, lot.tonnes, lot.values) for lot in stored_lots(store, contract)}
    assert found == {lot.name: (lot.grade, lot.tonnes, lot.values) for lot in grade_lots(contract, samples)}
    assert len(stored_samples(store).checks.ids) == len(samples.checks.ids)


def test_the_form_renames_a_grade_and_refuses_slips(lab, store):
    form = lab.form("/lab/limits", "limits")
    for slip in ({"max-0": ["0.6x"]}, {"max-0": ["1,200"]}, {"min-0": ["2"]}, {"grade": ["baja", "Baja"]}):
        assert lab.client.post("/lab/limits", data=form | slip).status_code == 400
    assert lab.send_file("/lab/limits/model", "{}").status_code == 400
    form |= {"grade": ["no", "baja", ""], "max-0": ["0,75"]}
    assert [lab.client.post("/lab/limits", data=form).status_code for _ in range(2)] == [303, 409]
    assert [lot.grade for lot in stored_lots(store, lab_contract(store))] == ["no", "no"]
    assert lab_contract(store, "acme").limits.grades["no"]["Fe2O3"].max == 0.45


def test_a_preview_asks_and_stores_nothing(lab, store):
    assert "The day comes first" in lab.send_file("/lab/upload", HEADER + "a,L1,03/04/2027,0.9,,\n").text
    assert "No column of lots" in lab.send_file("/lab/upload", "Sample,Fe2O3\na,0.5\n").text
    page = lab.send_file("/lab/upload", HEADER + "a,L1,03/04/2027,0.9,,\n", date_order="day-first").text
    assert all(text in page for text in ("2027-04-03", "stays on record: a (L1)", "Not alta: Fe2O3 is 0.9"))
    assert standing(store) == [("baja", 0.7), ("alta", 0.475)]


def test_a_failed_standard_or_another_unit_leaves_a_lot_with_no_grade(lab):
    lab.upload(HEADER + "d,L3,2027-01-09,0.4,,\nSTD-1,,2027-01-09,0.3,,\n")
    lab.send_file("/lab/limits/limits", LIMITS + "\nstandards: {STD-1: {Fe2O3: 0.8}}")
    assert "in doubt" in lab.text("/lab/certificate?lot=L3&buyer=B") and "doubt" not in lab.text("/lab/lot?name=L1")
    lab.send_file("/lab/limits/limits", LIMITS + "\nproperties: {Fe2O3: {unit: g/kg}}")
    assert "is in %, and not in g/kg" in lab.text("/lab/lot?name=L1")


def test_a_certificate_is_issued_once_never_changes_and_names_the_one_it_replaces(lab, store):
    form = lab.form("/lab/certificate?lot=l1&buyer=<b>B", "issue")
    assert {lab.client.post("/lab/certificate", data=form).location for _ in range(2)} == {"/lab/certificate/1"}
    first = lab.text("/lab/certificate/1").partition("Certificate of analysis 1")[2]
    assert all(text in first for text in ("<b>B", "Fe2O3 % 0.55 * ≤\xa00.6 Meets", "MnO <0.01", "Cu <LOD", "by Ana"))
    lab.upload(HEADER + "b,L1,2027-01-04,0.5,<0.01,<LOD\n")
    assert "samples have changed" in lab.text("/lab/lot?name=L1")
    assert lab.client.post("/lab/certificate", data=form).status_code == 400
    assert "It replaces certificate 1" in lab.text(lab.issue("lot=L1&buyer=<B>b").location)
    assert re.search(f"2 has replaced this one.*{re.escape(first)}", lab.text("/lab/certificate/1"))
    lab.send_file("/lab/limits/limits", LIMITS.replace("0.6", "0.3"))
    assert "limits or the model have changed" in lab.text("/lab/lot?name=L1")
    for change in ("DELETE FROM lot_certificates", "UPDATE lot_certificates SET person = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="final"), store.database:
            store.database.execute(change)


def test_the_command_certifies_only_a_lot_that_meets_the_customers_limits(lab, store):
    def certify(*options):
        files = ["--store", str(store.folder), "-o", str(store.folder / "out.html")]
        return CliRunner().invoke(assay.app, ["certificate", "L1", "--by", "Ana", *files, *options])

    assert "does not meet the limits of alta" in str(certify("--buyer", "acme", "--grade", "alta").exception)
    assert "no customer 'Acne'" in str(certify("--customer", "Acne").exception)
    assert certify("--customer", "Acme", "--language", "es").exit_code == 0
    assert "<td>baja</td>" in (store.folder / "out.html").read_text() and "Acme" in lab.text("/lab/certificate/1")


def test_only_the_lab_writes(lab, store):
    set_password(store.folder, "Luis", "contraseña", "foreman")
    lab.client.post("/sign-in", data={"name": "Luis", "password": "contraseña"})
    for address in ("upload", "limits", "limits/model", "certificate", "assay/1/withdraw"):
        assert lab.client.post(f"/lab/{address}").status_code == 403


def test_the_pages_read_in_spanish_and_the_table_has_one_decimal_mark(lab):
    lab.issue("lot=L1&buyer=B")
    lab.client.post("/lab/assay/1/withdraw", data={"comment": "rota"}, headers=SPANISH)
    for address in ("", "/lot?name=L1", "/limits", "/limits?customer=", "/certificate/1", "/certificate?lot=L2"):
        assert not english_in(lab.client.get(f"/lab{address}", headers=SPANISH).text), address
    assert "No es alta: Fe2O3: 0,7, y debe ser 0,6 como máximo." in lab.text("/lab/lot?name=L2", headers=SPANISH)
    header, second, first = csv.reader(io.StringIO(lab.client.get("/lab/lots.csv", headers=SPANISH).text))
    assert (header[5:7], first[5:8]) == (["Fe2O3 (%)", "MnO"], ["0.55", "<0.01", "<LOD"]) and "0.7," in second[-1]
    assert lab.client.get("/lab/lots.xlsx").data.startswith(b"PK")
