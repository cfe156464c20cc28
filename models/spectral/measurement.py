"""A test's logarithmic spectra, as the classifier and the guards read them."""

from dataclasses import dataclass
from statistics import fmean

from models.documents import Floats


@dataclass(frozen=True)
class Measurement:
    """A test's spectra, with a row for each hit.

    vectors : (hits, width), for the classifier
    profiles : (hits, sensors, bins), which the guards compare with those of sound blocks
    wave_speed_ratios : one for each hit, if the spectra are aligned
    """

    vectors: Floats
    profiles: Floats
    wave_speed_ratios: list[float] | None = None

    @property
    def wave_speed_ratio(self) -> float | None:
        return fmean(self.wave_speed_ratios) if self.wave_speed_ratios else None

    @property
    def wave_speed_spread(self) -> float:
        return max(self.wave_speed_ratios) - min(self.wave_speed_ratios) if self.wave_speed_ratios else 0
