"""Grades the rows of a lab table."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from models.assay.model import FORMAT, AssayModel, Memberships
from models.assay.samples import Samples
from models.documents import content_name, decode_document, read_document

ROWS_AT_ONCE = 5000  # bounds the memory that memberships take
TIE = 1e-9  # log memberships this close differ only by rounding


class Grading(msgspec.Struct, frozen=True, kw_only=True):
    """One row's grade. `limiting` names, for each grade, the variable that fits it least."""

    id: str
    grade: str | None
    nearest: str | None
    memberships: dict[str, float]
    limiting: dict[str, str] = {}
    reason: str | None = None
    tied: list[str] = []
    missing: list[str] = []
    below_limit: list[str] = []


def load_model(path: Path) -> tuple[AssayModel, str]:
    """The model and its name."""
    text = read_document(path)
    return decode_document(text, AssayModel, FORMAT, path), content_name(text)


def grade(model: AssayModel, samples: Samples) -> list[Grading]:
    batches = np.split(np.arange(len(samples.ids)), range(ROWS_AT_ONCE, len(samples.ids), ROWS_AT_ONCE))
    return [grading for rows in batches if len(rows) for grading in _grade(model, samples.only(rows))]


def _grade(model: AssayModel, samples: Samples) -> Iterator[Grading]:
    memberships, names = Memberships(model, samples.values), np.array(samples.variables)
    log_memberships = memberships.of_grades(model.method.aggregation, model.method.combination)
    log_fits, weakest = zip(*map(memberships.weakest, range(len(model.grades))), strict=True)
    for row, (sample, own) in enumerate(zip(samples.ids, log_memberships, strict=True)):
        missing = names[np.isnan(samples.values[row])].tolist()
        if len(missing) == len(names):
            zeros, no_values = dict.fromkeys(model.grades, 0.0), "it has no values"
            yield Grading(id=sample, grade=None, nearest=None, memberships=zeros, reason=no_values, missing=missing)
            continue
        best = int(own.argmax())
        nearest, reason = model.grades[best], None
        tied = [name for name, value in zip(model.grades, own, strict=True) if value >= own[best] - TIE]
        limiting = {name: str(names[each[row]]) for name, each in zip(model.grades, weakest, strict=True)}
        if log_fits[best][row] < np.log(model.least_fit):
            reason = f"no grade fits: {limiting[nearest]} is unlike the nearest grade's; check its value and unit"
        elif len(tied) > 1:
            reason = f"a tie between {' and '.join(tied)}"
        yield Grading(
            id=sample,
            grade=None if reason else nearest,
            nearest=nearest,
            memberships=dict(zip(model.grades, np.exp(own).tolist(), strict=True)),
            limiting=limiting,
            reason=reason,
            tied=tied if len(tied) > 1 else [],
            missing=missing,
            below_limit=names[samples.below_limit[row]].tolist(),
        )
