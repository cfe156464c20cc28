"""Picks rejected blocks at random, to be sawn as a check on the rejects."""

import hashlib

from edge.plant.store.outcomes import add_picks, rejects
from edge.plant.store.store import Store

USUAL_CHANCE, LEAST_CHANCE = 0.1, 0.001


def draw_sample(store: Store, source: str, month: str, chance: float) -> tuple[int, int]:
    """Pick each of a month's rejects with the same chance. Returns how many are picked, and out of how many.

    A block's lot comes from its result's random ID. So drawing again cannot change it, and only adds newer rejects.
    """
    rejected = rejects(store, source, month)
    picks = [(specimen, result) for specimen, result in rejected if _lot(result) < chance]
    add_picks(store, picks, chance)
    return len(picks), len(rejected)


def _lot(result_id: str) -> float:
    return int.from_bytes(hashlib.sha256(result_id.encode()).digest()[:4]) / 2**32
