"""Gathers all that is known of a specimen, and recomputes its verdicts from the stored hits and model."""

import math
from dataclasses import dataclass

from edge.plant.findings import Labelling, history
from edge.plant.store import DAMAGED, Store
from edge.protocol.messages import Result, ResultHit
from edge.protocol.pass_rules import WITHHELD
from edge.protocol.retests import visits
from models.errors import InputError
from models.impact.features.measurement import Measurement
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.verdict import Judgement, judge

# Another processor rounds differently.
POSTERIOR_TOLERANCE = 1e-3


@dataclass(frozen=True)
class AuditedTest:
    """`agrees` is None where the verdict could not be recomputed, and `finding` says why."""

    result: Result
    labels: list[Labelling]
    hits: list[tuple[ResultHit, Hit | None]]
    grader: Grader | None
    measured: Measurement | None
    agrees: bool | None
    finding: str


def audit(store: Store, specimen: str) -> list[AuditedTest]:
    """The newest test first."""
    if not (results := store.results_of(specimen)):
        raise InputError(f"No result has the ID {specimen!r}. IDs are text, so 007 is not 7.")
    return [audit_test(store, result, history(store, visit)) for visit in visits(results) for result in visit][::-1]


def audit_test(store: Store, result: Result, labels: list[Labelling]) -> AuditedTest:
    hits = [(hit, store.hit(result.station, hit.id)) for hit in result.hits]
    counted = [stored for hit, stored in hits if hit.role == "counted"]
    grader = store.grader(result.model)
    stored = list(filter(None, counted))
    refusals = [str(refusal) for refusal in map(grader.check, stored) if refusal] if grader else []
    agrees = measured = None
    if result.reason == DAMAGED:
        finding = f"Not recomputed: {DAMAGED}."
    elif result.verdict == "ungraded":
        finding = "There is no verdict to recompute."
    elif not grader or None in counted:
        finding = f"Not recomputed: {'some hits are' if grader else 'the model is'} damaged, or not in the store."
    elif refusals or not stored:
        agrees, finding = False, f"Recomputing refuses a hit that was counted: {'; '.join(refusals)}."
    else:
        measured, classified = grader.score(stored)
        again = judge(grader.model, measured, classified)
        for withheld in WITHHELD:  # by the rules and the records that the station had then
            again = again.doubted(withheld) if withheld.text == result.reason else again
        agrees = _same(again, result)
        finding = "Recomputed from the stored hits and model: " + (
            "the same." if agrees else f"it differs, and is {again.verdict} ({again.label})."
        )
    return AuditedTest(result, labels, hits, grader, measured, agrees, finding)


def _same(again: Judgement, stored: Judgement) -> bool:
    ours, theirs = again.posterior or {}, stored.posterior or {}
    close = all(
        math.isclose(value, theirs.get(label, -1), abs_tol=POSTERIOR_TOLERANCE) for label, value in ours.items()
    )
    return close and (again.verdict, again.label) == (stored.verdict, stored.label)
