"""Results, limits and the reasons for a lot's grade, in the reader's language."""

import math
import re

from edge.plant.lab.lots import StoredLot
from edge.protocol.assay_results import Cell
from edge.reports.language import _, language, number, translatable
from models.assay.contract import Contract
from models.assay.limits import NO_LIMITS, Limit
from models.assay.lots import Interval, Lot

NUMBER_FORMAT = ".12g"
# By words of the grader's English reason, which goes on to give the figures.
_CAUSES = {
    "batch is in doubt": translatable("The lab's own checks put its batch in doubt."),
    "no limits": translatable("No limits are set yet."),
    "damaged": translatable("Its stored values are damaged."),
    "has no values": translatable("It has no values."),
    "a tie": translatable("It fits two grades equally."),
    "depends on": translatable("Its grade depends on a value that is missing or unusual."),
    "": translatable("Check its values and their units."),
}


def cell_text(cell: Cell) -> str:
    if cell.value is None:
        return "<LOD" * cell.is_below
    if cell.is_below:
        return f"<{number(2 * cell.value, NUMBER_FORMAT)}"
    return ">" * cell.is_above + number(cell.value, NUMBER_FORMAT)


def _interval_text(interval: Interval) -> str:
    """It is empty for a blank."""
    low, high = (number(end, NUMBER_FORMAT) for end in interval[:2])
    if interval.low == -math.inf:
        return "<LOD" * interval.is_undetected
    if interval.low == interval.high:
        return low
    if interval.high == math.inf:
        return f">{low}"
    return f"<{high}" if interval.low == 0 else _("{low} to {high}", low=low, high=high)


def result_text(lot: StoredLot, variable: str, limit: Limit | None = None) -> str:
    """What is held against a limit, or with none the mean. A mean is never rounded across its limit."""
    if not lot.graded:
        return ""
    summary = lot.graded.summary(variable)
    if limit and limit.by == "worst":
        texts = [_interval_text(each) or _("not measured") for each in summary.judged(limit)]
        return texts[0] if len(texts) == 1 else _("{low} to {high}", low=texts[0], high=texts[1])
    if text := _interval_text(summary.shown_mean(limit)):
        return text
    if limit:
        return _("not measured")
    # Some sample has no number, so there is no mean. The others still say something.
    cells = [cell for cell, _unit in lot.cells_of(variable)]
    texts = list(filter(None, map(cell_text, sorted(cells, key=lambda cell: (cell.value is not None, cell)))))
    return "; ".join(dict.fromkeys(texts[:1] + texts[-1:]))


def limit_text(limit: Limit, in_signs: bool = False) -> str:
    low, high = (end is not None and number(end, NUMBER_FORMAT) for end in (limit.min, limit.max))
    if low and high:
        return _("{low} to {high}", low=low, high=high)
    if in_signs:
        return f"≥\xa0{low}" if low else f"≤\xa0{high}"
    return _("at least {value}", value=low) if low else _("at most {value}", value=high)


def grade_limits(contract: Contract | None, grade: str | None) -> dict[str, Limit]:
    return contract.grade_limits.get(grade or "", {}) if contract else {}


def unit_text(lot: StoredLot, contract: Contract | None, variable: str) -> str:
    agreed = ((contract and contract.limits) or NO_LIMITS).stated_property(variable).unit
    return agreed or next((unit for _cell, unit in lot.cells_of(variable) if unit), "")


def why(lot: StoredLot, contract: Contract | None) -> list[str]:
    """Why a lot has no better grade."""
    if not (graded := lot.graded):
        return [_("All its samples are withdrawn.")]
    sentences = _without_limits(graded)
    for grade, names in graded.broken.items():
        limits = grade_limits(contract, grade)
        breaches = (
            _(
                "{name} is {result}, and must be {limit}",
                name=name if limits[name].by == "worst" else _("mean {name}", name=name),
                result=result_text(lot, name, limits[name]),
                limit=limit_text(limits[name]),
            )
            for name in names
        )
        sentences.append(_("Not {grade}: {breaches}.", grade=grade, breaches="; ".join(breaches)))
    return sentences


def _without_limits(lot: Lot) -> list[str]:
    samples_by_reason: dict[str, list[str]] = {}
    for sample, reason in lot.ungraded.items():
        samples_by_reason.setdefault(reason, []).append(sample)
    sentences = [
        _("No grade for sample {names}.", names=", ".join(samples)) + " " + _cause(reason)
        for reason, samples in samples_by_reason.items()
    ]
    if worst := re.match(r"its worst sample, (.*?), is ", lot.reason or ""):
        sentences.append(_("Its worst sample is {sample}.", sample=worst[1]))
    elif not (lot.grade or lot.ungraded or lot.broken):
        sentences.append(_("Its samples have different grades. Put the grades in order under Limits."))
    return sentences


def _cause(reason: str) -> str:
    if language() == "en" and reason != "no limits":
        return f"{reason[0].upper()}{reason[1:]}."
    return _(next(cause for words, cause in _CAUSES.items() if words in reason))
