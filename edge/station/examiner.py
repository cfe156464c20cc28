"""Runs tests: scores each hit, follows the sequencer, and writes what happens to the journal."""

import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta

import msgspec

from edge.messages import Ack, HitReport, HitRole, Result, Source, utc_text
from edge.raw_hits import RawHit
from edge.station.config import Config
from edge.station.feed import Struck
from edge.station.journal import Journal, Unfinished
from edge.station.sequencer import CarriedOut, Closed, Decision, Open, Opened, Sequencer, Test
from hw.host import Host
from models.impact.grader import Grader
from models.impact.hit import Hit, Refusal
from models.impact.quality import refusal_of
from models.impact.verdict import Judgement, Score, judge, too_few_hits, ungraded

Outcome = HitReport | Result | Ack


class Examiner:
    """Nothing comes out of `commit` before it is on disk."""

    def __init__(self, config: Config, host: Host, journal: Journal, source: Source, grader: Grader | None) -> None:
        self._config, self._host, self._journal, self._source = config, host, journal, source
        self.grader = grader
        self.sequencer = Sequencer(config.hits_per_test, config.test_timeout_s, config.discard_first_hits)
        self.hits_taken: Counter[HitRole] = Counter()
        self.last_active_ns = 0
        """When the latest hit landed, or the latest closed test last saw anything."""
        self._unwritten: list[RawHit | tuple[Unfinished, Judgement] | Opened | CarriedOut] = []
        if test := journal.unfinished():
            self._unwritten.append((test, ungraded("the station restarted during the test")))

    def advance(self, settled_ns: int) -> None:
        self._follow(self.sequencer.advance(settled_ns))

    def strike(self, struck: Struck) -> None:
        self.advance(struck.at_ns)
        refusal, score = self._assess(struck.hit)
        if self._config.ids.automatic and not self.sequencer.test and not refusal:
            self.sequencer.request(Open(struck.at_ns, self._automatic_id()))
            self.advance(struck.at_ns)
        hit_id, test = uuid.uuid4().hex, self.sequencer.test
        role, decisions = self.sequencer.strike(struck.at_ns, hit_id, refusal, score)
        self.hits_taken[role] += 1
        self.last_active_ns = struck.at_ns
        report = HitReport(
            id=hit_id,
            station=self._config.station,
            time=utc_text(datetime.now(UTC) - timedelta(seconds=(self._host.now_ns() - struck.at_ns) / 1e9)),
            specimen=test.specimen if test else None,
            role=role,
            refusal=refusal,
        )
        self._unwritten.append(RawHit.of(struck.hit, report, self._source))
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
                    case CarriedOut(command_id):
                        outcomes.append(Ack(id=command_id, accepted=True))
            self._journal.set_unfinished(self._record(self.sequencer.test) if self.sequencer.test else None)
        self._unwritten.clear()
        return outcomes

    def _assess(self, hit: Hit) -> tuple[str | None, Score | None]:
        try:
            return (None, self.grader.score(hit)) if self.grader else (refusal_of(hit), None)
        except Refusal as refusal:
            return str(refusal), None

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
        return Unfinished(test.specimen, self._source, self.grader.name if self.grader else None, test.hits)

    def _judge(self, closed: Closed) -> Judgement:
        test = closed.test
        if not closed.complete:
            causes = [closed.interruption, *(hit.refusal for hit in test.hits)]
            return too_few_hits(test.count("counted"), self._config.hits_per_test, list(filter(None, causes)))
        if not self.grader:
            return ungraded("the station has no model")
        judgement = judge(self.grader.model, test.scores)
        if self._source == "live" and self.grader.model.simulated:
            return judgement.doubted("the model was trained only on simulated blocks")
        return judgement

    def _result(self, test: Unfinished, judgement: Judgement) -> Result:
        journal, last_seq = self._journal.position()
        return Result(
            **msgspec.structs.asdict(judgement),
            **msgspec.structs.asdict(test),
            id=uuid.uuid4().hex,
            station=self._config.station,
            journal=journal,
            seq=last_seq + 1,
            time=utc_text(),
            hits_per_test=self._config.hits_per_test,
        )
