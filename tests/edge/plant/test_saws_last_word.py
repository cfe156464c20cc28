"""What the saw found and what later models said reach every place that shows a block."""

from contextlib import closing

import pytest
from bs4 import BeautifulSoup

from edge.plant.block_feed import page_after
from edge.plant.findings import enter_finding
from edge.plant.quality_report import quality_report
from edge.plant.retraining.second_opinions import give_second_opinions
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.model_names import model_names
from edge.plant.store.store import Store
from edge.plant.store.work_list import Listing, save_listings
from edge.plant.web.pages import make_app
from tests.edge.plant.test_retraining import OLD, activate, add_test
from tests.support.cracks import SIZE_MM
from tests.support.records import fill_store, result


@pytest.fixture
def store(tmp_path):
    with closing(Store.for_writing(tmp_path)) as opened:
        yield opened


def shown(store, address):
    return BeautifulSoup(make_app(store.folder).test_client().get(address).text, "html.parser")


@pytest.mark.parametrize("address", ["/results", "/blocks", "/saw-sheet?id=B1"])
def test_a_pass_is_greyed_once_the_saw_finds_a_crack(store, address):
    fill_store(store.folder, [result(specimen="B1", size_mm=SIZE_MM)])
    with store.database:
        save_listings(store, [Listing("B1", "", "", "", None, None, {}, block=1)], "yard.csv", None)
    for label, greyed in [("sano", 0), ("crack", 1)]:
        enter_finding(store, store.results_of("B1"), label, "Ana")
        page = shown(store, address)
        assert (len(page.select(".verdict.pass")), len(page.select(".overruled .verdict.pass"))) == (1, greyed)
    assert "crack" in page.select_one(".overruled").text and not page.select(".advice")


def test_released_blocks_that_were_cracked_are_listed_apart_from_escapes(store):
    verdicts = {"released": "review", "uncollected": "ungraded", "sound": "review", "held": "review", "passed": "pass"}
    fill_store(store.folder, [result(specimen=name, verdict=verdict) for name, verdict in verdicts.items()])
    for name in verdicts:
        if name != "held":
            decide(store, blocks_of(store, name)[0].number, "release", "Ana", "It looks fine.")
        enter_finding(store, store.results_of(name), "sound" if name == "sound" else "crack", "Ana")
    report = quality_report(store)
    assert {each.specimen for each in report.released_defects} == {"released", "uncollected"}
    assert [each.specimen for each in report.escapes] == ["passed"]
    assert not quality_report(store, "2020-01").released_defects
    assert shown(store, "/quality").select_one("#released").text.endswith(": 2")


def test_a_second_opinion_reaches_the_feed(store, grader):
    add_test(store, "escaping", "crack", model=OLD)
    first = page_after(store, "")
    activate(store, grader)
    assert not page_after(store, first.cursor).blocks
    list(give_second_opinions(store))
    told = [*first.blocks, *page_after(store, first.cursor).blocks]
    assert [(each["standing"], each["held"]) for each in told] == [("pass", False), ("reject", True)]


def test_a_model_is_named_by_the_day_of_its_first_use(store):
    uses = [("a", "2026-05-01T12:00"), ("b", "2026-03-01T12:01"), ("a", "2026-03-01T12:00")]
    fill_store(store.folder, [result(specimen=at, model=16 * name, time=f"{at}:00.000Z") for name, at in uses])
    assert model_names(store.database) == {16 * "a": "first used 2026-03-01", 16 * "b": "first used 2026-03-01 (2)"}
    page = shown(store, "/quality")
    assert 16 * "a" in page.details.extract().text and 16 * "a" not in page.text and "first used" in page.text
