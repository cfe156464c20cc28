"""Puts a chart's scales, curves, marks and legend on a drawing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator
from numpy.typing import ArrayLike

from edge.reports.drawing import FONT_PT, Drawing, Shapes, Words
from edge.reports.language import number
from models.documents import Floats

INK = "#1d2228"
LEFT_PT, RIGHT_PT, BELOW_PT = 54, 12, 32  # room for the scales around a panel
TICK_PT, ROW_PT = 3, 13
LETTER_PT = 0.56 * FONT_PT  # a generous mean, since the browser chooses the font
# The marks of a curve or a legend, as outlines around their middle.
DOT = 2.2 * np.exp(2j * np.pi * np.arange(12) / 12).view(float).reshape(-1, 2)
ARROW = np.array([(-3.0, -3), (3, -3), (0, 3)])
PATCH = np.array([(-7.0, -3), (7, -3), (7, 3), (-7, 3)])
DASH = PATCH * (1, 0.2)


class Scale(NamedTuple):
    """An axis. `ticks` names the values that are marked."""

    label: str
    low: float
    high: float
    ticks: dict[float, str]
    is_log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis the values lie, from 0 to 1."""
        warp = np.log if self.is_log else np.asarray
        return np.interp(warp(values), warp([self.low, self.high]), [0, 1])

    def bare(self) -> "Scale":
        """This scale with no labels, for a panel that stands over another."""
        return self._replace(label="", ticks=dict.fromkeys(self.ticks, ""))


def linear_scale(label: str, values: ArrayLike, steps: int, margin: float = 0.05) -> Scale:
    """A scale that holds the values, marked at round numbers with up to so many steps between them."""
    low, high = float(np.min(values)), float(np.max(values))
    spare = margin * (high - low) if high > low else abs(high) / 10 or 1
    low, high = low - spare, high + spare
    ticks = MaxNLocator(steps, steps=[1, 2, 5, 10]).tick_values(low, high)
    return Scale(label, low, high, _named(ticks, low, high))


def log_scale(label: str, low: float, high: float, multiples: Sequence[int]) -> Scale:
    return Scale(label, low, high, _named(LogLocator(subs=multiples).tick_values(low, high), low, high), is_log=True)


def _named(ticks: Sequence[float], low: float, high: float) -> dict[float, str]:
    return {tick: number(tick).replace("-", "\N{MINUS SIGN}") for tick in ticks if low <= tick <= high}


@dataclass(frozen=True)
class Panel:
    """A chart within a drawing. `across` is its left and right edge, and `down` its top and bottom."""

    drawing: Drawing
    across: tuple[float, float]
    down: tuple[float, float]
    x: Scale
    y: Scale

    def draw_scales(self, colour: str = INK) -> None:
        (left, right), (top, bottom), words = self.across, self.down, self.drawing.words
        lines = [[(left, top), (left, bottom), (right, bottom)]]
        for (x, _), name in zip(self._places(list(self.x.ticks), self.y.low), self.x.ticks.values(), strict=True):
            lines.append([(x, bottom), (x, bottom + TICK_PT)])
            words += [Words(name, x, bottom + FONT_PT + 1)] * bool(name)
        for (_, y), name in zip(self._places(self.x.low, list(self.y.ticks)), self.y.ticks.values(), strict=True):
            lines.append([(left, y), (left - TICK_PT, y)])
            words.append(Words(name, left - TICK_PT - 2, y, "end"))
        words.append(Words(self.x.label, (left + right) / 2, bottom + BELOW_PT - FONT_PT))
        words.append(Words(self.y.label, left - LEFT_PT + FONT_PT, (top + bottom) / 2, is_turned=True))
        self.drawing.shapes.append(Shapes([np.array(line) for line in lines], colour, 0.7))

    def curve(self, x: ArrayLike, y: ArrayLike, colour: str, width_pt: float = 0) -> None:
        """A line through the points, or with no width the area within them. Each row of a table is a line."""
        places = self._places(*np.atleast_2d(x, y))
        self.drawing.shapes.append(Shapes(places if places.size else [], colour, width_pt))

    def uprights(self, x: ArrayLike, start: ArrayLike, end: ArrayLike, colour: str, width_pt: float) -> None:
        x, start, end = np.broadcast_arrays(x, start, end)
        self.curve(np.column_stack([x, x]), np.column_stack([start, end]), colour, width_pt)

    def marks(self, x: ArrayLike, y: ArrayLike, colour: str, mark: Floats) -> None:
        self.drawing.shapes.append(Shapes(self._places(x, y)[:, None] + mark, colour))

    def _places(self, x: ArrayLike, y: ArrayLike) -> Floats:
        across = np.interp(self.x.share(x), [0, 1], self.across)
        down = np.interp(self.y.share(y), [0, 1], self.down[::-1])
        return np.stack(np.broadcast_arrays(across, down), axis=-1)


def draw_legend(drawing: Drawing, entries: dict[str, tuple[str, Floats]]) -> float:
    """Write each entry with its colour and mark, in rows along the top, and return where the rows end."""
    x, y = 0.0, ROW_PT / 2 + 2
    for text, (colour, mark) in entries.items():
        if x and x + ROW_PT * 2 + LETTER_PT * len(text) > drawing.width_pt:
            x, y = 0, y + ROW_PT
        drawing.shapes.append(Shapes([mark + np.array([x + ROW_PT, y])], colour))
        drawing.words.append(Words(text, x + ROW_PT * 2, y, "start"))
        x += ROW_PT * 2 + LETTER_PT * len(text)
    return y + ROW_PT
