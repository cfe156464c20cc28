"""What the store knows of how its verdicts turned out. Days and months are those of this PC's time zone.

A month is written as 2027-01, and an empty one stands for all months.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime
from typing import NamedTuple

import msgspec

from edge.plant.store.findings import NO_PLACE, PLACE_COLUMNS, CrackPlace
from edge.plant.store.local_days import span_of_days, span_of_month
from edge.plant.store.store import Store
from edge.protocol.messages import Result, utc_text
from edge.protocol.retests import in_order


class Tally(NamedTuple):
    """The number of blocks that share the other fields.

    `finding` is empty for none, and `chance` is 0 unless the audit picked them.
    """

    source: str
    month: str
    station: str
    model: str
    verdict: str
    finding: str
    chance: float
    blocks: int


class Outcome(NamedTuple):
    """One block. `result` is the ID of one of its results."""

    specimen: str
    time: str
    station: str
    model: str
    finding: str
    result: str

    @property
    def day(self) -> str:
        return str(datetime.fromisoformat(self.time).astimezone().date())


_OUTCOME = ", ".join(f"outcomes.{name}" for name in Outcome._fields[:-1])
_TO_OUTCOMES = "CROSS JOIN outcomes ON outcomes.number = results.block"


def tallies(store: Store, month: str = "", merged: Collection[str] = ()) -> list[Tally]:
    """The counts in a month. The `merged` fields are summed over and left empty, which gives far fewer rows.

    The store keeps them by UTC month, which no change of time zone upsets. So the few blocks that lie between the UTC
    turn of a month and the local one are moved here.
    """
    kind = ", ".join("''" if name in merged else name for name in Tally._fields[:-1])
    rest = "station, model, verdict, finding, chance"
    query = f"""WITH months AS MATERIALIZED (
            SELECT DISTINCT source, month FROM tallies
            WHERE :needs_months AND month BETWEEN substr(:start, 1, 7) AND :end
        ), edges (source, start, end) AS (
            SELECT source, month, strftime('%Y-%m-%dT%H:%M:%fZ', month || '-01', 'utc') FROM months UNION ALL
            SELECT source, strftime('%Y-%m-%dT%H:%M:%fZ', month || '-01', '+1 month', 'utc'), month || '~' FROM months
        ), moved AS MATERIALIZED (
            SELECT outcomes.source, month, time, {rest} FROM edges CROSS JOIN outcomes
            WHERE outcomes.source = edges.source AND time >= edges.start AND time < edges.end
        ), counts AS (
            SELECT source, month, {rest}, blocks FROM tallies WHERE blocks
            UNION ALL SELECT source, month, {rest}, -1 FROM moved
            UNION ALL SELECT source, strftime('%Y-%m', time, 'localtime'), {rest}, 1 FROM moved
        ) SELECT {kind}, sum(blocks) FROM counts WHERE month GLOB :months GROUP BY {kind} HAVING sum(blocks)"""
    start, end = span_of_month(month)
    values = {"needs_months": bool(month) or "month" not in merged, "start": start, "end": end, "months": f"{month}*"}
    return [Tally(*row) for row in store.database.execute(query, values)]


def has_blocks(store: Store, source: str) -> bool:
    return bool(store.database.execute("SELECT 1 FROM blocks WHERE source = ?", (source,)).fetchone())


def escapes(store: Store, defects: Collection[str], source: str, month: str, limit: int) -> list[Outcome]:
    """The passed blocks whose finding is one of the defects, the latest tested first."""
    passed = "results.verdict IN ('pass', 'ungraded') AND outcomes.verdict = 'pass'"
    return _found_defective(store, passed, defects, source, month, limit)


def released_defects(store: Store, defects: Collection[str], source: str, month: str) -> list[Outcome]:
    """The same for blocks that no model passed, and that a person released."""
    released = "results.standing = 'released' AND outcomes.verdict != 'pass'"
    return _found_defective(store, released, defects, source, month, limit=-1)


def _found_defective(
    store: Store, condition: str, defects: Collection[str], source: str, month: str, limit: int
) -> list[Outcome]:
    last_test = (
        "SELECT id FROM results AS own WHERE (own.key, own.block) = (results.key, results.block) ORDER BY time DESC"
    )
    query = f"""SELECT DISTINCT {_OUTCOME}, ({last_test}) FROM results INDEXED BY results_by_finding_time {_TO_OUTCOMES}
        WHERE results.finding IN (SELECT value FROM json_each(?)) AND results.finding IS NOT NULL
        AND {condition} AND source = ?
        AND results.time = outcomes.time AND results.time >= ? AND results.time < ?
        ORDER BY results.time DESC LIMIT ?"""
    values = msgspec.json.encode(list(defects)).decode(), source, *span_of_month(month), limit
    return [Outcome(*row) for row in store.database.execute(query, values)]


def placed_cracks(store: Store, source: str, month: str) -> Iterator[tuple[list[Result], CrackPlace]]:
    """The tests of each block whose latest finding says where the crack was, and that place."""
    query = f"""SELECT DISTINCT blocks.key, blocks.number FROM labels INDEXED BY labels_placed
        CROSS JOIN results ON results.id = result CROSS JOIN blocks ON blocks.number = results.block
        WHERE coalesce({PLACE_COLUMNS}) NOT NULL AND source = ? AND blocks.time >= ? AND blocks.time < ?"""
    for block in store.database.execute(query, (source, *span_of_month(month))).fetchall():
        rows = store.numbered_results("WHERE key = ? AND block = ? ORDER BY number", *block)
        tests = in_order([result for _, result in rows])
        if (place := store.findings(tests)[-1].place) != NO_PLACE:
            yield tests, place


def picks_to_saw(store: Store, source: str, month: str, limit: int = -1) -> list[Outcome]:
    """The audit's blocks that have no finding yet, the latest picked first."""
    query = f"""SELECT {_OUTCOME}, results.id FROM audit_picks CROSS JOIN results ON results.id = result {_TO_OUTCOMES}
        WHERE source = ? AND outcomes.time >= ? AND outcomes.time < ?
        AND outcomes.finding = '' ORDER BY audit_picks.rowid DESC LIMIT ?"""
    return [Outcome(*row) for row in store.database.execute(query, (source, *span_of_month(month), limit))]


