"""The rule that tells a retest from a re-used ID.

Tests are joined into one block only within a time, so that no finding or certificate lands on another block. A hold has
no such limit, since what looks like a new block may be the old one, back from the yard.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from edge.protocol.messages import Result
from edge.protocol.pass_rules import HELD

LONGEST_RETEST_GAP = timedelta(hours=24)
# An ID that is back within so few of a station's tests is hardly on a new block.
NEAR_SEQS = 20


def in_order(arrived: Sequence[Result]) -> list[Result]:
    """Sort results: by `seq` within a journal, and between journals by time, or by arrival if a clock was off."""
    journals = defaultdict(list)
    for place, result in sorted(enumerate(arrived), key=lambda pair: pair[1].seq):
        journals[result.station, result.journal].append((place, result))
    timed = all(result.clock_synchronised for result in arrived)
    merged = heapq.merge(*journals.values(), key=lambda pair: (pair[1].time if timed else "", pair[0]))
    return [result for _, result in merged]


def split_by_block(results: Sequence[Result]) -> list[list[Result]]:
    """Split one ID's ordered results where a new block took the ID."""
    found: list[list[Result]] = []
    if not results:
        return found
    latest, calls_for_retest = results[0], False
    for result in results:
        if not (found and _continues(found[-1][-1], latest, calls_for_retest, result)):
            found.append([])
            latest, calls_for_retest = result, False
        found[-1].append(result)
        latest, calls_for_retest = max(latest, result, key=_time), calls_for_retest or _calls_for_retest(result)
    return found


def doubt_about(tests: Sequence[Result]) -> str | None:
    """Why these tests may be of two blocks, if they may."""
    defects = {result.label for result in tests if result.verdict == "reject"}
    if defects and any(result.verdict == "pass" for result in tests):
        return "it both passed and was rejected"
    # A station holds back the pass of an ID that has been rejected.
    withheld = [each for each in tests if each.rejected_before or each.reason_code == HELD.code]
    if defects and any(each.verdict == "review" and each.label not in defects for each in withheld):
        return "it was rejected, and then rang differently"
    if any(abs(_time(a) - _time(b)) > LONGEST_RETEST_GAP and not _are_near(a, b) for a, b in pairwise(tests)):
        return "its tests are days apart, by a clock that cannot be trusted"
    return None


def _continues(last: Result, latest: Result, calls_for_retest: bool, result: Result) -> bool:
    """Whether a result is a retest. `last` is the block's last test in order, and `latest` its last by the clock.

    A long gap counts only if no wrong clock could have made it.
    """
    if _time(result) - _time(latest) <= LONGEST_RETEST_GAP:
        return True
    if latest.clock_synchronised and result.clock_synchronised:
        return _are_near(last, result) and calls_for_retest
    return _are_near(last, result) or calls_for_retest or _calls_for_retest(result)


def _calls_for_retest(result: Result) -> bool:
    return result.verdict in ("reject", "review")


def _are_near(a: Result, b: Result) -> bool:
    return (a.station, a.journal) == (b.station, b.journal) and abs(a.seq - b.seq) <= NEAR_SEQS


def _time(result: Result) -> datetime:
    return datetime.fromisoformat(result.time)
