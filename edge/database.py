"""Opens the SQLite files that the station and the plant keep."""

import sqlite3
from pathlib import Path

from models.errors import InputError

FORMAT_VERSION = 1


def open_database(path: Path, schema: str) -> sqlite3.Connection:
    """For writing. Every commit is synced, so what was committed survives a power cut."""
    database = sqlite3.connect(path, timeout=30)
    try:
        version = _version(database, path)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        if version == 0:
            database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def _version(database: sqlite3.Connection, path: Path) -> int:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade Tapstone to open it.")
    return version
