"""The spectra that `auto` chooses among. Their ranges come from the recordings themselves."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec.structs import replace
from scipy.fft import prev_fast_len

from models.documents import Array, Floats
from models.impact.checks.hum import HUM_BAND_HZ
from models.impact.checks.refusals import MIN_FRAMES
from models.impact.hit import Hit
from models.signals import fade_out, running_mean
from models.spectral.alignment import Alignment, unshifted
from models.spectral.log_spectrum import FADE_SHARE, PEAK_BACKGROUND_BINS, LogSpectrum, Scale
from models.spectral.training.levels import log_levels
from models.training.dataset import Dataset

# About the width of a lightly damped mode.
FINEST_STEP = 0.002
# With bands any coarser, a shift says nothing useful about the wave speed.
COARSEST_ALIGNED_STEP = 0.01
# Stones of one quarry differ by less than this in wave speed.
SPEED_REACH = 0.16
# Bands with less than this share of the strongest one's power hold only noise.
DYNAMIC_RANGE = 1e-5
# The smoothed template is safer where a defect moves some modes, so another must beat it by this factor.
CLEARLY_LESS = 0.7
MIN_FFT_BINS = 8
RING_ABOVE_HUM = 0.25  # of the power, which the hum itself shares
SURVEYED_HITS = 100


@dataclass(frozen=True)
class Extent:
    """How long the blocks are recorded for, and the band in which they ring."""

    lead_s: float
    window_s: float
    low_hz: float
    high_hz: float

    @classmethod
    def of(cls, dataset: Dataset) -> "Extent":
        rate_hz, (ring_s, band_hz) = dataset.sample_rate_hz, dataset.usual_extent()
        surveyed = dataset.samples[:: max(1, len(dataset.samples) // SURVEYED_HITS)]
        # A recording may run on long after the ring has sunk into the noise.
        ring_s = min(ring_s, 2 * np.quantile([_audible_s(sample.first_hit()) for sample in surveyed], 0.9))
        lead_s = max(16 / rate_hz, ring_s / 100)
        window_s = prev_fast_len(round(ring_s * rate_hz), real=True) / rate_hz
        bins = int(0.96 * band_hz * window_s)
        power = np.zeros(bins)
        for sample in surveyed:
            hit = sample.first_hit()
            window = hit.window(lead_s, window_s)[hit.sensor_channels].astype(float)
            own = (np.abs(np.fft.rfft(window * fade_out(window.shape[1], FADE_SHARE))) ** 2).sum(axis=0)[:bins]
            power[: len(own)] += own / own.sum()
        # Hum that the checks let through is kept out of the band, unless most of the ring lies as low.
        hum_bins = int(np.ceil(HUM_BAND_HZ * window_s))
        if dataset.hit_limits.hum == 1 or power[hum_bins:].sum() < RING_ABOVE_HUM * power.sum():
            hum_bins = 0
        power[:hum_bins] = power[hum_bins:].min()
        smooth = running_mean(power, bins // 50)
        audible = smooth >= min(smooth.max(), max(DYNAMIC_RANGE * smooth.max(), 2 * smooth.min()))
        high = min(bins, max(2 * MIN_FFT_BINS, 1.1 * np.flatnonzero(audible)[-1]))
        low = max(hum_bins, min(high / 16, 0.7 * np.searchsorted(power.cumsum(), 0.01 * power.sum())))
        return cls(float(lead_s), window_s, float(low / window_s), float(high / window_s))

    def spectrum(self, window_share: float = 1, band_share: float = 1) -> LogSpectrum:
        window_s, high_hz = self.window_s * window_share, self.high_hz * band_share
        low_hz = max(self.low_hz, 1 / window_s)
        step = min(0.2, max(FINEST_STEP, 0.5 / (window_s * (low_hz * high_hz) ** 0.5)))
        scale: Scale = "peaks" if step < 2 * FINEST_STEP else "log"
        lead_s = min(self.lead_s, window_s / 4)
        return LogSpectrum(lead_s=lead_s, window_s=window_s, low_hz=low_hz, high_hz=high_hz, step=step, scale=scale)

    def spectra(self) -> list[LogSpectrum]:
        """Windows and bands to try, the safest first."""
        shares = [(1, 1), (1 / 2, 1), (1 / 4, 1), (1 / 8, 1), (1, 1 / 2), (1 / 2, 1 / 3)]
        # Where modes cannot be told apart, the echoes come early, and the rest is the block rocking on its supports.
        if self.spectrum().step > COARSEST_ALIGNED_STEP:
            shares.insert(0, shares.pop(1))
        bins = self.window_s * self.high_hz
        return [self.spectrum(*pair) for pair in shares if pair == (1, 1) or bins * pair[0] * pair[1] >= MIN_FFT_BINS]


def _audible_s(hit: Hit) -> float:
    power = running_mean((hit.centred[hit.sensor_channels, hit.onset :] ** 2).sum(axis=0), max(16, hit.frames // 500))
    audible = power >= min(0.01 * power.max(), max(1e-6 * power.max(), 4 * np.quantile(power, 0.1)))
    return max(MIN_FRAMES, np.flatnonzero(audible)[-1]) / hit.sample_rate_hz


def with_alignment(spectrum: LogSpectrum, dataset: Dataset, sound_label: str) -> LogSpectrum:
    """Where the spectrum is fine enough, give it the mean of the sound blocks as a template."""
    reach = round(SPEED_REACH / spectrum.step)
    if spectrum.step > COARSEST_ALIGNED_STEP or 2 * reach >= spectrum.bins:
        return spectrum

    def aligned_to(levels: Floats) -> Alignment:
        # Smoothed so that moved modes still match, and with the slope taken out so that only modes do.
        broad = round(0.02 / spectrum.step)
        return Alignment(
            Array.of(running_mean(running_mean(levels, broad), broad) - running_mean(levels, 15 * broad)), reach
        )

    sound = (sample for sample in dataset.samples if sample.specimen.label == sound_label)
    levels = np.array([log_levels(spectrum, sample.first(1), dataset)[0] for sample in islice(sound, SURVEYED_HITS)])
    if not len(levels):
        return spectrum
    shifts = np.array(aligned_to(levels[0]).shifts(levels))
    mean = np.mean(list(map(unshifted, levels, (shifts - np.median(shifts)).tolist())), axis=0)
    # Among few modes, the valleys move with every blow and drag a smoothed template along. The peaks alone do not.
    peaks = _peaks(mean)
    smooth, sharp = aligned_to(mean), Alignment(Array.of(peaks - running_mean(peaks, 2 * PEAK_BACKGROUND_BINS)), reach)
    is_sharper = _scatter(levels, sharp) < CLEARLY_LESS * _scatter(levels, smooth)
    return replace(spectrum, alignment=sharp if is_sharper else smooth)


def _peaks(levels: Floats) -> Floats:
    return np.maximum(levels - running_mean(levels, PEAK_BACKGROUND_BINS), 0)


def _scatter(levels: Floats, alignment: Alignment) -> float:
    """How much the blocks' peaks still differ once they are aligned."""
    return float(np.var(_peaks(np.array(list(map(unshifted, levels, alignment.shifts(levels))))), axis=0).sum())
