"""Takes a lab's table into the store, or shows what that would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from edge.plant.lab.lots import StoredLot, graded_lots
from edge.plant.store.assays import Added, Outcome, add_assay
from edge.plant.store.samples import lots_named
from edge.plant.store.store import Store
from edge.protocol.assay_results import AssayResult
from edge.reports.language import _, ngettext
from models.assay.contract import Contract

MOST_NAMED, MOST_LOTS_SHOWN = 30, 100


@dataclass(frozen=True)
class Intake:
    """What became of each row."""

    rows: list[Added]

    def with_outcome(self, outcome: Outcome) -> list[AssayResult]:
        return [each.result for each in self.rows if each.outcome == outcome]

    @property
    def summary(self) -> str:
        counts = Counter(each.outcome for each in self.rows)
        stored = counts["new"] + counts["retest"] + counts["regraded"]
        known = ngettext("{count} was there already.", "{count} were there already.", counts["known"])
        return " ".join([ngettext("Stored {count} row.", "Stored {count} rows.", stored), known, *self.remarks])

    @property
    def remarks(self) -> list[str]:
        sentences: dict[Outcome, str] = {
            "retest": _("These replace an earlier assay, which stays on record: {names}."),
            "outdated": _("These do not count, since a later assay replaced them: {names}."),
            "withdrawn": _("These stay withdrawn: {names}."),
        }
        found = ((sentence, self.with_outcome(outcome)) for outcome, sentence in sentences.items())
        return [sentence.format(names=named(results)) for sentence, results in found if results]


def named(results: Sequence[AssayResult]) -> str:
    names = list(dict.fromkeys(f"{each.id} ({each.lot})" if each.lot else each.id for each in results))
    return ", ".join(names[:MOST_NAMED]) + f" (+{len(names) - MOST_NAMED})" * (len(names) > MOST_NAMED)


def _add(store: Store, lab: str, messages: list[bytes]) -> Intake:
    return Intake([add_assay(store, lab, message, may_be_late=False) for message in messages])


def take_in(store: Store, lab: str, messages: list[bytes]) -> Intake:
    with store.database:
        return _add(store, lab, messages)


def rehearse(
    store: Store, lab: str, messages: list[bytes], contract: Contract | None
) -> tuple[Intake, list[StoredLot]]:
    """What taking the rows in would do, and how their first lots would then stand. Nothing is changed."""
    with store.database:
        intake = _add(store, lab, messages)
        lots = lots_named(store, (each.result.lot or "" for each in intake.rows))
        graded = graded_lots(store, contract, lots[:MOST_LOTS_SHOWN])
        store.database.rollback()
    return intake, graded
