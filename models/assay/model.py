"""The assay model file, and the memberships that it gives."""

from functools import cached_property
from typing import Annotated, Literal, Self

import msgspec
import numpy as np

from models.assay.cmeans import Norm
from models.assay.curves import Curves, Transform
from models.assay.ensemble import Ensemble
from models.documents import Array, Floats, Ints, Migration

FORMAT = "tapstone assay model"
# Version 2 added the ensemble, which is stored as `blend`.
# An older model has none, and its sub-classes still rank the grades.
MIGRATIONS: list[Migration] = [lambda tree: tree.setdefault("blend", None)]
Variant = Literal["kernel", "histogram"]
Aggregation = Literal["min", "geometric", "density", "blend"]
Combination = Literal["max", "sum"]
RANK_SHARE, RANK_KNOTS = 0.75, 65  # the rank's weight in a scaled value, and the quantiles that store it
LEAST_SHARE = 1e-15  # keeps an ensemble membership's logarithm finite


class Method(msgspec.Struct, frozen=True, kw_only=True):
    """How a model is built. `aggregation` joins variables, and `combination` joins a grade's sub-classes.

    With the `blend` aggregation, the model's ensemble ranks the grades, and the sub-classes say whether a row fits.
    """

    variant: Variant = "kernel"
    sub_classes: Annotated[int, msgspec.Meta(ge=1, le=50)] = 3
    norm: Norm = "euclidean"
    bandwidth_factor: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1
    transform: Transform = "1983"
    aggregation: Aggregation = "density"
    combination: Combination = "sum"
    ranks: bool = True
    rotated: bool = False


class Variable(msgspec.Struct, frozen=True):
    """A column, and its scale: standardised, and evened out by rank where there are `knots`.

    `seen` is the least and the greatest value in training. Older models, and blank columns, have none.
    """

    name: str
    mean: float
    spread: Annotated[float, msgspec.Meta(gt=0)]
    knots: list[tuple[float, float]] = []
    seen: tuple[float, float] | None = None

    @classmethod
    def of(cls, name: str, column: Floats, ranks: bool) -> Self:
        values = np.sort(column[~np.isnan(column)])
        if not len(values):
            return cls(name, 0, 1)
        knots = np.unique(np.quantile(values, np.linspace(0, 1, RANK_KNOTS), method="nearest"))
        shares = (np.searchsorted(values, knots, "left") + np.searchsorted(values, knots, "right")) / (2 * len(values))
        pairs = list(zip(knots.tolist(), ((shares - 0.5) * 12**0.5).tolist(), strict=True))
        seen = float(values[0]), float(values[-1])
        return cls(name, float(values.mean()), float(values.std()) or 1, pairs if ranks else [], seen)

    def scaled(self, column: Floats) -> Floats:
        standard = (column - self.mean) / self.spread
        if not self.knots:
            return standard
        # Some of the plain value stays, so that a wild one still lies far out.
        return RANK_SHARE * np.interp(column, *np.transpose(self.knots)) + (1 - RANK_SHARE) * standard


def scale(variables: list[Variable], values: Floats) -> Floats:
    return np.column_stack([variable.scaled(column) for variable, column in zip(variables, values.T, strict=True)])


class SubClass(msgspec.Struct, frozen=True, kw_only=True):
    """One cluster of a grade. If the method rotates, `own_curves` lie along its `own_axes`."""

    grade: int
    rows: Annotated[int, msgspec.Meta(ge=1)]
    curves: Curves
    own_axes: Array | None = None
    own_curves: Curves | None = None


