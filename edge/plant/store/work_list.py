"""The yard's own list of blocks, as the store keeps it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from edge.plant.store.findings import ids_with_leading_zeros
from edge.plant.store.records import Block
from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from edge.protocol.retests import LONGEST_RETEST_GAP
from edge.protocol.specimen_ids import likeness_key, may_be_meant_for, specimen_key
from models.physics.shape import SizeMm

MOST_WORDS = 8  # of a search
MOST_SIFTED = 20_000  # of the latest matches, for the few that still wait
_COLUMNS = (
    "number", "block", "specimen", "stone", "bench", "order_name", "weight_kg", "length_mm", "width_mm", "height_mm",
    "columns", "waits_from", "waits_until",
)  # fmt: skip
_SAVED = (*_COLUMNS, "key", "file", "person", "time")
_SAVE = f"""INSERT INTO listings ({", ".join(_SAVED)}) VALUES ({", ".join("?" * len(_SAVED))})
    ON CONFLICT (number) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _SAVED[1:])}
    RETURNING number"""
_MATCHING = "SELECT rowid FROM listing_words WHERE words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?"
_BEYOND_ALL = 2**62
_WAITS = "block IS NULL AND waits_until > ?"
_IN_SHEET_ORDER = "ORDER BY waits_until DESC, number LIMIT ?"


class Listing(NamedTuple):
    """What the yard's sheets say of one block. `columns` holds every cell as it was written, in the sheet's order.

    `number` is None until it is stored. `block` is None until its block is tested, at a time within `waits`.
    """

    specimen: str
    stone: str
    bench: str
    order: str
    weight_kg: float | None
    size_mm: SizeMm | None
    columns: dict[str, str]
    number: int | None = None
    block: int | None = None
    waits: tuple[str, str] | None = None


class Tested(NamedTuple):
    """A block in brief. `result` is the ID of one of its results."""

    number: int
    first_time: str
    last_time: str
    standing: str
    result: str
    finding: str | None


def listing_of(store: Store, block: Block) -> Listing | None:
    """The listing of this block, and never that of another with its ID."""
    return next(iter(_listings(store, "WHERE block = ?", block.number)), None)


def column_names(store: Store) -> list[str]:
    """Every column that a sheet has had, in the order of first use."""
    return [name for (name,) in store.database.execute("SELECT name FROM listing_columns ORDER BY number")]


def listings_with_id(store: Store, specimen: str) -> list[Listing]:
    """The latest first."""
    return _listings(store, "WHERE key = ? ORDER BY number DESC", specimen_key(specimen))


def listing_for_test(store: Store, specimen: str) -> Listing | None:
    """The listing of the block that a test with this ID would now be of."""
    now, blocks = datetime.now(UTC), tested_with_id(store, specimen)
    retested = blocks[-1].number if blocks and blocks[-1].last_time > utc_text(now - LONGEST_RETEST_GAP) else None
    listings = listings_with_id(store, specimen)
    waiting = [each for each in listings if each.waits and each.waits[1] > utc_text(now)]
    return next(iter(waiting or [each for each in listings if retested and each.block == retested]), None)


def earlier_cells(store: Store, listing: Listing) -> list[tuple[str, str]]:
    """Each column's earlier values that a later sheet replaced, oldest first."""
    rows = store.database.execute("SELECT columns FROM earlier_listings WHERE listing = ?", (listing.number,))
    cells = (cell for (columns,) in rows for cell in msgspec.json.decode(columns).items())
    return [(name, cell) for name, cell in dict.fromkeys(cells) if cell and cell != listing.columns.get(name)]


def search_listings(store: Store, text: str, limit: int, before: int | None = None) -> list[Listing]:
    """The listings that have a word starting with each of the text's, the latest first."""
    if not text.strip():
        return _listings(store, "WHERE number < ? ORDER BY number DESC LIMIT ?", before or _BEYOND_ALL, limit)
    clauses = f"WHERE number IN ({_MATCHING}) ORDER BY number DESC"
    return _listings(store, clauses, _query(text), before or _BEYOND_ALL, limit)


def waiting_listings(store: Store, text: str, limit: int) -> list[Listing]:
    """The listings of untested blocks: an exact ID first, and then the latest sheet's rows in their order."""
    values = utc_text(), limit
    if not text.strip():
        return _listings(store, f"INDEXED BY listings_waiting WHERE {_WAITS} {_IN_SHEET_ORDER}", *values)
    exact = _listings(
        store, f"INDEXED BY listings_by_key WHERE key = ? AND {_WAITS} LIMIT ?", specimen_key(text), *values
    )
    clauses = f"NOT INDEXED WHERE number IN ({_MATCHING}) AND {_WAITS} {_IN_SHEET_ORDER}"
    found = _listings(store, clauses, _query(text), _BEYOND_ALL, MOST_SIFTED, *values)
    return exact + [each for each in found if each not in exact]


