"""A block's outside, as a smooth map from the cube of places, which run from -1 to 1 along each edge."""

from typing import Annotated

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.physics.legendre import legendre_table

# A block's length, width and height, along the rig's x, y and z. The limits catch a size typed in the wrong unit.
Side = Annotated[float, msgspec.Meta(ge=1, le=20_000)]
SizeMm = tuple[Side, Side, Side]
MAX_FACE_DEGREE = 12
# A tape and a scan may differ by this share of a side, and as much again of the mean side.
TAPE_SHARE = 0.015
# For each axis, the two along which its faces extend.
OTHER_AXES = ((1, 2), (0, 2), (0, 1))


class Shape(msgspec.Struct, frozen=True, omit_defaults=True):
    """A nominal box and, if the block was scanned, how far each face lies from the box's.

    faces_mm : (3 axes, the low face and the high one, terms, terms). Each is a face's shift along its axis, as a series
        of normalised Legendre polynomials in the other two. A shift fades linearly towards the face opposite.
    """

    size_mm: SizeMm
    faces_mm: Array | None = None

    def __post_init__(self) -> None:
        if self.faces_mm:
            terms = self.faces_mm.shape[-1] if self.faces_mm.shape else 0
            if self.faces_mm.shape != (3, 2, terms, terms) or not 1 < terms <= MAX_FACE_DEGREE + 1:
                raise ValueError(f"`faces_mm` must be shaped (3, 2, n, n), with n from 2 to {MAX_FACE_DEGREE + 1}")

    @property
    def size_m(self) -> Floats:
        return np.array(self.size_mm) / 1000

    def points_m(self, places: Floats) -> Floats:
        """Where places, shaped (points, 3), lie from the nominal box's corner."""
        return self.mapped(places)[0]

    def mapped(self, places: Floats) -> tuple[Floats, Floats]:
        """The points in metres, and the map's Jacobians, shaped (points, coordinate, axis of the cube)."""
        points_m, jacobians = (places + 1) / 2 * self.size_m, np.tile(np.diag(self.size_m / 2), (len(places), 1, 1))
        if not self.faces_mm:
            return points_m, jacobians
        faces_m = self.faces_mm.values / 1000
        tables = legendre_table(places.T.ravel(), faces_m.shape[-1] - 1).reshape(2, 3, len(places), -1)
        for axis, (first, second) in enumerate(OTHER_AXES):
            # (value or slope along the first axis, the same along the second, face, point)
            shifts = np.vecdot((tables[:, first, None] @ faces_m[axis])[:, None], tables[:, second, None])
            blended = (shifts * (1 + np.outer((-1, 1), places[:, axis])) / 2).sum(axis=2)
            points_m[:, axis] += blended[0, 0]
            jacobians[:, axis, axis] += (shifts[0, 0, 1] - shifts[0, 0, 0]) / 2
            jacobians[:, axis, first], jacobians[:, axis, second] = blended[1, 0], blended[0, 1]
        return points_m, jacobians

    def places_of(self, points_m: Floats, steps: int = 3) -> Floats:
        """The inverse of `points_m`. A point outside the block gets a place outside the cube."""
        places = 2 * points_m / self.size_m - 1
        for _ in range(steps if self.faces_mm else 0):
            nearest = places.clip(-1, 1)  # the polynomials run wild beyond it
            places = nearest + 2 * (points_m - self.points_m(nearest)) / self.size_m
        return places

    @property
    def spans_mm(self) -> Floats:
        """For each axis, the distances between its two faces at places spread over them."""
        spans_mm = np.array(self.size_mm, float)[:, None]
        if not self.faces_mm:
            return spans_mm
        low, high = self.faces_mm.values.swapaxes(0, 1)
        table = legendre_table(np.linspace(-0.875, 0.875, 8), low.shape[-1] - 1)[0]
        return spans_mm + (table @ (high - low) @ table.T).reshape(3, -1)

    @property
    def is_scanned_block(self) -> bool:
        """Whether it has faces, and they keep near enough to the box for a body to be solved."""
        if not self.faces_mm:
            return False
        shifts_mm = np.linalg.norm(self.faces_mm.values.reshape(3, 2, -1).astype(float), axis=2).max(axis=1)
        return bool((shifts_mm < np.array(self.size_mm) / 3).all())

    def in_box(self, size_mm: SizeMm) -> "Shape":
        """The same scanned surface, centred in another nominal box."""
        faces_mm = self.faces_mm.values.copy() if self.faces_mm else np.zeros((3, 2, 2, 2))
        means_mm = faces_mm[:, :, 0, 0]
        means_mm[:] = np.outer(means_mm[:, 1] - means_mm[:, 0] + self.size_mm - size_mm, (-0.5, 0.5))
        return Shape(size_mm, Array.of(faces_mm))

    def taped_as(self, size_mm: SizeMm | None) -> "Shape | None":
        """The shape in the box of a taped size, turned if need be. None if the two disagree."""
        if size_mm is None or size_mm == self.size_mm:
            return self
        slack_mm = TAPE_SHARE * (np.array(size_mm) + np.mean(size_mm))
        for shape in (self, self.turned(1)):
            spans_mm = shape.spans_mm
            if ((spans_mm.min(axis=1) - slack_mm < size_mm) & (size_mm < spans_mm.max(axis=1) + slack_mm)).all():
                return shape.in_box(size_mm)
        return None

    def turned(self, quarters: int) -> "Shape":
        """The same block after so many quarter turns, anticlockwise as seen from above."""
        if not quarters % 4:
            return self
        length_mm, width_mm, height_mm = self.size_mm
        faces = None
        if self.faces_mm:
            x, y, z = self.faces_mm.values
            mirror = (-1.0) ** np.arange(x.shape[-1])[:, None]
            faces = Array.of(np.array([-y[::-1], x * mirror, z.mT * mirror]))
        return Shape((width_mm, length_mm, height_mm), faces).turned(quarters - 1)


def shape_of(size_mm: SizeMm | None, scanned: Shape | None = None) -> Shape | None:
    """The most that is known of a block's outside: its scanned shape, or else the box of its taped size."""
    return scanned or (Shape(size_mm) if size_mm else None)


def turned_places(places: Floats, quarters: int) -> Floats:
    """Where places lie in the cube once their block has been turned as `Shape.turned` does."""
    return places @ np.linalg.matrix_power(np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]), quarters % 4)
