"""Rounds away the error of floating-point sums, so that a value that is exactly at a limit meets it."""

import numpy as np

from models.documents import Floats

DIGITS = 12


def rounded(value: float, digits: int = DIGITS) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}")


def rounded_array(values: Floats) -> Floats:
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(rounded, distinct.tolist())))[places].reshape(values.shape)
