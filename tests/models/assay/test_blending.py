from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from models.assay.blending import Order, plan_blend
from models.assay.contract import Contract
from models.assay.limits import Limit, Limits, Property
from models.assay.lots import Interval, Lot, Summary
from models.assay.stock import Pile, Stock

TOP = {"Fe2O3": Limit(max=0.6), "Al2O3": Limit(min=36, max=37.5)}


def pile(name, tonnes, iron, alumina, cost=None):
    summaries = {key: Summary(it, *[Interval(it, it)] * 3) for key, it in zip(TOP, (iron, alumina), strict=True)}
    return Pile(Lot(name, None, None, {}, {}, [], [], tonnes, summaries), tonnes, cost)


def planned(piles, tonnes=None, least=None, properties=None, duplicates=None):
    contract = Contract(None, Limits({"top": TOP}, properties=properties or {}))
    return plan_blend(contract, Stock(piles, duplicates or {}, []), Order("top", tonnes, least))


def parts(blend):
    return {each.lot.name: tonnes for each, tonnes in blend.parts}


def random_piles(rng, count, most_tenths):
    columns = rng.integers([1, 30, 3450, 10], [most_tenths, 95, 3850, 99], (count, 4)) / [10, 100, 100, 1]
    return [pile(f"L{at}", *row) for at, row in enumerate(columns.tolist())]


def check_exactly(blend):
    """In fractions of the numbers as they are printed, with no allowance for rounding."""
    amounts = [Fraction(str(tonnes)) for _, tonnes in blend.parts]
    assert all(0 < tonnes <= each.tonnes and tonnes == round(tonnes, 3) for each, tonnes in blend.parts)
    assert sum(amounts) == Fraction(str(blend.order.tonnes or blend.tonnes))
    for name, limit in TOP.items():
        values = [Fraction(str(each.lot.values[name])) for each, _ in blend.parts]
        mean = np.dot(values, amounts) / sum(amounts)
        assert Fraction(str(limit.min or 0)) <= mean <= Fraction(str(limit.max))
        assert blend.values[name] == pytest.approx(float(mean))


@pytest.mark.parametrize("least", [None, "cost", "good-clay"])
def test_no_mix_of_whole_tenths_beats_the_plan(least):
    rng, found = np.random.default_rng(0), 0
    for _ in range(40):
        piles, order = random_piles(rng, 3, 30), int(rng.integers(1, 30))
        tenths = np.array(list(product(*(range(round(10 * each.tonnes) + 1) for each in piles))))[1:]
        iron, alumina = np.round(100 * np.array([list(each.lot.values.values()) for each in piles])).T
        fits = (tenths @ (iron - 60) <= 0) & (tenths @ (alumina - 3600) >= 0) & (tenths @ (alumina - 3750) <= 0)
        mixes = tenths[fits & (tenths.sum(axis=1) == order if least else True)] / 10
        blend = planned(piles, least and order / 10, least)
        if blend.parts:
            check_exactly(blend)
        else:
            assert not len(mixes) and (blend.obstacle.shortfalls or blend.obstacle.usable_tonnes < order / 10)
        if len(mixes):
            found += 1
            is_good = (iron <= 60) & (alumina >= 3600) & (alumina <= 3750)
            prices = {None: [-1] * 3, "cost": [each.cost for each in piles], "good-clay": is_good}[least]
            own = {None: -blend.tonnes, "cost": blend.cost, "good-clay": blend.good_tonnes}[least]
            best = (mixes @ prices).min()
            assert own <= best + 0.001 * abs(best) + 1e-9
    assert 10 < found < 40


def test_rounded_tonnes_meet_the_limits_the_stock_and_the_order_in_large_stocks():
    rng = np.random.default_rng(1)
    for order in (None, 500, 123.45, 7.001) * 5:
        blend = planned(random_piles(rng, 40, 4000), order)
        assert blend.parts
        check_exactly(blend)


def test_off_grade_lots_make_a_grade_between_them():
    piles = [pile("A", 100, 0.4, 35), pile("B", 300, 0.8, 38)]
    blend = planned(piles)
    assert parts(blend) == {"A": 100, "B": 100} and blend.good_tonnes == 0
    assert [(each.variable, each.end) for each in blend.binding] == [("Fe2O3", "max")]


def test_the_margin_is_from_the_limits_or_else_the_duplicates():
    piles, duplicates = [pile("A", 100, 0.4, 37), pile("B", 300, 0.8, 37)], {"fe2o3": 0.05}
    blend = planned(piles, duplicates=duplicates)
    assert blend.values["Fe2O3"] == pytest.approx(0.5, abs=1e-4)
    assert [each.margin_from for each in blend.targets] == ["duplicates", None, None]
    blend = planned(piles, duplicates=duplicates, properties={"Fe2O3": Property(repeatability=0.02)})
    assert blend.values["Fe2O3"] == pytest.approx(0.56, abs=1e-4) and blend.targets[0].margin_from == "limits"


@pytest.mark.parametrize(
    ("rows", "order", "most", "missed", "together"),
    [
        ([(100, 0.7, 37), (100, 0.9, 37)], None, 0, {"Fe2O3": 0.1}, False),
        ([(100, 0.5, 34), (100, 0.9, 37)], None, 0, {"Fe2O3": 1 / 6, "Al2O3": 1.25}, False),
        ([(100, 0.7, 35)], None, 0, {"Fe2O3": 0.1, "Al2O3": 1}, True),
        ([(100, 0.4, 37), (400, 0.8, 37)], 400, 200, {"Fe2O3": 0.1}, False),
        ([(100, 0.4, 37), (400, 0.8, 37)], 600, 200, {}, False),
        ([(100, 0.7, 37)], 600, 0, {"Fe2O3": 0.1}, False),
    ],
)
def test_with_no_blend_it_says_what_is_in_the_way(rows, order, most, missed, together):
    blend = planned([pile(f"L{at}", *row) for at, row in enumerate(rows)], order)
    assert (blend.tonnes, blend.parts, blend.obstacle.most_tonnes) == (0, [], most)
    assert {each.target.variable: each.by for each in blend.obstacle.shortfalls} == pytest.approx(missed)
    assert blend.obstacle.together == together


def test_lots_exactly_at_a_limit_meet_it():
    assert planned([pile("A", 33.33, 0.6, 36), pile("B", 0.07, 0.6, 37.5)], 33.4).tonnes == 33.4
