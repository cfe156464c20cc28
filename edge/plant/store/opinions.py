"""Second opinions: what a later model makes of a test's stored hits. None is ever changed or deleted."""

import sqlite3
from collections.abc import Collection

import msgspec

from edge.protocol.messages import Result
from edge.protocol.specimen_ids import specimen_key
from models.impact.verdict import Judgement


class Opinion(msgspec.Struct, frozen=True):
    """`test` is the ID of the station's result. It `holds` the block if it is worse than all that the test had."""

    test: str
    model: str
    time: str
    judgement: Judgement
    holds: bool

    def applied_to(self, test: Result) -> Result:
        """The test as it would have been with this model."""
        return msgspec.structs.replace(test, model=self.model, **msgspec.structs.asdict(self.judgement))


def opinions_with_key(database: sqlite3.Connection, key: str) -> list[Opinion]:
    rows = database.execute("SELECT body FROM opinions WHERE key = ? ORDER BY number", (key,))
    return [msgspec.json.decode(body, type=Opinion) for (body,) in rows]


def add_opinion(database: sqlite3.Connection, specimen: str, opinion: Opinion) -> None:
    row = specimen_key(specimen), opinion.model, msgspec.json.encode(opinion).decode()
    database.execute("INSERT INTO opinions (key, model, body) VALUES (?, ?, ?)", row)


def blocks_without_opinion(database: sqlite3.Connection, station: str, model: str, since: str) -> list[int]:
    """A station's unsawn blocks that this model was not the last to grade, newest first. Ungraded ones never age."""
    query = """SELECT DISTINCT block FROM results WHERE number IN (
            SELECT number FROM results INDEXED BY results_by_station_time WHERE station = ?1 AND time >= ?3 UNION
            SELECT number FROM results INDEXED BY results_by_station_verdict_time
            WHERE station = ?1 AND verdict = 'ungraded'
        ) AND finding IS NULL AND standing NOT IN ('trimmed', 'scrapped') AND ?2 IS NOT coalesce(
            (SELECT model FROM opinions WHERE key = results.key ORDER BY number DESC),
            (SELECT model FROM blocks WHERE number = block)
        ) ORDER BY time DESC"""
    return [number for (number,) in database.execute(query, (station, model, since))]


def held_blocks_with_opinions(database: sqlite3.Connection, limit: int) -> list[int]:
    """The blocks in review whose ID's latest second opinion is a pass, newest first."""
    query = """SELECT number FROM blocks INDEXED BY blocks_held WHERE is_held AND conflict = 0 AND standing = 'review'
        AND 'pass' = (SELECT body ->> '$.judgement.verdict' FROM opinions WHERE key = blocks.key ORDER BY number DESC)
        ORDER BY last_time DESC LIMIT ?"""
    return [number for (number,) in database.execute(query, (limit,))]


def blocks_to_learn_from(database: sqlite3.Connection, stations: Collection[str], limit: int) -> list[int]:
    """These stations' newest blocks with a finding, and then their newest of all, `limit` of each kind.

    They are of one source, which is `live` if there are any such.
    """
    query = """SELECT blocks.number FROM blocks JOIN results USING (number)
        WHERE blocks.station IN (SELECT value FROM json_each(?1)) AND (finding NOT NULL OR ?2)
        AND source = (SELECT source FROM blocks ORDER BY source != 'live', time DESC)
        ORDER BY blocks.time DESC LIMIT ?3"""
    names = msgspec.json.encode(list(stations)).decode()
    found = (number for of_all in (False, True) for (number,) in database.execute(query, (names, of_all, limit)))
    return list(dict.fromkeys(found))
