"""What the station remembers against an ID: its own doubts, and the holds that the plant has told it of."""

import sqlite3

from edge.protocol.messages import Receipt, Result, Source
from edge.protocol.pass_rules import History, doubts_the_block, raises_a_doubt
from edge.protocol.retests import specimen_key


def read_history(database: sqlite3.Connection, specimen: str, source: Source) -> History:
    own = "key = ?1 AND source = ?2"
    tests, rejected, held = database.execute(
        f"SELECT (SELECT tests FROM histories WHERE {own}), "
        f"(SELECT max(is_reject) FROM doubts WHERE {own} AND result NOT IN released), "
        f"EXISTS (SELECT 1 FROM holds WHERE {own} AND is_barred)",
        (specimen_key(specimen), source),
    ).fetchone()
    return History(tests or 0, bool(rejected), rejected is not None, bool(held))


def add_to_history(database: sqlite3.Connection, result: Result) -> None:
    key, before = (specimen_key(result.specimen), result.source), read_history(database, result.specimen, result.source)
    database.execute("INSERT INTO histories VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET tests = tests + 1", key)
    # A repeated doubt must end with the first one's release. It is kept only where damage has cost the first.
    if raises_a_doubt(result) or (doubts_the_block(result) and not (before.doubted or before.held)):
        database.execute("INSERT INTO doubts VALUES (?, ?, ?, ?)", (*key, result.id, result.verdict == "reject"))


def holds_mark(database: sqlite3.Connection) -> str:
    """How far the station has read the plant's holds."""
    return str(database.execute("SELECT mark FROM holds_read").fetchone()[0])


def learn_holds(database: sqlite3.Connection, receipt: Receipt) -> None:
    """Take the holds that follow on from those already read. A release ends only the doubts that it names."""
    if not receipt.holds or receipt.holds_after != holds_mark(database):
        return
    with database:
        for hold in receipt.holds:
            database.execute("REPLACE INTO holds VALUES (?, ?, ?)", (hold.key, hold.source, hold.is_barred))
            database.executemany("INSERT OR IGNORE INTO released VALUES (?)", zip(hold.released))
        database.execute("UPDATE holds_read SET mark = ?", (receipt.holds[-1].mark,))
