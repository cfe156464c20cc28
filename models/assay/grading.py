"""Grades the rows of a lab table."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from models.assay import doubts
from models.assay.model import FORMAT, MIGRATIONS, AssayModel, Memberships
from models.assay.samples import Samples
from models.documents import Bools, content_name, decode_document, read_document

# These bound the memory that memberships take, with each doubtful value tried many times.
MEMBERSHIPS_AT_ONCE, MIN_ROWS_AT_ONCE = 400_000, 200
TIE = 1e-9  # log memberships this close differ only by rounding
# Stored rows are recognised by these words, so they must not change.
ANOTHER_UNIT = "the whole column is unlike training's, so check the unit of"


class Grading(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """One row's grade. `limiting` names, for each grade, the variable that fits it least.

    `outside` names the values beyond all that training saw, and `broken` the contract limits not met, by grade.
    Rows share their lists and dictionaries to save memory, so change none.
    """

    id: str
    grade: str | None
    nearest: str | None
    memberships: dict[str, float]
    limiting: dict[str, str] = {}
    reason: str | None = None
    tied: list[str] = []
    missing: list[str] = []
    below_limit: list[str] = []
    above_limit: list[str] = []
    outside: list[str] = []
    broken: dict[str, list[str]] = {}

    @property
    def is_in_another_unit(self) -> bool:
        """Whether a whole column of its table seemed so, which the row alone may not show."""
        return (self.reason or "").startswith(ANOTHER_UNIT)


def load_model(path: Path) -> tuple[AssayModel, str]:
    """The model and its name."""
    text = read_document(path)
    return decode_document(text, AssayModel, FORMAT, path, MIGRATIONS), content_name(text)


def _named(names: list[str], flags: Bools) -> list[list[str]]:
    """The names that each row's flags pick."""
    picked: Callable[[bytes], list[str]] = cache(lambda row: list(compress(names, row)))
    return list(map(picked, np.ascontiguousarray(flags).view(f"V{len(names)}").ravel().tolist()))


def ungraded(samples: Samples) -> list[Grading]:
    """Each row with no grade yet, and with the cells that are not plain numbers named."""
    names, flags = samples.variables, (np.isnan(samples.values), samples.below_limit, samples.above_limit)
    empty = Grading(id="", grade=None, nearest=None, memberships={})
    return [
        replace(
            empty,
            id=sample,
            reason="it has no values" if len(missing) == len(names) else None,
            missing=missing,
            below_limit=below,
            above_limit=above,
        )
        for sample, missing, below, above in zip(samples.ids, *(_named(names, each) for each in flags), strict=True)
    ]


def grade(model: AssayModel, samples: Samples) -> list[Grading]:
    """Grade each row by the model. The samples may hold more variables than it uses."""
    gradings: list[Grading] = []
    step = max(MIN_ROWS_AT_ONCE, MEMBERSHIPS_AT_ONCE // (len(model.variables) * len(model.sub_classes)))
    for start in range(0, len(samples.ids), step):
        batch = samples.only(np.arange(start, min(start + step, len(samples.ids))))
        gradings += _grade(model, batch.with_variables([each.name for each in model.variables]), ungraded(batch))
    for row, fault in doubts.impossible(model, samples).items():
        gradings[row] = replace(gradings[row], grade=None, reason=fault)
    if columns := doubts.in_another_unit(model, samples):
        reason = f"{ANOTHER_UNIT} {', '.join(columns)}"
        return [replace(each, grade=None, reason=reason) if each.nearest else each for each in gradings]
    return gradings


def _grade(model: AssayModel, samples: Samples, gradings: list[Grading]) -> Iterator[Grading]:
    values, names, grades = doubts.usable_values(model, samples), samples.variables, model.grades
    memberships = Memberships(model, values)
    log_memberships = memberships.of_grades(model.method.aggregation, model.method.combination)
    best = log_memberships.argmax(axis=1)
    limiting_of = cache(lambda places: {grade: names[place] for grade, place in zip(grades, places, strict=True)})
    rows = zip(
        gradings,
        np.isnan(values).all(axis=1).ravel().tolist(),
        [grades[place] for place in best.tolist()],
        np.exp(log_memberships).tolist(),
        map(limiting_of, map(tuple, memberships.weakest[1].tolist())),
        (memberships.fits(best) < np.log(model.least_fit)).tolist(),
        _named(grades, log_memberships >= log_memberships.max(axis=1, keepdims=True) - TIE),
        _named(names, doubts.deciding(model, samples, values, best)),
        _named(names, doubts.outside(model, values)),
        strict=True,
    )
    for grading, is_empty, nearest, shares, limiting, is_unfit, tied, deciding, outside in rows:
        if is_empty:
            yield replace(grading, memberships=dict.fromkeys(grades, 0.0), reason="it has no values")
            continue
        reason = None
        if is_unfit:
            reason = f"no grade fits: {limiting[nearest]} is unlike the nearest grade's; check its value and unit"
        elif len(tied) > 1:
            reason = f"a tie between {' and '.join(tied)}"
        elif deciding:
            reason = f"the grade depends on {', '.join(deciding)}; measure or check that"
        yield replace(
            grading,
            grade=None if reason else nearest,
            nearest=nearest,
            memberships=dict(zip(grades, shares, strict=True)),
            limiting=limiting,
            reason=reason,
            tied=tied if len(tied) > 1 else grading.tied,
            outside=outside,
        )
