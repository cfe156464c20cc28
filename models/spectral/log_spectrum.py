"""Each sensor's power over the hammer's, on a logarithmic frequency axis.

Bin k of a window of T seconds lies at k / T whatever the sample rate, so taking the model's window in
seconds and keeping the model's bins resamples a hit that was recorded at another rate.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.fft import rfft

from models.documents import Floats
from models.impact.hit import Hit
from models.impact.recipe import Hertz, Window
from models.signals import fade_out, running_mean
from models.spectral.alignment import Alignment, unshifted
from models.spectral.bands import Bands
from models.spectral.measurement import Measurement

Scale = Literal["log", "peaks", "linear"]
# Enough to stop leakage, and late enough to leave most of the ring.
FADE_SHARE = 0.25
# Floors under the logarithms, so that noise in empty bands does not count as signal.
SENSOR_FLOOR, HAMMER_FLOOR = 1e-6, 1e-3
# Several times a mode's width, and less than the gap between low modes.
PEAK_BACKGROUND_BINS = 25


class LogSpectrum(Window, frozen=True, kw_only=True):
    """Its bands are a fixed ratio, e to the `step`, apart."""

    low_hz: Hertz
    step: Annotated[float, msgspec.Meta(ge=1e-4, le=1)]
    scale: Scale = "log"
    alignment: Alignment | None = None

    @property
    def bins(self) -> int:
        return int(math.log(self.high_hz / self.low_hz) / self.step) + 1

    @property
    def frequencies_hz(self) -> Floats:
        return self.low_hz * np.exp(self.step * np.arange(self.bins))

    def measure(self, hits: Sequence[Hit]) -> Measurement:
        return self.measure_levels(np.array([self.log_levels(hit) for hit in hits]))

    def measure_levels(self, levels: Floats) -> Measurement:
        """Measure hits whose `log_levels` have been taken."""
        wave_speed_ratios = None
        if self.alignment:
            shifts = self.alignment.shifts(levels)
            wave_speed_ratios = [math.exp(self.step * shift) for shift in shifts]
            if self.alignment.applied:
                levels = np.array(list(map(unshifted, levels, shifts)))
        return Measurement(self._scaled(levels).reshape(len(levels), -1), levels, wave_speed_ratios)

    def log_levels(self, hit: Hit) -> Floats:
        """Natural logarithms of the power, less their mean, shaped (sensors, bins), before any alignment."""
        window = hit.window(self.lead_s, self.window_s)
        window *= fade_out(window.shape[1], FADE_SHARE)
        # The scale cancels. With this one, NumPy keeps to single precision, which is faster.
        spectra = rfft(window, norm="ortho")
        power = (np.abs(spectra) ** 2)[:, : int(self.high_hz * self.window_s) + 1]
        power = _log_bands(self.low_hz * self.window_s, self.step, self.bins, *power.shape).means(power)
        sensors = power[hit.sensor_channels]
        sensors += SENSOR_FLOOR / sensors.size * sensors.sum()
        if hit.hammer_channel is not None:
            sensors /= power[hit.hammer_channel] + HAMMER_FLOOR * power[hit.hammer_channel].max()
        levels = np.log(sensors, dtype=np.float32)
        return levels - levels.sum() / levels.size

    def _scaled(self, levels: Floats) -> Floats:
        if self.scale == "peaks":  # where the modes lie, without the valleys, which move with every sensor
            peaks = np.maximum(levels - running_mean(levels, PEAK_BACKGROUND_BINS), 0)
            return peaks / (np.sqrt(np.vecdot(peaks, peaks))[..., None] + 1e-6)
        if self.scale == "linear":
            magnitudes = np.exp(levels / 2)
            return magnitudes / np.linalg.norm(magnitudes, axis=(1, 2), keepdims=True)
        return levels


@lru_cache(maxsize=2)
def _log_bands(lowest_bin: float, step: float, count: int, channels: int, bin_count: int) -> Bands:
    """No band is under a bin wide."""
    centres = lowest_bin * np.exp(step * np.arange(count))
    return Bands(centres, np.maximum(1, (centres + 0.5) * step), channels, bin_count)