def latest_weighed(store: Store, stone: str, limit: int) -> list[Listing]:
    """The latest listings of a stone that have a weight, and a size or a test."""
    weighed = "stone = ? AND weight_kg NOT NULL AND coalesce(block, length_mm) NOT NULL"
    return _listings(store, f"INDEXED BY listings_weighed WHERE {weighed} ORDER BY number DESC LIMIT ?", stone, limit)


def tested_with_id(store: Store, specimen: str) -> list[Tested]:
    """The blocks that have borne an ID, oldest first."""
    return _tested(store, "blocks.key = ? ORDER BY first_time", specimen_key(specimen))


def tested_block(store: Store, listing: Listing) -> Tested | None:
    return next(iter(_tested(store, "number = ?", listing.block)), None)


def tested_size(store: Store, listing: Listing) -> SizeMm | None:
    """The size in the latest of its block's tests that has one."""
    if not listing.block:
        return None
    own = "WHERE key = ? AND block = ? ORDER BY time DESC"
    tests = list(store.numbered_results(own, specimen_key(listing.specimen), listing.block))
    return next((test.size_mm for _, test in tests if test.size_mm), None)


def ids_tested_like(store: Store, specimen: str) -> list[str]:
    """Other IDs that a person could have meant by this one."""
    query = "SELECT specimen FROM spellings CROSS JOIN blocks USING (key) WHERE likeness = ? AND key != ?"
    rows = store.database.execute(query, (likeness_key(specimen), specimen_key(specimen))).fetchall()
    return [other for (other,) in rows if may_be_meant_for(specimen, other)]


def padded_ids(store: Store) -> list[str]:
    """The tested or listed IDs that are numbers with leading zeros."""
    listed = store.database.execute("SELECT key FROM listings WHERE key >= '0' AND key < '1'")
    return [each for each in [*ids_with_leading_zeros(store.database), *(key for (key,) in listed)] if each.isdecimal()]


def listed_tallies(store: Store, source: str) -> list[tuple[str, str, str, str, int]]:
    """How many tested blocks have each stone, bench, outcome and finding."""
    query = "SELECT stone, bench, outcome, finding, blocks FROM listed_tallies WHERE source = ? AND blocks"
    return store.database.execute(query, (source,)).fetchall()


def save_listings(store: Store, listings: Sequence[Listing], file: str, person: str | None) -> None:
    """Add or update listings, within the caller's transaction."""
    execute, now = store.database.execute, utc_text()
    names = dict.fromkeys(name for listing in listings for name in listing.columns)
    store.database.executemany("INSERT OR IGNORE INTO listing_columns (name) VALUES (?)", zip(names))
    words = []
    for each in listings:
        row = (
            *(each.number, each.block, each.specimen, each.stone, each.bench, each.order, each.weight_kg),
            *(each.size_mm or [None] * 3),
            msgspec.json.encode(each.columns).decode(),
            *(each.waits or ("", "")),
            *(specimen_key(each.specimen), file, person, now),
        )
        words.append((execute(_SAVE, row).fetchone()[0], _words(each)))
    store.database.executemany("REPLACE INTO listing_words (rowid, words) VALUES (?, ?)", words)


def _words(listing: Listing) -> str:
    """The ID is also there without its punctuation, and as its bare numbers, so that 441 finds B-0441."""
    spellings = [listing.specimen, re.sub(r"\W", "", listing.specimen), *re.findall(r"[1-9]\d*", listing.specimen)]
    return " ".join(dict.fromkeys([*spellings, *listing.columns.values()]))


def _query(text: str) -> str:
    """Only letters and digits reach FTS5, so a person's text is never its syntax."""
    phrases = (" ".join(re.findall(r"[^\W_]+", word)) for word in text[:200].split()[:MOST_WORDS])
    return " ".join(f'"{phrase}"*' for phrase in phrases if phrase) or '""'


def _tested(store: Store, condition: str, value: object) -> list[Tested]:
    fields = "number, first_time, last_time, blocks.standing, id, finding"
    query = f"SELECT {fields} FROM blocks CROSS JOIN results USING (number) WHERE {condition}"
    return [Tested(*row) for row in store.database.execute(query, (value,))]


def _listings(store: Store, clauses: str, *values: object) -> list[Listing]:
    found = []
    for row in store.database.execute(f"SELECT {', '.join(_COLUMNS)} FROM listings {clauses}", values):
        number, block, specimen, stone, bench, order, weight_kg, length, width, height, cells, since, until = row
        size_mm, waits = length and (length, width, height), None if block else (since, until)
        columns = msgspec.json.decode(cells)
        found.append(Listing(specimen, stone, bench, order, weight_kg, size_mm, columns, number, block, waits))
    return found
