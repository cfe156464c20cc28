"""When a sign-in ends, whatever cookie the browser still has."""

import json
import re
import time

import pytest
from werkzeug.security import generate_password_hash

from edge.plant.people import ROLES, read_people, set_password, set_role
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
