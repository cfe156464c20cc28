"""The plant's page, in real Chromium and over plain HTTP."""

import base64
import csv
import re
import signal
from datetime import UTC, datetime, timedelta
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.plant.store.search import Search
from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from tests.support import toy
from tests.support.browser import chromium, set_width
from tests.support.processes import eventually, tapstone
from tests.support.records import fill_store, result

ODD = "<img src=x onerror=alert(1)>&/../%?#"


def get(url, **headers):
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as response:
            return response.status, response.read().decode("utf-8-sig")
    except HTTPError as error:
        return error.code, error.read().decode()


def test_from_an_empty_page_to_a_specimens_certificate(site, toy_model):
    broker = site.broker()
    collector = site.collector(broker)
    eventually(lambda: "Connected" in collector.log)
    address = site.page()
    with chromium() as browser:

        def text():
            return browser.execute_script("return document.body.innerText")

        def follow(words):
            browser.get(
                browser.execute_script("return [...document.links].find(a => a.text == arguments[0]).href", words)
            )

        def check_layout():
            for width in (1280, 360):
                set_width(browser, width)
                assert browser.execute_script("return document.documentElement.scrollWidth") <= width
            eventually(lambda: browser.execute_script("return [...document.images].every(each => each.naturalWidth)"))

        browser.get(address)
        assert "No station has been heard from" in text()
        follow("Results")
        assert "No results yet" in text()

        site.station(broker, toy.write_set(site.folder / "hits", ["sound", "crack"], prefix=ODD), model=toy_model)
        eventually(lambda: f"{ODD}001" in text())  # with no reload
        eventually(lambda: not site.stored("SELECT name FROM wanted"))
        tapstone(
            "plant",
            "labels",
            toy.write_table(site.folder / "saw.csv", [["specimen", "label"], [f"{ODD}001", "<i>crack"]]),
            "--store",
            site.folder / "store",
            "--yes",
        )
        browser.find_element("name", "verdict").send_keys("reject")
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(site.folder)})
        browser.find_element("css selector", "[formaction]").click()  # with the filter not yet submitted
        eventually(lambda: f"{ODD}001" in "".join(each.read_text() for each in site.folder.glob("results.csv")))
        assert f"{ODD}000" not in (site.folder / "results.csv").read_text()
        browser.find_element("css selector", "main button").click()
        eventually(lambda: "verdict=reject" in browser.current_url and f"{ODD}001" in text())
        assert f"{ODD}000" not in text()
        check_layout()

        for link in (f"{ODD}001", "Certificate"):
            follow(link)
            assert "the same." not in text()
            browser.find_element("css selector", ".printed summary").click()
            assert all(words in text() for words in ("with this defect: crack", "<i>crack", "the same."))
            assert len(browser.find_elements("tag name", "img")) == 4
            check_layout()
        browser.get(address)
        assert re.search(r"gate-1\s+online\s+1\s+pass\s+1\s+reject", text())
        follow("gate-1")
        check_layout()
        assert browser.get_log("browser") == []


