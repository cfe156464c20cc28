"""Turns stored rows into results and blocks, and blocks into rows."""

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from edge.plant.store.opinions import Opinion
from edge.protocol.messages import Decision, Event, Result, Source
from edge.protocol.migrations import decode_result
from edge.protocol.retests import in_order, split_by_block
from edge.protocol.specimen_ids import composed, specimen_key
from edge.protocol.standing import PASSED_LATER, Standing, State, assess, deciding_test
from models.impact.reasons import Reason

DAMAGED = Reason("damaged_record", "its stored record is damaged")
OF_KEY = "WHERE key = ? ORDER BY number"
KEPT_COLUMNS = ["station", "id", "journal", "seq", "specimen", "verdict", "time"]
BLOCK_COLUMNS = [
    "number", "specimen", "key", "first_time", "last_time", "standing", "is_held", "conflict",
    "verdict", "station", "model", "source", "time",
]  # fmt: skip


class Relative(NamedTuple):
    """A block's parent, or one of its pieces. It has no standing and no result until it is tested."""

    specimen: str
    state: State | None = None
    last_result: str | None = None


@dataclass(frozen=True)
class Block:
    """One block. Its number is that of the first of its results to reach the store."""

    number: int
    specimen: str
    results: list[Result]
    result_numbers: list[int]
    standing: Standing
    decisions: list[Decision]
    at_issue: tuple[str, ...]
    opinions: list[Opinion]
    parent: Relative | None = None
    pieces: tuple[Relative, ...] = ()

    @property
    def version(self) -> str:
        """Changes whenever there is something new for a person to weigh."""
        weighed = (self.standing, self.at_issue) if self.at_issue else self.standing
        verdicts = len(self.results) + len(self.opinions)
        return f"{verdicts}-{len(self.decisions)}-{zlib.crc32(msgspec.json.encode(weighed)):x}"

    @property
    def readings(self) -> list[Result]:
        """Its tests, and then as results the second opinions that have held it or given it its pass."""
        tests, opinions = {test.id: test for test in self.results}, [each for each in self.opinions if each.holds]
        if self.standing.code == PASSED_LATER.code:
            opinions += [each for each in self.opinions if each.judgement.verdict == "pass"][-1:]
        return [*self.results, *(each.applied_to(tests[each.test]) for each in opinions)]

    @property
    def deciding(self) -> Result:
        """The test whose verdict was issued. A second opinion counts only as a first verdict, so it hides no escape."""
        return self.readings[-1] if self.standing.code == PASSED_LATER.code else deciding_test(self.results)

    @property
    def source(self) -> Source:
        return deciding_test(self.results).source

    @property
    def what_to_test(self) -> str:
        """Tells whoever has just decided which pieces wait for a test."""
        waiting = ", ".join(piece.specimen for piece in self.pieces if not piece.state)
        return waiting and f"Mark each piece with its ID, and test it: {waiting}."

    def row(self) -> list[object]:
        """The values of BLOCK_COLUMNS."""
        test, times, standing = self.deciding, [each.time for each in self.results], self.standing
        return [
            *(self.number, self.specimen, specimen_key(self.specimen), min(times), max(times)),
            *(standing.state, standing.is_held, standing.conflict),
            *(test.verdict, test.station, test.model, test.source, test.time),
        ]


def numbered_results(
    database: sqlite3.Connection, damaged: set[str], clauses: str, *values: object
) -> Iterator[tuple[int, Result]]:
    """The results that SQL clauses choose. Any that cannot be read is also named in `damaged`."""
    query = f"SELECT number, CAST(body AS BLOB), {', '.join(KEPT_COLUMNS)} FROM results {clauses}"
    for number, body, *columns in database.execute(query, values):
        if (result := _stored_result(body, columns)).reason_code == DAMAGED.code:
            damaged.add(f"result {result.id} of {result.specimen!r}")
        yield number, result


def _stored_result(body: bytes, columns: Sequence[object]) -> Result:
    """Decode a result. A damaged one keeps what its KEPT_COLUMNS say, so that no reject is hidden."""
    try:
        return decode_result(body)
    except ValueError:
        known = dict(zip(KEPT_COLUMNS, columns, strict=True)) | {"reason": DAMAGED.text, "reason_code": DAMAGED.code}
        unknown = dict.fromkeys(["label", "posterior", "model"]) | dict.fromkeys(["attempt", "hits_per_test"], 0)
        assumed = {"clock_synchronised": False, "rejected_before": False, "source": "live", "hits": []}
        return msgspec.convert(known | unknown | assumed, Result)


def blocks_from(
    arrived: Sequence[tuple[int, Result]], events: Sequence[Event] = (), opinions: Sequence[Opinion] = ()
) -> list[Block]:
    """The blocks that have borne one ID, oldest first, from its numbered results in the order of arrival."""
    if not arrived:
        return []
    number_of = {(result.station, result.id): number for number, result in arrived}
    tests_by_block, blocks = split_by_block(in_order([result for _, result in arrived])), []
    latest = {opinion.test: opinion.judgement.verdict for opinion in opinions}
    assessments = assess(tests_by_block, events, {test for test, verdict in latest.items() if verdict == "pass"})
    for tests, assessment in zip(tests_by_block, assessments, strict=True):
        own = [opinion for opinion in opinions if any(opinion.test == test.id for test in tests)]
        numbers = [number_of[test.station, test.id] for test in tests]
        blocks.append(Block(min(numbers), composed(tests[0].specimen), tests, numbers, *assessment, own))
    return blocks
