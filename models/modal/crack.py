"""A crack, as a disc whose faces part under the traction on them.

They are held by a spring, which stands for whatever bridges them, and by the stone around. Their parting adds to the
block's static flexibility, so it holds for a large crack too. Compliance is given as the length of stone that would
stretch as much.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.special import expit

from models.documents import Floats
from models.physics.body import Body
from models.physics.shape import Shape, turned_places
from models.physics.stiffness import as_tensor

# The middle of an open disc of radius a gives way like 8 a / π of stone, less a little for Poisson's ratio.
OPEN_LENGTH = 2.4
POINTS_ACROSS, CUT_POINTS, SLOPE_STEP = 12, 60, 0.005
# The plane-strain modulus over 4 π, as a share of Young's modulus.
RESISTANCE = 1.08 / (4 * np.pi)
_RIM = np.array([[np.cos(turn), np.sin(turn)] for turn in np.arange(48) * np.pi / 24])
# The unknowns: three shifts, two tilts, and the logarithms of radius, spring, shear, freedom and loss.
UNKNOWNS = 10
SHIFT, TILT, SIZES = slice(0, 3), slice(3, 5), slice(5, 10)


@dataclass(frozen=True)
class Crack:
    """A disc, of which only the part inside the block counts.

    spring_m : the compliance of what bridges the faces, which is huge for an open crack
    shear : its compliance in shear, over that in tension
    freedom : how much more it opens than it would deep inside a large body
    loss : the share of the energy in it that each radian of a cycle loses
    """

    centre_m: Floats
    normal: Floats
    radius_m: float
    spring_m: float
    shear: float = 1.5
    freedom: float = 1.2
    loss: float = 0.03

    @cached_property
    def frame(self) -> Floats:
        """Two unit vectors in its plane, and its normal."""
        first = np.eye(3)[np.abs(self.normal).argmin()]
        first = first - self.normal * (first @ self.normal)
        first /= np.linalg.norm(first)
        x, y, z = self.normal
        return np.array([first, np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]) @ first, self.normal])

    @property
    def logs(self) -> Floats:
        """The logarithms of the unknowns that must stay positive."""
        return np.log([self.radius_m, self.spring_m, self.shear, self.freedom, self.loss])

    def moved(self, step: Floats, pivot_m: Floats) -> "Crack":
        """The crack after a change of its unknowns. It tilts about a point in its plane."""
        tilt = step[TILT] @ self.frame[:2]
        normal = (self.normal + tilt) / np.linalg.norm(self.normal + tilt)
        arm_m = self.centre_m - pivot_m
        centre_m = pivot_m + arm_m - normal * (arm_m @ normal) + step[SHIFT] @ self.frame
        return Crack(centre_m, normal, *np.exp(self.logs + step[SIZES]).tolist())

    def turned(self, quarters: int, shape: Shape) -> "Crack":
        """The crack that lies in the same place on the rig, once the rig has been turned on its block."""
        place = turned_places(2 * self.centre_m / shape.size_m - 1, quarters)
        return replace(self, centre_m=(place + 1) / 2 * shape.size_m, normal=turned_places(self.normal, quarters))

    def mirror_images(self, shape: Shape) -> list["Crack"]:
        """The crack reflected in one or more of the block's middle planes."""
        signs, middle_m = 1 - 2 * np.indices((2, 2, 2)).reshape(3, -1).T[1:], shape.size_m / 2
        return [
            replace(self, centre_m=middle_m + each * (self.centre_m - middle_m), normal=each * self.normal)
            for each in signs
        ]

    def carried(self, quarters: int, shape: Shape) -> "Crack":
        """The same crack in the same stone, once the block itself has been turned."""
        centre_m = turned_places(self.centre_m - shape.size_m / 2, quarters) + shape.turned(quarters).size_m / 2
        return replace(self, centre_m=centre_m, normal=turned_places(self.normal, quarters))

    def whole_plane(self, shape: Shape) -> "Crack":
        """The crack in the same plane that runs right across a block."""
        return replace(self, radius_m=2 * float(np.linalg.norm(shape.size_m) + np.linalg.norm(self.centre_m)))

    def cut(self, shape: Shape) -> tuple[Floats, float]:
        """Points that cover the disc's part inside a block evenly, and the area of each in square metres."""
        reach_m, middle_m = float(np.linalg.norm(shape.size_m)) / 2, shape.size_m / 2
        nearest_m = middle_m + self.normal * ((self.centre_m - middle_m) @ self.normal)
        origin_m, reach_m = (self.centre_m, self.radius_m) if self.radius_m < reach_m else (nearest_m, reach_m)
        flat_m = (np.indices((CUT_POINTS,) * 2).reshape(2, -1).T + 0.5) * 2 * reach_m / CUT_POINTS - reach_m
        points_m = origin_m + flat_m @ self.frame[:2]
        points_m = points_m[np.linalg.norm(points_m - self.centre_m, axis=1) < self.radius_m]
        points_m = points_m[(np.abs(points_m - middle_m) < 1.2 * middle_m).all(axis=1)]
        if len(points_m):
            points_m = points_m[(np.abs(shape.places_of(points_m, 2)) < 1).all(axis=1)]
        return points_m, (2 * reach_m / CUT_POINTS) ** 2

    def lengths_m(self, distances_m: Floats, cell_m: float) -> Floats:
        """The compliance at distances from the centre, smoothed over cells of a given width."""
        inward_m = cell_m / 4 * np.logaddexp(0, 4 * (self.radius_m - distances_m) / cell_m)
        open_m = OPEN_LENGTH * self.freedom * np.sqrt(inward_m * (self.radius_m + distances_m))
        return open_m * self.spring_m / (open_m + self.spring_m) * expit(6 * (self.radius_m - distances_m) / cell_m)


