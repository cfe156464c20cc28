"""From a lab's file to a lot's certificate and a blend, in real Chromium."""

import base64
import re
from pathlib import Path

import pytest

from edge.plant.people import set_password
from tests.end_to_end.test_page_on_a_phone import shows
from tests.support.browser import chromium, set_width
from tests.support.records import fill_store

DOCS = Path(__file__).parents[2] / "docs"


def test_a_chemist_goes_from_the_labs_file_to_a_certificate_and_a_blend(site):
    set_password(fill_store(site.folder / "store", []), "Ana", "correct horse", "lab")
    home = site.page().rstrip("/")
    with chromium() as browser:

        def use(selector, keys=None, then=""):
            """Type or click, and wait for some words on a page that fits the phone."""
            element = browser.find_element("css selector", selector)
            element.send_keys(str(keys)) if keys else element.click()
            shows(browser, then)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 390

        set_width(browser, 390)
        browser.get(f"{home}/sign-in")
        use("[name=name]", "Ana")
        use("[name=password]", "correct horse\n", "Sign out")
        browser.get(f"{home}/lab/limits")
        use("#limits-file [name=file]", DOCS / "kaolin-limits.yaml")
        use("#limits-file button", then="Example Paper")
        use("#limits button", then="Saved")
        browser.get(f"{home}/lab")
        use("#upload [name=file]", DOCS / "synthetic-kaolin.csv")
        use("#upload button", then="How its lots will stand")
        use("#confirm button", then="Stored")
        browser.get(f"{home}/lab/lot?name=L-101")
        use("#certify [name=customer]", "Example Paper")
        use("#certify button", then="Draft")
        use("#issue button", then="Released by")
        shows(browser, "Agreed with the customer")
        printed = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"])
        assert len(re.findall(rb"/Type /Page\b", printed)) == 1

        browser.get(f"{home}/lab/blend")
        use("#order [name=tonnes]", "100")
        use("#plan", then="Download CSV")
        parts = browser.find_elements("css selector", "#parts tbody tr td:first-of-type")
        assert sum(float(part.text) for part in parts) == pytest.approx(100)
        browser.find_element("id", "blend").screenshot(str(site.folder / "blend.png"))
