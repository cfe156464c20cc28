"""Turns a fitted crack into the one that a result reports, with the bounds on its error."""

import math

import numpy as np
from scipy.spatial import ConvexHull

from models.documents import Floats
from models.impact.found_crack import FoundCrack, Point
from models.modal.crack import OPEN_LENGTH, Crack
from models.physics.shape import Shape

OUTLINE_CORNERS = 24
# A crack over this share of its plane's section leaves too little stone to hold the block together.
CROSSING_SHARE = 2 / 3
# It counts as open once the stone around holds it more than its spring does.
OPEN_SHARE = 0.8
# A fit's covariance is far too hopeful, since a real crack is no disc. So each bound is its first number for a perfect
# fit, and grows by its second for each unit of misfit. Lengths are shares of the block's mean side.
MIDDLE_BOUND, PLANE_BOUND, DEGREES_BOUND = (0.055, 1.0), (0.02, 0.7), (6, 130)
# The edge is the least certain part. Its bound is a share of the root of the area, and more for an open crack.
TIGHT_EDGE_SHARE, OPEN_EDGE_SHARE = 0.2, 0.45


def found_crack(crack: Crack, shape: Shape, misfit: float) -> FoundCrack | None:
    """The crack's outline and error bounds, or None if it lies outside the block."""
    points_m, cell_m2 = crack.cut(shape)
    whole_m, whole_cell_m2 = crack.whole_plane(shape).cut(shape)
    if len(points_m) < 10:
        return None
    area_m2, side_mm = len(points_m) * cell_m2, 1000 * float(shape.size_m.mean())
    if crosses := area_m2 > CROSSING_SHARE * len(whole_m) * whole_cell_m2:
        points_m, area_m2 = whole_m, len(whole_m) * whole_cell_m2
    is_open = not crosses and crack.spring_m > OPEN_SHARE * (crack.spring_m + OPEN_LENGTH * crack.radius_m)
    return FoundCrack(
        middle_mm=_point(1000 * points_m.mean(axis=0), 0),
        normal=_point(crack.normal, 6),
        area_m2=round(area_m2, 3),
        outline_mm=[_point(1000 * corner, 0) for corner in _outline(points_m, crack)],
        is_open=is_open,
        crosses=crosses,
        within_mm=round(side_mm * _bound(MIDDLE_BOUND, misfit)),
        within_degrees=round(_bound(DEGREES_BOUND, misfit), 1),
        plane_within_mm=round(side_mm * _bound(PLANE_BOUND, misfit)),
        edge_within_mm=round(
            1000 * math.sqrt(area_m2) * (OPEN_EDGE_SHARE if is_open else TIGHT_EDGE_SHARE) + side_mm * misfit
        ),
    )


def _bound(terms: tuple[float, float], misfit: float) -> float:
    return terms[0] + terms[1] * misfit


def _outline(points_m: Floats, crack: Crack) -> Floats:
    """The points that reach furthest in evenly spread directions, in order."""
    flat_m, turns = points_m @ crack.frame[:2].T, np.arange(OUTLINE_CORNERS) * 2 * np.pi / OUTLINE_CORNERS
    furthest = np.unique((flat_m @ [np.cos(turns), np.sin(turns)]).argmax(axis=0))
    return points_m[furthest[ConvexHull(flat_m[furthest], qhull_options="QJ").vertices]]


def _point(values: Floats, decimals: int) -> Point:
    x, y, z = values.round(decimals).tolist()
    return x, y, z
