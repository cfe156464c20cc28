"""Turns stored rows into results and blocks, and blocks into rows. Intake and the migrations share it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from edge.protocol.messages import Result, Source
from edge.protocol.migrations import decode_result
from edge.protocol.pass_rules import doubts_the_block
from edge.protocol.retests import composed, in_order, specimen_key, split_by_block
from edge.protocol.standing import Decision, Standing, deciding_test, standing_of
from models.impact.reasons import Reason

DAMAGED = Reason("damaged_record", "its stored record is damaged")
KEPT_COLUMNS = ["station", "id", "journal", "seq", "specimen", "verdict", "time"]
BLOCK_COLUMNS = [
    "number", "specimen", "key", "first_time", "last_time", "standing", "is_held", "conflict",
    "verdict", "station", "model", "source", "time",
]  # fmt: skip


@dataclass(frozen=True)
class Block:
    """One block. Its number is that of the first of its results to reach the store."""

    number: int
    specimen: str
    results: list[Result]
    decisions: list[Decision]
    standing: Standing
    result_numbers: list[int]

    @property
    def version(self) -> str:
        """Changes whenever there is something new for a person to weigh."""
        return f"{len(self.results)}-{len(self.decisions)}-{zlib.crc32(msgspec.json.encode(self.standing)):x}"

    @property
    def source(self) -> Source:
        return deciding_test(self.results).source

    def row(self) -> list[object]:
        """The values of BLOCK_COLUMNS."""
        test, times, standing = deciding_test(self.results), [each.time for each in self.results], self.standing
        return [
            *(self.number, self.specimen, specimen_key(self.specimen), min(times), max(times)),
            *(standing.state, standing.is_held, standing.conflict),
            *(test.verdict, test.station, test.model, test.source, test.time),
        ]


def stored_result(body: bytes, columns: Sequence[object]) -> Result:
    """Decode a result. A damaged one keeps what its KEPT_COLUMNS say, so that no reject is hidden."""
    try:
        return decode_result(body)
    except ValueError:
        known = dict(zip(KEPT_COLUMNS, columns, strict=True)) | {"reason": DAMAGED.text, "reason_code": DAMAGED.code}
        unknown = dict.fromkeys(["label", "posterior", "model"]) | dict.fromkeys(["attempt", "hits_per_test"], 0)
        assumed = {"clock_synchronised": False, "rejected_before": False, "source": "live", "hits": []}
        return msgspec.convert(known | unknown | assumed, Result)


def blocks_from(arrived: Sequence[tuple[int, Result]], decisions: Sequence[Decision] = ()) -> list[Block]:
    """The blocks that have borne one ID, oldest first, from its numbered results in the order of arrival."""
    number_of = {(result.station, result.id): number for number, result in arrived}
    blocks: list[Block] = []
    is_barred: dict[Source, bool] = {}
    for tests in split_by_block(in_order([result for _, result in arrived])):
        ids, source = {test.id for test in tests}, deciding_test(tests).source
        own = [decision for decision in decisions if ids.intersection(decision.tests)]
        standing = standing_of(tests, own, is_barred.get(source, False))
        is_barred[source] = standing.bars_pass
        numbers = [number_of[test.station, test.id] for test in tests]
        blocks.append(Block(min(numbers), composed(tests[0].specimen), tests, own, standing, numbers))
    return blocks


def holds_from(blocks: Sequence[Block]) -> list[tuple[Source, bool, str]]:
    """What stations must know of one ID: for each source, whether it is barred, and the doubts that are released."""
    if not any(block.decisions or block.standing.bars_pass for block in blocks):
        return []
    doubts = [test for block in blocks for test in block.results if doubts_the_block(test)]
    holds = []
    for source, is_barred in {block.source: block.standing.bars_pass for block in blocks}.items():
        released = [test.id for test in doubts if test.source == source and not is_barred]
        holds.append((source, is_barred, msgspec.json.encode(released).decode()))
    return holds
