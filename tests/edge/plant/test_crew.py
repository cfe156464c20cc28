"""The crew's screen without a browser. Stations and the broker are real."""

import html
import io
import re
from contextlib import closing

import pytest
import trimesh

from edge.mqtt.settings import parse_broker_url
from edge.plant.crew.link import StationLink
from edge.plant.crew.measuring import scanned_shape, taped_size
from edge.plant.crew.outcome import Outcome
from edge.plant.crew.places import BlockDrawing
from edge.plant.people import set_password
from edge.plant.store.awaiting import awaiting_test
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.store import Store
from edge.plant.web.pages import make_app
from edge.plant.work_list.importing import take_in
from edge.plant.work_list.sheet import Choices, read_sheet
from models.errors import InputError
from models.physics.shape import Shape
from tests.support import toy
from tests.support.processes import eventually
from tests.support.records import fill_store, result

PASSWORD, SCREEN = "correct horse", "/crew/gate-1"


class Phone:
    def __init__(self, app):
        self.browser = app.test_client()

    def look(self):
        page = self.browser.get(SCREEN).text
        self.step, token, turn = re.search(r'<main class="(\w+)" data-token="(.*?)" data-turn="(\d*)"', page).groups()
        self.hidden = {"csrf_token": token, "turn": turn}
        return html.unescape(page.partition("<main")[2])

    def tap(self, path=SCREEN, **form):
        """Sends a form from the screen as it was last looked at."""
        return self.browser.post(path, data=self.hidden | form).status_code

    def do(self, action, **form):
        self.look()
        assert self.tap(do=action, **form) == 303
        return self.look()

    def sign_in(self):
        self.look()
        assert self.tap("/sign-in", name="Ana", password=PASSWORD) == 303
        return self


def test_sign_in_double_taps_and_two_phones(site, broker, client):
    set_password(store := fill_store(site.folder / "store", []), "Ana", PASSWORD)
    station = site.mock_station(broker, hits_per_test=1)
    with closing(StationLink(parse_broker_url(broker.url))) as link:
        first, second = Phone(app := make_app(store, link)), Phone(app)
        eventually(lambda: link.status("gate-1"))
        first.look()
        assert (first.step, first.tap(do="open", specimen="B1", turn=0)) == ("sign_in", 403)

        first.sign_in().look()
        assert [first.tap(do="open", specimen="B1") for _ in range(2)] == [303, 303]
        before_the_test = first.hidden
        eventually(lambda: "Fix the sensors" in first.look())
        assert [each["specimen"] for each in client.wait("command")] == ["B1"]
        first.do("confirm")
        eventually(lambda: "Blow 1 of 1" in first.look())

        assert "testing another block" in second.sign_in().do("open", specimen="B2")
        first_test = link.status("gate-1").test
        station.strike(toy.hit())
        eventually(lambda: "B1" in first.look() and first.step == "verdict")
        first.hidden = before_the_test
        first.tap(do="open", specimen="B1")  # a tap that Wi-Fi held up

        second.do("open", specimen="B2")
        eventually(lambda: "Fix the sensors" in second.look())
        assert "refused" in first.do("cancel", test=first_test)
        assert link.status("gate-1").specimen == "B2"
        assert "B2" not in first.look() and first.step == "verdict"

        # A scan may be larger than any other form.
        assert "cannot be read" in first.do("open", specimen="B3", scan=(io.BytesIO(bytes(2**17)), "B3.ply"))
        assert first.tap("/sign-in", name="A" * 2**17) == 413
        broker.kill()
        eventually(lambda: "cannot reach the stations" in second.look())
        assert second.step == "waiting"


def test_without_a_broker_the_screen_says_so_and_the_card_still_prints(tmp_path):
    app = make_app(fill_store(tmp_path, []))
    assert "--broker" in Phone(app).look()
    card = app.test_client().get(f"{SCREEN}/card?language=es", base_url="http://office:8080").text
    assert 'alt="http://office:8080/crew/gate-1"' in card and "Cómo ensayar un bloque" in card


