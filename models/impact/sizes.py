"""A block's size, as people type it and read it."""

import math
import re
from collections.abc import Sequence
from itertools import product

from models.errors import InputError
from models.impact.lengths import UNITS_MM, Measure, decimal_mark, find_measure, read_length
from models.impact.reasons import IMPOSSIBLE_SIZE, Reason
from models.physics.shape import Shape, SizeMm

SIDES = ("length_mm", "width_mm", "height_mm")
LONGEST_SIDE_MM = 20_000
SMALLEST_PIECE_MM, SMALLEST_BLOCK_MM = 10, 50  # one that is shorter than this every way is in the wrong unit
# The longest side over the shortest. It only judges a size that has two readings, or mixes units.
MAX_SLENDERNESS = 300
MISTAKEN_UNITS_MM = {
    Reason("centimetres", "in centimetres"): UNITS_MM["cm"],
    Reason("inches", "in inches"): UNITS_MM["in"],
    Reason("feet", "in feet"): 304.8,
    Reason("metres", "in metres"): UNITS_MM["m"],
}
# A factor within this ratio of a unit names it. No two units are as close as its square.
UNIT_RATIO = 1.55
_ADVICE = "Give length, width and height, such as 2750x1480x1320 (in mm) or 275x148x132cm."


class NotASizeError(InputError):
    """It is not three lengths."""


class UnclearSizeError(InputError):
    """The mark in `side` could be for thousands or for decimals, and both make a possible block."""

    def __init__(self, side: str) -> None:
        advice = "Give thousands with no mark (2440), or decimals with a fourth digit (2.4400)."
        super().__init__(f"{side!r} could be thousands or decimals. {advice}")
        self.side = side


def parse_size(text: str) -> SizeMm:
    """Read a size such as 2750x1480x1320 or 2,75 x 1,48 x 1,32 m. With no unit, it is in millimetres."""
    return read_size(split_size(text), ["mm"] * len(SIDES))


def split_size(text: str) -> list[str]:
    """The sides in a text such as `260 x 150 x 125 cm`. If it names just one unit, all sides are in that."""
    sides = [side.strip() for side in re.split("[xX\N{MULTIPLICATION SIGN}*]", text, maxsplit=len(SIDES))]
    units = {measure.unit for measure in map(find_measure, sides) if measure and measure.unit}
    unit = f" {units.pop()}" if len(units) == 1 else ""
    return [side + unit * side[-1:].isdigit() for side in sides]


def read_size(
    sides: Sequence[str], units: Sequence[str], column_mark: str = "", smallest_mm: float = SMALLEST_PIECE_MM
) -> SizeMm:
    """Read three sides, each in its own unit or else in that of `units`.

    A side such as 2,440 is settled by what a block can be, and then by the decimal mark of its column or its fellows.
    """
    text = " x ".join(sides)
    lengths = list(filter(None, map(read_length, sides, units)))
    if not len(sides) == len(lengths) == len(SIDES):
        raise NotASizeError(f"{text!r} is not a size. {_ADVICE}")
    readings = _readings(lengths)
    is_plain = len(readings) == 1 and len({each.unit for each in lengths}) == 1
    possible = {
        thousands: size_mm
        for thousands, size_mm in readings.items()
        if min(size_mm) >= 1 and smallest_mm <= max(size_mm) <= LONGEST_SIDE_MM
        if is_plain or max(size_mm) <= MAX_SLENDERNESS * min(size_mm)
    }
    if len(possible) > 1 and (mark := column_mark or decimal_mark(sides)):
        marked = tuple(each.is_unclear and each.mark != mark for each in lengths)
        possible = {marked: possible[marked]} if marked in possible else possible
    if len(possible) > 1:
        raise UnclearSizeError(next(side for side, each in zip(sides, lengths, strict=True) if each.is_unclear))
    if not possible:
        is_tiny = all(each.unit == "mm" and each.value < SMALLEST_PIECE_MM for each in lengths)
        raise InputError(f"{text!r} {'looks like metres' if is_tiny else 'cannot be the size of a block'}. {_ADVICE}")
    return possible.popitem()[1]


def _readings(lengths: Sequence[Measure]) -> dict[tuple[bool, ...], SizeMm]:
    """Each size that the lengths may mean, by the sides read as thousands. A mark has one meaning in one unit."""
    readings = {}
    for thousands in product(*({False, each.is_unclear} for each in lengths)):
        pairs = list(zip(lengths, thousands, strict=True))
        meanings = {(each.mark, each.unit, meaning) for each, meaning in pairs if each.is_unclear}
        if len(meanings) == len({meaning[:2] for meaning in meanings}):
            length, width, height = (each.mm(meaning) for each, meaning in pairs)
            readings[thousands] = length, width, height
    return readings


def impossible_size(factor: float) -> Reason:
    """The reason for a block that rings as if each side were `factor` times as long as was given."""
    units = (name for name, mm in MISTAKEN_UNITS_MM.items() if abs(math.log(factor / mm)) < math.log(UNIT_RATIO))
    if factor > 1:
        times = Reason.of("too_small", "about {times:.0f} times too small", times=factor)
    else:
        times = Reason.of("too_big", "about {times:.0f} times too large", times=1 / factor)
    return Reason.of(
        IMPOSSIBLE_SIZE,
        "its size would need an impossible wave speed, and seems to be {how}; give it in mm",
        how=next(units, times),
    )


def disagreement(scanned: Shape, size_mm: SizeMm | None) -> str:
    """What to say of a scan that `Shape.taped_as` refuses, after naming it."""
    return (
        f"shows a block of {size_text(scanned.spans_mm.mean(axis=1).round().tolist())}, and the tape says "
        f"{size_text(size_mm or ())}. Check that it is this block's scan, down to its lower edges, and tape it again"
    )


def size_text(sides_mm: Sequence[float]) -> str:
    return " x ".join(f"{side:g}" for side in sides_mm) + " mm"
