from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

from models.assay.contract import Contract
from models.assay.lab_checks import repeatabilities, rows_in_doubt
from models.assay.limits import Limit, Limits
from models.assay.lots import grade_lots
from models.assay.run_rules import Control, broken_rules
from models.assay.samples import Samples, read_samples

GRADES = {"top": {"Fe2O3": Limit(max=0.6)}}
CERTIFIED = Limits(GRADES, standards={"K2": {"fe2o3": 0.35}})


def read(folder, header, rows):
    (folder / "t.csv").write_text("\n".join([header, *rows]))
    return read_samples(folder / "t.csv", ["Fe2O3", *["Brightness"] * ("Brightness" in header)])[0]


def doubted(folder, rows, limits=CERTIFIED, header="Sample,Fe2O3"):
    samples = read(folder, header, rows.split())
    return " ".join(samples.ids[row] for row in sorted(rows_in_doubt(samples, limits)))


def test_the_run_rules_mark_every_result_of_a_run():
    values = [0, 3.1, 0, -2.1, -2.5, 2.1, -2.1, 1.1, 1.2, 2.5, 1.1, -1, *[0.1] * 10, 0, *[0.1] * 9]
    expected = [None, "1-3s", None, "2-2s", "2-2s", None, None, *["4-1s"] * 4, None, *["10x"] * 10, *[None] * 10]
    assert broken_rules(np.array(values), Control(0, 1)) == expected


def test_duplicates_give_the_repeatability_once_there_are_five(tmp_path):
    pairs = [(0.50, 0.52), (0.9, 0.87), (1.4, 1.4), (0.7, 0.71), ("<0.1", 0.3), (0.3, 0.34)]
    rows = [row for at, (first, second) in enumerate(pairs) for row in (f"S{at},{first}", f"S{at} DUP,{second}")]
    within_pairs = np.mean([np.var(pair, ddof=1) for pair in pairs if pair[0] != "<0.1"])
    assert repeatabilities(read(tmp_path, "Sample,Fe2O3", rows)) == {"Fe2O3": pytest.approx(within_pairs**0.5)}
    assert repeatabilities(read(tmp_path, "Sample,Fe2O3", rows[2:])) == {}


@pytest.mark.parametrize(
    ("rows", "limits", "expected"),
    [
        ("a,.5 STD-K2,.35 b,.5 STD-K2,.25 c,.5 STD-K2,.36 d,.5", CERTIFIED, "b c"),
        ("a,.5 STD-K2,<0.1 b,.5", CERTIFIED, "a b"),
        ("a,.5 STD-K2,<0.5 b,.5 STD-K2, c,.5", CERTIFIED, ""),
        ("a,.5 STD-K21,.9 b,.5", CERTIFIED, ""),
        ("a,.5 STD-K2,.9 b,.5", None, ""),
        ("a,.5 BLANK,<0.01 b,.5 BLANK,0.31 c,.5 BLANK,0.02 d,.5", None, "b c"),
        (" ".join(f"s{at},.5 STD,{it}" for at, it in enumerate([0.35, 0.36, 0.34, 0.35, 0.36, 0.35, 0.6])), None, "s6"),
    ],
)
def test_a_failed_check_doubts_the_lines_between_good_ones(tmp_path, rows, limits, expected):
    assert doubted(tmp_path, rows, limits) == expected


def test_a_batch_is_the_labs_own_or_else_the_day(tmp_path):
    rows = "a,.5,2026-03-01,J1 STD-K2,.5,2026-03-01,J1 b,.5,2026-03-01,J2 c,.5,2026-03-02,J1 d,.5,2026-03-01,"
    assert doubted(tmp_path, rows, header="Sample,Fe2O3,Date,Lab batch") == "a c d"
    assert doubted(tmp_path, rows, header="Sample,Fe2O3,Date,Note") == "a b d"
    (tmp_path / "t.csv").write_text("Sample,Fe2O3,Date\na,.5,02/01/2026\nSTD-K2,.5,02/01/2026\nb,.5,03/01/2026")
    assert list(rows_in_doubt(read_samples(tmp_path / "t.csv", ["Fe2O3"], needs_dates=False)[0], CERTIFIED)) == [0]


def test_only_what_a_grade_depends_on_counts_and_a_blank_has_no_brightness(tmp_path):
    limits, header = Limits(GRADES, standards={"K2": {"Brightness": 60}}), "Sample,Fe2O3,Brightness"
    assert doubted(tmp_path, "a,.5,85 STD-K2,.35,90", limits, header) == ""
    assert doubted(tmp_path, "a,.5,85 BLANK,.01,99", None, header) == ""


def test_a_doubted_sample_and_its_lot_have_no_grade_until_a_retest(tmp_path):
    rows = ["a,L1,.5,2026-03-01", "STD-K2,,.25,2026-03-01", "b,L2,.5,2026-03-02", "STD-K2,,.35,2026-03-02"]
    contract, samples = Contract(None, CERTIFIED), read(tmp_path, "Sample,Lot,Fe2O3,Date", rows)
    assert [each.grade for each in contract.grade(samples)] == [None, "top"]
    assert "STD-K2 read Fe2O3 0.25, where 0.35 was expected" in grade_lots(contract, samples)[0].reason
    retested = read(tmp_path, "Sample,Lot,Fe2O3,Date", [*rows, "a,L1,.55,2026-03-02"])
    assert [lot.grade for lot in grade_lots(contract, retested)] == ["top", "top"]


def simulated_doubts(rng, batches, variables, is_certified, drift_sds):
    """Whether each batch is doubted. It has one standard, whose first variable drifts in the last three batches."""
    names, ids = [f"V{at}x" for at in range(variables)], list(map(str, range(batches)))
    days = [date(2026, 1, 1) + timedelta(at) for at in range(batches)]
    values = rng.normal(10, 0.2, (batches, variables))
    values[-3:, 0] += 0.2 * drift_sds
    rows = Samples(ids, names, values.round(2), np.zeros(values.shape, bool), ids, ids, days=days)
    checks = replace(rows, ids=["K"] * batches, kinds=["standard"] * batches)
    limits = Limits({}, standards={"K": dict.fromkeys(names, 10.0)} if is_certified else {})
    return np.isin(range(batches), list(rows_in_doubt(replace(rows, checks=checks), limits)))


@pytest.mark.parametrize("is_certified", [True, False])
def test_with_ten_variables_good_batches_are_seldom_doubted_and_a_drift_is_caught(is_certified):
    rng = np.random.default_rng(0)
    found = np.array([simulated_doubts(rng, 60, 10, is_certified, 5) for _ in range(40)])
    assert found[:, :-4].mean() < 0.01 and found[:, -3:].mean() > 0.9
