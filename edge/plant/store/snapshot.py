"""Copies the store's database while it is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path

from edge.runtime.database import LOCK_WAIT_S
from models.errors import InputError

# Rows are only ever added to these, so a later copy of one store never has fewer.
GROWING_TABLES = {
    "results": "results",
    "labels": "findings",
    "decisions": "decisions",
    "assays": "lab grades",
    "sample_decisions": "decisions on samples",
    "lot_certificates": "certificates of analysis",
}


def snapshot(source: Path, copy: Path) -> None:
    """Copy a database as it stands at one moment, in its own format version, and check the copy."""
    copy.unlink(missing_ok=True)
    with closing(_read(source)) as database, closing(sqlite3.connect(copy)) as copied:
        database.backup(copied)
        copied.execute("PRAGMA journal_mode = DELETE")  # one file, which a read-only disk can open
        (finding,) = copied.execute("PRAGMA integrity_check(1)").fetchone()
    if finding != "ok":
        raise InputError(f"{source} is damaged ({finding}), so nothing was replaced. Restore another backup.")


def row_counts(path: Path) -> dict[str, int]:
    """How many rows each of the growing tables holds."""
    with closing(_read(path)) as database:
        present = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return {
            things: database.execute(f"SELECT count(*) FROM {table}").fetchone()[0] if table in present else 0
            for table, things in GROWING_TABLES.items()
        }


def has_last_result_of(path: Path, earlier: Path) -> bool:
    with closing(_read(earlier)) as old, closing(_read(path)) as new:
        last = old.execute("SELECT id, station FROM results ORDER BY number DESC").fetchone()
        return not last or bool(new.execute("SELECT 1 FROM results WHERE id = ? AND station = ?", last).fetchone())


def _read(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=LOCK_WAIT_S, uri=True)
