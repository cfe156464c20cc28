import html
import random
import re
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from edge.plant.audit_sample import draw_sample
from edge.plant.findings import enter_finding, withdraw_finding
from edge.plant.people import set_password, set_role
from edge.plant.quality_report import quality_report
from edge.plant.store.blocks import blocks_of, decide
from edge.plant.store.findings import NO_PLACE, add_findings
from edge.plant.store.outcomes import blocks_between, tallies
from edge.plant.store.store import Store
from edge.plant.web.pages import make_app
from edge.protocol.messages import ResultHit, utc_text
from edge.protocol.standing import deciding_test
from models.errors import InputError
from models.metrics import Share
from tests.edge.plant.test_page_forms import PASSWORD, post, sign_in
from tests.edge.plant.test_records import add
from tests.support.processes import tapstone
from tests.support.records import fill_store, result

MARCH, MAY = "2026-03-01T10:00:00.000Z", "2026-05-01T10:00:00.000Z"


@pytest.fixture
def store(tmp_path):
    with closing(Store.for_writing(fill_store(tmp_path / "store", []))) as opened:
        yield opened


def fill(store, *tests):
    fill_store(store.folder, [result(**{"seq": 100 * seq, "time": MARCH} | each) for seq, each in enumerate(tests)])


def find(store, **findings):
    for specimen, label in findings.items():
        enter_finding(store, store.results_of(specimen), label, "Ana")


def test_rates_count_blocks_by_the_verdicts_that_were_issued(store):
    fill(
        store,
        *[{"specimen": "thrice"}] * 3,
        {"specimen": "escape", "station": "gate-2", "model": "a" * 16, "time": MAY},
        {"specimen": "unsawn"},
        {"specimen": "wronged", "verdict": "reject"},
        {"specimen": "doubted", "verdict": "review"},
        {"specimen": "collected", "verdict": "ungraded"},
        {"specimen": "pretend", "source": "simulated"},
    )
    (store.folder / "saw-mapping.yaml").write_text("sound: sano")
    find(store, thrice="Sano", escape="grieta", wronged="sano", pretend="grieta", collected="grieta")
    decide(store, blocks_of(store, "wronged")[0].number, "release", "Ana", "It looks fine.")
    report = quality_report(store)
    total = report.total
    assert (total.escapes, total.false_rejects, total.reviews) == (Share(1, 2), Share(1, 1), Share(1, 5))
    assert [each.specimen for each in report.escapes] == ["escape"]
    for table, name in [("month", "2026-05"), ("station", "gate-2"), ("model", "a" * 16)]:
        assert report.tables[table][name].escapes == Share(1, 1)
    assert "only 2 of the 3 passed" in report.cautions[0]
    assert quality_report(store, "2026-03").total.escapes == Share(0, 1)
    withdraw_finding(store, store.results_of("escape"), "Luis")
    assert quality_report(store).total.escapes == Share(0, 1)
    with pytest.raises(InputError, match="YYYY-MM"):
        quality_report(store, "2026-13")


def test_the_audit_is_fair_and_cannot_be_drawn_again(store):
    fill(store, *({"specimen": f"R{n}", "id": f"{n:032x}", "verdict": "reject"} for n in range(200)))
    picked, rejected = draw_sample(store, "live", "2026-03", 0.1)
    assert rejected == 200 and 8 <= picked <= 35
    picks = [each.specimen for each in quality_report(store).picks_to_saw]
    draw_sample(store, "live", "2026-03", 0.1)
    assert [each.specimen for each in quality_report(store).picks_to_saw] == picks
    find(store, **{next(f"R{n}" for n in range(200) if f"R{n}" not in picks): "sound"})
    assert "biased sample" in quality_report(store).cautions[0]
    find(store, **{picks[0]: "sound"})
    assert "until all its blocks are sawn" in quality_report(store).cautions[1]
    find(store, **dict.fromkeys(picks[1:], "crack"))
    report = quality_report(store)
    assert (report.total.audited_false_rejects, len(report.cautions)) == (Share(1, picked), 1)
    assert draw_sample(store, "live", "2026-03", 0.5)[0] > picked
    assert {each.chance for each in tallies(store)} == {0, 0.5}


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_counts_match_a_fresh_count_whatever_arrives_when(store, seed):
    rng, names = random.Random(seed), ["A", "B", "C"]
    for seq in rng.sample(range(0, 4000, 100), 40):
        time, verdict = f"2026-03-{1 + seq // 300:02}T10:00:00.000Z", rng.choice(["pass"] * 4 + ["reject", "review"])
        fill(store, {"specimen": (name := rng.choice(names)), "seq": seq, "time": time, "verdict": verdict})
        if rng.random() < 0.4:
            add_findings(
                store.database, [(rng.choice(store.results_of(name)), rng.choice(["sound", "crack", ""]), NO_PLACE)]
            )
        draw_sample(store, "live", "2026-03", 0.5)
        kept = Counter()
        for tally in tallies(store):
            kept[tally.verdict, tally.finding] += tally.blocks
        blocks = [block.results for name in names for block in blocks_of(store, name)]
        assert dict(kept) == Counter((deciding_test(each).verdict, store.label_of(each) or "") for each in blocks)


