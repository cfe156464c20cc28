"""The published features: each sensor's magnitude spectrum over the hammer's peak."""

from collections.abc import Sequence

import numpy as np
from numpy.fft import rfft

from models.documents import Floats
from models.impact.hit import Hit
from models.impact.recipe import Window


class PlainSpectrum(Window, frozen=True, kw_only=True):
    @property
    def bins(self) -> int:
        return int(self.high_hz * self.window_s + 1e-6) + 1

    def vectors(self, hits: Sequence[Hit]) -> Floats:
        return np.array([self._magnitudes(hit) for hit in hits])

    def _magnitudes(self, hit: Hit) -> Floats:
        is_whole = round(self.window_s * hit.sample_rate_hz) == hit.frames
        window = hit.samples if is_whole else hit.window(self.lead_s, self.window_s)
        magnitudes = np.abs(rfft(window[hit.sensor_channels], norm="forward")[:, : self.bins])
        magnitudes[:, 0] = 0  # the input's offset
        if hit.hammer_channel is None:
            return magnitudes.ravel() / np.linalg.norm(magnitudes)
        hammer = window[hit.hammer_channel]
        return magnitudes.ravel() / np.abs(hammer - hammer.mean()).max()
