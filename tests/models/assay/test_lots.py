from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.assay.contract import Contract
from models.assay.limits import Limit, Limits
from models.assay.lots import _best_first, current_rows, grade_lots
from models.assay.samples import Samples, read_samples
from models.errors import InputError

LIMITS = """
grades:
  top: {Fe2O3: {max: 0.6}, Brightness: {min: 85, by: mean}}
  medium: {Fe2O3: {max: 1.1}}
customers:
  Acme:
    Top: {fe2o3: {max: "0,45"}}
properties:
  Fe2O3: {unit: "%", mixes: no}
"""


def lots_of(folder, rows, customer=None, tonnes=None):
    (folder / "limits.yaml").write_text(LIMITS)
    (folder / "t.csv").write_text("Sample,Lot,Fe2O3,Brightness\n" + "\n".join(rows))
    contract = Contract.read(None, folder / "limits.yaml", customer)
    samples, _ = read_samples(folder / "t.csv", contract.variables)
    samples = replace(samples, tonnes=None if tonnes is None else np.array(tonnes, float))
    return {lot.name: lot for lot in grade_lots(contract, samples)}


def test_a_lot_is_as_good_as_its_worst_sample_unless_a_limit_takes_the_mean(tmp_path):
    rows = ["a,L1,0.4,84", "b,L1,0.5,86", "c,L2,0.4,88", "d,L2,0.7,88", "e,L3,0.4,88", "f,L3,0.4,850", "g,L4,,88"]
    lots = lots_of(tmp_path, rows)
    assert {name: lot.grade for name, lot in lots.items()} == {"L1": "top", "L2": "medium", "L3": None, "L4": None}
    assert lots["L1"].values == {"Fe2O3": 0.45, "Brightness": 85} and lots["L1"].samples == ["a", "b"]
    assert lots["L2"].reason == "not top: Fe2O3 0.7 is over the max of 0.6" and "sample f" in lots["L3"].reason
    assert lots_of(tmp_path, rows, "acme")["L1"].broken == {"top": ["fe2o3"]}
    with pytest.raises(InputError, match="no customer 'Apex'"):
        lots_of(tmp_path, rows, "Apex")


@pytest.mark.parametrize(("tonnes", "grade"), [([10, 30], "top"), ([30, 10], "medium"), ([10, np.nan], "medium")])
def test_a_mean_is_weighted_by_tonnes_and_not_trusted_if_some_are_missing(tmp_path, tonnes, grade):
    assert lots_of(tmp_path, ["a,L1,0.4,84", "b,L1,0.5,86"], tonnes=tonnes)["L1"].grade == grade


def test_a_retest_replaces_its_sample_and_bounds_stay_bounds(tmp_path):
    lots = lots_of(tmp_path, ["a,L1,0.9,88", "a,L2,<0.5,88", "a,L1,0.4,88", "b,L3,<LOD,88"])
    assert (lots["L1"].grade, lots["L1"].rows, lots["L2"].grade) == ("top", [2], "top")
    assert lots["L2"].summary("Fe2O3").most == (0, 0.5, False) and lots["L3"].summary("Fe2O3").mean.is_undetected


def test_a_sample_with_no_lot_is_refused(tmp_path):
    with pytest.raises(InputError, match="no lot, and may belong to any: b"):
        lots_of(tmp_path, ["a,L1,0.4,88", "b,,1.9,88"])


def test_grades_are_ordered_by_the_limits_or_by_their_usual_names():
    assert _best_first(["x", "y"], ["y", "z", "x"]) == ["y", "x"]
    assert _best_first(["Poor", "top", "medium"], []) == ["top", "medium", "Poor"]
    assert _best_first(["paper", "ceramic"], []) is None


@given(st.lists(st.tuples(st.sampled_from("AB"), st.integers(30, 90), st.integers(1, 50)), min_size=1, max_size=8))
def test_lots_agree_with_plain_arithmetic(rows):
    names, values, tonnes = map(list, zip(*rows, strict=True))
    column = np.array(values, float)[:, None]
    ids = list(map(str, range(len(rows))))
    samples = Samples(ids, ["x"], column, column < 0, [], [], lots=names, tonnes=np.array(tonnes, float))
    limits = Limits({"each": {"x": Limit(40, 60)}, "mean": {"x": Limit(40, 60, by="mean")}})
    assert current_rows(samples) == (list(range(len(rows))), [])
    for lot in grade_lots(Contract(None, limits), samples):
        own = [(value, weight) for name, value, weight in rows if name == lot.name]
        total, weight = sum(value * weight for value, weight in own), sum(weight for _, weight in own)
        by_mean = "mean" if 40 * weight <= total <= 60 * weight else None
        assert lot.grade == ("each" if all(40 <= value <= 60 for value, _ in own) else by_mean)
        assert (lot.tonnes, lot.values["x"]) == (weight, pytest.approx(total / weight))
