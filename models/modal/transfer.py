"""Estimates a test's transfer functions (frequency response functions), at complex frequencies.

The Laplace transform at s = ω(blur + i) is a Fourier transform through an exponential window. It adds `blur` to each
mode's damping ratio. A wide blur gives a fit a wide basin of convergence, and a narrow one precision.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from models.documents import Floats
from models.impact.hit import Hit

Complexes = NDArray[np.complexfloating[Any, Any]]
# The window has fallen by this many nepers where the recording ends, and by the second where the sum may stop.
END_NEPERS, LAST_NEPERS = 5, 12
# With no hammer channel, the blow is taken to arrive when a sensor first reaches this share of the peak.
ARRIVAL_SHARE = 0.05
# The transform starts this many cycles of the top frequency before that.
LEAD_CYCLES = 1.0
NOISE_FRAMES = 48


@dataclass(frozen=True)
class Transfers:
    """Acceleration over force. With no hammer channel, it is the acceleration itself.

    s : (frequencies,), in rad/s
    values : (places, sensors, frequencies)
    noise : the same, as the standard deviation of a real or an imaginary part
    agreement : the least coherence between hits at one place, from 0 to 1
    """

    s: Complexes
    values: Complexes
    noise: Floats
    agreement: float
    has_force: bool


class Recording:
    """A test's hits, high-passed against rumble and ready to transform. `places` counts the hammer's places from 0."""

    def __init__(self, hits: Sequence[Hit], low_hz: float, high_hz: float) -> None:
        self.has_force, self.places = hits[0].hammer_channel is not None, sorted({hit.place - 1 for hit in hits})
        self.band_hz = min(min(hit.usable_band_hz, 0.42 * hit.sample_rate_hz) for hit in hits)
        self.ring_s = min(hit.ring_s for hit in hits)
        self._corner = 2 * np.pi * low_hz
        self._blows = [self._blow(hit, min(high_hz, self.band_hz)) for hit in hits]
        self._at_place = [[hit.place - 1 == place for hit in hits] for place in self.places]

    def transfers(self, low_hz: float, high_hz: float, blur: float, step: float) -> Transfers:
        """The H1 estimate over the hits at each place, at frequencies that lie the share `step` apart."""
        omegas = 2 * np.pi * np.exp(np.arange(math.log(low_hz), math.log(min(high_hz, self.band_hz)), step))
        s = np.maximum(blur * omegas, END_NEPERS / self.ring_s) + 1j * omegas
        kernels = {rate_hz: _kernel(s / rate_hz, self.ring_s * rate_hz) for _, _, rate_hz in self._blows}
        spectra, variances = [], []
        for samples, noise, rate_hz in self._blows:
            kernel = kernels[rate_hz][: samples.shape[1]]
            spectra.append((samples[:, : len(kernel)] @ kernel.view(np.float32)).view(np.complex64))
            densities = [np.interp(omegas / (np.pi * rate_hz), np.linspace(0, 1, len(each)), each) for each in noise]
            variances.append(np.array(densities) * rate_hz / (4 * s.real))
        values, noises, agreement = [], [], 1.0
        for chosen in self._at_place:
            own = np.array(spectra, complex)[chosen]
            if self.has_force:
                forces, responses = own[:, :1], own[:, 1:]
            else:  # each blow's force is known only against the first's
                responses = own
                forces = (
                    (own[0].conj() * own).sum(axis=1, keepdims=True)
                    / (np.abs(own[0]) ** 2).sum(axis=0)
                    * self._high_pass(s)
                )
            powers = np.abs(forces) ** 2
            values.append((responses * forces.conj()).sum(axis=0) / powers.sum(axis=0))
            noises.append(np.sqrt((np.array(variances)[chosen] * powers).sum(axis=0)) / powers.sum(axis=0))
            lengths = np.linalg.norm(responses, axis=1)
            coherences = np.abs((responses[:, None].conj() * responses).sum(axis=2)) / (lengths[:, None] * lengths)
            agreement = min(agreement, float(np.median(coherences**2, axis=-1).min()))
        return Transfers(s, np.array(values), np.array(noises), agreement, self.has_force)

    def _blow(self, hit: Hit, high_hz: float) -> tuple[Floats, Floats, float]:
        """A hit's samples from just before the blow, with any force first, and its sensors' noise and sample rate."""
        rate_hz, frames = hit.sample_rate_hz, next_fast_len(hit.frames * 5 // 4, real=True)
        samples = hit.with_sensors(hit.sensor_channels).samples
        samples = samples - samples[:, : max(1, min(8, hit.onset // 2))].mean(axis=1, keepdims=True)
        passed = self._high_pass(2j * np.pi * rfftfreq(frames, 1 / rate_hz)).astype(np.complex64)
        samples = irfft(rfft(samples, frames) * passed, frames)[:, : hit.frames]
        levels = np.abs(samples).max(axis=0)
        arrival = hit.onset if self.has_force else int(np.argmax(levels > ARRIVAL_SHARE * levels.max()))
        start = max(0, arrival - math.ceil(LEAD_CYCLES * rate_hz / high_hz) - 3)
        return samples[:, start:], _noise_densities(samples[self.has_force :, :start]), rate_hz

    def _high_pass(self, s: Complexes) -> Complexes:
        """A causal filter of the second order. It cancels between force and response."""
        return s**2 / (s**2 + 2**0.5 * self._corner * s + self._corner**2)


def _noise_densities(quiet: Floats) -> Floats:
    """Each sensor's noise power from 0 to half the sample rate, on the scale of a white noise's variance."""
    if quiet.shape[1] < 8:
        return np.zeros((len(quiet), 2))
    window = np.hanning(min(NOISE_FRAMES, quiet.shape[1]))
    pieces = np.lib.stride_tricks.sliding_window_view(quiet[:, -16 * NOISE_FRAMES :], len(window), axis=1)[
        :, :: len(window) // 4
    ]
    return (np.abs(rfft(pieces * window)) ** 2).mean(axis=1) / (window @ window)


def _kernel(exponents: Complexes, frames: float) -> Complexes:
    """exp(-exponent * frame), shaped (frames, exponents). It is quickest as the product of two short tables."""
    side = math.isqrt(int(min(frames, LAST_NEPERS / exponents.real.min(initial=1)))) + 1
    steps = -np.outer(np.arange(side), exponents)
    # Tiny terms are dropped, since arithmetic on subnormal numbers is slow.
    fine, coarse = (np.where(each.real > -20, np.exp(each), 0).astype(np.complex64) for each in (steps, side * steps))
    return (coarse[:, None] * fine).reshape(side**2, -1)