class Section:
    """A crack cut into cells within one body.

    flexibility : (modes, modes), the compliance that it adds, multiplied by the modal stiffness on each side
    pivot_m : the centroid of its part inside the body
    """

    def __init__(self, body: Body, crack: Crack) -> None:
        self.crack, self._body, size_m = crack, body, body.shape.size_m
        corners_m = (np.indices((2, 2, 2)).reshape(3, -1).T * 1.06 - 0.03) * size_m
        low_m, high_m = _extent_in_plane((corners_m - crack.centre_m) @ crack.frame.T)
        low_m, high_m = np.maximum(low_m, -1.1 * crack.radius_m), np.minimum(high_m, 1.1 * crack.radius_m)
        cells_m = np.maximum(high_m - low_m, 1e-3 * size_m.min()) / POINTS_ACROSS
        flat_m = low_m + (np.indices((POINTS_ACROSS,) * 2).reshape(2, -1).T + 0.5) * cells_m
        points_m, distances_m = crack.centre_m + flat_m @ crack.frame[:2], np.linalg.norm(flat_m, axis=1)
        rim_m = crack.radius_m * _RIM
        places, rim_places = np.split(
            body.shape.places_of(np.vstack([points_m, crack.centre_m + rim_m @ crack.frame[:2]]), 2), [len(flat_m)]
        )
        # A cell's share that lies in the block changes smoothly, over the depth that the cell spans across each face.
        depths_m, cell_m = np.linalg.norm(cells_m[:, None] * crack.frame[:2], axis=0) + 0.02 * size_m, cells_m.mean()
        inside, rim_inside = (
            expit(2.5 * (1 - np.abs(each)) * size_m / depths_m).prod(axis=1) for each in (places, rim_places)
        )
        areas_m2 = inside * expit(6 * (crack.radius_m - distances_m) / cell_m) * cells_m.prod() + 1e-12
        kept, self.pivot_m = areas_m2 >= 0.01 * areas_m2.max(), np.average(points_m, 0, areas_m2)
        self._areas_m2, flat_m = areas_m2[kept], flat_m[kept]
        self._resistance = _resistance(flat_m, self._areas_m2, rim_m, rim_inside, cell_m)
        gradients = body.at(places[kept].clip(-1, 1))[1].reshape(kept.sum(), 9, -1)
        pulls = (crack.frame[:, :, None] * crack.normal).reshape(3, 9) @ as_tensor(body.stiffness)
        self._loads = (
            pulls.astype(np.float32)
            @ gradients
            * (self._areas_m2 / body.volume_m3**0.5).astype(np.float32)[:, None, None]
        )
        self.flexibility = self._flexibility(crack)

    @cached_property
    def slopes(self) -> Floats:
        """The flexibility's finite differences in each unknown but the loss, shaped (unknowns - 1, modes, modes)."""
        sizes = np.where(np.arange(UNKNOWNS) < SHIFT.stop, self._body.shape.size_m.mean(), 1) * SLOPE_STEP
        slopes = []
        for unknown, step in enumerate(np.diag(sizes)[:-1]):
            crack = self.crack.moved(step, self.pivot_m)
            moved = Section(self._body, crack).flexibility if unknown <= SIZES.start else self._flexibility(crack)
            slopes.append((moved - self.flexibility) / np.float32(sizes[unknown]))
        return np.array(slopes)

    def _flexibility(self, crack: Crack) -> Floats:
        """The flexibility of a crack on these same cells, with its own spring, shear and freedom."""
        factor = np.linalg.cholesky(self._resistance / crack.freedom + np.diag(self._areas_m2 / crack.spring_m))
        loads = self._loads * np.sqrt([crack.shear, crack.shear, 1.0], dtype=np.float32)[:, None]
        rows = scipy.linalg.solve_triangular(
            factor.astype(np.float32), loads.reshape(len(loads), -1), lower=True, check_finite=False
        )
        rows = rows.reshape(3 * len(loads), -1)
        return rows.T @ rows


def _resistance(flat_m: Floats, areas_m2: Floats, rim_m: Floats, rim_inside: Floats, cell_m: float) -> Floats:
    """The stiffness with which the stone around a crack resists its cells' openings.

    In an elastic solid, any two points resist a difference in opening by the inverse cube of their distance. Beyond the
    rim there is no opening, and beyond the block there is no stone.
    """
    squares = ((flat_m[:, None] - flat_m) ** 2).sum(axis=2) + np.eye(len(flat_m))
    ties = np.outer(areas_m2, areas_m2) / (squares * np.sqrt(squares))
    to_rim = (rim_m - flat_m[:, None]) @ np.array([1, 1j])
    arcs = np.abs(np.angle(np.roll(to_rim, -1, axis=1) * np.roll(to_rim, 1, axis=1).conj())) / 2
    held = areas_m2 * (arcs / np.hypot(np.abs(to_rim), cell_m / 4) @ rim_inside)
    return RESISTANCE * (np.diag(ties.sum(axis=1) + held) - ties)


def _extent_in_plane(corners: Floats) -> tuple[Floats, Floats]:
    """The bounds of a box's section, from its corners in the plane's own axes."""
    above, below = corners[corners[:, 2] > 0], corners[corners[:, 2] <= 0]
    if not (len(above) and len(below)):
        return corners[:, :2].min(axis=0), corners[:, :2].max(axis=0)
    shares = above[:, None, 2:] / (above[:, None, 2:] - below[:, 2:])
    crossings = (above[:, None] * (1 - shares) + below * shares).reshape(-1, 3)[:, :2]
    return crossings.min(axis=0), crossings.max(axis=0)
