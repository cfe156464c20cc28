"""Runs tests: checks each hit, has each closed test judged, and writes what happens to the journal."""

import uuid
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec

from edge.protocol.messages import HitReport, Result, Source, utc_text
from edge.protocol.pass_rules import (
    NO_MODEL,
    RECORDS_LOST,
    UNPROVEN_SLIPS,
    barred,
    own_doubts,
    rings_sound_once_corrected,
    unfit_to_pass,
)
from edge.protocol.raw_hits import RawHit, compressed
from edge.runtime.threads import Worker
from edge.station.config import Config
from edge.station.grading.planner import Planner
from edge.station.grading.rhythm import OUT_OF_STEP, Rhythm
from edge.station.grading.sensor_problems import SensorProblems
from edge.station.grading.sequencer import Cancel, Change, Closed, Open, Opened, Request, Sequencer, Test
from edge.station.inputs.feed import Struck
from edge.station.journal.journal import Journal, Unfinished
from edge.station.updates.model_store import ModelStore
from edge.station.uplink.catching_up import CatchingUp
from hw.host import Host
from models.impact.checks.refusals import Checks
from models.impact.hit import Hit
from models.impact.reasons import MODEL_FAILURE, Reason, text_of
from models.impact.verdict import Judgement, too_few_hits, ungraded
from models.physics.shape import Shape, SizeMm

REVOKED = Reason("model_revoked", "its model was revoked")
RESTARTED = Reason("restarted", "the station restarted during the test")
UNCONFIRMED = Reason("unconfirmed", "the open test waits to be confirmed; give its block's ID again")


@dataclass
class _ClosedTest:
    record: Unfinished
    counted: list[Hit]
    judgement: Judgement | Future[Judgement]
    slips: dict[str, Future[bool]] | None = None
    """For each earlier result with a slip, whether its own hits ring sound now that the slip is corrected."""


