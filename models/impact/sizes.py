"""A block's size, as people type it and read it."""

import re
from collections.abc import Sequence

import msgspec

from models.errors import InputError
from models.impact.features.measurement import SizeMm

SIDES = ("length_mm", "width_mm", "height_mm")
# The mark in 2,750 or 2.750 could be for thousands or for decimals, so such a side is refused.
_SIDE = r"\s*(?!1?[1-9][.,][0-9]{3}(?![0-9e]))([0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]{1,2})?)\s*"
# A block that is shorter than this every way was measured in metres.
MIN_LONGEST_MM = 10
_SIZE = re.compile("[x\N{MULTIPLICATION SIGN}*]".join([_SIDE] * 3) + "(?:mm)?")


def parse_size(text: str) -> SizeMm:
    """Read a length, a width and a height in millimetres, such as 2750x1480x1320."""
    if not (found := _SIZE.fullmatch(text.strip().lower())):
        raise InputError(f"{text!r} is not a size. Give length, width and height in mm, such as 2750x1480x1320.")
    sides_mm = [float(side.replace(",", ".")) for side in found.groups()]
    if max(sides_mm) < MIN_LONGEST_MM:
        raise InputError(f"{text!r} looks like metres. Give the size in mm, such as 2750x1480x1320.")
    try:
        return msgspec.convert(sides_mm, SizeMm)
    except msgspec.ValidationError:
        raise InputError(f"{size_text(sides_mm)} is not a block's size. Give sides from 1 to 20000 mm.") from None


def size_text(sides_mm: Sequence[float]) -> str:
    return " x ".join(f"{side:g}" for side in sides_mm) + " mm"
