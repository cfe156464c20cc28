"""Pictures of hits."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import find_peaks

from edge.reports import panels
from edge.reports.drawing import WIDE_PT, Drawing
from edge.reports.language import _
from edge.reports.pages import BLUE, GREY, PALE_GREEN, RED
from edge.reports.panels import BELOW_PT, LEFT_PT, RIGHT_PT, Panel, linear_scale, log_scale
from models.documents import Floats
from models.impact.hit import Hit
from models.spectral.recipes import Auto

PLOTTED_POINTS = 1200  # about two for each pixel across a panel
DB_PER_LOG = 10 / np.log(10)
MAX_MARKS, MARKED_SPREADS = 20, 3  # more marks would hide the curve, and nearer peaks are chance
CHANNEL_PT, GAP_PT, SPECTRUM_PT = 54, 10, 250


def _outline(values: Floats) -> tuple[Floats, Floats]:
    """Places and values that keep every peak, however long the signal."""
    if len(values) <= PLOTTED_POINTS:
        return np.arange(len(values), dtype=float), values
    starts = np.linspace(0, len(values), PLOTTED_POINTS // 2, endpoint=False).astype(int)
    extremes = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    return starts.repeat(2).astype(float), extremes.ravel()


def hit_figure(hit: Hit, width_pt: int = WIDE_PT, tones_khz: Sequence[float] = ()) -> Drawing:
    """Each channel's waveform beside its spectrum, which has a line at each of the tones."""
    row_pt, middle = CHANNEL_PT * max(3, hit.channels) // hit.channels, width_pt // 2
    drawing = Drawing(width_pt, row_pt * hit.channels + BELOW_PT)
    time = linear_scale(_("Time, ms"), [0, 1000 * hit.frames / hit.sample_rate_hz], width_pt // 80, margin=0.02)
    frequency = linear_scale(_("Frequency, kHz"), [0, hit.sample_rate_hz / 2000], width_pt // 80, margin=0.02)
    samples = np.nan_to_num(hit.samples, posinf=0, neginf=0).astype(float)
    amplitudes = 2 * np.abs(np.fft.rfft(samples - samples.mean(axis=1, keepdims=True), norm="forward"))
    for channel in range(hit.channels):
        name, colour = (
            (_("hammer"), GREY) if channel == hit.hammer_channel else (_("ch {channel}", channel=channel), BLUE)
        )
        frames, values = _outline(samples[channel])
        bins, levels = _outline(20 * np.log10(amplitudes[channel, 1:] + 1e-7 * amplitudes[channel].max() + 1e-30))
        halves = [
            (0, time, 1000 * frames / hit.sample_rate_hz, name, values, ()),
            (middle, frequency, (bins + 1) * hit.sample_rate_hz / hit.frames / 1000, "dB", levels, tones_khz),
        ]
        down = row_pt * channel + GAP_PT, row_pt * (channel + 1)
        for left, scale, x, label, y, marked in halves:
            shown = scale if channel == hit.channels - 1 else scale.bare()
            height = linear_scale(label, y if len(y) else [0], row_pt // 15)
            panel = Panel(drawing, (left + LEFT_PT, left + middle - RIGHT_PT), down, shown, height)
            panel.draw_scales()
            panel.uprights(marked, height.low, height.high, RED, 0.3)
            panel.curve(x, y, colour, 0.5)
    return drawing


def spectrum_figure(recipe: Auto, profile: Floats, width_pt: int = WIDE_PT) -> Drawing:
    """A block's spectrum over the band of the sound ones, both averaged over sensors, with stray peaks marked."""
    sound, frequencies_khz = recipe.guards.sound_blocks, recipe.features.frequencies_hz / 1000
    own, usual, spread = (DB_PER_LOG * each.mean(axis=0) for each in (profile, sound.mean.values, sound.spread.values))
    excess, peaks = (own - usual) / np.maximum(spread, 0.1), find_peaks(own, prominence=3)[0]
    stray = sorted(peaks[excess[peaks] > MARKED_SPREADS], key=lambda peak: -excess[peak])[:MAX_MARKS]
    band = np.r_[usual - 2 * spread, (usual + 2 * spread)[::-1]]

    drawing = Drawing(width_pt, SPECTRUM_PT)
    legend = {
        _("sound blocks, ±2 standard deviations"): (PALE_GREEN, panels.PATCH),
        _("this block"): (BLUE, panels.DASH),
    }
    top = panels.draw_legend(
        drawing, legend | ({_("peak that sound blocks lack"): (RED, panels.ARROW)} if stray else {})
    )
    aligned = recipe.features.alignment and recipe.features.alignment.applied
    label = _("Frequency, kHz, at the sound blocks' wave speed") if aligned else _("Frequency, kHz")
    multiples = (1, 2, 3, 5, 7) if width_pt >= WIDE_PT else (1, 2, 5)
    frequency = log_scale(label, frequencies_khz[0], frequencies_khz[-1], multiples)
    level = linear_scale("dB", np.r_[own, band], 8)
    panel = Panel(drawing, (LEFT_PT, width_pt - RIGHT_PT), (top, SPECTRUM_PT - BELOW_PT), frequency, level)
    panel.curve(np.r_[frequencies_khz, frequencies_khz[::-1]], band, PALE_GREEN)
    panel.curve(frequencies_khz, own, BLUE, 0.8)
    panel.marks(frequencies_khz[stray], own[stray] + 1.5, RED, panels.ARROW)
    panel.draw_scales()
    return drawing
