"""When a sign-in ends, whatever cookie the browser still has."""

import json
import re
import time

import pytest
from werkzeug.security import generate_password_hash

from edge.plant.people import ROLES, identify, read_people, set_password, set_role
from edge.plant.web.pages import make_app
from tests.support.records import fill_store, result

PASSWORD, HOUR_S = "correct horse", 3600


@pytest.fixture
def app(tmp_path):
    set_password(fill_store(tmp_path, [result(specimen="B1")]), "Ana", PASSWORD)
    return make_app(tmp_path)


def post(browser, path, **form):
    token = re.search(r'name="csrf_token" value="(.*?)"', browser.get("/sign-in").text)[1]
    return browser.post(path, data={"csrf_token": token} | form).status_code


def signed_in(browser):
    assert post(browser, "/sign-in", name="Ana", password=PASSWORD) == 303
    return browser


def can_write(browser):
    return {303: True, 403: False}[post(browser, "/blocks/1/finding", label="crack")]


def copy_of(browser):
    copy = browser.application.test_client()
    copy.set_cookie("tapstone", browser.get_cookie("tapstone").value)
    return copy


def test_signing_out_ends_every_copy_of_the_cookie_but_not_another_browsers(app):
    desk, phone = signed_in(app.test_client()), signed_in(app.test_client())
    earlier = copy_of(desk)
    later = copy_of(signed_in(desk))
    assert can_write(later)
    post(desk, "/sign-out")
    assert [can_write(each) for each in (desk, earlier, later, phone)] == [False, False, False, True]


def test_a_sign_in_lasts_12_hours_though_its_cookie_is_renewed(app, monkeypatch):
    browser, start_s, allowed = signed_in(app.test_client()), time.time(), []
    for hours in (6, 11.9, 12.1):
        monkeypatch.setattr(time, "time", lambda hours=hours: start_s + hours * HOUR_S)
        allowed.append(can_write(browser))
        with browser.session_transaction() as session:
            session.modified = True
    assert allowed == [True, True, False]


def test_a_new_password_ends_a_sign_in(app):
    browser = signed_in(app.test_client())
    set_password(app.config["STORE"], "Ana", PASSWORD)
    assert not can_write(browser)


def test_a_role_applies_at_once_and_outlasts_a_new_password(app):
    browser, allowed = signed_in(app.test_client()), {}
    for role in ROLES:
        set_role(app.config["STORE"], "ana", role)
        assert set_password(app.config["STORE"], "Ana", PASSWORD) == role
        allowed[role] = can_write(signed_in(browser))
    assert allowed == {"crew": False, "foreman": True, "lab": False, "engineer": True}
    set_role(app.config["STORE"], "Ana", "crew")
    assert not can_write(browser)
    assert post(browser, "/blocks/1/decision", action="release") == post(browser, "/stations/any") == 403


def test_people_from_a_file_with_no_roles_are_foremen(app):
    old = {"password_hashes": {"Ana": generate_password_hash(PASSWORD, "pbkdf2:sha256:1")}, "version": 1}
    (app.config["STORE"] / "people.json").write_text(json.dumps(old))
    assert read_people(app.config["STORE"])["Ana"].role == "foreman"
    assert can_write(signed_in(app.test_client()))


def after_restart(browser):
    again = make_app(browser.application.config["STORE"]).test_client()
    again.set_cookie("tapstone", browser.get_cookie("tapstone").value)
    return again


def test_a_restart_keeps_a_sign_in_and_its_open_form_but_brings_no_ended_one_back(app):
    desk, phone = signed_in(app.test_client()), signed_in(app.test_client())
    token, copy = re.search(r'name="csrf_token" value="(.*?)"', desk.get("/sign-in").text)[1], copy_of(phone)
    post(phone, "/sign-out")
    assert (
        after_restart(desk).post("/blocks/1/finding", data={"csrf_token": token, "label": "crack"}).status_code == 303
    )
    assert not can_write(after_restart(copy))


def test_the_stores_files_hold_nothing_that_a_cookie_needs_to_name_a_sign_in(app):
    with (browser := signed_in(app.test_client())).session_transaction() as session:
        secret = session["_user_id"]
    path = app.config["STORE"] / "sign-ins.json"
    assert secret not in path.read_text() and path.stat().st_mode & 0o777 == 0o600
    with browser.session_transaction() as session:
        (session["_user_id"],) = json.loads(path.read_text())["sign_ins"]
    assert not can_write(browser)
    path.write_text("{")
    assert can_write(signed_in(after_restart(browser)))


def test_signing_in_leads_back_only_to_a_page_of_this_site(app):
    browser = app.test_client()
    app.config["WTF_CSRF_ENABLED"] = False

    def after(address):
        return browser.post("/sign-in", data={"name": "Ana", "password": PASSWORD, "next": address}).location

    form = browser.get("/sign-in", headers={"Referer": "http://localhost/quality?month=2026-03"}).text
    assert after(re.search(r'name="next" value="(.*?)"', form)[1]) == "/quality?month=2026-03"
    assert after("/specimen?id=A%26B+1") == "/specimen?id=A%26B+1"
    assert after("https://elsewhere.example/results") == "/results"
    for address in (
        "/\\elsewhere.example",
        "////elsewhere.example",
        "javascript:x",
        "http://[",
        "/sign-in",
        "/sign-out",
    ):
        assert after(address) == "/held"


def test_an_engineer_manages_everyone_else(app):
    folder, browser = app.config["STORE"], signed_in(app.test_client())
    luis = {"name": "Luis", "password": PASSWORD, "role": "crew"}
    assert post(browser, "/people/add", **luis) == post(browser, "/people/change", name="Ana", role="engineer") == 403
    set_role(folder, "Ana", "engineer")
    assert [post(browser, "/people/add", **luis | each) for each in ({"role": "king"}, {}, {})] == [400, 303, 400]
    assert post(browser, "/people/change", name="Luis", role="lab", password="short") == 400
    assert read_people(folder)["Luis"].role == "crew"
    assert post(browser, "/people/change", name="Luis", role="lab", password="") == 303
    assert read_people(folder)["Luis"].role == "lab" and "Luis" in browser.get("/people").text
    assert "Luis" not in app.test_client().get("/people").text
    assert post(browser, "/people/change", name="Luis", role="lab", password="another one") == 303
    assert identify(folder, "Luis", "another one")
    for own in ({"role": "crew"}, {"remove": ""}):
        assert post(browser, "/people/change", name="ana ", **own) == 400
    assert post(browser, "/people/change", name="Luis", remove="") == 303
    assert {name: person.role for name, person in read_people(folder).items()} == {"Ana": "engineer"}


def test_a_person_changes_their_own_password_and_stays_signed_in_there_alone(app):
    desk, phone = signed_in(app.test_client()), signed_in(app.test_client())
    assert post(desk, "/people/password", old="wrong", password="another one", again="another one") == 400
    assert post(desk, "/people/password", old=PASSWORD, password="another one", again="another 1") == 400
    assert post(desk, "/people/password", old=PASSWORD, password="another one", again="another one") == 303
    assert identify(app.config["STORE"], "Ana", "another one") and can_write(desk) and not can_write(phone)
