"""Where the sensors and the next blow go on one block, in words and in a drawing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.protocol.messages import Shares
from edge.reports.block_scene import Scene
from edge.reports.language import _
from edge.reports.sides import BACK, BOTTOM, FRONT, LEFT, RIGHT, SIDES, TOP, Side
from models.documents import Floats
from models.physics.shape import OTHER_AXES, Shape

WIDTH, MAX_HEIGHT, MARGIN = 360, 210, 30
# Rightwards and downwards in the drawing, for a step along each axis. It is seen from the front, the left and above.
_STEPS = np.array([[0.9, -0.14], [-0.5, -0.3], [0, -0.9]])
SEEN = (LEFT, FRONT, TOP)


@dataclass(frozen=True)
class Spot:
    """A place on a face. `from_corner_cm` is along each axis from the marked corner, and `at` is in the drawing."""

    side: Side
    from_corner_cm: list[int]
    at: list[float]

    @property
    def is_hidden(self) -> bool:
        return self.side not in SEEN

    @property
    def face(self) -> str:
        return {
            LEFT: _("On the left end"),
            RIGHT: _("On the right end"),
            FRONT: _("On the front"),
            BACK: _("On the back"),
            BOTTOM: _("Underneath"),
            TOP: _("On the top"),
        }[self.side]

    @property
    def distances(self) -> list[tuple[int, str]]:
        """The two distances to tape on its face, each with its direction."""
        ways = _("towards the right end"), _("towards the back"), _("upwards")
        return [(self.from_corner_cm[axis], ways[axis]) for axis in OTHER_AXES[self.side.axis]]


class BlockDrawing:
    """A see-through block that never turns, so that the marked corner stays in one place."""

    def __init__(self, shape: Shape) -> None:
        self._scene = Scene(shape)
        flat = np.concatenate([self._scene.rim_mm(side) for side in SIDES]) @ _STEPS
        span = np.ptp(flat, axis=0)
        self._scale = min((np.array([WIDTH, MAX_HEIGHT]) - 2 * MARGIN) / span)
        self.size = WIDTH, round(self._scale * span[1] + 2 * MARGIN)
        self._offset = np.divide(self.size, 2) - self._scale * (flat.min(axis=0) + span / 2)
        self.corner = self._flat(self._scene.corner_mm).tolist()

    def outline(self, side: Side) -> str:
        return " ".join(map(str, self._flat(self._scene.rim_mm(side)).ravel()))

    def middle(self, side: Side) -> list[float]:
        return self._flat(self._scene.rim_mm(side).mean(axis=0)).tolist()

    def spots(self, places: Sequence[Shares]) -> list[Spot]:
        return [self._spot(2 * np.array(shares) - 1) for shares in places]

    def _spot(self, place: Floats) -> Spot:
        axis, point_mm = int(np.abs(place).argmax()), 1000 * self._scene.shape.points_m(place[None])[0]
        from_corner_cm = [round(mm / 10) for mm in (point_mm - self._scene.corner_mm).tolist()]
        return Spot(Side(axis, bool(place[axis] > 0)), from_corner_cm, self._flat(point_mm).tolist())

    def _flat(self, points_mm: Floats) -> Floats:
        return (self._scale * points_mm @ _STEPS + self._offset).round(1)
