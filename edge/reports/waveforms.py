"""Pictures of hits."""

import numpy as np
from matplotlib.figure import Figure

from edge.reports.pages import BLUE, GREY
from models.documents import Floats
from models.impact.hit import Hit

MOST_POINTS = 1200


def _outline(values: Floats) -> tuple[Floats, Floats]:
    """Places and values that keep every peak, however long the signal."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values), dtype=float), values
    starts = np.linspace(0, len(values), MOST_POINTS // 2, endpoint=False).astype(int)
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
