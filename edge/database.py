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
        database.execute("PRAGMA journal_size_limit = 16777216")
        if version == 0:
            database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


def read_database(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise InputError(f"There is no {path}. Check the folder's name, and that something has been recorded there.")
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=30, uri=True)
    _version(database, path)
    return database


def _version(database: sqlite3.Connection, path: Path) -> int:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade Tapstone to open it.")
    return version
