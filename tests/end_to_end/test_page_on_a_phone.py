"""The page under a thumb, in real Chromium: refreshes, double taps and large text."""

import threading
from contextlib import closing

import pytest
from werkzeug.serving import make_server

from edge.plant.findings import enter_finding
from edge.plant.people import set_password
from edge.plant.store.blocks import blocks_of
from edge.plant.store.store import Store
from edge.plant.web.decisions import QUEUE_ROWS
from edge.plant.web.pages import NAVIGATION, make_app
from tests.edge.plant.test_page_forms import hear
from tests.support.browser import chromium, set_width
from tests.support.cracks import SIZE_MM, cracked
from tests.support.processes import eventually
from tests.support.records import fill_store, result

LONG_ID = "CANTERA_NORTE_2027_000123"


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    tests = [cracked(specimen=LONG_ID, model="0123456789abcdef"), result(specimen="B2", seq=2, size_mm=SIZE_MM)]
    set_password(folder := fill_store(tmp_path_factory.mktemp("store"), tests), "Ana", "correct horse", "engineer")
    set_password(folder, "Maximiliano Etxeberria", "correct horse")
    hear(folder)
    with closing(Store.for_writing(folder)) as store:
        enter_finding(store, store.results_of("B2"), "crack", "Ana")
    server = make_server("127.0.0.1", 0, app := make_app(folder), threaded=True)
    threading.Thread(target=server.serve_forever).start()
    try:
        with chromium() as browser:
            browser.folder, browser.app, browser.home = folder, app, f"http://127.0.0.1:{server.port}"
            browser.get(f"{browser.home}/sign-in")
            browser.find_element("name", "name").send_keys("Ana")
            browser.find_element("name", "password").send_keys("correct horse\n")
            shows(browser, "1 block is held")
            yield browser
    finally:
        server.shutdown()


def shows(browser, words):
    eventually(lambda: words in browser.execute_script("return document.body?.innerText ?? ''"))


def test_no_page_is_wider_than_a_small_phone_at_twice_the_text_size(phone):
    routes = phone.app.url_map.bind("")
    paths = [routes.build(endpoint) for endpoint, _ in NAVIGATION] + ["/people", "/sign-in", "/stations/gate-1", "/no"]
    paths += [routes.build("work_list.quality")]
    paths += [f"/{page}?id={name}" for page in ("specimen", "certificate") for name in (LONG_ID, "B2")]
    enlarge = """document.documentElement.style.fontSize = arguments[0];
        document.querySelectorAll('details').forEach(each => each.open = true);
        return document.documentElement.scrollWidth"""
    too_wide = []
    for path in paths:
        phone.get(f"{phone.home}{path}{'&' if '?' in path else '?'}language=es")  # whose words are the longer
        for width, size in [(320, "100%"), (320, "200%"), (390, "130%"), (390, "200%")]:
            set_width(phone, width)
            if phone.execute_script(enlarge, size) > width:
                too_wide.append((path, width, size))
    assert not too_wide


def test_an_open_form_outlasts_its_place_in_the_list_and_a_double_tap_decides_once(phone):
    set_width(phone, 390)
    phone.get(f"{phone.home}/held?language=en")
    phone.find_element("css selector", "summary").click()
    (comment := phone.find_element("name", "comment")).send_keys("Only a vein")
    where = "return Math.round(arguments[0].getBoundingClientRect().top)"
    top = phone.execute_script(where, comment)
    fill_store(phone.folder, [result(specimen=f"R{n}", seq=3 + n, verdict="reject") for n in range(QUEUE_ROWS)])
    shows(phone, f"{QUEUE_ROWS + 1} blocks are held")
    assert (comment.get_property("value"), phone.execute_script(where, comment)) == ("Only a vein", top)
    assert comment == phone.switch_to.active_element
    phone.execute_script(
        "const button = arguments[0].form.querySelector('[value=release]'); button.click(); button.click()", comment
    )
    shows(phone, f"{LONG_ID} is released")
    with closing(Store.for_reading(phone.folder)) as store:
        assert len(blocks_of(store, LONG_ID)[0].decisions) == 1
