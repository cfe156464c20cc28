"""A yard block's outside: its true shape, and a phone's scan of it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.spatial.transform import Rotation

from models.documents import Array, Floats
from models.physics.legendre import legendre_table
from models.physics.shape import OTHER_AXES, Shape, SizeMm
from models.simulation.fields import draw_field


class Finish(NamedTuple):
    """The first three are standard deviations, as shares of the block's mean side."""

    tape_error: float
    corner_stray: float
    waviness: float
    broken_corner_chance: float


FINISHES = {
    "sawn": Finish(0.002, 0.002, 0.0003, 0),
    "squared": Finish(0.006, 0.01, 0.006, 0.25),
    "rough": Finish(0.012, 0.018, 0.015, 0.5),
}
FACE_DEGREE = 9
SCAN_POINTS_PER_FACE, SCAN_NOISE_M, SCAN_SCALE_ERROR = 6000, 0.003, 0.002
# The gap under the block, and how far around it the ground is scanned, as shares of its mean side.
GROUND_GAP, GROUND_REACH = 0.08, 0.5


def mean_side_m(shape: Shape) -> float:
    return float(shape.size_m.prod() ** (1 / 3))


def draw_shape(taped_mm: SizeMm, finish: Finish, rng: np.random.Generator) -> Shape:
    """A block that was taped at this size. Its nominal box runs through the middle of each unbroken face."""
    side_m = mean_side_m(Shape(taped_mm))
    size_m = np.array(taped_mm) / 1000 + rng.normal(0, finish.tape_error * side_m, 3)
    nodes, weights = legendre.leggauss(2 * FACE_DEGREE)
    places = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1)
    to_series = legendre_table(nodes, FACE_DEGREE)[0].T * weights / 2
    blend = (1 + np.outer(nodes, (-1, 1))) / 2

    shifts_m = np.empty((3, 2, len(nodes), len(nodes)))
    for axis, end in np.ndindex(3, 2):
        waves = draw_field(rng, 2, 0.4 * side_m, 1.6 * side_m)(places * size_m.take(OTHER_AXES[axis]) / 2)
        shift = finish.waviness * waves + blend @ rng.normal(0, finish.corner_stray, (2, 2)) @ blend.T
        shifts_m[axis, end] = side_m * (shift - weights @ shift @ weights / 4)

    if rng.random() < finish.broken_corner_chance:
        corner, reach_m = rng.choice((-1, 1), 3), rng.uniform(0.25, 0.5) * size_m.min()
        slope = rng.uniform(0.15, 0.25)  # a steeper break would fold the map
        for axis, others in enumerate(OTHER_AXES):
            from_corner_m = np.abs(places - corner.take(others)) @ size_m.take(others) / 2
            shifts_m[axis, int(corner[axis] > 0)] -= corner[axis] * slope * np.maximum(reach_m - from_corner_m, 0)
    return Shape(tuple((1000 * size_m).tolist()), Array.of(1000 * to_series @ shifts_m @ to_series.T))


def draw_scan(shape: Shape, rng: np.random.Generator) -> Floats:
    """Points on the five faces in view and on the ground, in metres, with y up and any origin and heading."""
    places = rng.uniform(-1, 1, (5, SCAN_POINTS_PER_FACE, 3))
    for face, (axis, end) in zip(places, [(0, -1), (0, 1), (1, -1), (1, 1), (2, 1)], strict=True):
        face[:, axis] = end
    side_m, plan_m = mean_side_m(shape), shape.size_m[:2]
    ground_m = rng.uniform(-GROUND_REACH * side_m, plan_m + GROUND_REACH * side_m, (3 * SCAN_POINTS_PER_FACE, 2))
    ground_m = ground_m[((ground_m < 0) | (ground_m > plan_m)).any(axis=1)]
    heights_m = side_m * (0.005 * draw_field(rng, 2, 0.2 * side_m, 2 * side_m)(ground_m) - GROUND_GAP)
    points_m = np.vstack([shape.points_m(places.reshape(-1, 3)), np.column_stack([ground_m, heights_m])])
    points_m = points_m * rng.normal(1, SCAN_SCALE_ERROR) + rng.normal(0, SCAN_NOISE_M, points_m.shape)
    to_phone = Rotation.from_euler("zx", [rng.uniform(0, 360), -90], degrees=True)
    return rng.permutation(to_phone.apply(points_m) + rng.uniform(-3, 3, 3))


def write_scan(path: Path, points_m: Floats) -> None:
    """As a binary PLY file."""
    columns = "".join(f"property float {name}\n" for name in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\ncomment simulated\nelement vertex {len(points_m)}\n{columns}"
    path.write_bytes(f"{header}end_header\n".encode() + points_m.astype("<f4").tobytes())
