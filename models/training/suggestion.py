"""Ranks the unlabelled blocks that are most worth cutting open."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from models.files.manifest import Specimen
from models.impact.grader import Grader
from models.impact.verdict import Judgement, judge

# Bounds the table of distances.
MAX_CANDIDATES = 3000


@dataclass(frozen=True)
class Suggestion:
    specimen: str
    judgement: Judgement
    doubt: float


def suggest(grader: Grader, specimens: Iterable[Specimen], count: int) -> list[Suggestion]:
    """Pick greedily the block that most shortens the distance from doubtful blocks to a labelled or picked one."""
    known, candidates = [], []
    for specimen in specimens:
        if hits := [hit for hit in specimen.hits() if not grader.check(hit)]:
            evidence, classified = grader.score(hits, specimen.block_shape)
            if not classified:
                continue
            point = classified.points.mean(axis=0)
            if specimen.label:
                known.append(point)
                continue
            judgement = judge(grader.model, evidence, classified)
            doubt = 1 if judgement.verdict == "review" else 1 - max((judgement.posterior or {}).values())
            candidates.append((Suggestion(specimen.id, judgement, doubt), point))
    candidates = sorted(candidates, key=lambda candidate: -candidate[0].doubt)[:MAX_CANDIDATES]
    if not candidates:
        return []
    points = np.array([point for _, point in candidates])
    doubts = np.array([suggestion.doubt for suggestion, _ in candidates])
    between = cdist(points, points)
    nearest = cdist(points, known).min(axis=1) if known else np.full(len(points), between.max())
    picks: list[int] = []
    for _ in range(min(count, len(points))):
        gains = np.maximum(nearest - between, 0) @ doubts
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        nearest = np.minimum(nearest, between[picks[-1]])
    return [candidates[pick][0] for pick in picks]
