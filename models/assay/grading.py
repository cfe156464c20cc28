"""Grades the rows of a lab table."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from models.assay import doubts
from models.assay.model import FORMAT, MIGRATIONS, AssayModel, Memberships
from models.assay.samples import Samples
from models.documents import content_name, decode_document, read_document

ROWS_AT_ONCE = 500  # bounds the memory that memberships take, with each doubtful value tried many times
TIE = 1e-9  # log memberships this close differ only by rounding


class Grading(msgspec.Struct, frozen=True, kw_only=True):
    """One row's grade. `limiting` names, for each grade, the variable that fits it least.

    `outside` names the values beyond all that training saw, and `broken` the contract limits not met, by grade.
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


def load_model(path: Path) -> tuple[AssayModel, str]:
    """The model and its name."""
    text = read_document(path)
    return decode_document(text, AssayModel, FORMAT, path, MIGRATIONS), content_name(text)


def ungraded(samples: Samples) -> list[Grading]:
    """Each row with no grade yet, and with the cells that are not plain numbers named."""
    names, flags = np.array(samples.variables), (np.isnan(samples.values), samples.below_limit, samples.above_limit)
    return [
        Grading(
            id=sample,
            grade=None,
            nearest=None,
            memberships={},
            reason="it has no values" if missing.all() else None,
            missing=names[missing].tolist(),
            below_limit=names[below].tolist(),
            above_limit=names[above].tolist(),
        )
        for sample, missing, below, above in zip(samples.ids, *flags, strict=True)
    ]


def grade(model: AssayModel, samples: Samples) -> list[Grading]:
    """Grade each row by the model. The samples may hold more variables than it uses."""
    used = samples.with_variables([variable.name for variable in model.variables])
    batches = np.split(np.arange(len(samples.ids)), range(ROWS_AT_ONCE, len(samples.ids), ROWS_AT_ONCE))
    gradings = [
        grading
        for rows in batches
        if len(rows)
        for grading in _grade(model, used.only(rows), ungraded(samples.only(rows)))
    ]
    if columns := doubts.in_another_unit(model, used):
        reason = f"the whole column is unlike training's, so check the unit of {', '.join(columns)}"
        return [replace(each, grade=None, reason=reason) if each.nearest else each for each in gradings]
    return gradings


def _grade(model: AssayModel, samples: Samples, gradings: list[Grading]) -> Iterator[Grading]:
    values, names = doubts.usable_values(model, samples), np.array(samples.variables)
    memberships = Memberships(model, values)
    log_memberships = memberships.of_grades(model.method.aggregation, model.method.combination)
    log_fits, weakest = zip(*map(memberships.weakest, range(len(model.grades))), strict=True)
    outside, deciding = doubts.outside(model, values), doubts.deciding(model, samples, log_memberships.argmax(axis=1))
    for row, (grading, own) in enumerate(zip(gradings, log_memberships, strict=True)):
        if np.isnan(values[row]).all():
            yield replace(grading, memberships=dict.fromkeys(model.grades, 0.0), reason="it has no values")
            continue
        best = int(own.argmax())
        nearest, reason = model.grades[best], None
        tied = [name for name, value in zip(model.grades, own, strict=True) if value >= own[best] - TIE]
        limiting = {name: str(names[each[row]]) for name, each in zip(model.grades, weakest, strict=True)}
        if log_fits[best][row] < np.log(model.least_fit):
            reason = f"no grade fits: {limiting[nearest]} is unlike the nearest grade's; check its value and unit"
        elif len(tied) > 1:
            reason = f"a tie between {' and '.join(tied)}"
        elif deciding[row].any():
            reason = f"the grade depends on {', '.join(names[deciding[row]])}; measure or check that"
        yield replace(
            grading,
            grade=None if reason else nearest,
            nearest=nearest,
            memberships=dict(zip(model.grades, np.exp(own).tolist(), strict=True)),
            limiting=limiting,
            reason=reason,
            tied=tied if len(tied) > 1 else [],
            outside=names[outside[row]].tolist(),
        )
