"""Keeps the tables that are worked out from results and events: the blocks, and each result's copy of its standing."""

import sqlite3

from edge.plant.store.events import add_events, events_like
from edge.plant.store.findings import findings_of
from edge.plant.store.opinions import opinions_with_key
from edge.plant.store.records import BLOCK_COLUMNS, OF_KEY, Block, blocks_from, numbered_results
from edge.protocol.specimen_ids import likeness_key, specimen_key
from edge.protocol.standing import events_of

KEYS_IN_A_COMMIT = 2000  # so that a long rebuild that is cut short goes on from where it was
_COLUMNS = [*BLOCK_COLUMNS, "version"]


def blocks_with_key(database: sqlite3.Connection, key: str, damaged: set[str]) -> list[Block]:
    results = list(numbered_results(database, damaged, OF_KEY, key))
    return blocks_from(results, events_like(database, key), opinions_with_key(database, key))


def mark_stale(database: sqlite3.Connection, specimen: str) -> None:
    database.execute("INSERT OR IGNORE INTO stale VALUES (?)", (specimen_key(specimen),))


def refresh_stale(database: sqlite3.Connection, limit: int = -1, announce: bool = True) -> None:
    """Work out the blocks of stale IDs, within the caller's transaction.

    Without `announce`, a block that had no row counts as published already.
    """
    keys = database.execute("SELECT key FROM stale LIMIT ?", (limit,)).fetchall()
    for (key,) in keys:
        _refresh(database, key, announce)
    if keys and limit < 0:
        refresh_stale(database)  # a new doubt makes its lookalikes stale


def finish_migration(database: sqlite3.Connection) -> None:
    """Work out what a migration left undone, by today's rules."""
    query = "SELECT number, json_extract(body, '$.specimen') FROM events WHERE likeness IS NULL"
    if rows := [(likeness_key(specimen), number) for number, specimen in database.execute(query)]:
        with database:
            database.executemany("UPDATE events SET likeness = ? WHERE number = ?", rows)
    while database.execute("SELECT 1 FROM stale").fetchone():
        with database:
            refresh_stale(database, KEYS_IN_A_COMMIT, announce=False)


def _refresh(database: sqlite3.Connection, key: str, announce: bool) -> None:
    execute = database.execute
    execute("INSERT OR IGNORE INTO spellings VALUES (?, ?)", (likeness_key(key), key))
    blocks = blocks_with_key(database, key, set())
    add_events(database, (event for block in blocks for test in block.results for event in events_of(test)))
    execute("DELETE FROM stale WHERE key = ?", (key,))
    stored = {row[0]: list(row) for row in execute(f"SELECT {', '.join(_COLUMNS)} FROM blocks WHERE key = ?", (key,))}
    for block in blocks:
        if (before := stored.pop(block.number, None)) != (row := [*block.row(), block.version]):
            row.append(not (announce or before))
            execute(f"REPLACE INTO blocks {(*_COLUMNS, 'is_published')} VALUES ({', '.join('?' * len(row))})", row)
            findings = findings_of(database, block.results)
            copied = block.number, block.standing.state, (findings[-1].label or None) if findings else None
            database.executemany(
                "UPDATE results SET (block, standing, finding) = (?1, ?2, ?3) "
                "WHERE number = ?4 AND (block, standing, finding) IS NOT (?1, ?2, ?3)",
                [(*copied, number) for number in block.result_numbers],
            )
    database.executemany("DELETE FROM blocks WHERE number = ?", zip(stored))
