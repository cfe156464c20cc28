"""Tells another program, a page at a time, which blocks have changed since its cursor.

A reader first goes through all blocks, and then through the log of changes from where it stood when the reader began.
"""

import re
import time
import zlib
from typing import NamedTuple

import msgspec

from edge.plant.block_table import BLOCK_COLUMNS, block_cells, listed_cells
from edge.plant.block_view import read_saws
from edge.plant.store.blocks import block_numbered
from edge.plant.store.changes import blocks_after, changes_after, latest_change, mark_of
from edge.plant.store.store import Store
from models.errors import InputError
from models.sawing.saws import Saws

PAGE_BLOCKS, PAGE_S = 200, 0.05  # a cracked block's saw plan takes far longer than a sound block's row


class Merged(msgspec.Struct):
    """A late test showed that two blocks are one."""

    block: int
    into: int


class Page(msgspec.Struct):
    cursor: str = ""
    more: bool = False
    afresh: bool = False
    blocks: list[dict[str, object]] = []
    merged: list[Merged] = []


class _Cursor(NamedTuple):
    """The reader has had the blocks up to `block`, or all if that is -1, and the changes up to `change`.

    What it was told may be as new as the change `latest`. So the cursor holds only while that change and the saws,
    which decide each saleable volume, still give its `seal`.
    """

    block: int
    change: int
    latest: int
    seal: int


def page_after(store: Store, cursor: str) -> Page:
    """The page that follows a cursor. An empty cursor, or one that no longer holds, starts afresh."""
    with store.database:
        store.database.execute("BEGIN")  # so that the whole page is of one moment
        saws, latest, given = read_saws(store.folder), latest_change(store), _read_cursor(cursor)
        holds = given is not None and given.seal == _seal(store, given.latest, saws)
        block, change = given[:2] if given and holds else (0, latest)
        # Each step is a block to tell of, and where the reader stands after that.
        steps = [(each, each, change) for each in blocks_after(store, block, PAGE_BLOCKS + 1)] if block >= 0 else []
        steps += [(each.block, -1, each.number) for each in changes_after(store, change, PAGE_BLOCKS + 1)]
        page, told, ends_s = Page(afresh=not holds), set[int](), time.monotonic() + PAGE_S
        for done, (number, *place) in enumerate(steps):
            if done and (done == PAGE_BLOCKS or time.monotonic() > ends_s):
                page.more = True
                break
            if number not in told:
                _tell(page, store, number, saws)
                told.add(number)
            block, change = place
        page.cursor = "_".join(
            map(str, _Cursor(block if page.more else -1, change, latest, _seal(store, latest, saws)))
        )
        return page


def _tell(page: Page, store: Store, number: int, saws: Saws) -> None:
    if (block := block_numbered(store, number)).number != number:
        page.merged.append(Merged(number, block.number))
    else:
        cells = dict(zip(BLOCK_COLUMNS, block_cells(store, block, saws), strict=True))
        page.blocks.append(cells | {"list": listed_cells(store, block)})


def _seal(store: Store, change: int, saws: Saws) -> int:
    return zlib.crc32(msgspec.json.encode([mark_of(store, change), saws]))


def _read_cursor(text: str) -> _Cursor | None:
    if text and not re.fullmatch(r"-?[0-9]{1,15}(_[0-9]{1,15}){3}", text):
        raise InputError("This is not a cursor. Send the last answer's cursor as it was, or none to start afresh.")
    return _Cursor(*map(int, text.split("_"))) if text else None
