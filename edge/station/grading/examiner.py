"""Runs tests: scores each hit, follows the sequencer, and writes what happens to the journal."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import msgspec

from edge.protocol.messages import HitReport, Result, Source, utc_text
from edge.protocol.pass_rules import RECORDS_LOST, conclude
from edge.protocol.raw_hits import RawHit, compressed
from edge.station.config import Config
from edge.station.grading.sensor_problems import SensorProblems
from edge.station.grading.sequencer import Closed, Decision, Open, Opened, Sequencer, Test
from edge.station.inputs.feed import Struck
from edge.station.journal.journal import Journal, Unfinished
from hw.host import Host
from models.impact.checks.quality import refusal_of
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.reasons import MODEL_FAILURE, Reason, text_of
from models.impact.verdict import Judgement, too_few_hits, ungraded

Outcome = HitReport | Result


class Examiner:
    """Nothing comes out of `commit` before it is on disk."""

    def __init__(self, config: Config, host: Host, journal: Journal, source: Source, grader: Grader | None) -> None:
        self._config, self._host, self._journal, self._source = config, host, journal, source
        self.grader = grader
        self.sequencer = Sequencer(config.hits_per_test, config.test_timeout_s, config.discard_first_hits)
        self._compressor = ThreadPoolExecutor(1, "compress")  # it takes as long as scoring, and can run beside it
        self.health = SensorProblems()
        self.failed_on: list[Hit] | None = None
        """A good hit that the model could not score."""
        self.last_active_ns = 0
        """When the latest hit landed, or the latest closed test last saw anything."""
        self._unwritten: list[RawHit | tuple[Unfinished, Judgement] | Opened] = []
        if test := journal.unfinished():
            self._unwritten.append((test, ungraded(Reason("restarted", "the station restarted during the test"))))

    @property
    def model_name(self) -> str | None:
        return self.grader.name if self.grader else None

    @property
    def is_behind(self) -> bool:
        """Whether something is waiting to be written."""
        return bool(self._unwritten)

    def withdraw_model(self) -> None:
        """Stop grading at once. The open test, and any pass that is not yet written, become ungraded."""
        self._unwritten = [
            (entry[0], ungraded(Reason("model_revoked", "its model was revoked")))
            if isinstance(entry, tuple) and entry[1].verdict == "pass"
            else entry
            for entry in self._unwritten
        ]
        self._follow(self.sequencer.interrupt("its model was revoked"))
        self.grader = None

    @property
    def unwritten_specimens(self) -> list[str]:
        return [entry[0].specimen for entry in self._unwritten if isinstance(entry, tuple)]

    def drop_unwritten_hits(self) -> None:
        """Give up the samples that wait, to leave room for the results."""
        self._unwritten = [entry for entry in self._unwritten if not isinstance(entry, RawHit)]

    def advance(self, settled_ns: int) -> None:
        self._follow(self.sequencer.advance(settled_ns))

    def strike(self, struck: Struck) -> None:
        self.advance(struck.at_ns)
        hit = self.grader.with_hammer(struck.hit) if self.grader else struck.hit
        compressing = self._compressor.submit(compressed, hit)
        refusal = text_of(self.grader.check(hit) if self.grader else refusal_of(hit))
        if self._config.ids.automatic and not self.sequencer.test and not refusal:
            self.sequencer.request(Open(struck.at_ns, self._automatic_id()))
            self.advance(struck.at_ns)
        hit_id, test = uuid.uuid4().hex, self.sequencer.test
        role, decisions = self.sequencer.strike(struck.at_ns, hit_id, refusal, hit)
        self.health.note(hit, role, refusal)
        self.last_active_ns = struck.at_ns
        report = HitReport(
            id=hit_id,
            station=self._config.station,
            time=utc_text(datetime.now(UTC) - timedelta(seconds=(self._host.now_ns() - struck.at_ns) / 1e9)),
            specimen=test.specimen if test else None,
            role=role,
            refusal=refusal,
        )
        self._unwritten.append(RawHit.of(hit, compressing.result(), report, self._source))
        self._follow(decisions)

    def commit(self) -> list[Outcome]:
        """If the journal fails, all of it is kept for the next call."""
        if not self._unwritten:
            return []
        outcomes: list[Outcome] = []
        with self._journal.database:
            for entry in self._unwritten:
                match entry:
                    case RawHit():
                        self._journal.add_hit(entry)
                        outcomes.append(entry.report)
                    case (test, judgement):
                        outcomes.append(result := self._result(test, judgement))
                        self._journal.add_result(result)
            self._journal.set_unfinished(self._record(self.sequencer.test) if self.sequencer.test else None)
        self._unwritten.clear()
        return outcomes

    def _automatic_id(self) -> str:
        journal, last_seq = self._journal.position()
        closing = sum(isinstance(entry, tuple) for entry in self._unwritten)
        return f"{self._config.station}-{journal[:6]}-{last_seq + closing + 1}"

    def _follow(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            if isinstance(decision, Closed):
                self.last_active_ns = decision.test.active_ns
                self._unwritten.append((self._record(decision.test), self._judge(decision)))
            else:
                self._unwritten.append(decision)

    def _record(self, test: Test) -> Unfinished:
        return Unfinished(test.specimen, self._source, self.model_name, test.hits)

    def _judge(self, closed: Closed) -> Judgement:
        test = closed.test
        if not closed.complete:
            causes = [closed.interruption, *(hit.refusal for hit in test.hits)]
            return too_few_hits(test.count("counted"), self._config.hits_per_test, list(filter(None, causes)))
        if not self.grader:
            return ungraded(Reason("no_model", "the station has no model"))
        judgement = self.grader.judge(test.counted)
        self.failed_on = test.counted if judgement.reason_code == MODEL_FAILURE else None
        return judgement

    def _result(self, test: Unfinished, judgement: Judgement) -> Result:
        journal, last_seq = self._journal.position()
        history = self._journal.history(test.specimen, test.source)
        if self.grader:
            judgement = conclude(judgement, self.grader.model, test.source, history.rejected, history.doubted)
        if judgement.verdict == "pass" and self._journal.may_have_forgotten:
            judgement = judgement.doubted(RECORDS_LOST)
        return Result(
            **msgspec.structs.asdict(judgement),
            **msgspec.structs.asdict(test),
            id=uuid.uuid4().hex,
            station=self._config.station,
            journal=journal,
            seq=last_seq + 1,
            time=utc_text(),
            clock_synchronised=self._host.clock_is_synchronised(),
            attempt=history.tests + 1,
            rejected_before=history.rejected,
            doubted_before=history.doubted,
            hits_per_test=self._config.hits_per_test,
        )
