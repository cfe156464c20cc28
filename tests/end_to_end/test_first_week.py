"""A browser follows docs/first-week.md. The converter is emulated, and its blocks count as live."""

import csv
import re
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from selenium.common import WebDriverException

from edge.plant.people import set_password
from edge.releases.keys import generate
from tests.support import quarry, toy
from tests.support.browser import chromium, set_width
from tests.support.processes import eventually, tapstone
from tests.support.records import fill_store

MANUAL = " ".join((Path(__file__).parents[2] / "docs/first-week.md").read_text().split())
CONVERTER = {"backend": "alsa", "channels": 8, "sample_rate_hz": 16_000, "window_ms": 230, "hold_off_ms": 20}


def install(site, broker):
    """What `systemd/install all` leaves running."""
    store, starter = fill_store(site.folder / "store", []), site.folder / "starter.json"
    set_password(store, "Ana", "correct horse", "engineer")
    key, public_key = generate(site.folder / "plant")
    tapstone("train", "--rig", quarry.RIG_FILE, "-o", starter)
    site.collector(broker)
    site.service("trainer", "plant", "trainer", "--store", store, "--key", key, "--broker", broker.url)
    station = site.mock_station(broker, CONVERTER, True, model=starter, trusted_keys=[public_key], hits_per_test=1)
    return station, site.page("--broker", broker.url)


def test_the_first_week_goes_as_the_manual_says(site, broker, client):
    station, page = install(site, broker)
    blocks = {f"A{seed}": quarry.block("sound", seed) for seed in range(1, 14)} | {"A2": quarry.block("crack")}
    rows = [[name, "Macael", "Norte", *np.round(size_mm), f"=PO-{name}"] for name, (size_mm, _) in blocks.items()]
    header = ["Block", "Stone", "Bench", "Length mm", "Width mm", "Height mm", "Order"]
    work_list = toy.write_table(site.folder / "yard.csv", [header, *rows])
    findings = toy.write_table(site.folder / "saw.csv", [["specimen", "label"], ["A2", "crack"], ["A13", "good"]])
    pressed = set()

    with chromium() as browser:

        def text(selector="main"):
            return browser.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

        def element(how, what, act):
            def acted():
                with suppress(WebDriverException):  # it is not there yet, or has just been redrawn
                    act(browser.find_element(how, what))
                    return True

            eventually(acted)

        def tap(selector):
            element("css selector", f"body:not(.sending) {selector}", lambda found: found.click())

        def press(words):
            assert f"**{words}**" in MANUAL
            pressed.add(words)
            path = f'//body[not(contains(@class, "sending"))]//*[self::a or self::button][normalize-space()="{words}"]'
            element("xpath", path, lambda found: found.click())

        def fill(name, words):
            element("css selector", f"main [name={name}]", lambda found: found.send_keys(str(words)))

        def shows(words, selector="main", seconds=40):
            eventually(lambda: words in text(selector), seconds)

        def test_block(name):
            tap(f"#awaiting [data-specimen={name}]")
            press("Start the test")
            tap("#confirm button")
            client.wait("status", specimen=name, awaits_confirmation=False)
            station.strike(blocks[name][1][0])
            shows(name, "#verdict", 120)
            tap("[value=next]")
            return client.wait("result", specimen=name)[0]

        browser.get(page)
        press("Sign in")
        fill("name", "Ana")
        fill("password", "correct horse\n")
        shows("Ana", "nav")
        press("People")
        shows("Ana")

        press("Blocks")
        fill("file", work_list)
        press("Preview")
        press("Confirm the list")
        shows("=PO-A1")

        press("Stations")
        press("Crew's screen")
        codes = {name: test_block(name)["reason_code"] for name in list(blocks)[:-1]}
        assert codes.pop("A2") == "defect" and set(codes.values()) == {"simulated_model"}
        browser.get(f"{page}/specimen?id=A2")
        element("css selector", "img[alt*='measured ring']", lambda found: found.location_once_scrolled_into_view)
        assert "has not been recomputed" in browser.page_source  # and yet its ring is drawn
        tap("[id^=decide] summary")
        fill("comment", "Saw it for tiles")
        press("Downgrade")
        shows("downgraded")

        press("Model")
        press("Train a better model")
        shows("the new model.", "#advice", 240)
        assert "Use the new model." in text()
        set_width(browser, 800, 520)
        browser.save_screenshot(site.folder / "model.png")
        press("Roll it out")
        (update,) = client.wait("update", outcome="installed")
        eventually(lambda: len(site.stored("SELECT number FROM opinions")) == 12, 120)
        press("Held")
        assert "A2" not in text("#waiting")
        press("Release them")
        shows("No block is held.")
        press("Stations")
        press("Crew's screen")
        assert test_block("A13").items() >= {"verdict": "pass", "model": update["model"], "source": "live"}.items()

        browser.get(page)
        press("Results")
        shows("A13")
        press("Import findings")
        fill("file", findings)
        press("Show the preview")
        press("Confirm the import")
        shows("Findings imported: 2.")
        press("Quality")
        shows("0 of 1", ".headlines")

        press("Results")
        press("Export blocks")
        with urlopen(browser.find_element("xpath", "//button[.='Download CSV']").get_property("formAction")) as file:
            exported = list(csv.DictReader(file.read().decode("utf-8-sig").splitlines()))
        standings = {row["specimen"]: row["standing"] for row in exported if row["Bench"] == "Norte"}
        assert standings == dict.fromkeys(blocks, "released") | {"A2": "downgraded", "A13": "pass"}

        press("Model")
        press("Bring the old model back")
        shows("The stations use a starter model.")

    assert set(re.findall(r"\*\*(.+?)\*\*", MANUAL)) - pressed == {"Crew card", "Download CSV"}
