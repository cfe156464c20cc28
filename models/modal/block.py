"""A block's modal model: all that can be computed from its shape before it is struck."""

from functools import cached_property

import numpy as np

from models.documents import Array, Floats, Ints
from models.modal.candidates import Candidates
from models.modal.variations import Variations, variations_of
from models.physics.body import Body, outward_normals
from models.physics.box import RIGID_MODES
from models.physics.shape import OTHER_AXES, Shape, turned_places

# The fitted band ends at the first of these modes, counted without the rigid ones. The second is the size of the modal
# basis, which must be larger, since a perturbed mode mixes in higher ones. The third is the Ritz polynomials' degree.
FITTED_MODES, SOLVED_MODES, DEGREE = 40, 100, 11
# A scan of a block whose length and width are as close as this may lie a quarter turn out.
SQUARE_SHARE = 0.06


class Block:
    """A Rayleigh-Ritz body and its variations. `places` has the rig's points, from -1 to 1 along each edge.

    turns : the quarter turns by which the rig may lie from the shape's own axes
    face_amounts : how far a fit has already moved the faces of a block that was only taped
    """

    def __init__(
        self,
        shape: Shape,
        stiffness: Floats,
        places: Floats,
        degree: float = DEGREE,
        face_amounts: Floats | None = None,
    ) -> None:
        self.shape, self._places = shape, places
        self.is_scanned = bool(shape.faces_mm) and face_amounts is None
        self.face_amounts = 0.0 if face_amounts is None else face_amounts
        is_square = abs(shape.size_mm[0] / shape.size_mm[1] - 1) < SQUARE_SHARE
        self.turns = [0] if not self.is_scanned else [0, 1, 2, 3] if is_square else [0, 2]
        self._stiffness, self._degree = stiffness, degree

    @property
    def kind(self) -> str:
        return "scanned" if self.is_scanned else "taped"

    @cached_property
    def body(self) -> Body:
        loaded = np.vstack([turned_places(self._places, turn) for turn in self.turns])
        return Body(self.shape, self._stiffness, SOLVED_MODES, self._degree, loaded)

    @cached_property
    def first(self) -> float:
        """The first mode's angular frequency, at a wave speed of 1."""
        return float(self.body.eigenvalues[RIGID_MODES] ** 0.5)

    @cached_property
    def top(self) -> float:
        """The angular frequency at the top of the fitted band, at a wave speed of 1."""
        return float(self.body.eigenvalues[RIGID_MODES + FITTED_MODES] ** 0.5)

    @cached_property
    def last(self) -> float:
        """The highest solved mode's angular frequency, at a wave speed of 1."""
        return float(self.body.eigenvalues[SOLVED_MODES - 1] ** 0.5)

    @cached_property
    def variations(self) -> Variations:
        return variations_of(self.body, self.is_scanned)

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates(self.body)

    def reshaped(self, face_amounts: Floats) -> "Block":
        """A taped block, solved again with these amounts of its face variations."""
        faces_mm = Array.of(1000 * np.tensordot(face_amounts, self.variations.faces_m, 1))
        return Block(Shape(self.shape.size_mm, faces_mm), self.body.stiffness, self._places, face_amounts=face_amounts)

    def shapes_at(self, places: Floats) -> Floats:
        """The mode shapes along the outward normal, and their derivatives in mounting errors: (points, 5, modes).

        The errors are two slides along the face, in units of the block's mean side, and two leans, in radians.
        """
        normals, (moved, gradients) = outward_normals(self.shape, places), self.body.at(places)
        tangents = np.eye(3)[face_axes(places)]
        tangents -= np.vecdot(tangents, normals[:, None])[..., None] * normals[:, None]
        slides = tangents @ np.einsum("pa,pabm->pbm", normals, gradients) * self.shape.size_m.mean()
        return np.concatenate([normals[:, None] @ moved, slides, tangents @ moved], axis=1)


def face_axes(places: Floats) -> Ints:
    """For places that each lie on one face, the two axes along that face."""
    return np.array(OTHER_AXES)[np.abs(places).argmax(axis=1)]
