"""The picture of a series of results by date, with its limits and the run rules that it breaks."""

from collections import Counter
from collections.abc import Sequence
from datetime import date

import numpy as np

from edge.reports.drawing import Drawing
from edge.reports.language import _, local_date
from edge.reports.pages import BLUE, GREEN, GREY, RED
from edge.reports.panels import (
    ARROW,
    BELOW_PT,
    DASH,
    DOT,
    INK,
    LEFT_PT,
    PATCH,
    Panel,
    Scale,
    draw_legend,
    linear_scale,
)
from models.assay.run_rules import REJECTING
from models.assay.trends import Trend
from models.documents import Floats

PANEL_PT, TICK_ROOM_PT, RIGHT_PT = 150, 75, 26
BAND, AMBER, PURPLE = "#e3ecf7", "#c77700", "#7b3fa0"
SQUARE = 3 * np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])


def control_chart(trend: Trend, label: str, limits: dict[str, list[float]], width_pt: int) -> Drawing:
    """`limits` has the ends of each grade's limit."""
    drawing, control, values = Drawing(width_pt, 0), trend.control, trend.values
    is_out = np.array([rule in REJECTING for rule in trend.rules])
    is_run = np.array([rule is not None for rule in trend.rules]) & ~is_out
    marks = {_("Out of control"): (is_out, RED, SQUARE), _("Long run to one side"): (is_run, AMBER, ARROW)}
    colours = {grade: (GREEN, PURPLE, INK)[at % 3] for at, grade in enumerate(limits)}
    legend = {_("Control limits"): (BAND, PATCH)} if control else {}
    legend |= {_("Limit of {grade}", grade=grade): (colour, DASH) for grade, colour in colours.items()}
    legend |= {name: (colour, mark) for name, (is_marked, colour, mark) in marks.items() if is_marked.any()}
    top = draw_legend(drawing, legend)
    drawing.height_pt = top + PANEL_PT + BELOW_PT
    places, x = _time(trend.days, (width_pt - LEFT_PT) // TICK_ROOM_PT)
    shown = [*trend.lows, *trend.highs, *(end for ends in limits.values() for end in ends)]
    if control:
        shown += [control.low if min(shown) < 0 else max(control.low, 0), control.high]
    panel = Panel(drawing, (LEFT_PT, width_pt - RIGHT_PT), (top, top + PANEL_PT), x, linear_scale(label, shown, 6))
    if control:
        panel.curve([x.low, x.high, x.high, x.low], np.repeat([control.low, control.high], 2), BAND)
        panel.curve([x.low, x.high], [control.centre] * 2, GREY, 0.7)
    for grade, ends in limits.items():
        panel.curve([[x.low, x.high]] * len(ends), [[end, end] for end in ends], colours[grade], 1.2)
    panel.draw_scales()
    is_spread = trend.lows < trend.highs
    panel.uprights(places[is_spread], trend.lows[is_spread], trend.highs[is_spread], GREY, 0.7)
    panel.curve(places, values, BLUE, 0.5)
    for is_marked, colour, mark in [(~is_out & ~is_run, BLUE, DOT * 0.8), *reversed(marks.values())]:
        panel.marks(places[is_marked], values[is_marked], colour, mark)
    return drawing


def _time(days: Sequence[date | None], ticks: int) -> tuple[Floats, Scale]:
    """The results of one day stand side by side. If any has no day, all are just counted."""
    if len(known := [day.toordinal() for day in days if day]) < len(days):
        counted = np.arange(len(days)) + 1.0
        scale = linear_scale(_("In the table's order"), [0, len(days) + 1], ticks, 0)
        return counted, scale._replace(ticks={at: name for at, name in scale.ticks.items() if at and at % 1 == 0})
    places = [day + (at + 0.5) / count - 0.5 for day, count in Counter(known).items() for at in range(count)]
    marked = range(known[0], known[-1] + 1, (known[-1] - known[0]) // ticks + 1)
    forms = ("MMM y", "%b %Y") if known[-1] - known[0] > 365 else ("d MMM", "%d %b")
    names = {float(day): local_date(date.fromordinal(day), *forms) for day in marked}
    spare = 0.5 + (known[-1] - known[0]) / 50
    return np.array(places), Scale("", known[0] - spare, known[-1] + spare, names)
