"""Folds for cross-validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from models.documents import Ints


def group_folds(groups: Sequence[str], labels: Ints, folds: int, seed: int) -> Ints:
    """Each member's fold. Groups stay whole, and each goes where its labels are scarcest."""
    members = defaultdict(list)
    for place, group in enumerate(groups):
        members[group].append(place)
    shuffled = list(members.values())
    random.Random(seed).shuffle(shuffled)
    counts: list[Counter[int]] = [Counter() for _ in range(folds)]
    assigned = np.zeros(len(groups), int)
    for places in sorted(shuffled, key=len, reverse=True):
        own = Counter(labels[places].tolist())
        crowding = [(sum(count[label] * own[label] for label in own), count.total()) for count in counts]
        assigned[places] = fold = crowding.index(min(crowding))
        counts[fold] += own
    return assigned
