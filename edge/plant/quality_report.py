"""The quality report: how the verdicts that were issued turned out, in blocks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from edge.plant.crack_places import CrackErrors, crack_errors
from edge.plant.store.outcomes import Outcome, Tally, escapes, picks_to_saw, placed_cracks, released_defects, tallies
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.reports.language import _, local_month
from models.errors import InputError
from models.metrics import Share

LISTED_BLOCKS = 100  # two printed pages
TREND_MONTHS = 12


class Rates:
    """The rates of some blocks. Those that need a finding count only the blocks that have one."""

    def __init__(self, counted: Iterable[Tally], defects: set[str]) -> None:
        issued, sound, defective = Counter[str](), Counter[str](), Counter[str]()
        for tally in counted:
            for group in [tally.verdict, *["picked"] * (tally.verdict == "reject" and tally.chance > 0)]:
                issued[group] += tally.blocks
                if tally.finding:
                    (defective if tally.finding in defects else sound)[group] += tally.blocks
        found = sound + defective
        self.passed, self.rejected, self.picked = issued["pass"], issued["reject"], issued["picked"]
        self.graded, self.ungraded = self.passed + self.rejected + issued["review"], issued["ungraded"]
        self.escapes = Share(defective["pass"], found["pass"])
        self.false_rejects = Share(sound["reject"], found["reject"])
        self.audited_false_rejects = Share(sound["picked"], found["picked"])
        self.reviews = Share(issued["review"], self.graded)


@dataclass(frozen=True)
class Report:
    """`tables` has the rates by month, station and model. `months` are all those that a report can be had for."""

    source: str
    month: str
    months: list[str]
    total: Rates
    tables: dict[str, dict[str, Rates]]
    cautions: list[str]
    notes: list[str]
    escapes: list[Outcome]
    released_defects: list[Outcome]
    released_defect_count: int
    picks_to_saw: list[Outcome]
    cracks: CrackErrors

    @property
    def title(self) -> str:
        title = _("Quality in {month}", month=local_month(self.month)) if self.month else _("Quality in all months")
        return title if self.source == "live" else _("{title}, of {source} blocks", title=title, source=_(self.source))


def checked_month(text: str) -> str:
    if not re.fullmatch(r"[1-8][0-9]{3}-(0[1-9]|1[0-2])", text):
        raise InputError(_("{text} is not a month. Write it as YYYY-MM.", text=repr(text)))
    return text


def quality_report(store: Store, month: str = "", source: str = "live") -> Report:
    """The report for one local month, or else for all."""
    month, vocabulary = month and checked_month(month), Vocabulary(store)
    everything, by_station = tallies(store, merged=["station"]), tallies(store, month, merged=["month", "model"])
    defects = {label for label in {each.finding for each in everything} if vocabulary.is_defect(label)}
    own = [each for each in everything if each.source == source]
    chosen = [each for each in own if each.month.startswith(month)]
    months = sorted({each.month for each in own}, reverse=True)
    trend = [each for each in months if each <= month][:TREND_MONTHS] if month else months

    def rates_by(name_of: Callable[[Tally], str], counted: list[Tally]) -> dict[str, Rates]:
        groups = defaultdict(list)
        for tally in counted:
            groups[name_of(tally)].append(tally)
        return {name: Rates(groups[name], defects) for name in sorted(groups)}

    tables = {
        "month": rates_by(lambda each: each.month, [each for each in own if each.month in trend]),
        "station": rates_by(lambda each: each.station, [each for each in by_station if each.source == source]),
        "model": rates_by(lambda each: each.model, chosen),
    }
    total = Rates(chosen, defects)
    others = sum(each.blocks for each in everything if each.source != source and each.month.startswith(month))
    notes = [
        _("Each block counts once, under the month, station and model of its verdict. Brackets hold 95% intervals."),
        _("A finding of {labels} is sound, and any other is a defect.", labels=f" {_('or')} ".join(vocabulary.sound)),
        _(
            "Left out: {ungraded} ungraded blocks, and {others} that were not {source}.",
            ungraded=total.ungraded,
            others=others,
            source=_(source),
        ),
    ]
    escaped = escapes(store, defects, source, month, LISTED_BLOCKS) if total.escapes.count else []
    released = released_defects(store, defects, source, month)
    cracks = crack_errors(placed_cracks(store, source, month))
    if cracks.distances_mm:
        notes.append(
            _("A crack's distance counts only the axes that the saw line gave, so with fewer it looks smaller.")
        )
    return Report(
        source=source,
        month=month,
        months=months,
        total=total,
        tables=tables,
        cautions=_cautions(total, chosen),
        notes=notes,
        escapes=escaped,
        released_defects=released[:LISTED_BLOCKS],
        released_defect_count=len(released),
        picks_to_saw=picks_to_saw(store, source, month, LISTED_BLOCKS),
        cracks=cracks,
    )


def _cautions(total: Rates, counted: list[Tally]) -> list[str]:
    """Says where the blocks with findings cannot stand for the rest."""
    cautions, audited = [], total.audited_false_rejects.total
    if 0 < total.escapes.total < total.passed:
        cautions.append(
            _(
                "The escape rate may be biased: only {found} of the {passed} passed blocks have a finding. "
                "It is too high if the saw line reports mainly the bad ones.",
                found=total.escapes.total,
                passed=total.passed,
            )
        )
    if audited < total.false_rejects.total < total.rejected:
        cautions.append(
            _(
                "The false-reject rate rests on a biased sample: {found} of the {rejected} rejected blocks have a "
                "finding, and they were not all picked at random. {remedy}",
                found=total.false_rejects.total,
                rejected=total.rejected,
                remedy=_("Go by the audit's rate.") if audited else _("An audit sample gives a fair rate."),
            )
        )
    if 0 < audited < total.picked:
        cautions.append(
            _(
                "The audit's rate may be biased until all its blocks are sawn: {sawn} of {picked} are.",
                sawn=audited,
                picked=total.picked,
            )
        )
    rejects = [each for each in counted if each.verdict == "reject"]
    picked = [each for each in rejects if each.chance]
    if audited and (
        len({each.chance for each in picked}) > 1 or {each.month for each in rejects} - {each.month for each in picked}
    ):
        cautions.append(
            _("The audit's rate may be biased: some months have no picks, or the chance of a pick has varied.")
        )
    return cautions
