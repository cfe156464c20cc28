"""The picture of a block's modes beside those of a sound block."""

import numpy as np
from matplotlib.figure import Figure

from edge.reports.pages import BLUE, GREEN, RED
from models.impact.features.measurement import ModeComparison

# The scale never shrinks below this, so that a sound block's small errors look small.
MIN_REACH_PERCENT = 0.5


def modes_figure(modes: ModeComparison) -> Figure:
    """Each measured mode joined to the sound block's, and under it how far apart the two are."""
    figure = Figure((10, 4), layout="constrained")
    ladder, shifts = figure.subplots(2, sharex=True, height_ratios=(1, 2))
    percent = 100 * (modes.measured_hz / modes.expected_hz - 1)
    ladder.vlines(modes.expected_hz, 1.3, 2, color=GREEN, linewidth=1)
    shifts.axhline(0, color=GREEN, linewidth=1, label="the sound block that fits best")
    strayed = np.abs(modes.strays) > 1
    for chosen, colour, marker, name in (
        (~strayed, BLUE, "o", "mode that is as close as a sound block's"),
        (strayed, RED, "D", "mode that strays further, in frequency or in shape"),
    ):
        measured_hz, expected_hz = modes.measured_hz[chosen], modes.expected_hz[chosen]
        ladder.vlines(measured_hz, 0, 0.7, color=colour, linewidth=1)
        ladder.plot([measured_hz, expected_hz], [0.7, 1.3], color=colour, linewidth=0.4)
        shifts.vlines(expected_hz, 0, percent[chosen], color=colour, linewidth=0.6)
        shifts.plot(expected_hz, percent[chosen], marker, color=colour, markersize=4, label=name)
    ladder.set_yticks([0.35, 1.65], ["this block", "sound block"])
    ladder.tick_params(length=0)
    ladder.spines[:].set_visible(False)
    reach = 1.1 * np.abs(percent).max(initial=MIN_REACH_PERCENT, where=np.isfinite(percent))
    shifts.set(xlabel="Frequency, Hz", ylabel="Measured against sound, %", ylim=(-reach, reach))
    figure.legend(loc="outside upper left", ncols=3)
    return figure
