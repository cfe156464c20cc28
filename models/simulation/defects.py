"""The twelve classes of the published experiment, and a quarry block's crack, as voids."""

import numpy as np

from models.physics.modes import Void
from models.physics.rig import Vector

# The axis that each is cut along, and its extent as a share of the block. These are the published
# 10 mm holes and 20 × 5 mm slots in a 70 × 50 × 220 mm piece, whose long edge is z.
_CUTS = {
    "hole_x": (0, (1, 10 / 50, 10 / 220)),
    "hole_y": (1, (10 / 70, 1, 10 / 220)),
    "crack_xy": (1, (20 / 70, 1, 5 / 220)),
    "crack_zy": (1, (5 / 70, 1, 20 / 220)),
    "crack_zx": (0, (1, 5 / 50, 20 / 220)),
}
_SINGLE = [f"{cut}_{depth}" for cut in _CUTS for depth in ("through", "half")]
LABELS = ["sound", *_SINGLE, "multiple"]
ALL_LABELS = [*LABELS, "crack"]
# The share of each side that a void keeps clear of.
_WALL = np.array([0.12, 0.15, 0.07])
# A crack's share of the section that it lies in, and its gap as a share of the side across it.
CRACK_SHARES, CRACK_GAP = (0.1, 0.5), 0.002


def draw_voids(label: str, size_m: Vector, rng: np.random.Generator, scale: float = 1) -> list[Void]:
    """Place a label's voids at random. `scale` widens or narrows them, and leaves their depth.

    The published classes call the block's long edge z, so on another block z trades names with that edge.
    """
    if label == "sound":
        return []
    if label == "crack":
        return [_draw_crack(size_m, scale, rng)]
    if label != "multiple":
        return [_draw_void(label, size_m, scale, (0, 1), rng)]
    # Each gets a stretch of the block to itself, so that no material is taken out twice.
    count = int(rng.integers(2, 4))
    return [_draw_void(rng.choice(_SINGLE), size_m, scale, (i / count, (i + 1) / count), rng) for i in range(count)]


def _draw_void(
    label: str, size_m: Vector, scale: float, stretch: tuple[float, float], rng: np.random.Generator
) -> Void:
    cut, depth = label.rsplit("_", 1)
    axis, shares = _CUTS[cut]
    extent = scale * np.array(shares)
    extent[axis] = 0.5 if depth == "half" else 1
    least = np.array([0, 0, stretch[0]]) + _WALL
    low = rng.uniform(least, np.maximum(np.array([1, 1, stretch[1]]) - _WALL - extent, least))
    low[axis] = rng.choice([0, 1 - extent[axis]])
    # A block that is nearly as long in z keeps its names, so that size errors never turn the voids.
    axes, long = [0, 1, 2], int(np.argmax(np.multiply(size_m, (1, 1, 1.01))))
    axes[2], axes[long] = long, 2
    drill_axis = axes[axis] if cut.startswith("hole") else None
    return Void(tuple(low[axes] * size_m), tuple((low + extent)[axes] * size_m), drill_axis)


def _draw_crack(size_m: Vector, scale: float, rng: np.random.Generator) -> Void:
    """A thin slot across any one of the three edges. It may lie hidden, or break one or two faces."""
    share = min(scale * rng.uniform(*CRACK_SHARES), 0.6)  # with more, a piece would come off
    width = share ** rng.uniform(0.35, 0.65)
    across = rng.integers(3)
    extent = np.roll([CRACK_GAP, width, share / width], across)
    low = rng.uniform(0, 1 - extent)
    # No stone is left as a thin wall between a crack and a face.
    low = np.select([low < 0.05, low + extent > 0.95], [0, 1 - extent], low)
    low[across] = rng.uniform(0.1, 0.9)
    return Void(tuple(low * size_m), tuple((low + extent) * size_m))
