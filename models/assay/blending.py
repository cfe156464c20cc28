"""Plans a blend of lots that meets a grade's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from models.assay.contract import Contract
from models.assay.grading import Grading, grade
from models.assay.limits import Limit, Limits, Mixing
from models.assay.lots import Lot
from models.assay.mixing import Mix
from models.assay.rounding import rounded
from models.assay.samples import Samples
from models.assay.stock import Pile, Stock
from models.assay.unit_names import value_for
from models.documents import Floats
from models.errors import InputError

MARGIN_DEVIATIONS = 2
LEAST_TONNES, MOST_TONNES = 0.001, 1e8
TIE_BREAK = 1e-4  # among blends with as much good clay, it favours the poorer lots
Least = Literal["cost", "good-clay"]


class Order(NamedTuple):
    """With no `tonnes`, it asks for the most that can be made. `least` is by default cost, if any is known."""

    grade: str
    tonnes: float | None = None
    least: Least | None = None


class Target(NamedTuple):
    """One end of a limit, and the margin that a blend keeps inside it."""

    variable: str
    end: Literal["min", "max"]
    limit: float
    margin: float
    margin_from: Literal["limits", "duplicates"] | None
    mixes: Mixing

    @property
    def sign(self) -> int:
        return 1 if self.end == "max" else -1

    @property
    def scale(self) -> float:
        return abs(self.limit) or 1

    def past(self, lot: Lot) -> float:
        """How far the lot's mean may lie past the limit. It is infinite for a blank, and for `>10` against a max."""
        mean = lot.summary(self.variable).mean
        return mean.high - self.limit if self.end == "max" else self.limit - mean.low


class LeftOut(NamedTuple):
    """`detail` names the variables, or for a doubt gives the lab's reason."""

    lot: str
    why: Literal["blank", "unbounded", "doubt", "tonnes", "cost"]
    detail: str = ""


class Shortfall(NamedTuple):
    """The best blend misses a target, with its margin, `by` this much."""

    target: Target
    by: float

    @property
    def best(self) -> float:
        return self.target.limit + self.target.sign * (self.by - self.target.margin)


class Obstacle(NamedTuple):
    """Why there is no blend. Easing any one of the shortfalls is enough, unless they must be eased `together`."""

    usable_tonnes: float
    most_tonnes: float = 0
    shortfalls: Sequence[Shortfall] = ()
    together: bool = False


@dataclass(frozen=True)
class Blend:
    """`parts` has the tonnes to take from each pile.

    With an `obstacle` there are none, and `binding` is of the most that can be made.
    """

    contract: Contract
    order: Order
    targets: list[Target]
    left_out: list[LeftOut]
    parts: list[tuple[Pile, float]] = field(default_factory=list)
    binding: list[Target] = field(default_factory=list)
    obstacle: Obstacle | None = None

    @cached_property
    def tonnes(self) -> float:
        return _sum([tonnes for _, tonnes in self.parts])

    @property
    def cost(self) -> float | None:
        costs = [pile.cost * tonnes for pile, tonnes in self.parts if pile.cost is not None]
        return _sum(costs) if costs and len(costs) == len(self.parts) else None

    @property
    def good_tonnes(self) -> float:
        return _sum([tonnes for pile, tonnes in self.parts if _is_good(pile.lot, self.targets)])

    @cached_property
    def values(self) -> dict[str, float | None]:
        """Each variable's mean by mass, unless a part has a blank in it."""
        names, total = self.parts[0][0].lot.summaries if self.parts else {}, self.tonnes
        means = {
            name: _sum([pile.lot.summaries[name].value * tonnes / total for pile, tonnes in self.parts])
            for name in names
        }
        return {name: None if math.isnan(mean) else mean for name, mean in means.items()}

    def value_of(self, variable: str) -> float | None:
        return value_for(variable, self.values)

    @property
    def estimates(self) -> list[str]:
        """The variables whose means by mass are only a guide, whether or not they have limits."""
        limits = self.contract.limits
        return [name for name in self.values if limits and limits.property_of(name).mixes != "by mass"]

    @property
    def to_confirm(self) -> list[str]:
        """The limited variables that do not mix by mass, so that only a test of the blend can tell."""
        return list(dict.fromkeys(each.variable for each in self.targets if self.parts and each.mixes != "by mass"))

    @cached_property
    def grading(self) -> Grading | None:
        """What the model makes of the blend's values."""
        if not ((model := self.contract.model) and self.parts):
            return None
        names = [each.name for each in model.variables]
        values = np.array([list(map(self.value_of, names))], float)
        return grade(model, Samples(["blend"], names, values, np.zeros(values.shape, bool), [""], [""]))[0]


