"""Checks a block's size by its weight."""

import math
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from edge.plant.store.store import Store
from edge.plant.store.work_list import Listing, latest_weighed, tested_size
from edge.reports.language import _
from models.physics.shape import SizeMm

FEWEST_BLOCKS, MOST_BLOCKS = 10, 40  # to learn a stone's density from
DEVIATIONS, SD_PER_MAD = 4, 1.4826
LEAST_TOLERANCE = 0.1  # a tape on a rough block is no better, however well a sheet's own figures agree


class Densities(NamedTuple):
    """The plausible range of a stone's weight per cubic metre of outside size."""

    low_kg_m3: float
    high_kg_m3: float

    def misfit(self, weight_kg: float | None, size_mm: SizeMm | None) -> str | None:
        """Says so if a size does not fit a weight."""
        if not (weight_kg and size_mm) or self.low_kg_m3 <= weight_kg / _volume_m3(size_mm) <= self.high_kg_m3:
            return None
        low, high = (_volume_m3(size_mm) * density / 1000 for density in self)
        return _(
            "The size does not fit the weight: {size} would weigh {low:.1f} to {high:.1f} t, and the list says "
            "{weight:.1f} t.",
            size=size_text(size_mm),
            low=low,
            high=high,
            weight=weight_kg / 1000,
        )


ANY_STONE = Densities(1400, 3600)  # from a porous limestone that does not fill its box, to the densest gabbro


def densities_of(store: Store, stone: str, also: Iterable[Listing] = ()) -> Densities:
    """From the plant's latest blocks of a stone, and any that are not yet stored. Wrong sizes among them do no harm."""
    if not stone:
        return ANY_STONE
    blocks = {each.specimen: each for each in [*also, *latest_weighed(store, stone, MOST_BLOCKS)]}.values()
    found = [each.weight_kg / _volume_m3(size) for each in blocks if each.weight_kg and (size := size_of(store, each))]
    logs = [math.log(density) for density in found if ANY_STONE.low_kg_m3 <= density <= ANY_STONE.high_kg_m3]
    if len(logs) < FEWEST_BLOCKS:
        return ANY_STONE
    middle = median(logs)
    tolerance = max(DEVIATIONS * SD_PER_MAD * median(abs(each - middle) for each in logs), LEAST_TOLERANCE)
    return Densities(math.exp(middle - tolerance), math.exp(middle + tolerance))


def size_of(store: Store, listing: Listing) -> SizeMm | None:
    """The size that its block was tested with, or else the sheet's."""
    return tested_size(store, listing) or listing.size_mm


def size_text(size_mm: SizeMm) -> str:
    return " × ".join(f"{side / 10:.0f}" for side in size_mm) + " cm"


def _volume_m3(size_mm: SizeMm) -> float:
    return math.prod(size_mm) / 1e9
