"""Finds blocks in the store, and records what people decide."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from edge.plant.store.derived import blocks_with_key, mark_stale, refresh_stale
from edge.plant.store.events import add_events, events_after
from edge.plant.store.pieces import name_pieces, with_relatives
from edge.plant.store.records import Block as Block
from edge.plant.store.store import Store
from edge.protocol.messages import Action, Decision, Event, Result, utc_text
from edge.protocol.specimen_ids import composed, specimen_key
from edge.protocol.standing import STATE_AFTER
from models.errors import InputError

LONGEST_NAME, LONGEST_COMMENT = 100, 1000  # so that a standing fits a small MQTT packet


class StaleView(InputError):
    """The block changed after the person last saw it."""


class Queue(NamedTuple):
    blocks: list[Block]
    total: int


def blocks_of(store: Store, specimen: str) -> list[Block]:
    """The blocks that have borne an ID, oldest first."""
    return with_relatives(store, blocks_with_key(store.database, specimen_key(specimen), store.damaged))


def block_finder(store: Store) -> Callable[[Result], Block]:
    """Gives each result's block, for one listing. An ID with many tests is worked out once, and not once for each."""

    @lru_cache(maxsize=1024)
    def by_result(key: str) -> dict[tuple[str, str], Block]:
        blocks = with_relatives(store, blocks_with_key(store.database, key, store.damaged))
        return {(test.station, test.id): block for block in blocks for test in block.results}

    return lambda result: by_result(specimen_key(result.specimen))[result.station, result.id]


def block_numbered(store: Store, number: int) -> Block:
    """The block with a number. One that a late result has joined to another is found under both numbers."""
    for (specimen,) in store.database.execute("SELECT specimen FROM results WHERE number = ?", (number,)).fetchall():
        return next(block for block in blocks_of(store, specimen) if number in block.result_numbers)
    raise InputError(f"No block has the number {number}. `tapstone plant held` lists those that are held.")


def held_blocks(store: Store, limit: int = 50, offset: int = 0, part_of_id: str = "") -> Queue:
    """A page of the held blocks, conflicts first and then the newest, and how many match in all."""
    held, part = "FROM blocks INDEXED BY blocks_held WHERE is_held AND instr(key, ?)", specimen_key(part_of_id)
    query = f"SELECT number {held} ORDER BY conflict DESC, last_time DESC, number DESC LIMIT ? OFFSET ?"
    page = store.database.execute(query, (part, limit, offset)).fetchall()
    (total,) = store.database.execute(f"SELECT count(*) {held}", (part,)).fetchone()
    return Queue([block_numbered(store, number) for (number,) in page], total)


def decide(
    store: Store,
    block_number: int,
    action: Action,
    person: str,
    comment: str,
    seen: str | None = None,
    pieces: int | Sequence[str] = (),
) -> Block:
    """Record a decision, and return the block as it then stands. `seen` is the `Block.version` that was shown.

    `pieces` is for a trim: their IDs, or how many there are. The default is one.
    A decision that is sent again, as by a double tap, is recorded once.
    """
    person, comment = person.strip(), comment.strip().replace("\r\n", "\n")
    if action not in STATE_AFTER:
        raise InputError(f"{action!r} is not a decision. Choose release, downgrade, trim or scrap.")
    if pieces and action != "trim":
        raise InputError("Nothing was decided: only a trim has pieces. Choose trim, or leave the pieces out.")
    if not comment:
        raise InputError("Nothing was decided. Write a comment that says why.")
    if not (0 < len(person) <= LONGEST_NAME and len(comment) <= LONGEST_COMMENT):
        raise InputError(
            f"A decision needs a name of up to {LONGEST_NAME} characters, and a comment of up to {LONGEST_COMMENT}."
        )
    with store.database:
        store.database.execute("BEGIN IMMEDIATE")  # so that no result slips in between the check and the decision
        block = block_numbered(store, block_number)
        if seen not in (None, block.version):
            if _was_just_decided(block, seen, (action, person, comment), pieces):
                return block
            raise StaleView(f"Nothing was decided: {block.specimen!r} has a newer test or decision. Look at it again.")
        namesakes = blocks_of(store, block.specimen)
        later = namesakes[namesakes.index(block) + 1 :]
        decision = Decision(
            *(uuid.uuid4().hex, block.specimen, block.source, action, person, comment, utc_text()),
            tests=tuple(result.id for result in block.results),
            ends=block.at_issue,
            id_was_reused=any(each.standing.state == "released" for each in later),
            pieces=name_pieces(store, block, pieces) if action == "trim" else (),
        )
        mark_stale(store.database, block.specimen)
        add_events(store.database, [decision])
        refresh_stale(store.database)
        return block_numbered(store, block_number)


def _was_just_decided(
    block: Block, seen: str | None, what: tuple[Action, str, str], pieces: int | Sequence[str]
) -> bool:
    """Whether this same decision is the only test or decision that the block has had since it was seen."""
    if not (block.decisions and seen and seen.startswith(f"{len(block.results)}-{len(block.decisions) - 1}-")):
        return False
    last = block.decisions[-1]
    if isinstance(pieces, int) or not pieces:
        same_pieces = last.action != "trim" or len(last.pieces) == (pieces or 1)
    else:
        same_pieces = last.pieces == tuple(composed(piece.strip()) for piece in pieces)
    return same_pieces and (last.action, last.person, last.comment) == what


class StoreLedger:
    """The store's events, as the collector shares them with the stations."""

    def __init__(self, store: Store) -> None:
        self._database = store.database

    def learn(self, events: Sequence[Event]) -> None:
        with self._database:
            add_events(self._database, events)
            refresh_stale(self._database)

    def after(self, number: int, limit: int) -> list[tuple[int, Event]]:
        return events_after(self._database, number, limit)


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
