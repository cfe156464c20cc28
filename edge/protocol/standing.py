"""What holds for a block now, from all its tests at all stations and any decision."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from edge.protocol.messages import Result, Source
from edge.protocol.pass_rules import doubts_the_block, raises_a_doubt

Action = Literal["release", "downgrade", "scrap"]
State = Literal["pass", "reject", "review", "ungraded", "released", "downgraded", "scrapped"]
STATE_AFTER: dict[Action, State] = {"release": "released", "downgrade": "downgraded", "scrap": "scrapped"}


class Decision(msgspec.Struct, frozen=True):
    action: Action
    person: str
    comment: str
    time: str
    tests: tuple[str, ...]
    """The IDs of the results that the person saw. Any other comes after the decision, whatever its clock said."""


class Standing(msgspec.Struct, frozen=True):
    state: State
    sentence: str
    is_held: bool = False
    """It waits for a person, or for a retest."""
    conflict: bool = False
    """A station passed it when it should have been held, and nobody has decided on it since."""
    bars_pass: bool = False
    """No retest may pass it."""


class StandingReport(msgspec.Struct, frozen=True, kw_only=True):
    """On `_all/standing`, at QoS 1, whenever a block is tested or decided on."""

    version: Literal[1] = 1
    specimen: str
    block: int
    source: Source
    standing: Standing
    last_result: str
    decision: Decision | None


def standing_of(results: Sequence[Result], decisions: Sequence[Decision] = (), id_is_barred: bool = False) -> Standing:
    """The standing of one block, from its results and decisions in order.

    `id_is_barred` says that the last block with this ID may not pass. This may be that block, so the hold stays.
    """
    tests = _that_count(results)
    own = {test.id for test in tests}
    if not (decision := next((each for each in reversed(decisions) if own.intersection(each.tests)), None)):
        return _undecided(tests, id_is_barred)
    later = [test for test in tests if test.id not in decision.tests]
    is_barred, state = decision.action != "release", STATE_AFTER[decision.action]
    doubts = list(filter(raises_a_doubt, later))
    conflict = _wrong_pass(later, doubts, is_barred)
    if doubts:
        return _held(_worst(doubts), conflict)
    sentence = f"{state.capitalize()} by {decision.person}: {decision.comment.rstrip('.')}."
    return Standing(state, sentence + _note(conflict), bool(conflict), bool(conflict), is_barred)


def deciding_test(results: Sequence[Result]) -> Result:
    """The test whose verdict the stations issued for a block: its worst doubt, or else its last graded test."""
    tests = _that_count(results)
    if doubts := list(filter(doubts_the_block, tests)):
        return _worst(doubts)
    return next((test for test in reversed(tests) if test.verdict != "ungraded"), tests[-1])


def _undecided(tests: Sequence[Result], id_is_barred: bool) -> Standing:
    test = deciding_test(tests)
    conflict = _wrong_pass(tests, list(filter(doubts_the_block, tests)), id_is_barred)
    if doubts_the_block(test):
        return _held(test, conflict)
    if id_is_barred:
        sentence = "Held, since an earlier block with this ID was never released, and this may be the same one."
        return Standing("review", sentence + _note(conflict), True, bool(conflict), True)
    if test.verdict == "pass":
        return Standing("pass", f"Passed at {test.station}.")
    if test.verdict == "review":
        return Standing("review", f"Held for a retest after a review at {test.station}: {test.reason}.", is_held=True)
    return Standing("ungraded", f"Not graded at {test.station}: {test.reason}.")


def _that_count(results: Sequence[Result]) -> Sequence[Result]:
    """A simulated or replayed test says nothing of a live block."""
    return [result for result in results if result.source == "live"] or results


def _worst(doubts: Sequence[Result]) -> Result:
    return max(doubts, key=lambda test: (test.verdict == "reject", raises_a_doubt(test)))


def _wrong_pass(tests: Sequence[Result], doubts: Sequence[Result], is_barred: bool) -> Result | None:
    """The first pass that was given while the block was barred."""
    since = tests if is_barred else tests[tests.index(doubts[0]) :] if doubts else []
    return next((test for test in since if test.verdict == "pass"), None)


def _held(test: Result, conflict: Result | None) -> Standing:
    sentence = f"Held after a {test.verdict} at {test.station}: {test.reason}.{_note(conflict)}"
    return Standing(test.verdict, sentence, is_held=True, conflict=bool(conflict), bars_pass=True)


def _note(conflict: Result | None) -> str:
    return f" It was passed at {conflict.station} all the same, so find the block." if conflict else ""
