import re
from contextlib import closing
from string import Formatter

import msgspec
import pytest
from babel.messages.pofile import read_po
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from edge.cli import sheets
from edge.plant.findings import enter_finding
from edge.plant.people import set_password
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.intake import Intake
from edge.plant.store.store import Store
from edge.plant.web.pages import make_app
from edge.protocol.messages import ResultHit, Sensor, Status
from edge.protocol.migrations import decode_result
from edge.reports.language import TRANSLATIONS, catalog, speaking
from edge.reports.reason_wording import GENERAL, in_words, worded
from models.impact import reasons
from models.impact.reasons import Reason, refusal
from models.impact.sizes import impossible_size
from models.impact.verdict import too_few_hits
from tests.support.cracks import SIZE_MM, cracked
from tests.support.records import fill_store, result
from tests.support.wording import sentences

SPANISH = {"Accept-Language": "es-ES,es;q=0.9,en;q=0.8"}
DEFECT = Reason.of(reasons.DEFECT, "it rings like a block with this defect: {label}", label="<i>pelo {0}")
WEAK = refusal("too weak", "barely rises above its noise; strike harder or raise its gain", 2)


def fields(template):
    return sorted((name, form) for _, name, form, _ in Formatter().parse(template) if name is not None)


def because(reason):
    return {"reason": reason.text, "reason_code": reason.code, "reason_values": reason.values}


def test_every_sentence_has_its_translation():
    found = sentences()
    missing = [(code, text) for code, text in found if text not in catalog("es").get(code, {})]
    assert not missing, f"Add these to a .po file in {TRANSLATIONS / 'es'}, each with its code as msgctxt."
    # A sentence that is no longer made could be taken for its code's only one.
    assert not {(code, text) for code, own in catalog("es").items() for text in own if code and text != GENERAL} - found


def test_translations_keep_their_placeholders_and_the_files_agree():
    for own in catalog("es").values():
        assert {english: fields(text) for english, text in own.items()} == {english: fields(english) for english in own}
    for path in (TRANSLATIONS / "es").glob("*.po"):
        with path.open("rb") as file:
            singles = [each for each in read_po(file) if each.id and not each.pluralizable]
        assert not [each.id for each in singles if catalog("es")[each.context][each.id] != each.string]


@pytest.mark.parametrize(
    ("reason", "spanish"),
    [
        (DEFECT, "suena como un bloque con este defecto: <i>pelo {0}"),
        (impossible_size(10), "sus medidas exigirían una velocidad de onda imposible, y parecen estar en centímetros;"),
        (too_few_hits(1, 3, [WEAK, WEAK]).why, "1 de 3 golpes válidos; demasiado débil: el canal 2 apenas"),
        (too_few_hits(0, 3, [WEAK]).why._replace(code="cancelled"), "0 de 3 golpes válidos; demasiado débil"),
        (reasons.odd_speed(0.9, (0.98, 1.02), Reason("sound_blocks", "sound blocks")), "es 0,900, y los bloques sanos"),
    ],
)
def test_a_stored_reason_is_worded_from_its_values(reason, spanish):
    stored = decode_result(msgspec.json.encode(result(verdict="review", **because(reason))))
    assert in_words(stored.why) == reason.text
    with speaking("es"):
        assert spanish in in_words(stored.why)


@pytest.mark.parametrize(
    ("english", "spanish"),
    [
        ("it rings like crack", "suena como un bloque con este defecto: crack"),
        (reasons.MIXED_UP.text, "sus golpes parecen venir de bloques distintos"),
        ("its hits disagree, as it was once worded", "sus golpes no concuerdan: unos suenan a sano y otros no"),
        ("1 of 3 good hits", "no hubo suficientes golpes válidos (1 of 3 good hits)"),
        ("something {else}", "otro motivo (something {else})"),
    ],
)
def test_a_result_from_before_values_still_shows(english, spanish):
    old = decode_result(msgspec.json.encode(result(verdict="review", reason=english)))
    with speaking("es"):
        assert in_words(old.why) == spanish


def test_an_unknown_code_or_unfit_values_leave_the_english():
    with speaking("es"):
        assert worded("from_the_future", {"a": 1}, "it is new") == "it is new"
        for values in ({"label": {"no": "text"}}, {"label": [1]}, {"other": None}):
            assert worded("defect", values, "as sent") == f"{catalog('es')['defect'][GENERAL]} (as sent)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    hits = [ResultHit("h", "refused", WEAK.text, WEAK.code, refusal_values=WEAK.values)]
    results = [
        cracked(specimen="B1", label="pelo", posterior={"sano": 0.02, "pelo": 0.98}, hits=hits, **because(DEFECT)),
        result(specimen="B2", seq=2, size_mm=SIZE_MM, posterior=None, wave_speed_ratio=1.013, misfit=0.01, method=2),
        result(specimen="B3", seq=3, verdict="review", posterior=None, source="simulated", **because(reasons.UNSURE)),
        result(specimen="B4", seq=4, verdict="reject", posterior=None, **because(DEFECT)),
    ]
    folder = fill_store(
        tmp_path_factory.mktemp("store"), [msgspec.structs.replace(each, station="p1") for each in results]
    )
    status = Status(station="p1", online=True, model=None, sensors=[Sensor(None, "dead sensor")])
    with closing(Store.for_writing(folder)) as store:
        decide(store, blocks_of(store, "B4")[0].number, "trim", "Ana", "<b>Punta rota")
        enter_finding(store, blocks_of(store, "B2")[0].results, "pelo", "Ana", ["12,5", "", ""])
        with (intake := Intake(store)).transaction():
            intake.add_status(status, msgspec.json.encode(status))
    set_password(folder, "Ana", "contraseña")
    return folder


