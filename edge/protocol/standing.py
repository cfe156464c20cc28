"""A block's standing, from its tests and the events that hold or release its ID. Station and plant both use it.

A bar is a doubt, a downgrade, a trim or a scrap. It stands until a later event names it. So the answer depends only on
which events are known: not on their order, on a clock, or on anything having been forgotten.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import chain
from typing import Literal, NamedTuple, TypeGuard, get_args

import msgspec

from edge.protocol.messages import Action, Correction, Decision, Doubt, Event, Result, Source
from edge.protocol.pass_rules import REPEATS_A_DOUBT, raises_a_doubt
from edge.protocol.specimen_ids import may_be_meant_for, specimen_key
from models.impact.reasons import Reason, Values

State = Literal["pass", "reject", "review", "ungraded", "released", "downgraded", "trimmed", "scrapped"]
STATE_AFTER: dict[Action, State] = {
    "release": "released",
    "downgrade": "downgraded",
    "trim": "trimmed",
    "scrap": "scrapped",
}
Bar = Doubt | Decision
PASSED_LATER = Reason("passed_later", "Passed by a later model, from the hits of its test.")
_SOURCES_BY_WEIGHT: tuple[Source, ...] = ("live", "simulated", "replay")


class Standing(msgspec.Struct, frozen=True):
    state: State
    sentence: str
    is_held: bool = False
    """It waits for a person, or for a retest."""
    conflict: bool = False
    """A station passed it when it should have been held, and nobody has decided on it since."""
    bars_pass: bool = False
    """No retest may pass it."""
    code: str = ""
    values: Values = {}
    """With the `code`, all that is needed to word the `sentence` in another language."""

    @classmethod
    def of(cls, state: State, why: Reason, **flags: bool) -> "Standing":
        return cls(state, why.text, code=why.code, values=why.values, **flags)

    @property
    def why(self) -> Reason:
        return Reason(self.code, self.sentence, values=self.values)


class StandingReport(msgspec.Struct, frozen=True, kw_only=True):
    """On `_all/standing`, at QoS 1, whenever a block is tested or decided on."""

    version: Literal[1] = 1
    specimen: str
    block: int
    source: Source
    standing: Standing
    last_result: str
    decision: Decision | None


class Assessment(NamedTuple):
    """One block's standing and decisions. A new decision on it would end the events and tests named in `at_issue`."""

    standing: Standing
    decisions: list[Decision]
    at_issue: tuple[str, ...]


def events_of(result: Result) -> list[Event]:
    """What a test adds to the record of its ID."""
    events: list[Event] = []
    if raises_a_doubt(result):
        events.append(msgspec.convert(result, Doubt, from_attributes=True))
    if result.corrects:
        events.append(Correction(f"{result.id}+", result.specimen, result.source, result.corrects))
    return events


def bars_on(specimen: str, source: Source, events: Iterable[Event]) -> list[Bar]:
    """What keeps an ID from passing: its own bars, and then those of the IDs that a person could have meant by it.

    A decision on this ID can set another ID's bar aside, but only for this one.
    """
    by_key = defaultdict(list)
    for event in events:
        by_key[specimen_key(event.specimen)].append(event)
    own = by_key.pop(specimen_key(specimen), [])
    alike = [bar for other in by_key.values() if may_be_meant_for(specimen, other[0].specimen) for bar in _bars(other)]
    ended = _ended(own)
    return [
        bar
        for bar in (*_bars(own), *alike)
        if bar.source == source and bar.id not in ended and not (isinstance(bar, Decision) and bar.id_was_reused)
    ]


def assess(
    blocks: Sequence[Sequence[Result]], known: Iterable[Event], passed_later: Container[str] = ()
) -> list[Assessment]:
    """Assess the blocks that have borne one ID, oldest first, given the events of that ID and its lookalikes.

    `passed_later` has the IDs of the results whose latest second opinion is a pass.
    """
    history = _History(blocks, known)
    assessments: list[Assessment] = []
    earlier_wrong_passes: list[Result] = []
    for place, block in enumerate(blocks):
        tests, events = tests_that_count(block), history.events_by_block[place]
        source, is_latest = tests[0].source, place == len(blocks) - 1
        unseen = [test for test in tests if test.id not in history.seen]
        own = [bar for bar in _bars(events) if bar.source == source]
        others = history.other_bars(place, source, unseen)
        passes = (test for test in unseen if test.verdict == "pass")
        wrong = [test for test in passes if not all(history.came_first(test, bar) for bar in (*own, *others))]
        decisions = [event for event in events if isinstance(event, Decision)]
        standing = _standing(tests, [each for each in decisions if each.source == source], own, others)
        if standing.state == "ungraded" and tests[-1].id in passed_later:
            standing = Standing.of("pass", PASSED_LATER)
        # A decision on one block never ends what stands against a later one.
        earlier = [bar for bar in others if is_latest or history.block_of.get(bar.id, place) < place]
        at_issue = tuple(each.id for each in (*decisions, *filter(_is_opinion, own), *earlier, *earlier_wrong_passes))
        assessments.append(Assessment(_with_conflict(standing, wrong[0]) if wrong else standing, decisions, at_issue))
        earlier_wrong_passes += wrong
    return assessments


