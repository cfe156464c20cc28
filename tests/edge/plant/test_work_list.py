"""The yard's own sheet: what is understood of it, which block each row lands on, and what is then shown."""

import html
import io
import random
import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner
from xlsxwriter import Workbook

from edge.cli import app
from edge.plant.people import set_password
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.findings import NO_PLACE, add_findings
from edge.plant.store.store import Store
from edge.plant.store.work_list import earlier_cells, listing_of, search_listings, waiting_listings
from edge.plant.web import uploads
from edge.plant.web.pages import make_app
from edge.plant.work_list.by_stone import stone_report
from edge.plant.work_list.importing import preview, take_in
from edge.plant.work_list.sheet import Choices, read_sheet
from edge.protocol.messages import utc_text
from models.metrics import Share
from tests.support.records import fill_store, result

HEADER = "Block,Stone,Bench,Weight (t),Order\n"


class Yard:
    def __init__(self, folder):
        self.folder, self.store, self.seq = fill_store(folder, []), Store.for_writing(folder), 0

    def sheet(self, text, encoding="utf-8", **choices):
        (path := self.folder / "yard.csv").write_text(text, encoding)
        return read_sheet(path, Choices(**choices))

    def upload(self, rows, answer=None, header=HEADER, **choices):
        return take_in(self.store, self.sheet(header + rows, **choices), answer, "yard.csv")

    def test(self, specimen, days_ago=0, **fields):
        self.seq += 100
        time = utc_text(datetime.now(UTC) - timedelta(days=days_ago))
        fill_store(self.folder, [made := result(specimen=specimen, seq=self.seq, time=time, **fields)])
        return made

    def stones(self, specimen):
        return [(each := listing_of(self.store, block)) and each.stone for block in blocks_of(self.store, specimen)]


@pytest.fixture
def yard(tmp_path):
    with closing((made := Yard(tmp_path)).store):
        yield made


@pytest.mark.parametrize(
    "text",
    [
        "Block ID,Stone type,Bench,Weight (t),Order no.,Length (cm),Width (cm),Height (cm)\n"
        "B-1,Añil,3,13.2,P7,260,150,125",
        "Canteras, S.L.\n\nNº;Nº de bloque;Material;Banco;Peso kg;Pedido;Largo;Ancho;Alto\n"
        "1;B-1;Añil;3;13.200;P7;2,6;1,5;1,25",
        'BlockNo\tRock\tbench\tMass\tPO\tSize\nB-1\tAñil\t3\t"13,200 kg"\tP7\t2600 x 1500 x 1250 mm',
        "Código;Piedra;Frente;Toneladas;Orden;Medidas (m);;\nB-1;Añil;3;13,2;P7;2,60×1,50×1,25;;note\nTotal;;;13,2;;;;",
        "id,stone,bench,weight,order,L,W,H\n,,,kg,,mm,cm,m\nB-1,Añil,3,13200,P7,2.600,150,1.250",
    ],
)
def test_sheets_as_people_write_them_read_alike(yard, text):
    (row,) = yard.sheet(text, "cp1252").rows
    assert row.listing[:6] == ("B-1", "Añil", "3", "P7", 13200, (2600, 1500, 1250))


def test_a_workbook_with_a_cover_and_padded_numbers(yard):
    with Workbook(path := yard.folder / "yard.xlsx") as book:
        book.add_worksheet().write_row("A1", ["Notes", "on", "this", "file"])
        sheet = book.add_worksheet("Patio")
        sheet.write("A1", "Week 1")
        sheet.write_row("A2", ["Bloque", "Peso (t)", "Cliente"])
        sheet.write("A3", 7, book.add_format({"num_format": "000"}))
        sheet.write_row("B3", [12.125, "Ruiz"])
    ((line, listing),) = read_sheet(path, Choices()).rows
    assert (line, listing.specimen, listing.weight_kg, listing.columns["Cliente"]) == (3, "007", 12125, "Ruiz")


def test_problems_are_given_by_line(yard):
    yard.test("007")
    yard.test("C9")
    rows = "A,G,1,10,\nA,G,1,10,P1\nB,G,1,10,\nB,G,1,12,\n,G,1,9,\n7,G,1,9,\nD,G,1,heavy,\n1.2E+11,G,,,\nC-9,G,,,"
    plan = preview(yard.store, yard.sheet(HEADER + rows))
    left_out = {each.line: each.is_left_out for each in plan.problems}
    assert left_out == {4: True, 5: True, 6: True, 7: True, 8: False, 9: True, 10: False}
    assert [(each.listing.specimen, each.listing.order) for each in plan.matches] == [
        ("A", "P1"),
        ("D", ""),
        ("C-9", ""),
    ]
    yard.upload("7,G,1,9,", id_digits=3)
    assert yard.stones("007") == ["G"]


