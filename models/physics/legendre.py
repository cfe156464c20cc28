"""Normalised Legendre polynomials, in which shapes and displacements are written."""

from numpy.polynomial import legendre

from models.documents import Floats


def legendre_table(places: Floats, degree: int) -> Floats:
    """Values and slopes of the polynomials whose mean square is 1, shaped (2, places, degree + 1)."""
    return legendre.legvander(places, degree) @ _series(degree)


@cache
def _series(degree: int) -> Floats:
    scales = np.diag(np.sqrt(2 * np.arange(degree + 1) + 1))
    return np.array([scales, np.pad(legendre.legder(scales), ((0, 1), (0, 0)))])
