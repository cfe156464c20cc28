"""Tells retests of one block from an ID that was used again for another."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from edge.messages import Result

LONGEST_RETEST_GAP = timedelta(hours=24)


def visits(results: Sequence[Result]) -> list[list[Result]]:
    """One ID's results, given in order of time, split wherever more than a day passed."""
    found: list[list[Result]] = []
    for result in results:
        if (
            found
            and datetime.fromisoformat(result.time) - datetime.fromisoformat(found[-1][-1].time) <= LONGEST_RETEST_GAP
        ):
            found[-1].append(result)
        else:
            found.append([result])
    return found
