"""Gathers all that is known of a specimen, and recomputes its verdicts from the stored hits and model."""

from dataclasses import dataclass

from edge.plant.store.blocks import Block, blocks_of
from edge.plant.store.findings import Finding
from edge.plant.store.records import DAMAGED
from edge.plant.store.store import Store
from edge.protocol.messages import Result, ResultHit
from edge.protocol.pass_rules import WITHHELD
from edge.reports.drawing import WIDE_PT, Drawing
from edge.reports.ring import ring_figure
from edge.reports.waveforms import spectrum_figure
from models.errors import InputError
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.reasons import Reason
from models.impact.recipe import FIRST_METHOD, Evidence
from models.impact.ring import Ring
from models.impact.verdict import Judgement, judge
from models.spectral.recipes import Auto, SpectralEvidence

# Another processor rounds differently.
POSTERIOR_TOLERANCE = 1e-3
NOT_ASKED = Reason("not_recomputed", "This is the station's own result. It has not been recomputed here.")
_VERDICTS = {
    "pass": Reason("pass", "pass"),
    "reject": Reason("reject", "reject"),
    "review": Reason("review", "review"),
    "ungraded": Reason("ungraded", "ungraded"),
}


@dataclass(frozen=True)
class AuditedTest:
    """A test, and what recomputing it showed. `agrees` is None where it has no bearing, and `check` says why."""

    result: Result
    findings: list[Finding]
    hits: list[tuple[ResultHit, Hit | None]]
    grader: Grader | None
    evidence: Evidence | None
    agrees: bool | None
    check: Reason

    @property
    def ring(self) -> Ring | None:
        """An older result holds none, and has one only once it is fitted again."""
        return self.result.ring or (self.evidence.details.ring if self.evidence and self.evidence.details else None)

    @property
    def has_figure(self) -> bool:
        return bool(self.ring) or isinstance(self.evidence, SpectralEvidence)

    def figure(self, width_pt: int = WIDE_PT) -> Drawing | None:
        """How the block differs from a sound one: the one that physics predicts, or else those seen in training."""
        if isinstance(self.evidence, SpectralEvidence) and self.grader and isinstance(self.grader.model.recipe, Auto):
            return spectrum_figure(self.grader.model.recipe, self.evidence.profile, width_pt)
        return ring_figure(self.ring, width_pt) if self.ring else None


def known_blocks(store: Store, specimen: str) -> list[Block]:
    """The blocks that have borne an ID, oldest first. Raises InputError if none has."""
    if not (blocks := blocks_of(store, specimen)):
        raise InputError(f"No result has the ID {specimen!r}. IDs are text, so 007 is not 7.")
    return blocks


def audit(store: Store, block: Block | str, may_fit: bool = True) -> list[AuditedTest]:
    """Audit each of one block's tests, the newest first. An ID stands for the latest block to bear it."""
    results = (known_blocks(store, block)[-1] if isinstance(block, str) else block).results
    findings = store.findings(results)
    return [audit_test(store, result, findings, may_fit) for result in reversed(results)]


def audit_test(store: Store, result: Result, findings: list[Finding], may_fit: bool) -> AuditedTest:
    """Without `may_fit`, a verdict that takes seconds to recompute is left unchecked."""
    hits = [(hit, store.hit(result.station, hit.id)) for hit in result.hits]
    counted = [stored for hit, stored in hits if hit.role == "counted"]
    grader = store.grader(result.model)
    stored = list(filter(None, counted))
    agrees = evidence = None
    if result.reason_code == DAMAGED.code:
        check = Reason.of("record_unreadable", "Not recomputed: {reason}.", reason=DAMAGED)
    elif result.verdict == "ungraded":
        check = Reason.of("no_verdict", "There is no verdict to recompute.")
    elif not grader:
        check = Reason.of("model_missing", "Not recomputed: the model is damaged, or not in the store.")
    elif None in counted:
        check = Reason.of("hits_missing", "Not recomputed: some hits are damaged, or not in the store.")
    elif grader.model.recipe.is_slow and not may_fit:
        check = NOT_ASKED
    elif (refusals := list(filter(None, map(grader.check, stored)))) or not stored:
        agrees, check = (
            False,
            Reason.of("hit_now_refused", "Recomputing refuses a hit that was counted: {reasons}.", reasons=refusals),
        )
    else:
        evidence, classified = grader.score(stored, result.block_shape)
        again = judge(grader.model, evidence, classified)
        if result.why and result.reason_code in WITHHELD:  # by the rules and the records that the station had then
            again = again.doubted(result.why)
        today = _VERDICTS[again.verdict]
        if (result.method or FIRST_METHOD) != grader.model.recipe.method:
            check = Reason.of(
                "method_changed",
                "The method has changed since this test, whose verdict was {verdict}. Today's is {today}.",
                verdict=_VERDICTS[result.verdict],
                today=Reason.of("verdict_and_reason", "{verdict}: {reason}", verdict=today, reason=again.why)
                if again.why
                else today,
            )
        elif agrees := _same(again, result):
            check = Reason.of("same_again", "Recomputed from the stored hits and model: the same.")
        else:
            check = Reason.of(
                "differs_now",
                "Recomputed from the stored hits and model: it differs, and is {verdict} ({label}).",
                verdict=today,
                label=again.label,
            )
    return AuditedTest(result, findings, hits, grader, evidence, agrees, check)


def _same(again: Judgement, stored: Judgement) -> bool:
    ours, theirs = again.posterior or {}, stored.posterior or {}
    close = all(abs(value - theirs.get(label, -1)) <= POSTERIOR_TOLERANCE for label, value in ours.items())
    return close and (again.verdict, again.label) == (stored.verdict, stored.label)
