"""Where the saw found a crack, and how far that is from where the tests put it."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.plant.store.findings import SIDES, CrackPlace
from edge.protocol.messages import Result
from edge.protocol.standing import tests_that_count
from models.files.numbers import is_no_value
from models.impact.lengths import decimal_mark, read_length
from models.impact.sizes import LONGEST_SIDE_MM
from models.metrics import Share
from models.sawing.combining import combined_crack

PLACE_NAMES = [f"along_{side}_cm" for side in SIDES]  # in a form and in a sheet
FARTHEST_PLACE_MM = 10_000  # so 1,250 mm has thousands, and 1,250 cm has decimals
SIDE_SLACK = 1.1  # a rough block stands out from its nominal box


class CrackErrors(NamedTuple):
    """Of the cracks whose place the saw gave. `unplaced` counts those for which the tests gave none."""

    distances_mm: list[float]
    inside_bound: Share
    unplaced: int

    @property
    def rows(self) -> list[tuple[str, object]]:
        """The figures with their names, as a report shows them. There are none until the saw has given a place."""
        rows: list[tuple[str, object]] = [("cracks compared", len(self.distances_mm))]
        if self.distances_mm:
            rows.append(("median distance", f"{statistics.median(self.distances_mm) / 10:.0f} cm"))
            rows.append(("worst distance", f"{max(self.distances_mm) / 10:.0f} cm"))
        if self.inside_bound.total:
            rows.append(("within the stated distance", self.inside_bound))
        return (
            [*rows, ("found where the test gave no place", self.unplaced)] if self.distances_mm or self.unplaced else []
        )


def read_place(cells: Sequence[str], units: Sequence[str] = ("cm",) * 3, column_mark: str = "") -> CrackPlace:
    """A place from its distances along the length, width and height, any of them blank. Raises ValueError."""
    mark = column_mark or decimal_mark(cells)

    def read_mm(cell: str, unit: str) -> float | None:
        if is_no_value(cell):
            return None
        if not (length := read_length(cell, unit)):
            raise ValueError(
                f"{cell!r} is not a distance. Write the centimetres from the marked corner, or leave it blank."
            )
        return length.mm(as_thousands=length.mark != mark and length.mm(as_thousands=True) < FARTHEST_PLACE_MM)

    return CrackPlace(*map(read_mm, cells, units))


def outside_block(place: CrackPlace, block: Sequence[Result]) -> str | None:
    """Why a place cannot be in this block, if it cannot. It is most often in the wrong unit."""
    sizes_mm = [shape.turned(test.shape_turns).size_mm for test in block if (shape := test.block_shape)]
    for axis, (side, along_mm) in enumerate(zip(SIDES, place, strict=True)):
        side_mm = max((size_mm[axis] for size_mm in sizes_mm), default=LONGEST_SIDE_MM)
        if along_mm and along_mm > SIDE_SLACK * side_mm:
            return (
                f"{along_mm / 10:g} cm along the {side} is outside the block. Give centimetres from the marked corner."
            )
    return None


def crack_errors(found: Iterable[tuple[Sequence[Result], CrackPlace]]) -> CrackErrors:
    """Compare each block's crack with the saw's, over the axes that the saw gave."""
    distances_mm, inside, unplaced = [], [], 0
    for block, place in found:
        tests = tests_that_count(block)
        crack = combined_crack([test.crack for test in tests if test.crack])
        # An older result has a middle, and no bound on it.
        older_mm = next((test.crack_mm for test in reversed(tests) if test.crack_mm and not test.crack), None)
        if not (middle_mm := crack.middle_mm if crack else older_mm):
            unplaced += 1
            continue
        offsets_mm = (sawn - heard for sawn, heard in zip(place, middle_mm, strict=False) if sawn is not None)
        distances_mm.append(math.hypot(*offsets_mm))
        if crack:
            inside.append(distances_mm[-1] <= crack.within_mm)
    return CrackErrors(distances_mm, Share(sum(inside), len(inside)), unplaced)
