"""The picture of how a block rang, beside how it would if it were sound."""

import numpy as np

from edge.reports.drawing import WIDE_PT, Drawing
from edge.reports.language import _
from edge.reports.pages import BLUE, GREEN, RED
from edge.reports.panels import BELOW_PT, DASH, DOT, LEFT_PT, RIGHT_PT, Panel, draw_legend, linear_scale
from models.impact.ring import Ring

HEIGHT_PT, GAPS_PT = 290, 90
# The lower scale never shrinks below this, so that a sound block's small errors look small.
MIN_REACH_DB = 0.3


def ring_figure(ring: Ring, width_pt: int = WIDE_PT) -> Drawing:
    """The measured levels as dots over the fitted curves, and under them how far each fit lies from the dots."""
    frequencies_hz, measured_db = ring.frequencies_hz, ring.levels_db()
    fits = {_("the sound block that fits best"): (GREEN, ring.levels_db(ring.sound))}
    if ring.cracked:
        fits[_("the same with a crack")] = RED, ring.levels_db(ring.cracked)
    drawing, across = Drawing(width_pt, HEIGHT_PT), (LEFT_PT, width_pt - RIGHT_PT)
    curves = {name: (colour, DASH) for name, (colour, _levels_db) in fits.items()}
    top, bottom = draw_legend(drawing, {_("this block"): (BLUE, DOT)} | curves), HEIGHT_PT - BELOW_PT
    fitted_db = np.array([levels_db for _colour, levels_db in fits.values()])
    reach_db = np.abs(fitted_db - measured_db).max(initial=MIN_REACH_DB)
    frequency = linear_scale(_("Frequency, Hz"), frequencies_hz, width_pt // 60, margin=0.02)
    level = linear_scale(_("Level, dB"), np.vstack([measured_db, fitted_db]), 6)
    levels = Panel(drawing, across, (top, bottom - GAPS_PT - 12), frequency.bare(), level)
    gap = linear_scale(_("Difference, dB"), [-reach_db, reach_db], 5)
    gaps = Panel(drawing, across, (bottom - GAPS_PT, bottom), frequency, gap)
    for panel, zero_db in (gaps, measured_db), (levels, 0):
        panel.draw_scales()
        panel.marks(frequencies_hz, measured_db - zero_db, BLUE, 0.7 * DOT)
        for colour, levels_db in fits.values():
            panel.curve(frequencies_hz, levels_db - zero_db, colour, 1)
    return drawing
