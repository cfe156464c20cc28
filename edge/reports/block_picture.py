"""A see-through picture of a block, as SVG. Each part carries its points, so that the page's script can turn it."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from edge.reports.block_scene import Scene
from edge.reports.language import _
from edge.reports.pages import render
from edge.reports.sides import BACK, FRONT, LEFT, MARKED_CORNER, RIGHT, SIDES, TOP, Side
from models.documents import Floats
from models.physics.shape import OTHER_AXES

# The block fits a ball of this radius, in the picture's units, however it is turned.
RADIUS = 200
HEADING, TILT = 0.5, 0.38  # radians: from the front, the left and above, which shows the marked corner
NAME_GAP, MESH_STEP = 14, 2


class Part(NamedTuple):
    """Lines, or words at a point, from the block's middle. With a `side`, it fades while that side is turned away."""

    kind: str
    lines: list[Floats]
    side: Side | None = None
    words: str = ""

    @property
    def points(self) -> str:
        return json.dumps([line.round(1).tolist() for line in self.lines], separators=(",", ":"))

    @property
    def normal(self) -> list[float] | None:
        return (self.side.sign * np.eye(3)[self.side.axis]).tolist() if self.side else None

    @property
    def is_behind(self) -> bool:
        return bool(self.normal and _seen(np.array(self.normal))[2] < 0)

    @property
    def flat(self) -> list[str]:
        return [" ".join(f"{each:.1f}" for each in _seen(line)[:, :2].ravel()) for line in self.lines]


def block_picture(scene: Scene, description: str) -> Markup:
    """`description` is for those who cannot see it."""
    parts = [part for part in _parts(scene) if part.lines]
    return Markup(render("block.svg", parts=parts, description=description, heading=HEADING, tilt=TILT))


def _parts(scene: Scene) -> Iterator[Part]:
    size_mm = np.array(scene.shape.size_mm)
    scale = 2 * RADIUS / np.linalg.norm(size_mm)

    def part(kind: str, lines_mm: Iterable[Floats], side: Side | None = None, words: str = "") -> Part:
        return Part(kind, [scale * (np.atleast_2d(line) - size_mm / 2) for line in lines_mm], side, words)

    for side, face in scene.faces_mm.items():
        yield part(f"face across-{side.axis}", [scene.rim_mm(side)], side)
        if scene.shape.faces_mm:
            mesh = face[::MESH_STEP, ::MESH_STEP]
            yield part("mesh", [*mesh[1:-1], *mesh.swapaxes(0, 1)[1:-1]], side)
    for cut in scene.cuts:
        corners = np.array([cut.low_mm, cut.high_mm])[[[0, 0], [0, 1], [1, 1], [1, 0]], OTHER_AXES[cut.axis]]
        yield part("cut", [np.insert(corners.astype(float), cut.axis, cut.position_mm, axis=1)])
        yield from (part("chalk", scene.chalk_mm(side, cut), side) for side in SIDES)
    for crack in scene.cracks:
        yield part("crack", [np.array([*crack.outline_mm, crack.outline_mm[0]])])
        yield from (part("trace", scene.trace_mm(side, crack), side) for side in SIDES)
    for side in (LEFT, RIGHT, FRONT, BACK, TOP):
        at_mm = size_mm / 2 * (1 + side.sign * np.eye(3)[side.axis])
        if side != TOP:  # on the ground beside it, where the name hides nothing
            at_mm[side.axis] += side.sign * 2.5 * NAME_GAP / scale
            at_mm[2] = 0
        yield part(f"name across-{side.axis}", [at_mm], side, side.name)
    yield part("dot", [np.array([scene.corner_mm] * 2)])
    yield part("corner", [scene.corner_mm - (0, 0, NAME_GAP / scale)], words=_(MARKED_CORNER))


def _seen(points: Floats) -> Floats:
    """Project points to screen axes: right, down and towards the viewer, as in turn.js."""
    x, y, z = points.T
    away, right = x * np.sin(HEADING) + y * np.cos(HEADING), x * np.cos(HEADING) - y * np.sin(HEADING)
    return np.stack([right, -away * np.sin(TILT) - z * np.cos(TILT), z * np.sin(TILT) - away * np.cos(TILT)], axis=-1)
