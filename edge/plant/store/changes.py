"""Which blocks there are, and which have changed since a reader last looked."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from edge.plant.store.search import on_days
from edge.plant.store.store import Store


class Change(NamedTuple):
    number: int
    block: int


def latest_change(store: Store) -> int:
    return store.database.execute("SELECT max(number) FROM changes").fetchone()[0]


def mark_of(store: Store, change: int) -> str | None:
    """A change's random mark. A change with the same number in another or a restored store has a different one."""
    found = store.database.execute("SELECT mark FROM changes WHERE number = ?", (change,)).fetchone()
    return found and found[0]


def changes_after(store: Store, change: int, limit: int) -> list[Change]:
    query = "SELECT number, block FROM changes WHERE number > ? AND block NOT NULL ORDER BY number LIMIT ?"
    return [Change(*row) for row in store.database.execute(query, (change, limit))]


def blocks_after(store: Store, block: int, limit: int = -1) -> list[int]:
    query = "SELECT number FROM blocks WHERE number > ? ORDER BY number LIMIT ?"
    return [number for (number,) in store.database.execute(query, (block, limit))]


def blocks_tested(store: Store, first_day: date | None, last_day: date | None, limit: int = -1) -> Iterator[int]:
    """The blocks that had a test on these local days, in order of time. With no days, all in order of arrival."""
    query = "SELECT number FROM blocks ORDER BY number"
    if conditions := on_days(first_day, last_day):
        query = f"SELECT DISTINCT block FROM results INDEXED BY results_by_time WHERE {' AND '.join(conditions)}"
    return (number for (number,) in store.database.execute(f"{query} LIMIT ?", (*conditions.values(), limit)))
