"""The linear programmes of a blend, and its rounding to amounts that can be weighed."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.optimize import linprog

from models.documents import Bools, Floats
from models.errors import InputError

STEPS_PER_TONNE = (10, 100, 1000)
ROUNDING_LOSS = 0.001  # if rounding loses a greater share of the optimum, a finer step is tried
MOST_ROUNDED_BOTH_WAYS, TIGHTENINGS = 12, 6
SOLVER_ERROR, SUM_ERROR = 1e-6, 1e-13


@dataclass(frozen=True)
class Mix:
    """Amounts meet the limits if `excess @ amounts <= 0`, lie within the `stock`, and add up to any `order`.

    `excess` is shaped (limits, lots), and says how far each lot lies past each limit, as a share of that limit.
    """

    excess: Floats
    stock: Floats
    order: float | None = None

    def cheapest(self, prices: Floats, room: Floats | float = 0) -> Floats | None:
        """The amounts with the least sum of prices, if any keep this `room` inside each limit."""
        return _solved(prices, self.excess, room, self.stock, np.ones(len(prices)), self.order)

    def binding(self, amounts: Floats) -> Bools:
        return np.asarray(self.excess @ amounts > -SOLVER_ERROR * amounts.sum())

    def weighable(self, prices: Floats, optimum: Floats) -> Floats | None:
        """Rounded amounts that still meet the limits, stock and order: in tenths of a tonne, or finer if need be."""
        found, good_enough = [], prices @ optimum + ROUNDING_LOSS * abs(prices @ optimum)
        for steps in STEPS_PER_TONNE:
            order = self.order and round(self.order * steps, 6)
            if order and order % 1:
                continue
            whole = Mix(self.excess, np.floor(np.round(self.stock * steps, 6)), order)._in_whole_numbers(prices)
            if whole is not None and whole.any():
                found.append(whole / steps)
                if prices @ found[-1] <= good_enough:
                    break
        return min(found, key=lambda amounts: float(prices @ amounts), default=None)

    def _in_whole_numbers(self, prices: Floats) -> Floats | None:
        """An optimum uses all or none of most lots. Round the rest both ways, and ask for more room if none will do."""
        room = np.zeros(len(self.excess))
        for _ in range(TIGHTENINGS):
            if (amounts := self.cheapest(prices, room)) is None:
                break
            nearest = np.round(amounts)
            off = np.abs(amounts - nearest)
            split = np.argsort(-off)[: min(np.sum(off > SOLVER_ERROR), MOST_ROUNDED_BOTH_WAYS)]
            moves = np.array(list(product((0, 1), repeat=len(split)))) * np.sign(amounts - nearest)[split]
            totals = nearest.sum() + moves.sum(axis=1)
            is_past = self.excess @ nearest + moves @ self.excess[:, split].T > SUM_ERROR * totals[:, None]
            if (fits := ~is_past.any(axis=1) & (totals == (self.order or totals))).any():
                nearest[split] += min(moves[fits], key=lambda move: float(move @ prices[split]))
                return nearest
            room += is_past.any(axis=0) * (np.abs(self.excess[:, split]).sum(axis=1) / 4 + SOLVER_ERROR)
        return None

    def shortfalls(self) -> tuple[dict[int, float], bool]:
        """The least excess of each limit that is in the way, and whether all those must give way together.

        They must only if no single one is enough. With no order, any shares of the lots may be tried.
        """
        stock = self.stock / self.order if self.order else np.ones(len(self.stock))
        shares, (limits, lots), alone = Mix(self.excess, stock, 1), self.excess.shape, {}
        for place, own in enumerate(self.excess):
            if (best := replace(shares, excess=np.delete(self.excess, place, 0)).cheapest(own)) is not None:
                alone[place] = float(own @ best)
        if alone:
            return {place: excess for place, excess in alone.items() if excess > 0}, False
        is_easing = np.repeat([0.0, 1.0], [lots, limits])
        rows, most = np.hstack([self.excess, -np.eye(limits)]), np.append(stock, np.full(limits, np.inf))
        eased = _solved(is_easing, rows, 0, most, 1 - is_easing, 1)
        return {} if eased is None else {at: by for at, by in enumerate(eased[lots:].tolist()) if by > 0}, True


def _solved(
    prices: Floats, rows: Floats, room: Floats | float, most: Floats, counted: Floats, total: float | None
) -> Floats | None:
    found = linprog(
        prices / (np.abs(prices).max() or 1),
        rows,
        np.zeros(len(rows)) - room,
        *(([counted], [total]) if total else (None, None)),
        bounds=np.column_stack([np.zeros(len(most)), most]),
        method="highs-ds",  # the simplex method ends on a vertex, where few lots are split
        options={"presolve": False},  # with so few rows, it takes longer than it saves
    )
    if found.status not in (0, 2):  # solved, or shown to have no solution
        raise InputError(f"No blend could be worked out. Check the stock for values out of scale. {found.message}")
    return np.clip(found.x, 0, most) if found.success else None
