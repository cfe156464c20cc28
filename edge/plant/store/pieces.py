"""The pieces that a trim cuts from a block: which IDs they may have, and how a piece and its parent find each other."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edge.plant.store.derived import blocks_with_key
from edge.plant.store.events import events_like, trims_like
from edge.plant.store.records import Block, Relative
from edge.plant.store.store import Store
from edge.protocol.messages import Decision, Source
from edge.protocol.specimen_ids import composed, likeness_key, may_be_meant_for, piece_ids, specimen_key
from models.errors import InputError

MOST_PIECES, LONGEST_ID = 10, 128  # so that a standing fits a small MQTT packet; no station takes a longer ID


def with_relatives(store: Store, blocks: list[Block]) -> list[Block]:
    """One ID's blocks, each with its parent and its pieces."""
    found = [replace(block, pieces=_pieces_of(store, block)) for block in blocks]
    for trim, parent in _trims_that_cut(store, blocks[0].specimen) if blocks else ():
        piece = _first_of(found, trim.source)
        found = [replace(each, parent=parent) if each is piece else each for each in found]
    return found


def parent_of(store: Store, piece: str) -> Relative | None:
    """The block from which a piece was cut, whether or not the piece has been tested."""
    return next((parent for _, parent in _trims_that_cut(store, piece)), None)


def pieces_wanted(count: int | None, typed: Sequence[str]) -> int | Sequence[str]:
    """What a person asked for, who may have given a number of pieces, their IDs, both or neither."""
    if count is not None and typed and count != len(typed):
        raise InputError(f"Nothing was decided: {count} pieces need {count} IDs, not {len(typed)}. Give all, or none.")
    return typed if typed or count is None else count


def name_pieces(store: Store, block: Block, wanted: int | Sequence[str]) -> tuple[str, ...]:
    """The IDs for a trim: those that a person typed, once checked, or so many free ones made from the block's own."""
    wanted = wanted if isinstance(wanted, int) else wanted or 1
    if not 0 < (wanted if isinstance(wanted, int) else len(wanted)) <= MOST_PIECES:
        raise InputError(f"A trim keeps 1 to {MOST_PIECES} pieces. Say how many, or give their IDs.")
    if isinstance(wanted, int):
        free = [piece for piece in piece_ids(block.specimen) if not _objection(store, block, piece, [])]
        if len(free) < wanted:
            raise InputError(f"Too few free IDs can be made from {block.specimen!r}. Give the pieces' IDs.")
        return tuple(free[:wanted])
    pieces = [composed(piece.strip()) for piece in wanted]
    for place, piece in enumerate(pieces):
        if objection := _objection(store, block, piece, pieces[:place]):
            raise InputError(f"Nothing was decided: the ID {piece[:LONGEST_ID]!r} {objection}. Give the piece another.")
    return tuple(pieces)


def _objection(store: Store, block: Block, piece: str, siblings: list[str]) -> str | None:
    if not (0 < len(piece) <= LONGEST_ID and piece.isprintable()):
        return f"is not 1 to {LONGEST_ID} printable characters"
    if may_be_meant_for(piece, block.specimen):
        return "is the block's own, or too like it"
    if any(may_be_meant_for(piece, sibling) for sibling in siblings):
        return "is another piece's, or too like it"
    own = {specimen_key(each.specimen) for each in block.pieces}  # a corrected trim may keep them
    for other in _ids_like(store, piece):
        if specimen_key(other) not in own and may_be_meant_for(piece, other):
            return (
                "is in use" if specimen_key(other) == specimen_key(piece) else f"is too like {other!r}, which is in use"
            )
    return None


def _ids_like(store: Store, specimen: str) -> Iterator[str]:
    """The IDs of blocks, holds and pieces that may look like this one."""
    query = "SELECT specimen FROM blocks WHERE key IN (SELECT ? UNION SELECT key FROM spellings WHERE likeness = ?)"
    yield from (name for (name,) in store.database.execute(query, (specimen_key(specimen), likeness_key(specimen))))
    yield from (event.specimen for event in events_like(store.database, specimen))
    yield from (
        piece for trim in trims_like(store.database, specimen) for piece in trim.pieces if parent_of(store, piece)
    )


def _pieces_of(store: Store, block: Block) -> tuple[Relative, ...]:
    """A later trim corrects the list. After any other decision, only the pieces that were tested are known to exist."""
    trims = [decision for decision in block.decisions if decision.action == "trim"]
    corrected = {name for trim in trims for name in trim.ends}
    sources = {piece: trim.source for trim in trims if trim.id not in corrected for piece in trim.pieces}
    pieces = (_relative(piece, _first_of(_blocks(store, piece), source)) for piece, source in sources.items())
    return tuple(piece for piece in pieces if piece.state or block.standing.state == "trimmed")


def _trims_that_cut(store: Store, piece: str) -> Iterator[tuple[Decision, Relative]]:
    key = specimen_key(piece)
    for trim in trims_like(store.database, piece):
        if key in map(specimen_key, trim.pieces):
            # After a restore, a trim can come back before its block's results do.
            parent = next((block for block in _blocks(store, trim.specimen) if trim in block.decisions), None)
            if not parent or key in (specimen_key(each.specimen) for each in _pieces_of(store, parent)):
                yield trim, _relative(trim.specimen, parent)


def _first_of(blocks: list[Block], source: Source) -> Block | None:
    """A piece's block: the first to bear its ID, since that was free when the piece was cut."""
    return next((block for block in blocks if block.source == source), None)


def _blocks(store: Store, specimen: str) -> list[Block]:
    return blocks_with_key(store.database, specimen_key(specimen), store.damaged)


def _relative(specimen: str, block: Block | None) -> Relative:
    return Relative(specimen, block.standing.state, block.results[-1].id) if block else Relative(specimen)
