"""Normalised Legendre polynomials, in which shapes and displacements are written."""

from functools import cache

import numpy as np
from numpy.polynomial import legendre

from models.documents import Floats


def legendre_table(places: Floats, degree: int) -> Floats:
    """Values and slopes of the polynomials whose mean square is 1, shaped (2, places, degree + 1)."""
    return legendre.legvander(places, degree) @ legendre_series(degree)


@cache
def legendre_series(degree: int) -> Floats:
    """The same polynomials and their slopes, as coefficients of the plain Legendre series."""
    scales = np.diag(np.sqrt(2 * np.arange(degree + 1) + 1))
    return np.array([scales, np.pad(legendre.legder(scales), ((0, 1), (0, 0)))])
