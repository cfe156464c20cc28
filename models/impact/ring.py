"""How a block rang, as a result keeps it for drawing."""

import msgspec
import numpy as np

from models.documents import Floats


class Ring(msgspec.Struct, frozen=True):
    """The mean level of a test's transfer functions, at frequencies that rise by an even ratio across `band_hz`.

    Levels are in hundredths of a dB. `sound` and `cracked` are how far each fit lies above the `measured` level.
    """

    band_hz: tuple[float, float]
    measured: list[int]
    sound: list[int]
    cracked: list[int] | None = None

    def __post_init__(self) -> None:
        if not (0 < self.band_hz[0] < self.band_hz[1] and self.measured):
            raise ValueError("a ring needs a rising band, and some levels")
        if len(self.sound) != len(self.measured) or len(self.cracked or self.sound) != len(self.measured):
            raise ValueError("a ring's fits need a level at each frequency")

    @classmethod
    def of(cls, frequencies_hz: Floats, measured_db: Floats, *fits_db: Floats) -> "Ring":
        rows = np.array([measured_db, *(fit - measured_db for fit in fits_db)])
        levels = np.rint(100 * np.nan_to_num(rows).clip(-1000, 1000)).astype(int).tolist()
        return cls((round(float(frequencies_hz[0]), 2), round(float(frequencies_hz[-1]), 2)), *levels)

    @property
    def frequencies_hz(self) -> Floats:
        return np.geomspace(*self.band_hz, len(self.measured))

    def levels_db(self, fit: list[int] | None = None) -> Floats:
        """The measured levels, or those of a fit."""
        return np.add(self.measured, fit or 0) / 100
