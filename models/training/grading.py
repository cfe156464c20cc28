"""Grades recorded specimens, on all cores where the recipe is slow."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from models.files.manifest import Specimen
from models.impact.grader import Grader
from models.impact.verdict import Judgement
from models.physics.shape import Shape


def grade_specimens(
    grader: Grader, specimens: Sequence[Specimen], shape: Shape | None
) -> Iterator[tuple[Judgement, set[str]]]:
    """Each specimen's judgement, and the cautions about its files. `shape` is for those that state none."""
    tasks = [(grader, specimen, shape) for specimen in specimens]
    if not grader.model.recipe.is_slow:
        return starmap(_graded, tasks)
    from models.parallel import in_parallel  # its library is slow to load

    return in_parallel(_graded, tasks)


def _graded(grader: Grader, specimen: Specimen, shape: Shape | None) -> tuple[Judgement, set[str]]:
    hits, cautions = [], set()
    for take in specimen.picking(grader.model.training.pick).takes:
        recording = take.recording()
        hits += recording.hits()
        cautions |= set(filter(None, [recording.caution()]))
    return grader.grade(hits, specimen.block_shape or shape), cautions