def rejects(store: Store, source: str, month: str) -> list[tuple[str, str]]:
    """Each rejected block's own ID, and that of its first result."""
    query = """SELECT blocks.specimen, results.id FROM blocks CROSS JOIN results USING (number)
        WHERE source = ? AND blocks.time >= ? AND blocks.time < ? AND blocks.verdict = 'reject'"""
    return store.database.execute(query, (source, *span_of_month(month))).fetchall()


def add_picks(store: Store, picks: Sequence[tuple[str, str]], chance: float) -> None:
    """Record picks from `rejects`. One that was picked before keeps the greater chance."""
    with store.database:
        store.database.executemany(
            "UPDATE audit_picks SET chance = max(chance, ?) WHERE result = ?", [(chance, result) for _, result in picks]
        )
        store.database.executemany(
            "INSERT INTO audit_picks SELECT ?1, ?2, ?3, ?4 WHERE ?2 NOT IN (SELECT result FROM audit_picks)",
            [(*pick, chance, utc_text()) for pick in picks],
        )


def last_chance(store: Store) -> float | None:
    """The chance with which the audit's latest block was picked."""
    return next(
        (chance for (chance,) in store.database.execute("SELECT chance FROM audit_picks ORDER BY rowid DESC LIMIT 1")),
        None,
    )


def blocks_between(store: Store, source: str, first: date, last: date) -> list[int]:
    """The numbers of the blocks whose verdict was issued on these days."""
    query = "SELECT number FROM blocks WHERE source = ? AND time >= ? AND time < ? ORDER BY time"
    return [number for (number,) in store.database.execute(query, (source, *span_of_days(first, last)))]