class Examiner:
    """Turns IDs and hits into results, in order. Nothing comes out of `commit` before it is on disk."""

    def __init__(
        self,
        config: Config,
        host: Host,
        journal: Journal,
        source: Source,
        models: ModelStore,
        judge: Worker,
        holds: CatchingUp,
    ) -> None:
        self._config, self._host, self._journal, self._source = config, host, journal, source
        self._models, self._judge, self._holds = models, judge, holds
        self._rhythm, self._automatic_specimen = Rhythm(), ""
        self.planner = Planner(config, models)
        self._sequencer = Sequencer(self.planner.plan)
        self.last_hit: HitReport | None = None
        self.last_result: str | None = None
        self.sensor_problems = SensorProblems()
        self.last_active_ns = 0
        """When the latest hit landed, or the latest closed test last got a hit or a size."""
        self._failed: tuple[list[Hit], Shape | None] | None = None
        self._latest_shape: Shape | None = None
        self._unwritten: list[RawHit | _ClosedTest | Opened] = []
        if test := journal.unfinished():
            test.hits_per_test = test.hits_per_test or config.hits_per_test  # earlier releases did not store it
            self._unwritten.append(_ClosedTest(test, [], ungraded(RESTARTED)))

    @property
    def is_testing(self) -> bool:
        return self._sequencer.test is not None

    @property
    def open_test(self) -> Test | None:
        """The open test. Callers must not change it."""
        return self._sequencer.test

    @property
    def next_test(self) -> Test | None:
        """The test that a blow landing now would belong to."""
        return self._sequencer.next_test

    @property
    def open_specimen(self) -> str | None:
        return self._sequencer.test.specimen if self._sequencer.test else None

    @property
    def open_shape(self) -> Shape | None:
        return self._sequencer.test.block_shape if self._sequencer.test else None

    @property
    def next_specimen(self) -> str | None:
        """The ID that a blow landing now would belong to."""
        return test.specimen if (test := self._sequencer.next_test) else None

    @property
    def needs_size(self) -> bool:
        return bool(self._models.active and self._models.active.model.recipe.needs_size)

    @property
    def lacks_size(self) -> bool:
        """Whether a blow landing now would belong to a test that cannot be graded until its size is given."""
        return self.needs_size and bool((test := self._sequencer.next_test) and not test.size_mm)

    def size_of(self, specimen: str) -> SizeMm | None:
        """The size that a specimen's test has, if a blow landing now would belong to it."""
        return test.size_mm if (test := self._sequencer.next_test) and test.specimen == specimen else None

    @property
    def awaits_pause(self) -> bool:
        return self._rhythm.is_lost(self._host.now_ns())

    @property
    def is_behind(self) -> bool:
        """Whether something is waiting to be judged or written."""
        return bool(self._unwritten)

    @property
    def unwritten_specimens(self) -> list[str]:
        return [test.record.specimen for test in self._closed]

    def take(self, event: Struck | Request) -> None:
        if isinstance(event, Cancel) and self._config.ids.automatic and self.planner.plan.hits_needed > 1:
            self._rhythm.lose(event.at_ns)
        self._strike(event) if isinstance(event, Struck) else self._sequencer.request(event)

    def advance(self, settled_ns: int) -> None:
        if self._sequencer.waiting:  # the model, and so the rig, may have changed
            self._sequencer.plan = self.planner.plan
        self._queue_changes(self._sequencer.advance(settled_ns))

    def take_failed_test(self) -> tuple[list[Hit], Shape | None] | None:
        """Hand over the good hits and the size of a test that the model has failed to judge, if there is one."""
        failed, self._failed = self._failed, None
        return failed

    def void_tests(self) -> None:
        """Make ungraded all that a revoked model could still pass: the open test, and those not yet written."""
        for test in self._closed:
            if isinstance(test.judgement, Future) or test.judgement.verdict == "pass":
                test.judgement = ungraded(REVOKED)
        self._queue_changes(self._sequencer.interrupt(REVOKED))

    def make_room(self) -> None:
        """Give up the journal's reserve and the samples that wait, so that a full disk still takes the results."""
        self._journal.free_reserve()
        self._unwritten = [entry for entry in self._unwritten if not isinstance(entry, RawHit)]

    def commit(self, wait: bool = False) -> list[HitReport | Result]:
        """Write all that waits, once every closed test is judged. If the journal fails, all is kept for next time."""
        if not (self._unwritten and all(self._is_settled(test, wait) for test in self._closed)):
            return []
        outcomes: list[HitReport | Result] = []
        with self._journal.transaction():
            for entry in self._unwritten:
                match entry:
                    case RawHit():
                        self._journal.add_hit(entry)
                        outcomes.append(entry.report)
                    case _ClosedTest(record, _, Judgement() as judgement, slips):
                        sound = [name for name, is_sound in (slips or {}).items() if is_sound.result()]
                        outcomes.append(result := self._result(record, judgement, tuple(sound)))
                        self._journal.add_result(result)
            self._journal.set_unfinished(self._record(self._sequencer.test) if self._sequencer.test else None)
        self._unwritten.clear()
        self.last_result = next((each.id for each in outcomes[::-1] if isinstance(each, Result)), self.last_result)
        return outcomes

    @property
    def _closed(self) -> list[_ClosedTest]:
        return [entry for entry in self._unwritten if isinstance(entry, _ClosedTest)]

    def _is_settled(self, test: _ClosedTest, wait: bool) -> bool:
        """Whether all that a test's result needs is in hand. With `wait`, it waits for the judge and nothing else."""
        if isinstance(test.judgement, Future):
            if not (wait or test.judgement.done()):
                return False
            test.judgement = test.judgement.result()
            if test.judgement.reason_code == MODEL_FAILURE:
                self._failed = test.counted, test.record.block_shape
        if test.judgement.verdict != "pass":
            return True
        if test.slips is None:
            test.slips = self._judge_slips(test.record)
        return wait or (all(again.done() for again in test.slips.values()) and not self._holds.is_under_way)

    def _judge_slips(self, test: Unfinished) -> dict[str, Future[bool]]:
        """Have the hits of this block's earlier slips judged again."""
        bars, grader, judged = self._journal.holds.bars_on(test.specimen, test.source), self._models.active, {}
        for slip in own_doubts(bars, test.specimen, self._config.station):
            if grader and slip.reason_code in UNPROVEN_SLIPS:
                hits = self._journal.counted_hits(slip.id)
                judged[slip.id] = self._judge.submit(
                    partial(rings_sound_once_corrected, grader, slip, hits, test.block_shape)
                )
        return judged

    def _strike(self, struck: Struck) -> None:
        self.advance(struck.at_ns)
        grader = self._models.active
        hit = grader.with_hammer(struck.hit) if grader else struck.hit
        if (test := self.open_test) and not struck.is_placed:
            hit = replace(hit, place=test.next_place)
        refusal = grader.check(hit) if grader else Checks(hit).fault()  # only a model knows what is usual
        if self._config.ids.automatic:
            self._open_automatic_test(struck.at_ns, is_good=not refusal)
        hit_id, test = uuid.uuid4().hex, self.open_test
        role, changes = self._sequencer.strike(struck.at_ns, hit_id, refusal, hit)
        self.sensor_problems.note(hit, role, refusal)
        self.last_active_ns = struck.at_ns
        if test and test.awaits_confirmation:
            test, refusal = None, UNCONFIRMED
        self.last_hit = report = HitReport(
            id=hit_id,
            station=self._config.station,
            time=utc_text(datetime.now(UTC) - timedelta(seconds=(self._host.now_ns() - struck.at_ns) / 1e9)),
            specimen=test.specimen if test else None,
            test=test.id if test else None,
            place=hit.place,
            role=role,
            refusal=text_of(refusal),
            refusal_code=refusal.code if refusal else None,
            refusal_values=refusal.values if refusal else {},
        )
        self._unwritten.append(RawHit.of(hit, compressed(hit), report, self._source))
        self._queue_changes(changes)

    def _open_automatic_test(self, at_ns: int, is_good: bool) -> None:
        """Open a test with an automatic ID for a blow, unless the blow belongs to the open test or may be a stray."""
        if self.open_specimen and self.open_specimen == self._automatic_specimen and self._rhythm.is_out_of_step(at_ns):
            self._queue_changes(self._sequencer.interrupt(OUT_OF_STEP))
        opens = is_good and not self.is_testing and not self._rhythm.is_lost(at_ns)
        self._rhythm.blow(at_ns, is_good, opens)
        if opens:
            self._automatic_specimen = self._automatic_id()
            self._sequencer.request(Open(at_ns, self._automatic_specimen))
            self.advance(at_ns)

    def _automatic_id(self) -> str:
        journal, last_seq = self._journal.position()
        return f"{self._config.station}-{journal[:6]}-{last_seq + len(self._closed) + 1}"

    def _queue_changes(self, changes: list[Change]) -> None:
        for change in changes:
            if isinstance(change, Closed):
                test, self.last_active_ns = change.test, change.test.active_ns
                self._unwritten.append(_ClosedTest(self._record(test), test.counted, self._judgement(change)))
            else:
                self._unwritten.append(change)
                self._prepare(change.test.block_shape)

    def _prepare(self, shape: Shape | None) -> None:
        """Have the block's body solved while the crew mounts the sensors. If that fails, judging will report it."""
        if (grader := self._models.active) and shape and self.needs_size:
            # Only the latest shape is solved, so that a run of corrections holds up no verdict.
            self._latest_shape = shape
            self._judge.submit(lambda: grader.prepare(shape) if shape is self._latest_shape else None)

    def _record(self, test: Test) -> Unfinished:
        model, needed = self._models.active_name, test.plan.hits_needed
        return Unfinished(test.specimen, self._source, model, test.hits, test.size_mm, test.shape, test.id, needed)

    def _judgement(self, closed: Closed) -> Judgement | Future[Judgement]:
        test, grader, cause = closed.test, self._models.active, closed.interruption
        if closed.complete:
            return (
                self._judge.submit(lambda: grader.judge(test.counted, test.block_shape))
                if grader
                else ungraded(NO_MODEL)
            )
        causes = [cause, *(hit.why for hit in test.hits)]
        judgement = too_few_hits(test.count("counted"), test.plan.hits_needed, list(filter(None, causes)))
        return msgspec.structs.replace(judgement, reason_code=cause.code) if cause else judgement

    def _result(self, test: Unfinished, judgement: Judgement, corrects: tuple[str, ...]) -> Result:
        (journal, last_seq), holds, station = self._journal.position(), self._journal.holds, self._config.station
        bars = [bar for bar in holds.bars_on(test.specimen, test.source) if bar.id not in corrects]
        doubts, grader = own_doubts(bars, test.specimen, station), self._models.active
        against_a_pass = [
            unfit_to_pass(grader.model, test.source) if grader else None,
            barred(bars, test.specimen, station),
            RECORDS_LOST if self._journal.may_have_forgotten else None,
            self._holds.doubt(test.source),
        ]
        for reason in filter(None, against_a_pass):
            judgement = judgement.doubted(reason)
        return Result(
            **msgspec.structs.asdict(judgement),
            **msgspec.structs.asdict(test),
            id=uuid.uuid4().hex,
            station=self._config.station,
            journal=journal,
            seq=last_seq + 1,
            time=utc_text(),
            clock_synchronised=self._host.clock_is_synchronised(),
            attempt=holds.tests_of(test.specimen, test.source) + 1,
            rejected_before=any(doubt.verdict == "reject" for doubt in doubts),
            doubted_before=bool(doubts),
            corrects=corrects,
        )
