"""A picture of a tap, with its modes marked."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.signal import resample_poly

from edge.reports.drawing import Drawing
from edge.reports.waveforms import hit_figure
from models.impact.hit import Hit
from models.impact.tones import Tone


def tones_figure(hit: Hit, tones: Sequence[Tone]) -> Drawing:
    """Each channel's waveform and spectrum, up to a little past the highest tone, with a line at each tone."""
    tones_khz = [tone.frequency_hz / 1000 for tone in tones]
    step = max(1, int(hit.sample_rate_hz / 2500 / max(tones_khz, default=hit.sample_rate_hz)))
    samples = resample_poly(hit.samples, 1, step, axis=1)
    return hit_figure(replace(hit, samples=samples, sample_rate_hz=hit.sample_rate_hz / step), tones_khz=tones_khz)