@pytest.mark.slow
def test_the_commands_report_and_draw(store):
    fill(store, {"specimen": "B1"}, {"specimen": "R1", "verdict": "reject"})
    find(store, B1="crack")
    assert "R1" in tapstone("plant", "sample", "--store", store.folder, "--month", "2026-03", "--chance", "1").stdout
    said = tapstone("plant", "quality", "--store", store.folder).stdout
    assert "1 of 1, 100.0% (2.5% to 100.0%)" in said and "B1" in said and "R1" in said


@pytest.mark.slow
def test_models_are_compared_on_the_stores_blocks_between_two_days(store, toy_model):
    add(store, 1, specimen="early", time=MARCH)
    add(store, 2, specimen="late", time=MAY)
    fill(store, {"specimen": "pruned", "time": MAY, "hits": [ResultHit("gone", "counted", None)]})
    find(store, early="crack", late="crack")
    command = ["model", "compare", toy_model, toy_model, "--store", store.folder, "--from"]
    said = tapstone(*command, "2026-05-01", "--to", "2026-05-01").stdout
    assert "Specimens: 1" in said and "not in the store: 1" in said and "late" in said and "early" not in said
    assert "no live block" in tapstone(*command, "2026-06-01", succeeds=False).stderr


def test_the_page_names_escapes_as_text_and_refuses_a_wrong_month(store):
    fill(store, {"specimen": "<i>1"})
    find(store, **{"<i>1": "<b>crack"})
    app = make_app(store.folder)
    page = app.test_client()
    text = page.get("/quality?month=2026-03").text
    assert "1 of 1" in text and "&lt;i&gt;1" in text and "&lt;b&gt;crack" in text
    assert page.get("/" + html.unescape(re.search(r'href="(specimen.*?)"', text)[1])).status_code == 200
    assert page.get("/quality?month=March").status_code == 400


def test_the_list_of_escapes_is_as_long_however_often_a_block_was_tested(store, monkeypatch):
    monkeypatch.setattr("edge.plant.quality_report.LISTED_BLOCKS", 2)
    fill(store, {"specimen": "once"}, *[{"specimen": "thrice", "time": MAY}] * 3)
    find(store, once="crack", thrice="crack")
    assert [each.specimen for each in quality_report(store).escapes] == ["thrice", "once"]


@pytest.fixture(params=["America/Mexico_City", "Asia/Kolkata", "Europe/Madrid"])
def zone(request, store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield ZoneInfo(request.param)
    time.tzset()


def test_months_and_days_are_the_readers_own(store, zone):
    turns = [datetime(2026, month, 1, tzinfo=each) for month in (1, 4) for each in (zone, UTC)]
    moments = sorted(turn.astimezone(UTC) + timedelta(milliseconds=ms) for turn in turns for ms in (-1, 0))
    kinds = [(moment, verdict) for moment in moments for verdict in ("pass", "reject")]
    fill(store, *({"specimen": f"B{n}", "time": utc_text(at), "verdict": kind} for n, (at, kind) in enumerate(kinds)))
    find(store, **{f"B{n}": "crack" for n in range(0, len(kinds), 2)})
    expected = Counter(f"{moment.astimezone(zone):%Y-%m}" for moment in moments)
    assert {month: rates.passed for month, rates in quality_report(store).tables["month"].items()} == expected
    for month, count in expected.items():
        assert draw_sample(store, "live", month, 1) == (count, count)
        report = quality_report(store, month)
        assert report.total.escapes == report.tables["station"]["gate-1"].escapes == Share(count, count)
        assert [each.day[:7] for each in report.escapes + report.picks_to_saw] == [month] * 2 * count
    assert len(blocks_between(store, "live", date(2026, 4, 1), date(2026, 4, 1))) == 2 * expected["2026-04"]
    assert len(blocks_between(store, "live", date.min, date.max)) == len(kinds)


def test_the_page_opens_on_the_blocks_that_there_are_and_is_dated(store):
    fill(store, {"specimen": "S1", "source": "simulated"})
    page = make_app(store.folder).test_client()
    text = page.get("/quality").text
    assert "of simulated blocks" in text and "Blocks graded: 1." in text and f"Issued on <time>{date.today()}" in text
    fill(store, {"specimen": "B1", "seq": 7})
    assert "of simulated blocks" not in page.get("/quality").text


def test_a_foreman_draws_the_audit_sample_with_a_button(store):
    fill(store, {"specimen": "R1", "verdict": "reject"})
    set_password(store.folder, "Ana", PASSWORD, "crew")
    sign_in(page := make_app(store.folder).test_client())
    form = {"month": "2026-03", "source": "live", "percent": "100"}
    assert post(page, "/quality/sample", **form).status_code == 403
    set_role(store.folder, "Ana", "foreman")
    for wrong in ({"percent": "0"}, {"percent": "nan"}, {"percent": "ten"}, {"month": "0000-01"}, {"source": "x"}):
        assert post(page, "/quality/sample", **form | wrong).status_code == 400
    text = page.get(post(page, "/quality/sample", **form).location).text
    assert "picks 1 of the 1" in text and ">R1</a>" in text and 'name="percent" value="100"' in text