class AssayModel(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal["tapstone assay model"] = "tapstone assay model"
    version: Literal[2] = 2
    grades: list[str]
    id_column: str | None = None
    method: Method
    least_fit: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.001
    variables: list[Variable]
    sub_classes: list[SubClass]
    blend: Ensemble | None = None

    def __post_init__(self) -> None:
        if {each.grade for each in self.sub_classes} != set(range(len(self.grades))):
            raise ValueError("each grade needs a sub-class")
        if self.method.aggregation == "blend" and not (
            self.blend and self.blend.suits(len(self.variables), len(self.grades))
        ):
            raise ValueError("the ensemble does not suit the variables and grades")
        for each in self.sub_classes:
            arrays = (each.curves.lows, (each.own_curves or each.curves).lows, each.own_axes)
            if {size for array in arrays if array for size in array.shape} != {len(self.variables)}:
                raise ValueError("each sub-class needs a membership function for each variable")


class Memberships:
    """The log memberships of some rows in a model's grades. `values` is shaped (rows, variables), with NaN blanks."""

    def __init__(self, model: AssayModel, values: Floats) -> None:
        self._model = model
        self._scaled = scaled = scale(model.variables, values)
        self._grades = np.array([each.grade for each in model.sub_classes])
        self._present = ~np.isnan(values)
        # Shaped (sub-classes, rows, variables). Fit and explanation always come from the lab's own variables.
        self.by_variable = np.array([each.curves.log_memberships(scaled) for each in model.sub_classes])
        self._ranked = np.nan_to_num(self.by_variable)
        self._heights = np.array([self._present @ each.curves.log_peak_densities.values for each in model.sub_classes])
        whole = self._present.all(axis=1)
        for place, each in enumerate(model.sub_classes):
            if each.own_axes and each.own_curves:
                self._ranked[place, whole] = each.own_curves.log_memberships(scaled[whole] @ each.own_axes.values)
                self._heights[place, whole] = each.own_curves.log_peak_densities.values.sum()
        self._heights += np.log([[each.rows] for each in model.sub_classes])

    def of_grades(self, aggregation: Aggregation, combination: Combination) -> Floats:
        """Each row's log membership in each grade, shaped (rows, grades)."""
        if aggregation == "blend" and self._model.blend:
            shares = np.log(self._model.blend.memberships(self._scaled).clip(LEAST_SHARE, 1))
            # Shares sum to 1 even for a wild row, so they all fade once it no longer fits the nearest grade.
            fading = self.fits(shares.argmax(axis=1)) - np.log(self._model.least_fit)
            return shares + fading.clip(np.log(LEAST_SHARE), 0)[:, None]
        count = np.maximum(self._present.sum(axis=1), 1)
        if aggregation == "density":
            # Every membership function peaks at 1, so weigh each by its sub-class's size and peak density.
            products = self._ranked.sum(axis=2) + self._heights - np.logaddexp.reduce(self._heights)
            return combine(products, self._grades, combination) / count[:, None]
        joined = self._ranked.min(axis=2) if aggregation == "min" else self._ranked.sum(axis=2) / count
        return combine(joined, self._grades, combination)

    @cached_property
    def weakest(self) -> tuple[Floats, Ints]:
        """In each grade's best sub-class: the least membership, and the variable that has it, shaped (rows, grades)."""
        known = np.where(self._present, self.by_variable.clip(-1e300), np.inf)
        places = known.argmin(axis=2)
        least = np.take_along_axis(known, places[:, :, None], axis=2)[:, :, 0]
        owned = (np.flatnonzero(self._grades == grade) for grade in range(len(self._model.grades)))
        best = np.array([own[least[own].argmax(axis=0)] for own in owned])
        return np.take_along_axis(least, best, axis=0).T, np.take_along_axis(places, best, axis=0).T

    def fits(self, grades: Ints) -> Floats:
        """Each row's least membership in the grade given for it."""
        return self.weakest[0][np.arange(len(grades)), grades]


def combine(log_memberships: Floats, grades: Ints, combination: Combination) -> Floats:
    """Join (sub-classes, rows) into (rows, grades), by the largest membership or by the sum, bounded at 1."""
    join = np.maximum if combination == "max" else np.logaddexp
    by_grade = [join.reduce(log_memberships[grades == grade]) for grade in np.unique(grades)]
    return np.minimum(0, np.column_stack(by_grade))