def test_uploading_again_updates_and_loses_nothing(yard):
    yard.upload("A,Gris,1,10,P1\nB,Gris,1,11,P1")
    yard.test("A")
    for summary in ("Updated: 1. Unchanged: 0", "Updated: 0. Unchanged: 1"):
        assert summary in yard.upload("A,,10,P2,Ruiz", header="Block,Stone,Weight (t),Order,Customer\n").summary
    listing = listing_of(yard.store, blocks_of(yard.store, "A")[0])
    assert list(listing.columns.values()) == ["A", "Gris", "1", "10", "P2", "Ruiz"]
    assert earlier_cells(yard.store, listing) == [("Order", "P1")]
    for text, found in {"rui GRÍS": ["A"], "p1": ["B"], '" OR * (': [], "\0": [], "": ["B", "A"]}.items():
        assert [each.specimen for each in search_listings(yard.store, text, 9)] == found
    assert [each.specimen for each in waiting_listings(yard.store, "gris", 9)] == ["B"]


def test_a_listing_never_lands_on_another_block_with_its_id(yard):
    yard.test("A", days_ago=100)
    assert (yard.upload("A,Old,1,10,").unclear, yard.stones("A")) == (1, [None])
    yard.upload("A,Old,1,10,", "same")
    assert (yard.upload("A,New,2,14,").unclear, yard.stones("A")) == (1, ["Old"])
    yard.upload("A,Old,1,10,\nA,New,2,14,")  # a sheet that is only ever added to
    yard.test("A", days_ago=200, station="gate-2")  # a result that was long on its way
    yard.test("A")
    yard.test("A", days_ago=-5)
    assert yard.stones("A") == [None, "Old", "New", None]

    yard.test("B", days_ago=3)
    yard.upload("B,Next,1,10,", "new")
    yard.upload("B,Next,1,10,P1\nC,Forgotten,1,10,")
    yard.test("B")
    yard.test("C", days_ago=-365)
    assert (yard.stones("B"), yard.stones("C")) == ([None, "Next"], [None])


def test_a_listing_follows_its_block_when_a_late_result_joins_two(yard):
    yard.test("A", days_ago=1.6, station="one")
    yard.test("A", station="two")
    yard.upload("A,Gris,1,10,", "same")
    yard.test("A", days_ago=0.8, station="three")
    assert yard.stones("A") == ["Gris"]
    assert stone_report(yard.store).by_stone[0].passed == Share(1, 1)


def test_a_stones_density_is_learnt_from_its_own_blocks(yard):
    header, odd = "Block,Stone,Weight (t),Size (m)\n", "odd,Gris,8.4,2x2x1\nslip,Gris,10.8,2x2x0.1"

    def doubted():
        return [each.specimen for each in preview(yard.store, yard.sheet(header + odd)).problems]

    assert doubted() == ["slip"]
    yard.upload("".join(f"G{n},gris,{10.6 + n / 30:.2f},\n" for n in range(12)), header=header)
    for n in range(12):
        yard.test(f"G{n}", size_mm=(2000, 2000, 1000))
    assert doubted() == ["odd", "slip"]


def test_the_counts_by_bench_agree_with_a_count_by_hand(yard):
    chance, truth = random.Random(1), {}
    for _ in range(120):
        block = truth.setdefault(specimen := f"B{chance.randrange(25)}", {})
        match chance.choice(["list", "test", "saw"]):
            case "list":
                block["bench"] = chance.choice("123")
                yard.upload(f"{specimen},Gris,{block['bench']},10,")
            case "test" if "test" not in block:
                block["test"] = yard.test(specimen, verdict=chance.choice(["pass", "reject"]))
            case "saw" if "test" in block:
                block["finding"] = chance.choice(["sound", "crack", ""])
                add_findings(yard.store.database, [(block["test"], block["finding"], NO_PLACE)])
    counted = [each for each in truth.values() if "bench" in each and "test" in each]
    rejected = next(each["test"] for each in counted if each["test"].verdict == "reject")
    decide(yard.store, blocks_of(yard.store, rejected.specimen)[0].number, "release", "Ana", "only a vein")
    groups = stone_report(yard.store).by_bench
    assert [group.bench for group in groups] == ["1", "2", "3"]
    for group in groups:
        own = [each for each in counted if each["bench"] == group.bench]
        verdicts, found = Counter(each["test"].verdict for each in own), Counter(each.get("finding") for each in own)
        assert (group.passed, group.rejected) == (
            Share(verdicts["pass"], len(own)),
            Share(verdicts["reject"], len(own)),
        )
        assert group.cracked == Share(found["crack"], found["crack"] + found["sound"])