def test_a_person_decides_from_a_phone_and_the_page_keeps_up(site):
    folder = fill_store(
        site.folder / "store", [result(specimen="B044", verdict="reject", reason="it rings like crack")]
    )
    tapstone("plant", "person", "add", "Ana", "--store", folder, input="correct horse\n")
    address = site.page()
    with chromium() as browser:

        def shown(words):
            return eventually(lambda: words in browser.execute_script("return document.body?.innerText ?? ''"))

        def find(selector):
            return browser.find_element("css selector", selector)

        set_width(browser, 360)
        browser.get(f"{address}/sign-in")
        find("[name=name]").send_keys("Ana")
        find("[name=password]").send_keys("correct horse\n")
        shown("1 block is held")
        find("summary").click()
        find("textarea").send_keys("Only a vein")
        fill_store(folder, [result(specimen="B044", station="gate-2")])
        shown("passed at gate-2")
        assert find("textarea").get_property("value") == "Only a vein"
        find("[value=release]").click()
        shown("Nothing was decided")

        browser.get(f"{address}/specimen?id=B044")
        assert find(".verdict").text == "reject"
        find("summary").click()
        find("textarea").send_keys("Only a vein")
        find("[value=release]").click()
        shown("Released by Ana: Only a vein.")
        fill_store(folder, [result(specimen="B044", seq=2, verdict="reject", reason="it rings like void")])
        eventually(lambda: browser.execute_script("return document.querySelector('.verdict').innerText") == "reject")

        # An answer that never comes, as from a server that hangs.
        browser.execute_cdp_cmd("Fetch.enable", {})
        shown("out of date")
        where = "scrollTo(0, 9999); return [scrollY > 0, document.getElementById('stale').getBoundingClientRect().top]"
        set_width(browser, 360, 400)
        assert browser.execute_script(where) == [True, 0]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    start = datetime(2026, 3, 1, 12, tzinfo=UTC)
    results = [
        result(
            specimen=f"{'aB%='[at % 4]}{at % 30}",
            station=f"gate-{at % 3}",
            verdict=["pass", "reject"][at % 5 == 0],
            seq=at,
            time=utc_text(start + timedelta(days=at // 40)),
        )
        for at in range(160)
    ]
    return fill_store(tmp_path_factory.mktemp("page") / "store", results), results


@given(
    st.sampled_from(["", "b", "A1", "%", "'"]),
    st.sampled_from([None, "reject"]),
    st.sampled_from(["", "gate-1"]),
    st.sampled_from([None, "2026-03-02"]),
)
def test_paging_through_a_search_gives_each_match_once(stored, specimen, verdict, station, day):
    folder, results = stored
    search = msgspec.convert(
        {"specimen": specimen, "verdict": verdict, "station": station, "from": day, "to": day}, Search
    )
    found, store = [], Store.for_reading(folder)
    while page := list(search.rows(store, 7)):
        found += [each.id for _, each in page]
        with patch("edge.plant.store.search.FEW", 0):  # as in a large store
            assert list(search.rows(store, 7)) == page
        search = msgspec.structs.replace(search, after=page[-1][0])
    assert sorted(found) == sorted(
        each.id
        for each in results
        if each.specimen.lower().startswith(specimen.lower())
        and verdict in (None, each.verdict)
        and station in ("", each.station)
        and day in (None, str(datetime.fromisoformat(each.time).astimezone().date()))
    )


def test_downloads_errors_and_who_may_look(site, stored):
    (site.folder / "store").symlink_to(stored[0])
    assert (
        "needs a password"
        in tapstone("plant", "serve", "--store", stored[0], "--host", "0.0.0.0", succeeds=False).stderr
    )
    address = site.page()
    rows = list(csv.DictReader(get(f"{address}/results.csv?specimen=%3D")[1].splitlines()))
    assert (len(rows), {row["specimen"][:2] for row in rows}) == (40, {"'="})
    paths = [
        "results?from=soon",
        "results?to=9999-12-31",
        "specimen?id=none",
        "specimen?id=a0",
        "specimen.svg?id=a0&hit=5",
    ]
    assert [get(f"{address}/{path}")[0] for path in paths] == [400, 400, 404, 200, 404]
    assert get(address, Host="elsewhere.example")[0] == 403

    (site.folder / "password").write_text("correct horse\n")
    (site.folder / "page.log").unlink()
    address = site.page("--password-file", site.folder / "password")
    logins = [
        {},
        *({"Authorization": f"Basic {base64.b64encode(each).decode()}"} for each in (b"a:wrong", b"a:correct horse")),
    ]
    assert [get(f"{address}/results.csv", **login)[0] for login in logins] == [401, 401, 200]


def test_the_demo_keeps_a_quarry_running_behind_the_page(site):
    demo = site.service("demo", "demo", "--serve", "--port", 0)
    address = eventually(lambda: re.search(r"http://[\d.:]+\d", demo.log), 180)[0]
    eventually(lambda: "the same." in get(f"{address}/specimen?id=Q00002&recompute=1")[1], 90)
    eventually(lambda: re.search(r"Escapes</h2><p class=.share.>\s*<b>", get(f"{address}/quality")[1]), 90)
    assert demo.stop(signal.SIGINT) == 0
    assert "Traceback" not in demo.log
