"""Keeps each block's standing up to date, and records what people decide."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from edge.plant.store.records import BLOCK_COLUMNS, blocks_from, holds_from
from edge.plant.store.records import Block as Block
from edge.plant.store.store import OF_KEY, Store
from edge.protocol.messages import Hold, Result, utc_text
from edge.protocol.retests import specimen_key
from edge.protocol.standing import STATE_AFTER, Action, Decision
from models.errors import InputError

LONGEST_NAME, LONGEST_COMMENT = 100, 1000  # so that a standing fits a small MQTT packet
LONGEST_KEY = 1000  # far beyond any ID that a station takes


class StaleView(InputError):
    """The block changed after the person last saw it."""


class Queue(NamedTuple):
    blocks: list[Block]
    total: int


def blocks_of(store: Store, specimen: str) -> list[Block]:
    """The blocks that have borne an ID, oldest first."""
    key = specimen_key(specimen)
    return blocks_from(list(store.numbered_results(OF_KEY, key)), _decisions(store, key))


def block_of(store: Store, result: Result) -> Block:
    blocks = blocks_of(store, result.specimen)
    return next(each for each in blocks if (result.station, result.id) in {(a.station, a.id) for a in each.results})


def block_numbered(store: Store, number: int) -> Block:
    """The block with a number. One that a late result has joined to another is found under both numbers."""
    for (specimen,) in store.database.execute("SELECT specimen FROM results WHERE number = ?", (number,)).fetchall():
        return next(block for block in blocks_of(store, specimen) if number in block.result_numbers)
    raise InputError(f"No block has the number {number}. `tapstone plant held` lists those that are held.")


def held_blocks(store: Store, limit: int = 50, offset: int = 0) -> Queue:
    """A page of the held blocks, conflicts first and then the newest, and how many are held in all."""
    query = "SELECT number FROM blocks WHERE is_held ORDER BY conflict DESC, last_time DESC, number DESC"
    page = store.database.execute(f"{query} LIMIT ? OFFSET ?", (limit, offset)).fetchall()
    (total,) = store.database.execute("SELECT count(*) FROM blocks WHERE is_held").fetchone()
    return Queue([block_numbered(store, number) for (number,) in page], total)


def decide(
    store: Store, block_number: int, action: Action, person: str, comment: str, seen: str | None = None
) -> Block:
    """Record a decision, and return the block as it then stands. `seen` is the `Block.version` that was shown."""
    person, comment = person.strip(), comment.strip()
    if action not in STATE_AFTER:
        raise InputError(f"{action!r} is not a decision. Choose release, downgrade or scrap.")
    if not (0 < len(person) <= LONGEST_NAME and 0 < len(comment) <= LONGEST_COMMENT):
        raise InputError(
            f"A decision needs a name of up to {LONGEST_NAME} characters, and a comment of up to {LONGEST_COMMENT}."
        )
    with store.database:
        store.database.execute("BEGIN IMMEDIATE")  # so that no result slips in between the check and the decision
        block = block_numbered(store, block_number)
        if seen not in (None, block.version):
            raise StaleView(f"Nothing was decided: {block.specimen!r} has a newer test or decision. Look at it again.")
        tests = msgspec.json.encode([result.id for result in block.results]).decode()
        store.database.execute(
            "INSERT INTO decisions (key, action, person, comment, time, tests) VALUES (?, ?, ?, ?, ?, ?)",
            (specimen_key(block.specimen), action, person, comment, utc_text(), tests),
        )
        refresh(store, block.specimen)
        return block_numbered(store, block_number)


def refresh(store: Store, specimen: str) -> None:
    """Bring an ID's blocks and holds up to date with its results and decisions, within the caller's transaction."""
    execute, key, blocks = store.database.execute, specimen_key(specimen), blocks_of(store, specimen)
    query = f"SELECT {', '.join(BLOCK_COLUMNS)}, version FROM blocks WHERE key = ?"
    stored = {row[0]: list(row) for row in execute(query, (key,))}
    for block in blocks:
        if stored.pop(block.number, None) != (row := [*block.row(), block.version]):
            execute(f"REPLACE INTO blocks {(*BLOCK_COLUMNS, 'version')} VALUES ({', '.join('?' * len(row))})", row)
            copied = block.number, block.standing.state, store.label_of(block.results)
            store.database.executemany(
                "UPDATE results SET (block, standing, finding) = (?1, ?2, ?3) "
                "WHERE number = ?4 AND (block, standing, finding) IS NOT (?1, ?2, ?3)",
                [(*copied, number) for number in block.result_numbers],
            )
    store.database.executemany("DELETE FROM blocks WHERE number = ?", zip(stored))
    for source, *hold in holds_from(blocks):
        query = "SELECT is_barred, released FROM holds WHERE key = ? AND source = ? ORDER BY number DESC"
        if execute(query, (key, source)).fetchone() != tuple(hold):
            execute("INSERT INTO holds (key, source, is_barred, released) VALUES (?, ?, ?, ?)", (key, source, *hold))


def holds_after(store: Store, mark: str, limit: int) -> list[Hold]:
    """The holds that follow a mark and still stand. A mark that the store lacks, as after a restore, starts afresh."""
    rows = store.database.execute(
        "SELECT mark, key, source, is_barred, released FROM holds AS this "
        "WHERE number > coalesce((SELECT number FROM holds WHERE mark = ?), 0) AND NOT EXISTS "
        "(SELECT 1 FROM holds WHERE key = this.key AND source = this.source AND number > this.number) "
        "AND length(key) <= ? ORDER BY number LIMIT ?",
        (mark, LONGEST_KEY, limit),
    )
    return [Hold(mark, key, source, bool(barred), msgspec.json.decode(ids)) for mark, key, source, barred, ids in rows]


def unpublished(store: Store, limit: int) -> Iterator[Block]:
    """The blocks whose standing has changed since it was last published."""
    query = "SELECT number FROM blocks WHERE NOT is_published ORDER BY number LIMIT ?"
    return (block_numbered(store, number) for (number,) in store.database.execute(query, (limit,)).fetchall())


def mark_published(store: Store, block: Block) -> None:
    """Note that a standing has been published, unless the block has changed since."""
    store.database.execute("UPDATE blocks SET is_published = 1 WHERE number = ?", (block.number,))
    # Checked after the write, which has locked other processes out.
    if block_numbered(store, block.number).version != block.version:
        store.database.execute("UPDATE blocks SET is_published = 0 WHERE number = ?", (block.number,))


def _decisions(store: Store, key: str) -> list[Decision]:
    query = "SELECT action, person, comment, time, tests FROM decisions WHERE key = ? ORDER BY number"
    return [
        Decision(action, person, comment, time, tuple(msgspec.json.decode(tests)))
        for action, person, comment, time, tests in store.database.execute(query, (key,))
    ]
