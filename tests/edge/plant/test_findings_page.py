import io
from contextlib import closing

import pytest
from bs4 import BeautifulSoup

from edge.plant.findings import enter_finding
from edge.plant.people import set_password
from edge.plant.sheet_mapping import remembered_mapping
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.plant.web.pages import make_app
from tests.edge.plant.test_spanish import english_in
from tests.support.records import fill_store, result

SHEET = """Aserradero 2027
Pieza;Resultado;Fecha
B1-01;Buena;02/03/2026
B1-02;pelo;02/03/2026
B2-01;limpia;02/03/2026
B3-01;<i>rota;02/03/2026
B4-01;pendiente;
Z9-01;buena;02/03/2026
"""
MEANINGS = {"word:pelo": "defect", "word:limpia": "sound", "word:<i>rota": "as:pelo", "word:pendiente": "nothing"}


@pytest.fixture
def store(tmp_path):
    results = [result(specimen=f"B{n}", seq=n, station="p1", time="2026-03-01T12:00:00.000Z") for n in range(1, 5)]
    with closing(Store.for_writing(fill_store(tmp_path, results))) as opened:
        yield opened


class Person:
    """Fills in the last page's form as a browser would."""

    def __init__(self, store, role="foreman", language="en"):
        set_password(store.folder, "Ana", "a long password", role)
        (app := make_app(store.folder)).config["WTF_CSRF_ENABLED"] = False
        self.client, self.seen = app.test_client(), []
        self.client.post(f"/sign-in?language={language}", data={"name": "Ana", "password": "a long password"})

    def post(self, data):
        self.seen.append(self.client.post("/findings", data=data).text)
        self.page = BeautifulSoup(self.seen[-1], "html.parser").main
        return self.page.get_text(" ")

    def upload(self, text, name="sierra.csv"):
        return self.post({"file": (io.BytesIO(text.encode()), name)})

    def fields(self, button=None):
        found = {button: self.page.find("button", {"name": button}).get("value", "")} if button else {}
        for field in self.page.select("input, select"):
            chosen = field if field.name == "input" else field.find(selected=True) or field.option
            found.setdefault(field["name"], chosen["value"])
        return found

    def press(self, button=None, **answers):
        assert set(answers) <= set(self.fields())
        return self.post(self.fields(button) | answers)

    def answer_all(self):
        self.upload(SHEET)
        self.press(**{"column:specimen": "Pieza", "column:sawn": "Fecha", "slab_id": "{block}-{slab}"})
        self.press(date_order="day-month-year")
        return self.press(**MEANINGS)


def findings(store):
    return [store.label_of(store.results_of(f"B{n}")) for n in range(1, 5)]


def test_a_new_sheet_is_asked_about_once_and_imported_once(store):
    preview = (ana := Person(store)).answer_all()
    assert "Findings to import: 3." in preview and "No result has the ID Z9-01 or Z9" in preview
    assert findings(store) == [None] * 4 and not remembered_mapping(store.folder).labels
    confirmation = ana.fields("confirm")
    assert "Findings imported: 3." in ana.post(confirmation)
    assert [link.text for link in ana.page.select("#escapes a")] == ["B1", "B3"]
    assert findings(store) == ["pelo", "sound", "pelo", None]
    assert "Findings imported: 0." in ana.post(confirmation) and len(store.findings(store.results_of("B1"))) == 1
    assert "There already: 3." in ana.upload(SHEET)

    assert "Check it again" in ana.press("confirm", **{"word:limpia": "defect"}) and findings(store)[1] == "sound"
    ana.press("confirm")
    assert findings(store) == ["pelo", "limpia", "pelo", None]


def test_every_step_is_in_spanish(store):
    (ana := Person(store, language="es")).answer_all()
    ana.press("confirm")
    pages = [*ana.seen, ana.client.get("/findings").text, ana.client.get("/export").text]
    assert set().union(*map(english_in, pages)) <= {"sound"}  # labels are the plant's own


def test_a_finding_entered_since_the_preview_is_not_overwritten_unseen(store):
    (ana := Person(store)).upload("specimen,label\nB1,good\n")
    enter_finding(store, store.results_of("B1"), "crack", "Luis")
    assert "It was crack, and becomes good" in ana.press("confirm") and findings(store)[0] == "crack"


def test_a_new_word_does_not_outrank_a_known_defect(store):
    enter_finding(store, store.results_of("B4"), "crack", "Luis")
    (ana := Person(store)).upload("specimen,label,slab\nB1,stain,1\nB1,crack,2\n")
    ana.press(**{"word:stain": "defect"})
    ana.press("confirm")
    assert findings(store)[0] == "crack"


def test_what_cannot_be_imported_is_refused_by_name(store):
    assert "Your role" in Person(store, "crew").upload(SHEET)
    assert "mine.xlsx is not a whole spreadsheet" in (ana := Person(store)).upload("junk", "mine.xlsx")
    assert "no table" in ana.upload("junk") and "empty" in ana.upload("")


@pytest.mark.parametrize(
    ("mapping", "sound", "defects"),
    [
        ("", ["Good", "OK", "sano", "sin  grietas"], ["not good", "ok?", "fine", "no", "good, one crack"]),
        ("{sound: sano, labels: {segunda: [buena], good: []}}", ["ok", "sound"], ["buena", "good"]),
    ],
)
def test_usual_words_are_sound_unless_the_plant_says_otherwise(store, mapping, sound, defects):
    (store.folder / "saw-mapping.yaml").write_text(mapping)
    vocabulary = Vocabulary(store)
    assert set(map(vocabulary.spelt, sound)) == {"sano" if mapping else "sound"}
    assert all(map(vocabulary.is_sound, sound)) and not any(map(vocabulary.is_sound, defects))


def test_results_finds_a_label_under_all_its_words_and_any_defect(store):
    for name, word in [("B1", "fisura"), ("B2", "grieta"), ("B3", "good"), ("B4", "veta")]:
        enter_finding(store, store.results_of(name), word, "Ana")
    (store.folder / "saw-mapping.yaml").write_text("labels: {grieta: [fisura]}")
    client = make_app(store.folder).test_client()

    def found(query):
        return [link.text for link in BeautifulSoup(client.get(f"/results?{query}").text, "html.parser").select("td a")]

    assert (found("finding=grieta"), found("finding=sound"), found("finding=x")) == (["B2", "B1"], ["B3"], [])
    assert (found("finding=*"), found("finding=*&after=4")) == (["B4", "B2", "B1"], ["B2", "B1"])
    assert found("finding=*&specimen=b&after=1") == ["B2", "B4"]
