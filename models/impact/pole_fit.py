"""Fits poles and mode shapes to a free decay, by filter diagonalisation (Wall and Neuhauser, 1995).

A decay is a sum of damped exponentials, so its Hankel matrix has one rank for each mode, and the same matrix one sample
later differs only by each mode's pole. In a Fourier basis both matrices are nearly diagonal, so each narrow band can be
solved by itself, as a small eigenproblem.

This is only the estimator. `tones` decides which poles are a piece's tones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import prev_fast_len, rfft

from models.documents import Floats, Ints
from models.impact.hit import Hit

Complexes = NDArray[np.complexfloating[Any, Any]]
# A band's own bins, and those on each side that take up its neighbours' tails. Small bands are quick to solve.
BAND_BINS, MARGIN_BINS = 28, 7
# Poles for each bin. Those that the modes leave over fit the noise, and are then too weak to count.
ORDER_SHARE = 0.6
# The hammer has left the block after this many cycles of any mode that it excites.
CONTACT_CYCLES = 3
# A mode is followed until it has fallen by this many nepers.
DECAY_NEPERS = 5
# A pole counts as a mode if its amplitude is this many standard errors, and it is damped less than any stone.
MIN_CLARITY, MAX_DAMPING_RATIO = 6, 0.04
# Poles far outside a band look alike within it. This keeps their amplitudes finite.
RIDGE = 1e-13


@dataclass(frozen=True)
class Poles:
    """Measured modes, lowest first.

    shapes : (modes, sensors), each of unit length and of either sign
    clarities : (modes,), the amplitude over its standard error
    """

    frequencies_hz: Floats
    damping_ratios: Floats
    shapes: Floats
    clarities: Floats


def fit_poles(hits: Sequence[Hit], low_hz: float, high_hz: float, damping_ratio: float) -> Poles:
    """Find the modes in a band. `damping_ratio` is a rough guess, which sets how long each is followed for."""
    rate_hz = hits[0].sample_rate_hz
    frames = min(hit.frames - hit.onset for hit in hits)
    decays = np.array([hit.centred[hit.sensor_channels, hit.onset :][:, :frames] for hit in hits], float)
    decays /= np.abs(decays).max(axis=(1, 2), keepdims=True, initial=np.finfo(float).tiny)

    def length_s(frequency_hz: float) -> float:
        return min(frames / rate_hz, DECAY_NEPERS / (2 * math.pi * damping_ratio * frequency_hz))

    edges_hz, high_hz = [max(low_hz, 4 * CONTACT_CYCLES * rate_hz / frames)], min(high_hz, 0.48 * rate_hz)
    while edges_hz[-1] < high_hz:
        edges_hz.append(min(high_hz, edges_hz[-1] + 2 * BAND_BINS / length_s(edges_hz[-1])))
    bands = [np.zeros((0, 3 + decays.shape[1]))]
    for low, high in pairwise(edges_hz):
        decay = decays[..., round(CONTACT_CYCLES * rate_hz / high) :][..., : round(length_s(low) * rate_hz)]
        if np.ptp(decay):  # else it is digital silence
            bands.append(_band_modes(decay, low / rate_hz, high / rate_hz))
    found = np.concatenate(bands)
    found = found[found[:, 0].argsort()]
    # A mode on the edge of two bands may be found in both.
    found = found[np.diff(found[:, 0], prepend=0) > 0.05 * found[:, 0] * found[:, 1]]
    return Poles(found[:, 0] * rate_hz, found[:, 1], found[:, 3:], found[:, 2])


def _band_modes(decays: Floats, low: float, high: float) -> Floats:
    """A row for each mode: frequency in cycles a sample, damping ratio, clarity and shape."""
    half = prev_fast_len(decays.shape[2] // 2 - 1, real=True)
    bins = np.arange(max(1, int(low * half) - MARGIN_BINS), min(half // 2, math.ceil(high * half) + MARGIN_BINS))
    fine_bins = np.arange(2 * bins[0], 2 * bins[-1])
    spectra = rfft(decays[..., : 2 * half])[..., fine_bins]
    # Any blend of hits on one block has the same modes, so the strongest blend stands for them all.
    rows = spectra.reshape(len(decays), -1)
    rows = rows / (lengths := np.linalg.norm(rows, axis=1))[:, None]
    weights = np.linalg.eigh(rows.conj() @ rows.T).eigenvectors[:, -1] / lengths
    now, later = _hankels(decays, weights, half, bins)
    basis = np.linalg.eigh(now.conj().T @ now).eigenvectors[:, -math.ceil(ORDER_SHARE * len(bins)) :]
    now, later = now @ basis, later @ basis
    poles = np.linalg.eigvals(now.conj().T @ later / np.vecdot(now.T, now.T)[:, None])

    resonances = 1 / (1 - np.outer(np.exp(-1j * np.pi * fine_bins / half), poles))
    overlaps = resonances.conj().T @ resonances
    inverse = np.linalg.solve(overlaps + RIDGE * np.diag(overlaps.diagonal()), resonances.conj().T)
    spectrum = np.einsum("h,hsb->bs", weights, spectra)
    amplitudes = inverse @ spectrum
    noise = np.linalg.norm(spectrum - resonances @ amplitudes) / math.sqrt(len(fine_bins) - len(poles))
    # Every point of a mode moves in step, so what is out of step is error too.
    turned = amplitudes * np.exp(-0.5j * np.angle((amplitudes**2).sum(axis=1)))[:, None]
    sizes = np.linalg.norm(turned.real, axis=1)
    clarities = sizes / np.hypot(noise * np.linalg.norm(inverse, axis=1), np.linalg.norm(turned.imag, axis=1) / 2)
    exponents = np.log(poles)
    frequencies, dampings = np.abs(exponents) / (2 * np.pi), -exponents.real / np.abs(exponents)
    tolerance = 0.02 / half
    is_mode = (frequencies > low - tolerance) & (frequencies < high + tolerance) & (exponents.imag > 0)
    is_mode &= (dampings > 0) & (dampings < MAX_DAMPING_RATIO) & (clarities > MIN_CLARITY)
    table = [frequencies, dampings, clarities, turned.real / sizes[:, None]]
    return np.column_stack(table)[is_mode]


def _hankels(decays: Floats, weights: Complexes, half: int, bins: Ints) -> tuple[Complexes, Complexes]:
    """The blend's Hankel matrix of side `half`, now and a sample later, in the basis of `bins`, sensors stacked."""
    first, second, turns = decays[..., :half], decays[..., half : 2 * half], np.exp(-2j * np.pi * bins / half)
    change = first - second
    transforms = rfft([change, np.arange(1, half + 1) * change + half * second])[..., bins]
    edges, diagonal = np.einsum("h,khsb->ksb", weights, transforms)
    later = (edges[:, :, None] - edges[:, None, :]) * (1 / (turns[:, None] - turns + np.eye(len(bins))))
    later[:, range(len(bins)), range(len(bins))] = (diagonal - edges) / turns
    now = turns[:, None] * later + edges[:, None, :]
    return now.reshape(-1, len(bins)), later.reshape(-1, len(bins))
