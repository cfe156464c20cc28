"""What the page lets a person write, and what it says of the plant, with no browser."""

import csv
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin

import msgspec
import pytest
from werkzeug.exceptions import TooManyRequests

from edge.plant import heartbeat
from edge.plant.people import remove_person, set_password
from edge.plant.store.blocks import blocks_of
from edge.plant.store.intake import Intake
from edge.plant.store.store import Store
from edge.plant.web.guessing import WINDOW_S, WRONG_GUESSES, Guesses
from edge.plant.web.pages import NAVIGATION, make_app
from edge.protocol.messages import Sensor, Status, utc_text
from tests.support.records import fill_store, result

PASSWORD = "correct horse"
REJECT = {"verdict": "reject", "label": "crack", "reason": "it rings like crack"}
SCRAP = {"action": "scrap", "comment": "<b>open crack"}


def ago(seconds):
    return utc_text(datetime.now(UTC) - timedelta(seconds=seconds))


@pytest.fixture
def folder(tmp_path):
    tests = [result(specimen="Ñ-5", **REJECT), result(specimen="Ñ-5", station="gate-2"), result(specimen="N-6", seq=2)]
    set_password(fill_store(tmp_path, tests), "Ana", PASSWORD)
    return tmp_path


@pytest.fixture
def page(folder):
    return make_app(folder).test_client()


def post(page, path, **form):
    token = re.search(r'name="csrf_token" value="(.*?)"', page.get("/sign-in").text)[1]
    return page.post(path, data={"csrf_token": token} | form)


def sign_in(page):
    assert post(page, "/sign-in", name="ana ", password=PASSWORD).status_code == 303


def download(page, **filters):
    text = page.get("/results.csv", query_string=filters).data.decode("utf-8-sig")
    return [(row["specimen"], row["standing"], row["finding"]) for row in csv.DictReader(text.splitlines())]


def hear(folder, retained=False, **fields):
    status = Status(**{"station": "gate-1", "online": True, "model": None} | fields)
    with closing(Store.for_writing(folder)) as store, store.database:
        Intake(store).add_status(status, msgspec.json.encode(status), retained)
        return store.statuses()[0][1]


def beat(folder, age_s=-10, problem=None):
    (folder / heartbeat.FILE_NAME).write_bytes(msgspec.json.encode(heartbeat.Beat(ago(age_s), ago(900), problem)))


def test_only_a_person_who_is_signed_in_can_write_and_only_from_the_page(folder, page):
    paths = ["/blocks/1/decision", "/blocks/1/finding", "/stations/gate-1"]
    assert post(page, "/sign-in", name="Ana", password="wrong").status_code == 403
    assert [post(page, path, **SCRAP).status_code for path in paths] == [403] * 3
    sign_in(page)
    assert [page.post(path, data=SCRAP).status_code for path in paths] == [400] * 3
    remove_person(folder, "ana")
    assert post(page, paths[0], **SCRAP).status_code == 403
    assert download(page, standing="reject") == [("Ñ-5", "reject", "")] * 2


def test_a_decision_is_about_the_tests_that_the_person_saw(folder, page):
    def seen():
        return re.search(r'name="seen" value="(.*?)"', page.get("/held").text)[1]

    sign_in(page)
    before = seen()
    fill_store(folder, [result(specimen="Ñ-5", seq=3, **REJECT)])
    assert post(page, "/blocks/1/decision", seen=before, **SCRAP).status_code == 409
    assert post(page, "/blocks/1/decision", seen=seen(), action="scrap", comment=" ").status_code == 400
    assert post(page, "/blocks/1/decision", seen=seen(), **SCRAP).status_code == 303
    (decision,) = blocks_of(Store.for_reading(folder), "Ñ-5")[0].decisions
    assert (decision.person, decision.action) == ("Ana", "scrap")
    assert "No block is held" in page.get("/held").text
    assert "Scrapped by Ana: &lt;b&gt;open crack" in page.get("/certificate?id=Ñ-5").text


def test_a_finding_is_entered_searched_for_and_withdrawn(page):
    sign_in(page)
    post(page, "/blocks/3/finding", label="crack")
    assert download(page, finding="crack") == [("N-6", "pass", "crack")]
    post(page, "/blocks/3/finding", withdraw="")
    assert download(page, finding="crack") == []
    assert download(page, specimen="n-") == [("N-6", "pass", "")]
    assert download(page, specimen="ñ-5") == [("Ñ-5", "reject", "")] * 2


def test_two_blocks_with_one_id_have_a_certificate_each(folder, page):
    fill_store(folder, [old := result(specimen="N-6", station="gate-9", time=ago(90 * 86_400))])
    assert "gate-9" not in page.get("/certificate?id=N-5").text
    assert "gate-1" not in page.get(f"/certificate?id=N-5&result={old.id}").text


