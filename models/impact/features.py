"""From a hit to a feature vector. Training and the station both come through here.

Bin k of a window of T seconds lies at k / T whatever the sample rate, so taking the model's window in
seconds and keeping the model's bins resamples a hit that was recorded at another rate.
"""

from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from models.documents import Array, Floats, Ints
from models.impact.hit import Hit

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class _Spectrum(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    lead_s: Annotated[float, msgspec.Meta(ge=0)]
    window_s: Annotated[float, msgspec.Meta(gt=0, le=600)]
    high_hz: Positive


class PlainSpectrum(_Spectrum, frozen=True, kw_only=True, tag="plain"):
    """The published features: each sensor's magnitude spectrum over the hammer's peak."""

    @property
    def bins(self) -> int:
        return int(self.high_hz * self.window_s + 1e-6) + 1

    def of(self, hit: Hit) -> Floats:
        """Shaped (sensors, bins)."""
        window = hit.window(self.lead_s, self.window_s)
        magnitudes = np.abs(np.fft.rfft(window[hit.sensor_channels], norm="forward")[:, : self.bins])
        if hit.hammer_channel is None:
            return magnitudes / np.linalg.norm(magnitudes)
        return magnitudes / np.abs(window[hit.hammer_channel]).max()


class LogSpectrum(_Spectrum, frozen=True, kw_only=True, tag="log"):
    """The log transfer function on a log-frequency axis, where a change of wave speed is a shift."""

    low_hz: Positive
    step: Annotated[float, msgspec.Meta(ge=1e-4, le=1)]

    @property
    def bins(self) -> int:
        return int(np.log(self.high_hz / self.low_hz) / self.step) + 1

    @property
    def frequencies_hz(self) -> Floats:
        return self.low_hz * np.exp(self.step * np.arange(self.bins))

    def of(self, hit: Hit) -> Floats:
        """Shaped (sensors, bins)."""
        below, share = _between_bins(self)
        spectra = np.fft.rfft(hit.window(self.lead_s, self.window_s), norm="forward")
        power = np.abs(spectra[:, : below[-1] + 2]) ** 2
        sensors = power[hit.sensor_channels]
        logs = np.log(sensors + 1e-7 * sensors.mean())
        if hit.hammer_channel is None:
            logs -= np.log(sensors.mean())
        else:
            logs -= np.log(power[hit.hammer_channel] + 1e-3 * power[hit.hammer_channel].max())
        return logs[:, below] * (1 - share) + logs[:, below + 1] * share


@lru_cache(maxsize=16)
def _between_bins(spectrum: LogSpectrum) -> tuple[Ints, Floats]:
    positions = spectrum.frequencies_hz * spectrum.window_s
    below = np.minimum(positions.astype(int), int(spectrum.high_hz * spectrum.window_s) - 1)
    return below, (positions - below).astype(np.float32)


class Alignment(msgspec.Struct, frozen=True):
    """Slides a log spectrum along its axis until it best matches a sound block's."""

    template: Array
    reach: int

    def apply(self, logs: Floats) -> tuple[Floats, float]:
        """The shifted spectrum, and the shift in steps."""
        template, bins = self.template.values, logs.shape[1]
        size = 2 * bins
        match = np.fft.irfft((np.fft.rfft(logs, size) * np.fft.rfft(template, size).conj()).sum(axis=0))
        shifts = np.arange(-self.reach, self.reach + 1)
        shift = shifts[match[shifts].argmax()]
        return logs[:, np.clip(np.arange(bins) + shift, 0, bins - 1)], float(shift)
