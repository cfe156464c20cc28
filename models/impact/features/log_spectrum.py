"""From a hit to a feature vector. Training and the station both come through here.

Bin k of a window of T seconds lies at k / T whatever the sample rate, so taking the model's window in
seconds and keeping the model's bins resamples a hit that was recorded at another rate.
"""

import math
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from models.documents import Floats, Ints
from models.impact.features.alignment import Alignment, unshifted
from models.impact.hit import Hit
from models.signals import fade_out, row_means, row_spectra, running_mean

Hertz = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Scale = Literal["log", "peaks", "linear"]
FADE_SHARE = 0.25
# Floors under the logarithms, so that noise in empty bands does not count as signal.
SENSOR_FLOOR, HAMMER_FLOOR = 1e-6, 1e-3
PEAK_BACKGROUND_BINS = 25
BANDS_IN_A_PIECE = 16


class Features(NamedTuple):
    vector: Floats
    logs: Floats | None = None
    wave_speed_ratio: float | None = None


class _Spectrum(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", dict=True):
    lead_s: Annotated[float, msgspec.Meta(ge=0)]
    window_s: Annotated[float, msgspec.Meta(gt=0, le=3600)]
    high_hz: Hertz


class PlainSpectrum(_Spectrum, frozen=True, kw_only=True, tag="plain", dict=True):
    """The published features: each sensor's magnitude spectrum over the hammer's peak."""

    @property
    def bins(self) -> int:
        return int(self.high_hz * self.window_s + 1e-6) + 1

    def features(self, hit: Hit) -> Features:
        frames = round(self.window_s * hit.sample_rate_hz)
        window = hit.samples if frames == hit.frames else hit.window(self.lead_s, self.window_s)
        magnitudes = np.abs(hit.of_sensors(row_spectra(window, frames))[:, : self.bins])
        magnitudes[:, 0] = 0  # the input's offset
        sensors = magnitudes.ravel()
        if hit.hammer_channel is None:
            return Features(sensors / np.linalg.norm(sensors))
        hammer = window[hit.hammer_channel]
        offset = row_means(hammer)
        sensors *= 1 / max(hammer.max() - offset, offset - hammer.min())
        return Features(sensors)


class LogSpectrum(_Spectrum, frozen=True, kw_only=True, tag="log", dict=True):
    """Each sensor's power over the hammer's, in bands that are a fixed ratio, e to the `step`, apart."""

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

    def features(self, hit: Hit) -> Features:
        logs, wave_speed_ratio = self.logs(hit), None
        if self.alignment:
            shift = self.alignment.shift(logs)
            wave_speed_ratio = math.exp(shift * self.step)
            if self.alignment.applied:
                logs = unshifted(logs, shift)
        return Features(self._scaled(logs).ravel(), logs, wave_speed_ratio)

    def logs(self, hit: Hit) -> Floats:
        """Natural logarithms less their mean, shaped (sensors, bins), before any alignment."""
        window = hit.window(self.lead_s, self.window_s)
        spectra = row_spectra(window * fade_out(window.shape[1], FADE_SHARE), window.shape[1])
        power = self._band_means(np.abs(spectra[:, : self._fft_bins]))
        sensors = hit.of_sensors(power)
        sensors += SENSOR_FLOOR * row_means(sensors.ravel())
        if hit.hammer_channel is not None:
            sensors /= power[hit.hammer_channel] + HAMMER_FLOOR * power[hit.hammer_channel].max()
        logs = np.log(sensors)
        logs -= row_means(logs.ravel())
        return logs

    def _scaled(self, logs: Floats) -> Floats:
        if self.scale == "peaks":  # where the modes lie, without the valleys, which move with every sensor
            peaks = np.maximum(logs - running_mean(logs, PEAK_BACKGROUND_BINS), 0)
            return peaks / (np.sqrt(np.vecdot(peaks, peaks))[:, None] + 1e-6)
        if self.scale == "linear":
            magnitudes = np.exp(logs / 2)
            return magnitudes / np.linalg.norm(magnitudes)
        return logs

    @property
    def _fft_bins(self) -> int:
        return int(self.high_hz * self.window_s) + 1

    @cached_property
    def _bands(self) -> tuple[Ints, Floats]:
        """The banded matrix that averages FFT bins into bands, as a stack of small dense pieces.

        Gives each piece's bins, and its weights shaped (pieces, bins, bands). No band is under a bin wide.
        """
        places = np.minimum(np.arange(BANDS_IN_A_PIECE * math.ceil(self.bins / BANDS_IN_A_PIECE)), self.bins - 1)
        centres = (self.frequencies_hz[places] * self.window_s + 0.5).reshape(-1, 1, BANDS_IN_A_PIECE)
        halves = np.maximum(1, centres * self.step) / 2
        lows, highs = np.maximum(centres - halves, 0), np.minimum(centres + halves, self._fft_bins)
        firsts = lows[:, :, :1].astype(int)
        bins = firsts + np.arange(math.ceil((highs - firsts).max()))[:, None]
        overlaps = np.maximum(0, np.minimum(bins + 1, highs) - np.maximum(bins, lows))
        return np.minimum(bins[:, :, 0], self._fft_bins - 1), (overlaps / (highs - lows)).astype(np.float32)

    def _band_means(self, magnitudes: Floats) -> Floats:
        bins, weights = self._bands
        # Scaled first, since squares of a file's own units may not fit in float32.
        power = np.square(magnitudes * (1 / magnitudes.max())).T.take(bins, axis=0)
        return (power.mT @ weights).swapaxes(0, 1).reshape(len(magnitudes), -1)[:, : self.bins]
