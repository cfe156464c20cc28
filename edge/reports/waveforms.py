"""Pictures of hits."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from scipy.signal import find_peaks

from edge.reports.modes import modes_figure
from edge.reports.pages import BLUE, GREEN, GREY, RED, chart
from models.documents import Floats
from models.impact.features.log_spectrum import LogSpectrum
from models.impact.features.measurement import Measurement
from models.impact.hit import Hit
from models.impact.model import Model

PLOTTED_POINTS = 1200  # about two for each pixel across a panel
DB_PER_LOG = 10 / np.log(10)
MAX_MARKS, MARKED_SPREADS = 20, 3  # more marks would hide the curve, and nearer peaks are chance


def _outline(values: Floats) -> tuple[Floats, Floats]:
    """Places and values that keep every peak, however long the signal."""
    if len(values) <= PLOTTED_POINTS:
        return np.arange(len(values), dtype=float), values
    starts = np.linspace(0, len(values), PLOTTED_POINTS // 2, endpoint=False).astype(int)
    extremes = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    return starts.repeat(2).astype(float), extremes.ravel()


def hit_figure(hit: Hit) -> Figure:
    """Each channel's waveform beside its spectrum."""
    figure = Figure((10, 0.9 + 0.75 * max(3, hit.channels)))
    margin = 0.5 / figure.get_figheight()
    spacing = {"left": 0.09, "right": 0.99, "top": 1 - margin / 3, "bottom": margin, "hspace": 0.25, "wspace": 0.17}
    grid = figure.subplots(hit.channels, 2, sharex="col", squeeze=False, gridspec_kw=spacing)
    samples = np.nan_to_num(hit.samples, posinf=0, neginf=0).astype(float)
    amplitudes = 2 * np.abs(np.fft.rfft(samples - samples.mean(axis=1, keepdims=True), norm="forward"))
    for channel, (waveform, spectrum) in enumerate(grid):
        is_hammer = channel == hit.hammer_channel
        frames, values = _outline(samples[channel])
        waveform.plot(1000 * frames / hit.sample_rate_hz, values, color=GREY if is_hammer else BLUE, linewidth=0.5)
        waveform.set_ylabel("hammer" if is_hammer else f"ch {channel}")
        bins, levels = _outline(20 * np.log10(amplitudes[channel, 1:] + 1e-7 * amplitudes[channel].max() + 1e-30))
        frequencies_khz = (bins + 1) * hit.sample_rate_hz / hit.frames / 1000
        spectrum.plot(frequencies_khz, levels, color=GREY if is_hammer else BLUE, linewidth=0.5)
        spectrum.set_ylabel("dB")
    grid[-1, 0].set_xlabel("Time, ms")
    grid[-1, 1].set_xlabel("Frequency, kHz")
    figure.align_ylabels()
    return figure


def deviation_figure(model: Model, measured: Measurement | None) -> Figure | None:
    """How a block differs from a sound one: by its modes where the model measures them, or else by its spectrum."""
    return modes_figure(measured.comparison) if measured and measured.comparison else _spectrum_figure(model, measured)


def _spectrum_figure(model: Model, measured: Measurement | None) -> Figure | None:
    """A block's spectrum over the band of the sound ones, both averaged over sensors, with stray peaks marked."""
    if not (measured and model.guards and isinstance(model.features, LogSpectrum)):
        return None
    sound, frequencies_khz = model.guards.sound_blocks, model.features.frequencies_hz / 1000
    own, usual, spread = (
        DB_PER_LOG * each.mean(axis=0)
        for each in (measured.profiles.mean(axis=0), sound.mean.values, sound.spread.values)
    )
    aligned = model.features.alignment and model.features.alignment.applied
    figure, axes = chart("Frequency, kHz" + ", at the sound blocks' wave speed" * bool(aligned), "dB", (10, 3.4))
    band, name = (usual - 2 * spread, usual + 2 * spread), "sound blocks, ±2 standard deviations"
    axes.fill_between(frequencies_khz, *band, color=GREEN, alpha=0.3, linewidth=0, label=name)
    axes.plot(frequencies_khz, own, color=BLUE, linewidth=0.8, label="this block")
    excess, peaks = (own - usual) / np.maximum(spread, 0.1), find_peaks(own, prominence=3)[0]
    stray = sorted(peaks[excess[peaks] > MARKED_SPREADS], key=lambda peak: -excess[peak])[:MAX_MARKS]
    if stray:
        axes.plot(frequencies_khz[stray], own[stray] + 1.5, "v", color=RED, label="peak that sound blocks lack")
    axes.set(xscale="log", xlim=frequencies_khz[[0, -1]])
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    figure.legend(loc="outside upper left", ncols=3)
    return figure