class _History:
    """One ID's tests and events, sorted by block. `seen` names all that its decisions and corrections have named."""

    def __init__(self, blocks: Sequence[Sequence[Result]], known: Iterable[Event]) -> None:
        results = [result for block in blocks for result in block]
        specimen, self._last_place = results[0].specimen, len(blocks) - 1
        self._key = specimen_key(specimen)
        events = {event.id: event for event in chain(known, *map(events_of, results))}.values()
        doubts = (event for event in events if isinstance(event, Doubt))
        self._tests: dict[str, Result | Doubt] = {doubt.id: doubt for doubt in doubts}
        self._tests |= {result.id: result for result in results}
        self._bars = {source: bars_on(specimen, source, events) for source in {each.source for each in results}}
        own = [event for event in events if specimen_key(event.specimen) == self._key]
        self.seen = _ended(own)
        self.block_of = {result.id: place for place, block in enumerate(blocks) for result in block}
        self.events_by_block: list[list[Event]] = [[] for _ in blocks]
        for event in own:
            tests = event.tests if isinstance(event, Decision) else event.named or (_test_of(event),)
            for place in sorted({self.block_of[test] for test in tests if test in self.block_of}):
                self.events_by_block[place].append(event)
                self.block_of[event.id] = place

    def other_bars(self, place: int, source: Source, unseen: Sequence[Result]) -> list[Bar]:
        """The bars of other blocks, and of tests that have not arrived, that may be about this block after all."""
        return [
            bar
            for bar in self._bars[source]
            if self.block_of.get(bar.id) != place
            and (
                (place == self._last_place and specimen_key(bar.specimen) == self._key)
                or not all(self.came_first(test, bar) for test in unseen)
            )
        ]

    def came_first(self, test: Result, bar: Bar) -> bool:
        """Whether a test is certain to have come before a bar, and before all that led to it."""
        if causes := [self._tests[name] for name in (bar.id, *bar.named) if name in self._tests]:
            return all(_is_earlier(test, cause) for cause in causes)
        return test.clock_synchronised and test.time < bar.time


def deciding_test(results: Sequence[Result]) -> Result:
    """The test whose verdict the stations issued for a block: its worst doubt, or else its last graded test."""
    tests = tests_that_count(results)
    corrected = {name for test in tests for name in test.corrects}
    if doubts := [test for test in tests if raises_a_doubt(test) and test.id not in corrected]:
        return max(doubts, key=lambda test: test.verdict == "reject")
    return next((test for test in reversed(tests) if test.verdict != "ungraded"), tests[-1])


def tests_that_count(results: Sequence[Result]) -> list[Result]:
    """A simulated or replayed test says nothing of a live block."""
    source = min((result.source for result in results), key=_SOURCES_BY_WEIGHT.index)
    return [result for result in results if result.source == source]


def _test_of(event: Event) -> str:
    return (isinstance(event, Doubt) and event.opinion_on) or event.id


def _is_opinion(bar: Bar) -> TypeGuard[Doubt]:
    return isinstance(bar, Doubt) and bar.opinion_on is not None


def _ended(events: Iterable[Event]) -> set[str]:
    return {name for event in events for name in event.named}


def _bars(events: Sequence[Event]) -> list[Bar]:
    """The bars among one ID's events that none of the others has ended."""
    ended = _ended(events)
    bars = (each for each in events if isinstance(each, Doubt | Decision) and each.id not in ended)
    return [bar for bar in bars if isinstance(bar, Doubt) or bar.action != "release"]


def _is_earlier(test: Result, other: Result | Doubt) -> bool:
    """Whether a test is certain to have come first. The order in which two stations' results arrive shows nothing."""
    if (test.station, test.journal) == (other.station, other.journal):
        return test.seq < other.seq
    return test.clock_synchronised and other.clock_synchronised and test.time < other.time


