"""The stone that may hold a crack, given how far off its report may be."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from models.documents import Floats
from models.impact.found_crack import FoundCrack

# Growing by a polygon of this many sides overshoots the circle by under 4 %.
ROUND_SIDES = 12
# A crack over this share of its plane's section may leave too little stone to hold the block together.
PARTING_SHARE = 0.8
LEAST_MARGIN_MM = 1  # so that the region always has a volume
MOST_DEGREES = 89


class Region(NamedTuple):
    """A convex solid, which may be empty. Its edges are pairs of indexes of its points."""

    points_mm: Floats
    edges: np.typing.NDArray[np.intp]

    @classmethod
    def around(cls, crack: FoundCrack | None, box: Floats) -> "Region":
        """The convex hull of a crack, grown by the error bounds on its edge, place and tilt, and clipped to a box."""
        if crack is None:
            return cls._hull(np.empty((0, 3)))
        frame, flat_mm = plane_frame(np.array(crack.normal)), _grown_outline(crack).points
        slope = np.tan(np.radians(min(crack.within_degrees, MOST_DEGREES)))
        half_mm = max(crack.plane_within_mm, LEAST_MARGIN_MM) + slope * np.linalg.norm(flat_mm, axis=1)
        local_mm = np.concatenate([np.column_stack([flat_mm, side * half_mm]) for side in (-1, 1)])
        region = cls._hull(crack.middle_mm + local_mm @ frame)
        for axis in range(3):
            for sign, face_mm in zip((1, -1), box[:, axis], strict=True):
                inside = sign * (region.points_mm[:, axis] - face_mm) >= 0
                if not inside.all():
                    met_mm = region._crossings(axis, np.array([face_mm]))[0].T
                    region = cls._hull(np.concatenate([region.points_mm[inside], met_mm[~np.isnan(met_mm[:, 0])]]))
        return region

    @classmethod
    def _hull(cls, points_mm: Floats) -> "Region":
        if len(points_mm) < 4 or np.linalg.matrix_rank(points_mm - points_mm[0], tol=1e-3) < 3:
            return cls(np.empty((0, 3)), np.empty((0, 2), np.intp))
        triangles = ConvexHull(points_mm, qhull_options="QJ").simplices
        used, triangles = np.unique(triangles, return_inverse=True)
        pairs = np.sort(triangles.reshape(-1, 3))[:, [0, 1, 1, 2, 0, 2]].reshape(-1, 2)
        return cls(points_mm[used], np.column_stack(np.divmod(np.unique(pairs @ [len(used), 1]), len(used))))

    def _crossings(self, axis: int, planes_mm: Floats) -> Floats:
        """Where each edge meets each plane, or NaN. Shaped (planes, 3, edges)."""
        start, end = self.points_mm.T[:, self.edges[:, 0]], self.points_mm.T[:, self.edges[:, 1]]
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = (planes_mm[:, None] - start[axis]) / (end - start)[axis]
        return np.asarray(start + np.where((shares >= 0) & (shares <= 1), shares, np.nan)[:, None] * (end - start))

    def bounds(self, slices: Floats, axis: int) -> Floats:
        """The box, in whole mm, round its part in each slice across an axis. It is NaN where a slice is clear."""
        ends_mm, along_mm = slices[:, :, axis], self.points_mm[:, axis]
        planes_mm, plane_of = np.unique(ends_mm, return_inverse=True)
        met_mm = self._crossings(axis, planes_mm)
        between = (ends_mm[:, :1] <= along_mm) & (along_mm <= ends_mm[:, 1:])
        held_mm = np.where(between[:, None], self.points_mm.T, np.nan)

        def furthest(pick: np.ufunc) -> Floats:
            at_ends = pick.reduce(pick.reduce(met_mm, axis=2, initial=np.nan)[plane_of.reshape(-1, 2)], axis=1)
            return np.asarray(pick(at_ends, pick.reduce(held_mm, axis=2, initial=np.nan))).round(3)

        low, high = furthest(np.fmin), furthest(np.fmax)
        found = np.stack([np.floor(low), np.ceil(high)], axis=1)
        found[low[:, axis] == high[:, axis]] = np.nan  # it only touches an end
        return found


def plane_frame(normal: Floats) -> Floats:
    """Two unit vectors in a plane, and its unit normal, as rows."""
    normal = normal / np.linalg.norm(normal)
    first = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    first /= np.linalg.norm(first)
    return np.array([first, np.cross(normal, first), normal])


def compass(count: int) -> Floats:
    """Evenly spread unit vectors in a plane, in order."""
    turns = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(turns), np.sin(turns)])


def could_part(crack: FoundCrack, box: Floats) -> bool:
    """Whether the crack crosses the block, or would do so if it reached as far as it may."""
    if crack.crosses:
        return True
    steps_mm = np.linspace(-1, 1, 120) * np.linalg.norm(np.abs(box - crack.middle_mm).max(axis=0))
    flat_mm = np.stack(np.meshgrid(steps_mm, steps_mm), axis=-1).reshape(-1, 2)
    points_mm = crack.middle_mm + flat_mm @ plane_frame(np.array(crack.normal))[:2]
    section_mm = flat_mm[((box[0] <= points_mm) & (points_mm <= box[1])).all(axis=1)]
    sides = _grown_outline(crack).equations
    cracked = (section_mm @ sides[:, :2].T + sides[:, 2] <= 0).all(axis=1)
    return bool(cracked.sum() > PARTING_SHARE * len(section_mm))


def _grown_outline(crack: FoundCrack) -> ConvexHull:
    """In the crack's plane, from its middle."""
    flat_mm = (np.array(crack.outline_mm) - crack.middle_mm) @ plane_frame(np.array(crack.normal))[:2].T
    reach_mm = max(crack.edge_within_mm, LEAST_MARGIN_MM) / np.cos(np.pi / ROUND_SIDES)
    grown_mm = (flat_mm[:, None] + reach_mm * compass(ROUND_SIDES)).reshape(-1, 2)
    return ConvexHull(grown_mm[ConvexHull(grown_mm).vertices])