@pytest.fixture(scope="module")
def app(folder):
    app = make_app(folder)
    app.config["WTF_CSRF_ENABLED"] = False
    return app


def words_of(text):
    return set(re.findall(r"\b[^\W\d_]{2,}\b", re.sub(r"\{.*?\}", "", text).lower()))


def visible(page):
    soup = BeautifulSoup(page, "html.parser")
    for part in soup.select("style, code, a.language"):
        part.decompose()
    named = (part.get(name, "") for part in soup(True) for name in ("alt", "aria-label", "data-name"))
    return " ".join([*soup.stripped_strings, *named])


def english_in(page):
    """The words that the English sentences have and the Spanish ones lack."""
    pairs = [pair for own in catalog("es").values() for pair in own.items()]
    english, spanish = (words_of(" ".join(side)) for side in zip(*pairs, strict=True))
    return words_of(visible(page)) & english - spanish


@pytest.mark.filterwarnings("ignore::bs4.XMLParsedAsHTMLWarning")
def test_no_page_has_english_in_it(app):
    client = app.test_client()
    addresses = ["/", "/stations/p1", "/stations/p1/drift.svg", "/held", "/results", "/quality", "/lab", "/sign-in"]
    addresses += ["/people", "/held?id=B"]
    addresses += [f"/specimen?id={name}" for name in ("B1", "B2", "B3", "B4", "B4-A", "B9")]
    addresses += ["/saw-sheet?id=B1", "/certificate?id=B1", "/certificate?id=B4", "/nowhere", "/quality?month=x"]
    assert "block" in english_in(client.get("/held").text)
    assert client.post("/sign-in", data={"name": "Ana", "password": "contraseña"}).status_code == 303
    for address in addresses:
        page = client.get(address, headers=SPANISH)
        assert page.status_code < 500
        # `sound` is a label, and labels are the plant's own.
        assert english_in(page.text) <= ({"sound"} if address == "/quality" else set()), address


def test_users_text_stays_text_and_the_download_stays_english(app):
    client = app.test_client()
    page = client.get("/specimen?id=B4", headers=SPANISH).text
    assert "Recortado por Ana: &lt;b&gt;Punta rota." in page and "defecto: &lt;i&gt;pelo {0}" in page
    assert '<option value="reject">rechazo</option>' in client.get("/results", headers=SPANISH).text
    assert client.get("/results.csv", headers=SPANISH).text == client.get("/results.csv").text


@pytest.mark.parametrize(
    ("accepted", "ratio", "day"),
    [
        ("es", "1,013 de la", r"\d+ [a-z]+ 2\d{3}"),
        ("es-MX,es;q=0.9", "1.013 de la", r"\d+ [a-z]+ 2\d{3}"),
        ("fr,es-ZZ;q=0.9,es;q=0.8,en;q=0.5", "1,013 de la", r"\d+ [a-z]+ 2\d{3}"),
        ("en-GB,es;q=0.5", "1.013 of the", r"2\d{3}-\d\d-\d\d"),
        ("de", "1.013 of the", r"2\d{3}-\d\d-\d\d"),
    ],
)
def test_the_browser_chooses_words_decimals_and_dates(app, accepted, ratio, day):
    page = app.test_client().get("/specimen?id=B2", headers={"Accept-Language": accepted}).text
    assert ratio in page and re.search(f"<time>{day} ", page)


def test_the_switch_keeps_the_page_and_is_remembered(app):
    client = app.test_client()
    link = BeautifulSoup(client.get("/specimen?id=B2").text, "html.parser").find("a", string="Español")
    assert "Apto en p1." in client.get(f"/specimen{link['href']}").text
    assert "modelo de lenguaje" in client.get("/held", headers={"Accept-Language": "en"}).text
    client.get("/?language=en")
    assert "Held blocks" in client.get("/held", headers=SPANISH).text


@pytest.mark.parametrize("command", ["audit", "saw-sheet"])
def test_a_command_writes_spanish_and_speaks_english(folder, tmp_path, command):
    options = ["--store", str(folder), "-o", str(tmp_path / "B1.html"), "--language", "es"]
    run = CliRunner().invoke(sheets.app, [command, "B1", *options])
    page = (tmp_path / "B1.html").read_text("utf-8")
    assert "Grieta cerrada cerca del extremo derecho." in page and not english_in(page)
    assert "Wrote" in run.output and "bloque" not in run.output and "Grieta" not in run.output