def _standing(tests: list[Result], decisions: list[Decision], own: list[Bar], others: list[Bar]) -> Standing:
    replaced = _ended(decisions)
    # Two decisions stand side by side only if one was made without knowledge of the other.
    current = [each for each in decisions if each.id not in replaced]
    decision = max(reversed(current), key=lambda each: get_args(Action).index(each.action), default=None)
    decided = decision and Standing.of(STATE_AFTER[decision.action], _decided(decision))
    if decided and decided.state in ("trimmed", "scrapped"):  # no whole block is left to hold
        return msgspec.structs.replace(decided, bars_pass=True)
    open_doubts = {bar.id for bar in own}
    doubts: list[Result | Doubt] = [*(test for test in tests if test.id in open_doubts), *filter(_is_opinion, own)]
    if doubts:
        test = max(doubts, key=lambda each: each.verdict == "reject")
        why = _held_after(test)
        if decided and decided.state == "downgraded":
            why = Reason.of("held_and_downgraded", "{held} {downgraded}", held=why, downgraded=decided.why)
        return Standing.of(test.verdict, why, is_held=True, bars_pass=True)
    if decided and decided.state == "downgraded":
        return msgspec.structs.replace(decided, bars_pass=True)
    if others:
        bar = max(others, key=lambda each: isinstance(each, Decision))
        return Standing.of("review", _held_for(bar, tests[0].specimen), is_held=True, bars_pass=True)
    fresh = [test for test in tests if test.id not in replaced and test.reason_code not in REPEATS_A_DOUBT]
    if decided and (not fresh or fresh[-1].verdict == "pass"):
        return decided
    # The ID may have gone to a new block, so a test with no verdict keeps a review and never a pass.
    graded = next((test for test in reversed(fresh if decided else tests) if test.verdict != "ungraded"), tests[-1])
    if graded.verdict == "review":
        why = Reason.of("held_for_retest", "Held for a retest after a review at {station}: {reason}.", **_about(graded))
        return Standing.of("review", why, is_held=True)
    if tests[-1].verdict == "pass":
        return Standing.of("pass", Reason.of("passed", "Passed at {station}.", station=tests[-1].station))
    return Standing.of("ungraded", Reason.of("not_graded", "Not graded at {station}: {reason}.", **_about(tests[-1])))


def _with_conflict(standing: Standing, wrong_pass: Result) -> Standing:
    why = Reason.of(
        "passed_while_held",
        "{standing} It was passed at {station} all the same, so find the block.",
        standing=standing.why,
        station=wrong_pass.station,
    )
    return Standing.of(standing.state, why, is_held=True, conflict=True, bars_pass=standing.bars_pass)


def _held_after(test: Result | Doubt) -> Reason:
    if isinstance(test, Doubt):
        return Reason("held_by_opinion", "Held, since a later model does not pass the hits of its test.")
    if test.verdict == "reject":
        return Reason.of("held_after_reject", "Held after a reject at {station}: {reason}.", **_about(test))
    return Reason.of("held_after_review", "Held after a review at {station}: {reason}.", **_about(test))


def _held_for(bar: Bar, specimen: str) -> Reason:
    if specimen_key(bar.specimen) == specimen_key(specimen):
        other = Reason("namesake", "another block with this ID")
    else:
        other = Reason.of("lookalike", "block {specimen}", specimen=bar.specimen)
    return Reason.of(
        "held_for_another", "Held, since {other} {fate}. This may be the same block.", other=other, fate=_fate(bar)
    )


def _fate(bar: Bar) -> Reason:
    if isinstance(bar, Doubt):
        if bar.opinion_on:
            return Reason("had_opinion", "was held by a second opinion")
        if bar.verdict == "reject":
            return Reason.of("had_reject", "had a reject at {station}", station=bar.station)
        return Reason.of("had_review", "had a review at {station}", station=bar.station)
    match bar.action:
        case "downgrade":
            return Reason.of("was_downgraded", "was downgraded by {person}: {comment}", **_by_whom(bar))
        case "trim":
            return Reason.of("was_trimmed", "was trimmed by {person}: {comment}", **_by_whom(bar))
        case _:  # a release is no bar
            return Reason.of("was_scrapped", "was scrapped by {person}: {comment}", **_by_whom(bar))


def _decided(decision: Decision) -> Reason:
    match decision.action:
        case "release":
            return Reason.of("released", "Released by {person}: {comment}.", **_by_whom(decision))
        case "downgrade":
            return Reason.of("downgraded", "Downgraded by {person}: {comment}.", **_by_whom(decision))
        case "trim":
            return Reason.of("trimmed", "Trimmed by {person}: {comment}.", **_by_whom(decision))
        case "scrap":
            return Reason.of("scrapped", "Scrapped by {person}: {comment}.", **_by_whom(decision))


def _by_whom(decision: Decision) -> Values:
    return {"person": decision.person, "comment": decision.comment.rstrip(".")}


def _about(test: Result) -> Values:
    return {"station": test.station, "reason": test.why}