def test_guessing_is_stopped_for_a_while_and_for_that_address_alone():
    now = [0]
    guesses = Guesses(lambda: now[0])
    for guess in [0] * 20 + list(range(1, WRONG_GUESSES)):
        assert not guesses.check("a", guess, lambda: False)
    with pytest.raises(TooManyRequests):
        guesses.check("a", "right", lambda: True)
    assert guesses.check("b", "right", lambda: True)
    now[0] = WINDOW_S
    assert guesses.check("a", "right", lambda: True)


def test_the_first_line_says_what_needs_attention(folder, page):
    def lead():
        return re.search(r'class="lead.*?>(.*?)<', page.get("/").text)[1]

    beat(folder)
    hear(folder)
    assert lead().startswith("All is well")
    hear(folder, sensors=[Sensor(0), Sensor(None, "dead sensor")])
    assert lead() == "With a fault: gate-1."
    assert "0, no signal" in page.get("/stations/gate-1").text
    hear(folder, online=False)
    assert lead() == "Offline: gate-1."
    beat(folder, problem="refused")
    assert "cannot reach the broker" in lead()
    beat(folder, age_s=60)
    assert "collector is not running" in lead()
    assert ">offline<" not in page.get("/").text


def test_a_status_that_the_broker_replays_is_not_news(folder, page):
    beat(folder)
    long_ago = ago(3600)
    assert [hear(folder, retained=True, time=time) for time in (long_ago, ago(0))] == [long_ago] * 2
    assert ">offline<" in page.get("/").text


def test_a_retired_station_needs_no_attention_until_it_is_heard_again(folder, page):
    sign_in(page)
    beat(folder)
    hear(folder, online=False)
    post(page, "/stations/gate-1")
    assert "Retired:" in page.get("/").text
    assert "Offline" not in page.get("/").text
    hear(folder)
    assert "Retired:" not in page.get("/").text
    assert post(page, "/stations/gate-1").status_code == 409


def test_every_link_in_the_navigation_opens(page):
    links = re.findall(r'href="(.*?)"', re.search(r"(?s)<nav>.*</nav>", page.get("/").text)[0])
    assert len(links) > len(NAVIGATION) and {page.get(urljoin("/", link)).status_code for link in links} == {200}


def seen_on(page, address):
    return re.search(r'name="seen" value="(.*?)"', page.get(address).text)[1]


def test_a_decision_that_is_sent_twice_is_recorded_once_and_reported_as_done(folder, page):
    sign_in(page)
    form = SCRAP | {"seen": seen_on(page, "/held")}
    assert [post(page, "/blocks/1/decision", **form).status_code for _ in range(2)] == [303, 303]
    assert post(page, "/blocks/1/decision", **form | {"action": "release"}).status_code == 409
    assert len(blocks_of(Store.for_reading(folder), "Ñ-5")[0].decisions) == 1
    fill_store(folder, [result(specimen="Ñ-5", seq=3, **REJECT)])
    assert post(page, "/blocks/1/decision", **form).status_code == 409


def test_a_blank_comment_gives_the_form_back_as_it_was_filled_in(page):
    sign_in(page)
    form = {"action": "trim", "comment": " \r\n", "piece_ids": "<Ñ-5a", "seen": seen_on(page, "/held")}
    answer = post(page, "/blocks/1/decision", **form)
    assert answer.status_code == 400 and "Bad Request" not in answer.text and "Write a comment" in answer.text
    assert "&lt;Ñ-5a</textarea>" in answer.text and form["seen"] in answer.text


def test_held_blocks_are_found_by_any_part_of_their_id(folder, page):
    fill_store(folder, [result(specimen=f"K-{n}%", seq=3 + n, **REJECT) for n in range(30)])

    def found(address):
        return re.findall(r'<h2><a href="/specimen[^>]*>(.*?)</a>', page.get(address).text)

    assert (found("/held?id=ñ"), found("/held?id=29"), found("/held?id=N-6")) == (["Ñ-5"], ["K-29%"], [])
    more = re.search(r'href="([^"]*)">More', page.get("/held?id=%25").text)[1]
    assert len(found(more.replace("&amp;", "&"))) == 6


def test_a_block_that_the_saw_found_defective_does_not_look_sound(folder, page):
    (folder / "saw-mapping.yaml").write_text("sound: sano")
    sign_in(page)
    for form, is_flagged in [({"label": "crack"}, True), ({"withdraw": ""}, False), ({"label": "Sano"}, False)]:
        post(page, "/blocks/3/finding", **form)
        for address in ["/specimen?id=N-6", "/certificate?id=N-6"]:
            text = page.get(address).text
            assert ("The saw found a defect" in text, 'class="overruled"' in text) == (is_flagged, is_flagged)


def test_an_older_results_reason_is_worded_as_todays(page):
    assert "it rings like a block with this defect: crack" in page.get("/held").text
