"""Grades the rows of a lab table."""

from pathlib import Path

import msgspec
import numpy as np

from models.assay.model import FORMAT, AssayModel, Memberships
from models.assay.samples import Samples
from models.documents import content_name, decode_document, read_document

ROWS_AT_ONCE = 5000
TIE = 1e-9


class Grading(msgspec.Struct, frozen=True, kw_only=True):
    """`limiting` names, for each grade, the variable that fits it least."""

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
    starts = range(0, len(samples.ids), ROWS_AT_ONCE)
    return [
        row
        for start in starts
        for row in _grade(model, samples.only(np.arange(len(samples.ids))[start:][:ROWS_AT_ONCE]))
    ]


def _grade(model: AssayModel, samples: Samples) -> list[Grading]:
    memberships, names = Memberships(model, samples.values), np.array(samples.variables)
    logs = memberships.of_grades(model.method.aggregation, model.method.combination)
    fits, weakest = zip(*map(memberships.weakest, range(len(model.grades))), strict=True)
    gradings = []
    for row, (own, values) in enumerate(zip(logs, samples.values, strict=True)):
        missing = names[np.isnan(values)].tolist()
        if len(missing) == len(names):
            nothing = dict.fromkeys(model.grades, 0.0)
            gradings.append(
                Grading(
                    id=samples.ids[row],
                    grade=None,
                    nearest=None,
                    memberships=nothing,
                    reason="it has no values",
                    missing=missing,
                )
            )
            continue
        best = int(own.argmax())
        tied = [name for name, value in zip(model.grades, own, strict=True) if value >= own[best] - TIE]
        limiting = {name: str(names[each[row]]) for name, each in zip(model.grades, weakest, strict=True)}
        reason = None
        if fits[best][row] < np.log(model.least_fit):
            reason = (
                f"no grade fits: {limiting[model.grades[best]]} is unlike the nearest grade's; check its value and unit"
            )
        elif len(tied) > 1:
            reason = f"a tie between {' and '.join(tied)}"
        gradings.append(
            Grading(
                id=samples.ids[row],
                grade=None if reason else model.grades[best],
                nearest=model.grades[best],
                memberships=dict(zip(model.grades, np.exp(own).tolist(), strict=True)),
                limiting=limiting,
                reason=reason,
                tied=tied if len(tied) > 1 else [],
                missing=missing,
                below_limit=names[samples.below_limit[row]].tolist(),
            )
        )
    return gradings
