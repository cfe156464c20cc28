"""Pieces with voids, as their modes at the sensors. Training needs no waveforms of them."""

from typing import NamedTuple

import numpy as np

from models.documents import Floats
from models.physics.modes import Material, Modes
from models.physics.rig import Defect, Vector
from models.simulation.defects import draw_voids

# The coarsest solver will do, since real pieces correct the size of the shifts. The count includes six rigid modes.
DEGREE, MODE_COUNT = 8, 38


class Piece(NamedTuple):
    """`frequencies` are for a wave speed of 1 m/s, and `shapes` is (modes, sensors)."""

    frequencies: Floats
    shapes: Floats


def solve_piece(size_m: Vector, poisson: float, places: Floats, defect: Defect, seed: list[int]) -> Piece:
    """Cut a defect at a random place. `places` has each sensor's, from -1 to 1 along each edge."""
    voids = draw_voids(defect.like, size_m, np.random.default_rng(seed), defect.scale)
    modes = Modes(size_m, Material(1e-9, poisson, 1), voids, DEGREE, MODE_COUNT)
    shapes = [modes.shapes((place + 1) / 2 * size_m, int(np.abs(place).argmax())) for place in places]
    return Piece(modes.frequencies_hz, np.transpose(shapes))
