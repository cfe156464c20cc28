"""Finds the straight cuts that free the best pieces from a region.

A box is cut into strips across one axis, and clear pieces are then taken off each strip's sides. Narrow strips let the
pieces step along a slanting crack.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise, permutations, product
from typing import NamedTuple

import msgspec
import numpy as np

from models.documents import Floats
from models.impact.found_crack import Point
from models.sawing.boxes import corners, section_m2, sides_mm, sliced
from models.sawing.region import Region

STEPS = 20  # a strip may end at this many even steps along the box
# A cut is made only if it gains this share of what the box would be worth if sound.
LEAST_GAIN = 0.015
ORDERS = list(permutations(range(3)))


class Cut(msgspec.Struct, frozen=True):
    """A cut square to an axis, right through the part of the block that lies between two corners."""

    axis: int
    position_mm: float
    """The middle of its width."""
    low_mm: Point
    high_mm: Point

    @property
    def area_m2(self) -> float:
        return float(section_m2(np.array([self.low_mm, self.high_mm]), self.axis))


class Division(NamedTuple):
    cuts: list[Cut]
    pieces: list[Floats]


class Terms(NamedTuple):
    """The value of each of an array of crack-free boxes, and the cost of a cut."""

    worth: Callable[[Floats], Floats]
    cost_per_cut: float = 0
    cost_per_m2: float = 0

    def cost(self, boxes: Floats, axis: int) -> Floats:
        return self.cost_per_cut + self.cost_per_m2 * section_m2(boxes, axis)


class Peel(NamedTuple):
    """One cut in each of many boxes. Its gain is 0 where it is not made."""

    axis: int
    positions_mm: Floats
    through: Floats
    pieces: Floats
    gains: Floats


def peels(boxes: Floats, bounds: Floats, order: tuple[int, ...], terms: Terms, width_mm: float) -> Iterator[Peel]:
    """Cut the crack-free stone off each side of each box in turn, wherever it is worth more than the cut."""
    for axis, side in product(order, (0, 1)):
        faces_mm, inward_mm = bounds[:, side, axis], width_mm * (1 - 2 * side)
        pieces, rest = boxes.copy(), boxes.copy()
        pieces[:, 1 - side, axis] = faces_mm
        gains = np.fmax(terms.worth(pieces) - terms.cost(boxes, axis), 0)
        yield Peel(axis, faces_mm + inward_mm / 2, boxes, pieces, gains)
        rest[gains > 0, side, axis] = faces_mm[gains > 0] + inward_mm
        boxes = rest


def peeled_worth(boxes: Floats, bounds: Floats, terms: Terms, width_mm: float) -> Floats:
    """What each box yields in each of the `ORDERS`. A clear box is kept whole."""
    gains = [sum(peel.gains for peel in peels(boxes, bounds, order, terms, width_mm)) for order in ORDERS]
    return np.where(np.isnan(bounds[:, 0, 0]), terms.worth(boxes), np.array(gains))


class Divider:
    """Searches all strips of a box for the best cuts. It holds each strip, and the crack region's bounds within it."""

    def __init__(self, box: Floats, region: Region, width_mm: float, thinnest_mm: float) -> None:
        self.box, self.width_mm, self.thinnest_mm = box, width_mm, thinnest_mm
        whole = region.bounds(box[None], 0)[0]
        strips, bounds = [], []
        self.spans: list[tuple[int, float, float]] = []  # each strip's axis, and the places that it lies between
        for axis in range(3):
            places_mm = self._places_mm(axis, whole[:, axis])
            ends, starts = np.tril_indices(len(places_mm), -1)
            lows_mm, highs_mm = places_mm[starts] + width_mm / 2, places_mm[ends] - width_mm / 2
            strips.append(sliced(box, axis, lows_mm, highs_mm))
            bounds.append(region.bounds(strips[-1], axis))
            self.spans += [(axis, start, end) for start, end in places_mm[np.column_stack([starts, ends])].tolist()]
        self.strips, self.bounds = np.concatenate(strips), np.concatenate(bounds)

    def _places_mm(self, axis: int, region_mm: Floats) -> Floats:
        """Where a cut may go. The first and the last lie just outside the box, and stand for its faces."""
        low, high = self.box[:, axis]
        outward_mm = np.array([-0.5, 0.5]) * self.width_mm
        thinnest_mm = np.array([np.ceil(low + self.thinnest_mm), np.floor(high - self.thinnest_mm)])
        inner = np.r_[np.linspace(low, high, STEPS + 1)[1:-1].round(), region_mm - outward_mm, thinnest_mm - outward_mm]
        inner = inner[(low + self.width_mm < inner) & (inner < high - self.width_mm)]
        return np.unique(np.r_[inner, self.box[:, axis] + outward_mm])

    def terms(self, worth: Callable[[Floats], Floats], cost_per_m2: float = 0) -> Terms:
        """Terms under which a thin piece is worth nothing, and a small gain is not worth a cut."""
        return Terms(
            lambda boxes: np.where(sides_mm(boxes).min(axis=-1) >= self.thinnest_mm, worth(boxes), 0),
            LEAST_GAIN * max(float(worth(self.box)), 0),
            cost_per_m2,
        )

    def split(self, terms: Terms) -> Division:
        """The best row of strips, by dynamic programming over the places where they end."""
        by_order = peeled_worth(self.strips, self.bounds, terms, self.width_mm)
        costs = [float(terms.cost(self.box, axis)) for axis in range(3)]
        rows: list[dict[float, tuple[float, list[int]]]] = [{}, {}, {}]
        for strip, ((axis, start, end), worth) in enumerate(zip(self.spans, by_order.max(0).tolist(), strict=True)):
            total, row = rows[axis].get(start, (costs[axis], []))  # the first strip needs no cut before it
            total += worth - costs[axis]
            if end not in rows[axis] or total > rows[axis][end][0] + 1e-9:
                rows[axis][end] = total, [*row, strip]
        _, row = max((each[max(each)] for each in rows), key=lambda best: (round(best[0], 9), -len(best[1])))
        cuts = [
            Cut(*self.spans[strip][:2], *corners(np.array([self.strips[before, 0], self.box[1]])))
            for before, strip in pairwise(row)
        ]
        pieces = []
        for strip in row:
            box, bounds, order = self.strips[[strip]], self.bounds[[strip]], ORDERS[by_order[:, strip].argmax()]
            if np.isnan(bounds).all() and terms.worth(box)[0] > 0:
                pieces.append(box[0])
            for peel in peels(box, bounds, order, terms, self.width_mm):
                if peel.gains[0] > 0:
                    cuts.append(Cut(peel.axis, float(peel.positions_mm[0]), *corners(peel.through[0])))
                    pieces.append(peel.pieces[0])
        return Division(cuts, pieces)

    def trim(self, terms: Terms) -> Division:
        """The best single piece: a clear strip, or what lies to one side of the region in a strip."""
        sides = [self.strips[np.isnan(self.bounds[:, 0, 0])]]
        for axis, side in product(range(3), (0, 1)):
            sides.append(self.strips.copy())
            sides[-1][:, 1 - side, axis] = self.bounds[:, side, axis]
        pieces = np.concatenate(sides)
        costs = sum((pieces != self.box)[:, :, axis].sum(axis=1) * terms.cost(self.box, axis) for axis in range(3))
        gains = np.fmax(terms.worth(pieces) - costs, 0)
        if not gains.any():
            return Division([], [])
        piece, rest, cuts = pieces[gains.argmax()], self.box.copy(), []
        for side, axis in np.argwhere(piece != self.box).tolist():
            cuts.append(Cut(axis, float(piece[side, axis]) + self.width_mm * (side - 0.5), *corners(rest)))
            rest[side, axis] = piece[side, axis]
        return Division(cuts, [piece])
