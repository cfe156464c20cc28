"""The report on a lab's own checks, which is both a page and a file."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple, Self

from edge.reports.control_chart import control_chart
from edge.reports.drawing import PHONE_PT, WIDE_PT
from edge.reports.language import _
from edge.reports.pages import data_url, render
from models.assay import lab_checks
from models.assay.contract import Contract
from models.assay.lab_checks import Doubt, Series
from models.assay.limits import Limits
from models.assay.samples import Samples
from models.assay.trends import Trend, check_trend, product_trend
from models.files.tables import column_key


class Batch(NamedTuple):
    """A batch in doubt, with the checks that failed in it."""

    name: str
    day: date | None
    doubts: list[Doubt]
    samples: list[str]
    lots: list[str]


class Repeatability(NamedTuple):
    variable: str
    pairs: int
    measured: float | None
    stated: float | None


class Standard(NamedTuple):
    """One variable of a standard. `failed` is None where it has neither a certified value nor enough results."""

    name: str
    variable: str
    certified: float | None
    mean: float
    results: int
    failed: int | None

    @classmethod
    def of(cls, series: Series) -> Self:
        certified = series.control.centre if series.control and series.is_certified else None
        failed = len(series.failed) if series.control else None
        return cls(series.name, series.variable, certified, float(series.values.mean()), len(series.rows), failed)


class Chart(NamedTuple):
    title: str
    trend: Trend
    wide: str
    narrow: str


@dataclass(frozen=True)
class ChecksReport:
    samples: Samples
    contract: Contract

    @property
    def limits(self) -> Limits:
        return self.contract.limits or Limits({})

    @cached_property
    def series(self) -> list[Series]:
        return lab_checks.check_series(self.samples, self.limits, self.contract.variables)

    @property
    def is_checked(self) -> bool:
        return any(each.control for each in self.series)

    @property
    def standards(self) -> list[Standard]:
        return sorted((Standard.of(each) for each in self.series if each.kind == "standard"), key=lambda it: it.name)

    @cached_property
    def batches(self) -> list[Batch]:
        by_rows = defaultdict(list)
        for doubt in lab_checks.doubts(self.samples, self.series):
            if doubt.rows:
                by_rows[tuple(doubt.rows)].append(doubt)
        ids, lots = self.samples.ids, self.samples.lots or [""] * len(self.samples.ids)
        return [
            Batch(own[0].batch, own[0].day, own, [ids[at] for at in rows], sorted({lots[at] for at in rows} - {""}))
            for rows, own in sorted(by_rows.items())
        ]

    @cached_property
    def repeatabilities(self) -> list[Repeatability]:
        pairs, measured = lab_checks.duplicate_differences(self.samples), lab_checks.repeatabilities(self.samples)
        return [
            Repeatability(
                name, len(pairs.get(name, ())), measured.get(name), self.limits.property_of(name).repeatability
            )
            for name in self.samples.variables
        ]

    def with_unit(self, variable: str) -> str:
        unit = self.limits.property_of(variable).unit or self.samples.units.get(variable)
        return f"{variable}, {unit}" if unit and unit not in variable else variable

    def charts(self, variable: str) -> list[Chart]:
        """That of the lots or samples, and then those of each standard and of the blanks."""
        limits = self.limits.of_variable(variable).items()
        ends = {grade: [end for end in (limit.min, limit.max) if end is not None] for grade, limit in limits}
        product = product_trend(self.samples, variable)
        trends = [(_("Lots") if product.kind == "lots" else _("Samples"), product, ends)]
        for each in self.series:
            if self.samples.checks and column_key(each.variable) == column_key(variable):
                title = _("Standard {name}", name=each.name) if each.kind == "standard" else _("Blanks")
                trends.append((title, check_trend(self.samples.checks, each), {}))
        label, widths = self.with_unit(variable), (WIDE_PT, PHONE_PT)
        return [
            Chart(title, trend, *(data_url(control_chart(trend, label, own, width).svg()) for width in widths))
            for title, trend, own in trends
            if trend.names
        ]

    def record(self) -> dict[str, object]:
        return {
            "repeatability": {each.variable: each.measured for each in self.repeatabilities},
            "duplicates": {each.variable: each.pairs for each in self.repeatabilities},
            "standards": [each._asdict() for each in self.standards],
            "in_doubt": [
                {"batch": name or None, "day": day, "samples": ids, "lots": lots, "reasons": [it.finding for it in own]}
                for name, day, own, ids, lots in self.batches
            ],
        }

    def html(self, source: str) -> str:
        title = _("The lab's checks")
        return render("lab_checks.html", title=title, source=source, report=self, charted=self.samples.variables)