def plan_blend(contract: Contract, stock: Stock, order: Order) -> Blend:
    assert contract.limits
    order = _settled(order, contract.limits, stock)
    targets = _targets(contract.limits, contract.grade_limits[order.grade], stock.repeatabilities)
    held = [pile for pile in stock.piles if pile.tonnes != 0]
    faults = [_fault(pile, targets, order) for pile in held]
    piles = [pile for pile, fault in zip(held, faults, strict=True) if not fault]
    blend = Blend(contract, order, targets, list(filter(None, faults)))
    if not piles:
        return replace(blend, obstacle=Obstacle(0))
    excess = np.array([[(each.past(pile.lot) + each.margin) / each.scale for pile in piles] for each in targets])
    mix = Mix(excess, np.array([pile.tonnes for pile in piles]), order.tonnes)
    amounts, binding = _best(mix, _prices(piles, targets, excess, order.least), targets)
    if not any(amounts):
        most, binding = _best(replace(mix, order=None), -np.ones(len(piles)), targets)
        return replace(blend, binding=binding, obstacle=_obstacle(mix, targets, _sum(most)))
    parts = [(pile, tonnes) for pile, tonnes in zip(piles, amounts, strict=True) if tonnes]
    return replace(blend, parts=parts, binding=binding)


def _best(mix: Mix, prices: Floats, targets: list[Target]) -> tuple[list[float], list[Target]]:
    """The rounded tonnes of each pile, and the targets that bind. Both are empty if there is no blend."""
    if (optimum := mix.cheapest(prices)) is None or (amounts := mix.weighable(prices, optimum)) is None:
        return [], []
    return amounts.tolist(), list(compress(targets, mix.binding(optimum)))


def _settled(order: Order, limits: Limits, stock: Stock) -> Order:
    name, has_costs = limits.grade_named(order.grade), any(pile.cost is not None for pile in stock.piles)
    if order.tonnes is None:
        return Order(name)
    if not LEAST_TONNES <= order.tonnes <= MOST_TONNES:
        raise InputError("An order must be from 0.001 to 100,000,000 tonnes. Leave it out to make the most.")
    if order.least == "cost" and not has_costs:
        raise InputError("No lot has a cost. Give each its cost for a tonne, or ask for the least good clay.")
    return Order(name, round(order.tonnes, 3), order.least or ("cost" if has_costs else "good-clay"))


def _targets(limits: Limits, of_grade: dict[str, Limit], from_duplicates: dict[str, float]) -> list[Target]:
    targets = []
    for variable, limit in of_grade.items():
        known = limits.property_of(variable)
        deviation = value_for(variable, from_duplicates) if known.repeatability is None else known.repeatability
        source: Literal["limits", "duplicates"] = "duplicates" if known.repeatability is None else "limits"
        rest = MARGIN_DEVIATIONS * (deviation or 0), None if deviation is None else source, known.mixes or "by mass"
        if limit.min is not None:
            targets.append(Target(variable, "min", limit.min, *rest))
        if limit.max is not None:
            targets.append(Target(variable, "max", limit.max, *rest))
    return targets


def _fault(pile: Pile, targets: list[Target], order: Order) -> LeftOut | None:
    lot = pile.lot
    if pile.tonnes is None or not 0 < pile.tonnes <= MOST_TONNES:
        return LeftOut(lot.name, "tonnes")
    if unknown := {each.variable: lot.summary(each.variable) for each in targets if not math.isfinite(each.past(lot))}:
        blanks = [name for name, own in unknown.items() if math.isnan(own.value) and not own.most.is_undetected]
        return LeftOut(lot.name, "blank" if blanks else "unbounded", ", ".join(blanks or unknown))
    if lot.ungraded:
        return LeftOut(lot.name, "doubt", "; ".join(dict.fromkeys(lot.ungraded.values())))
    if order.least == "cost" and (pile.cost is None or not math.isfinite(pile.cost)):
        return LeftOut(lot.name, "cost")
    return None


def _is_good(lot: Lot, targets: list[Target]) -> bool:
    """Good clay is a lot whose means meet the grade with no blending."""
    return all(each.past(lot) <= 0 for each in targets)


def _prices(piles: list[Pile], targets: list[Target], excess: Floats, least: Least | None) -> Floats:
    if not least:
        return -np.ones(len(piles))
    if least == "cost":
        return np.array([pile.cost for pile in piles])
    purity = np.argsort(np.argsort(-excess.max(axis=0), kind="stable")) / len(piles)
    return np.asarray(np.array([_is_good(pile.lot, targets) for pile in piles]) + TIE_BREAK * purity)


def _obstacle(mix: Mix, targets: list[Target], most_tonnes: float) -> Obstacle:
    usable_tonnes = _sum(mix.stock.tolist())
    excesses, together = (mix if (mix.order or 0) <= usable_tonnes else replace(mix, order=None)).shortfalls()
    shortfalls = [Shortfall(targets[at], excess * targets[at].scale) for at, excess in excesses.items()]
    return Obstacle(usable_tonnes, most_tonnes, shortfalls, together)


def _sum(terms: list[float]) -> float:
    return rounded(math.fsum(terms))
