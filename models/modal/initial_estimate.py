"""Starting values for a fit: a test's wave speed, gains and delays.

A grid search over wave speed correlates the widely blurred transfer functions with those of the unperturbed body.
"""

from typing import NamedTuple

import numpy as np

from models.documents import Floats
from models.modal.block import Block
from models.modal.transfer import Complexes, Transfers

# The band starts below the first mode, to see a crack that lowers it.
LOW_SHARE = 0.65
# If no force was recorded, the blow is sought so many cycles of the top frequency after the transform's start.
BLOW_DELAYS = np.linspace(-1, 3, 41)
# A match over fewer frequencies than this counts for less.
MIN_FREQUENCIES = 12


class Estimate(NamedTuple):
    """Starting values. `match` is the correlation that they reach, from 0 to 1.

    gains : (places, sensors), with polarity
    delays_s : (places,), of each blow
    mounts : only where a soft mount is suspected. See `mount_attenuation`.
    """

    match: float
    speed_m_s: float
    gains: Floats
    delays_s: Floats
    mounts: Floats | None = None

    def factors(self, s: Complexes) -> Complexes:
        """The measuring chain's response, which multiplies the block's: (places, sensors, frequencies)."""
        return np.exp(-s * self.delays_s[:, None, None]) * self.gains[..., None] / mount_attenuation(self.mounts, s)


def mount_attenuation(mounts: Floats | None, s: Complexes) -> Complexes:
    """The denominator 1 + a s + b s² of each sensor's mount, a second-order low-pass. `mounts` has rows of a and b."""
    return np.ones_like(s) if mounts is None else 1 + mounts @ [s, s**2]


class Comparison:
    """Measured transfer functions beside the body's, at each speed. `sensors` and `hammers` are (points, modes).

    Each sensor's gain and polarity is found, unless given. One measured place may be compared with many hammers.
    `correlations` is shaped (speeds, places, sensors).
    """

    def __init__(
        self, transfers: Transfers, block: Block, sensors: Floats, hammers: Floats, speeds_m_s: Floats,
        gains: Floats | None,
    ) -> None:  # fmt: skip
        self._transfers, self._speeds_m_s, self._knows_gains = transfers, speeds_m_s, gains is not None
        s = (transfers.s / speeds_m_s[:, None]).astype(np.complex64)
        self._in_band = in_band = (s.imag > LOW_SHARE * block.first) & (s.imag < block.top)
        poles = s[:, None] ** 2 / (s[:, None] ** 2 + block.body.eigenvalues[:, None].astype(np.float32))
        predicted = (hammers[:, None] * sensors).astype(np.complex64) @ poles[:, None]
        self._scales = np.sqrt((np.abs(transfers.values) ** 2).mean(axis=(0, 2))) if gains is None else gains
        measured = transfers.values / self._scales[:, None]
        if transfers.has_force:  # a difference leaves the resonances, and takes out what is smooth
            measured, predicted = (np.gradient(each, axis=-1) for each in (measured, predicted))
        self._measured, self._predicted = measured, predicted
        # Every frequency counts alike, and so does every blow.
        levels = [np.sqrt((np.abs(each) ** 2).mean(axis=-2, keepdims=True)) for each in (measured, predicted)]
        products = measured / levels[0] * (predicted / levels[1]).conj() * in_band[:, None, None]
        delays_s = (np.zeros(1) if transfers.has_force else BLOW_DELAYS) * 2 * np.pi / (block.top * speeds_m_s[:, None])
        sums = (products @ np.exp(1j * transfers.s.imag[:, None] * delays_s[:, None])[:, None]).real
        delays = self.matches(sums.swapaxes(2, 3)).argmax(axis=2)
        self._delays_s = np.take_along_axis(delays_s, delays, axis=1)
        sums = np.take_along_axis(sums, delays[:, :, None, None], axis=3)[..., 0]
        self.correlations: Floats = sums / np.maximum(in_band.sum(axis=1), MIN_FREQUENCIES)[:, None, None]

    def matches(self, correlations: Floats) -> Floats:
        """Combine the sensors, which lie along the last axis."""
        return np.abs(correlations.mean(axis=-1)) if self._knows_gains else np.abs(correlations).mean(axis=-1)

    @property
    def estimate(self) -> Estimate:
        matches = self.matches(correlations := self.correlations.mean(axis=1))
        best = int(matches.argmax())
        delays_s, band = self._delays_s[best], self._in_band[best] | ~self._in_band[best].any()
        signs = np.copysign(1, correlations[best].sum() if self._knows_gains else correlations[best])
        advanced = self._measured * np.exp(delays_s[:, None, None] * self._transfers.s)
        measured_power, predicted_power = (np.abs(each[..., band]) ** 2 for each in (advanced, self._predicted[best]))
        by_sensor = np.ones(len(self._scales))
        if not self._knows_gains:
            by_sensor = np.sqrt(measured_power.mean(axis=(0, 2)) / predicted_power.mean(axis=(0, 2)))
        over = (0, 1, 2) if self._transfers.has_force else (1, 2)
        by_place = np.sqrt((measured_power / by_sensor[:, None] ** 2).mean(axis=over) / predicted_power.mean(axis=over))
        gains = np.outer(by_place * np.ones(len(delays_s)), by_sensor * signs * self._scales)
        return Estimate(float(matches[best]), float(self._speeds_m_s[best]), gains, delays_s)
