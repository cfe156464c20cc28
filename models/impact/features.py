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
from models.impact.alignment import Alignment, unshifted
from models.impact.hit import Hit
from models.signals import fade_out, running_mean

Hertz = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Scale = Literal["log", "peaks", "linear"]
FADE_SHARE = 0.25
# Floors under the logarithms, so that noise in empty bands does not count as signal.
SENSOR_FLOOR, HAMMER_FLOOR = 1e-6, 1e-3
PEAK_BACKGROUND_BINS = 25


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
        window = hit.window(self.lead_s, self.window_s)
        magnitudes = np.abs(np.fft.rfft(window[hit.sensor_channels], norm="forward")[:, : self.bins]).ravel()
        magnitudes /= np.linalg.norm(magnitudes) if hit.hammer_channel is None else hit.peaks[hit.hammer_channel]
        return Features(magnitudes)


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
        spectra = np.fft.rfft(window * fade_out(window.shape[1], FADE_SHARE), norm="forward")
        power = self._band_means(np.abs(spectra[:, : self._fft_bins]))
        sensors = power[hit.sensor_channels]
        sensors += SENSOR_FLOOR * sensors.mean()
        if hit.hammer_channel is not None:
            sensors /= power[hit.hammer_channel] + HAMMER_FLOOR * power[hit.hammer_channel].max()
        logs = np.log(sensors).astype(np.float32)
        return logs - logs.mean()

    def _scaled(self, logs: Floats) -> Floats:
        if self.scale == "peaks":  # where the modes lie, without the valleys, which move with every sensor
            peaks = np.maximum(logs - running_mean(logs, PEAK_BACKGROUND_BINS), 0)
            return peaks / (np.linalg.norm(peaks, axis=1, keepdims=True) + 1e-6)
        if self.scale == "linear":
            magnitudes = np.exp(logs / 2)
            return magnitudes / np.linalg.norm(magnitudes)
        return logs

    @property
    def _fft_bins(self) -> int:
        return int(self.high_hz * self.window_s) + 1

    @cached_property
    def _edges(self) -> tuple[Ints, Floats, Floats]:
        """Each band's two edges, as a whole FFT bin and a share of it, and its width. None is under a bin wide."""
        centres = self.frequencies_hz * self.window_s + 0.5
        widths = np.maximum(1, centres * self.step)
        edges = np.clip(centres + widths * [[-0.5], [0.5]], 0, self._fft_bins - 1e-6)
        return edges.astype(int), edges % 1, np.maximum(edges[1] - edges[0], 1e-6)

    def _band_means(self, magnitudes: Floats) -> Floats:
        whole, share, widths = self._edges
        power = np.square(magnitudes, dtype=float)
        below = power.cumsum(axis=1).take(whole, axis=1) - power.take(whole, axis=1) * (1 - share)
        return np.maximum(below[:, 1] - below[:, 0], 0) / widths