@pytest.mark.parametrize(
    ("sides", "unit", "expected"),
    [
        ("275 148,5 132", "cm", (2750, 1485, 1320)),
        ("2,750 1.485 1,32", "m", (2750, 1485, 1320)),
        ("100 50 10.5", "in", (2540, 1270, 266.7)),
        ("2.750 148cm 1,32m", "mm", (2750, 1480, 1320)),
        ("2.750 400 400", "mm", "thousands"),
        ("2,75 1,48 1,32", "cm", "unit"),
        ("2750 1480 1320", "cm", "unit"),
        ("275 nan 132", "cm", "number"),
        ("275  132", "cm", "number"),
    ],
)
def test_a_size_is_read_in_the_tapes_unit(sides, unit, expected):
    if isinstance(expected, tuple):
        assert taped_size(sides.split(" "), unit) == expected
    else:
        with pytest.raises(InputError, match=expected):
            taped_size(sides.split(" "), unit)


def test_a_scan_gives_the_shape_unless_the_tape_disagrees():
    scan = trimesh.creation.box((2.6, 1.5, 1.2)).export(file_type="stl")
    assert scanned_shape("B1.STL", io.BytesIO(scan), None).size_mm[0] == pytest.approx(2600, abs=30)
    with pytest.raises(InputError, match="disagree"):
        scanned_shape("B1.STL", io.BytesIO(scan), (3000, 1500, 1200))


def test_a_size_that_does_not_fit_the_listed_weight_is_corrected_or_confirmed(site, broker):
    set_password(store := fill_store(site.folder / "store", []), "Ana", PASSWORD)
    (sheet := site.folder / "yard.csv").write_text("Block,Stone,Weight\nB1,Gris,13.2 t\nB2,Rosa,13.2 t\n")
    with closing(Store.for_writing(store)) as opened:
        take_in(opened, read_sheet(sheet, Choices()), None, sheet.name)
    site.mock_station(broker)
    with closing(StationLink(parse_broker_url(broker.url))) as link:
        phone = Phone(make_app(store, link)).sign_in()
        eventually(lambda: link.status("gate-1"))
        assert re.findall(r'data-specimen="(.*?)"', phone.browser.get(f"{SCREEN}?q=ros").text) == ["B2"]
        slip = {"specimen": "B1", "length": 260, "width": 150, "height": 25, "unit": "cm"}
        assert "does not fit the weight" in phone.do("open", **slip)
        assert "does not fit the weight" in phone.do("open", **slip | {"height": 26}, size_is_right="yes")
        phone.do("open", **slip | {"height": 26}, size_is_right="yes")
        eventually(lambda: link.status("gate-1").size_mm == (2600, 1500, 260))


def test_places_scale_with_the_block_and_are_taped_from_the_marked_corner():
    end, top = BlockDrawing(Shape((3000, 1600, 1200))).spots([(1, 0.25, 0.9), (0.1, 0.5, 1)])
    assert (end.face, end.distances) == ("On the right end", [(40, "towards the back"), (108, "upwards")])
    assert (top.face, top.distances) == ("On the top", [(30, "towards the right end"), (80, "towards the back")])


def test_a_pass_for_a_held_block_is_not_shown_as_one(tmp_path):
    passed = result(specimen="B1", station="gate-2")
    fill_store(tmp_path, [result(specimen="B1", verdict="reject", reason="cracked"), passed])
    with closing(Store.for_reading(tmp_path)) as store:
        outcome = Outcome(passed, blocks_of(store, "B1")[0], "")
    assert (outcome.state, outcome.instruction) == ("reject", "Set the block aside. The office decides on it.")


def test_the_days_list_has_what_a_test_could_settle(tmp_path):
    tests = [
        result(specimen="trimmed", verdict="reject"),
        result(specimen="slip", verdict="review", reason_code="swapped_cables"),
        result(specimen="doubted", verdict="review", reason_code="unsure"),
        result(specimen="today", verdict="ungraded"),
        result(specimen="long ago", verdict="ungraded", time="2020-01-01T00:00:00.000Z"),
        result(specimen="passed"),
    ]
    with closing(Store.for_writing(fill_store(tmp_path, tests))) as store:
        decide(store, 1, "trim", "Ana", "cut in two", pieces=["north", "south"])
        fill_store(tmp_path, [result(specimen="north")])
        assert awaiting_test(store) == ["slip", "today", "south"]
