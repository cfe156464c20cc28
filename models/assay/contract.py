"""Grades samples as a contract does: by a model, by limits, or by a model and then limits."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from models.assay import units
from models.assay.grading import Grading, grade, load_model, ungraded
from models.assay.lab_checks import rows_in_doubt
from models.assay.limits import NO_LIMITS, Limit, Limits, read_limits
from models.assay.model import AssayModel
from models.assay.samples import Samples
from models.errors import InputError


class Lowered(NamedTuple):
    """The best grade whose limits are met, the variables that broke each better one, and that in words."""

    grade: str | None
    broken: dict[str, list[str]]
    reason: str | None


@dataclass(frozen=True)
class Contract:
    """The `limits` are already those of the customer, if there is one."""

    model: AssayModel | None
    limits: Limits | None
    model_name: str = "none"

    @classmethod
    def read(cls, model_file: Path | None, limits_file: Path | None, customer: str | None = None) -> Self:
        if not (model_file or limits_file) or (customer and not limits_file):
            raise InputError("Give --limits, a model, or both." if not customer else "A customer needs --limits.")
        model, name = load_model(model_file) if model_file else (None, "none")
        limits = read_limits(limits_file, model.grades if model else ()) if limits_file else None
        return cls(model, limits and limits.for_customer(customer), name)

    @property
    def model_grades(self) -> list[str]:
        return self.model.grades if self.model else []

    @property
    def id_column(self) -> str | None:
        """The column that named the samples when the model was trained."""
        return self.model.id_column if self.model else None

    @cached_property
    def variables(self) -> list[str]:
        """Those that a table must have."""
        own = [each.name for each in self.model.variables] if self.model else []
        return self.limits.variables(own) if self.limits else own

    @property
    def notes(self) -> list[str]:
        unlisted = [name for name in self.model_grades if self.limits and name not in self.limits.grades]
        return [f"The limits do not list the grade {name!r}, so it has none." for name in unlisted]

    def grade(self, samples: Samples) -> list[Grading]:
        """Each row gets the best grade whose limits it is shown to meet, and none above the model's."""
        gradings = self.before_limits(samples)
        if not self.limits:
            return gradings
        places, bounds = {name: samples.place_of(name) for name in self._limited}, samples.bounds

        def lowered(row: int, grading: Grading) -> Grading:
            if grading.reason:
                return grading
            lows, highs = bounds[:, row].tolist()
            found = self.lowered(grading.grade, lambda name, limit: breach(limit, lows[at := places[name]], highs[at]))
            return replace(grading, grade=found.grade, broken=found.broken, reason=found.reason)

        return list(starmap(lowered, enumerate(gradings)))

    def before_limits(self, samples: Samples) -> list[Grading]:
        """The model's grades, if there is one. A row that can have no grade at all has a `reason`."""
        gradings = grade(self.model, samples) if self.model else ungraded(samples)
        faults = [self._faults(samples, name) for name in self._limited]
        for row, fault in units.joined([*faults, rows_in_doubt(samples, self.limits, self.variables)]).items():
            if not gradings[row].is_in_another_unit:  # a lot is later regraded without the table that showed this
                gradings[row] = replace(gradings[row], grade=None, reason=fault)
        return gradings

    @cached_property
    def grade_limits(self) -> dict[str, dict[str, Limit]]:
        """Each grade's limits, best grade first, under the names in `variables` however the file spells them."""
        limits = self.limits or NO_LIMITS
        names = {limits.key(name): name for name in self.variables}
        return {
            grade: {name if name in self.variables else names[limits.key(name)]: it for name, it in (own or {}).items()}
            for grade, own in limits.grades.items()
        }

    @cached_property
    def _limited(self) -> list[str]:
        return list(dict.fromkeys(name for own in self.grade_limits.values() for name in own))

    def lowered(self, start: str | None, breach_of: Callable[[str, Limit], str | None]) -> Lowered:
        """Go down from the model's grade, or else from the top. A grade that the limits omit has none."""
        grades = self.grade_limits
        if start and start not in grades:
            return Lowered(start, {}, None)
        order, broken, reasons = list(grades), dict[str, list[str]](), list[str]()
        for name in order[order.index(start) if start else 0 :]:
            breaches = {
                variable: text for variable, limit in grades[name].items() if (text := breach_of(variable, limit))
            }
            if not breaches:
                return Lowered(name, broken, "; ".join(reasons) or None)
            broken[name] = list(breaches)
            reasons.append(f"not {name}: {', '.join(map(' '.join, breaches.items()))}")
        return Lowered(None, broken, "; ".join(reasons))

    def _faults(self, samples: Samples, variable: str) -> units.Faults:
        """The values that cannot be in the unit of a variable's limits."""
        own = [limits[variable] for limits in self.grade_limits.values() if variable in limits]
        mins = [limit.min for limit in own if limit.min is not None]
        others = [end for limit in own for end in (limit.max, limit.usual) if end is not None]
        return units.against_limits(samples.column(variable), mins, others)


def breach(limit: Limit, low: float, high: float) -> str | None:
    """A value that lies from `low` to `high`, and how it fails to prove a limit, if it does."""
    if not (how := limit.breach(low, high)):
        return None
    if low == high:
        return f"{low:.10g} {how}"
    if high < np.inf:
        return f"<{high:.10g} {how}"
    return f">{low:.10g} {how}" if low > -np.inf else f"has no value, so {how}"