def test_the_commands(yard):
    def run(*arguments):
        return CliRunner().invoke(app, ["plant", *map(str, arguments), "--store", str(yard.folder)])

    yard.test("A")
    yard.sheet("Mark,Stone\nA,Gris\n,Gris")
    command = "work-list", yard.folder / "yard.csv"
    assert "--column id=" in str(run(*command).exception)
    assert "--yes" in str(run(*command, "--column", "id=Mark").exception)
    assert "dry run" in run(*command, "--column", "id=Mark", "--dry-run").output and yard.stones("A") == [None]
    assert "New on the list: 1" in run(*command, "--column", "id=Mark", "--yes").output
    assert re.search(r"Gris +1 of 1, 100", run("quality-by-stone").output)


class Person:
    def __init__(self, site, folder, name, role):
        set_password(folder, name, "correct horse", role)
        self.browser = site.test_client()
        self.post("/sign-in", name=name, password="correct horse")

    def post(self, path="/blocks", **form):
        token = re.search(r'name="csrf_token" value="(.*?)"', self.browser.get("/sign-in").text)[1]
        return self.browser.post(path, data=form | {"csrf_token": token}, follow_redirects=True)

    def upload(self, content, name="Patio nº 1.CSV"):
        return self.post(file=(io.BytesIO(content.encode()), name))

    def confirm(self, page, **changes):
        form = BeautifulSoup(page.text, "html.parser").select_one("form.steps")
        values = {each["name"]: each["value"] for each in form.select("[type=hidden], button[name]")}
        values |= {each.parent["name"]: each.get("value", each.text) for each in form.select("option[selected]")}
        return self.post(**values | changes)


def test_a_foreman_previews_corrects_and_confirms(yard):
    site = make_app(yard.folder)
    foreman = Person(site, yard.folder, "Ana", "foreman")
    yard.test("A", size_mm=(2600, 1500, 125))
    page = foreman.upload("Block,Stone,Colour,Weight,<i>Note\nA,x,<b>Gris,13.2,=1+1" + "\n" * 100_000)
    assert "does not fit the weight" in page.text and yard.stones("A") == [None]
    assert "expired" in Person(site, yard.folder, "Eva", "foreman").confirm(page).text
    assert Person(site, yard.folder, "Luis", "crew").upload(HEADER + "A,,,,").status_code == 403
    page = foreman.confirm(page, stone="Colour")
    assert "You changed a choice" in page.text and yard.stones("A") == [None]
    assert "New on the list: 1" in foreman.confirm(page).text and yard.stones("A") == ["<b>Gris"]
    assert "Unchanged: 1" in foreman.confirm(page).text
    for address in ("/blocks?q=gris", "/blocks/quality"):
        assert "&lt;b&gt;Gris" in (text := foreman.browser.get(address).text) and "<i>" not in text
    with site.test_request_context():
        shown = site.jinja_env.get_template("listing.html").render(block=blocks_of(yard.store, "A")[0])
    assert "&lt;i&gt;Note" in shown and "does not fit the weight" in shown


def test_uploads_are_refused_with_a_cause(yard, monkeypatch):
    foreman = Person(site := make_app(yard.folder), yard.folder, "Ana", "foreman")
    assert "Choose a file" in foreman.upload("", name="").text
    assert "over 20 MB" in foreman.upload("x" * 21 * 10**6).text
    assert foreman.post("/sign-in", name="x" * 10**5).status_code == 413
    assert "Sign in first" in site.test_client().post("/blocks", data={"file": (io.BytesIO(bytes(10**5)), "a")}).text
    for content, name in [("", "yard.csv"), ("junk", "yard.xlsx"), ("Block\n", "yard")]:
        page = foreman.upload(content, name)
        assert page.status_code == 400 and name in html.unescape(page.text) and "upload." not in page.text
    monkeypatch.setattr(uploads, "MOST_KEPT", 2)
    pages = [foreman.upload(HEADER + "A,,,,") for _ in range(3)]
    assert ["expired" in foreman.confirm(page).text for page in pages] == [True, False, False]
    assert len(site.config["UPLOADS"]) == 2
