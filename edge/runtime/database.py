"""Opens the SQLite files that the station and the plant keep, and brings older ones up to date."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from models.documents import sync_folder
from models.errors import InputError

LOCK_WAIT_S = 30  # far longer than another program's commit


def open_database(path: Path, *steps: str, functions: Sequence[Callable[[Any], Any]] = ()) -> sqlite3.Connection:
    """Open a file for writing. Every commit is synced, so what was committed survives a power cut.

    Step N is the SQL that takes the file to version N, and may call `functions`. Each step is one
    transaction, so a kill leaves the file whole at one version or the next.
    """
    if not path.exists():
        # Made under another name, so that an empty file under this one can only be damage.
        (partial := path.with_name(f".{path.name}.partial")).unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as database:
            _migrate(database, 0, steps, functions)
        for leftover in ("-wal", "-shm"):
            Path(f"{path}{leftover}").unlink(missing_ok=True)
        partial.replace(path)
        sync_folder(path.parent)
    database = sqlite3.connect(path, timeout=LOCK_WAIT_S)
    try:
        version = _version(database, path, len(steps))
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        database.execute("PRAGMA journal_size_limit = 16777216")  # 16 MiB, so that a burst leaves no huge log
        _migrate(database, version, steps, functions)
    except BaseException:
        database.close()
        raise
    return database


def read_database(path: Path, *steps: str, functions: Sequence[Callable[[Any], Any]] = ()) -> sqlite3.Connection:
    """Open a file for reading only. An older one is left as it is, and a private copy of it is migrated.

    So a backup can be read, and so can a file that an older program is still writing.
    """
    if not path.is_file():
        raise InputError(f"There is no {path}. Check the folder's name, and that something has been recorded there.")
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=LOCK_WAIT_S, uri=True)
    if (version := _version(database, path, len(steps))) == len(steps):
        return database
    with closing(database):
        database.backup(copy := sqlite3.connect(""))  # a temporary file, which SQLite deletes
    _migrate(copy, version, steps, functions)
    copy.execute("PRAGMA query_only = ON")
    return copy


def damage(problem: str) -> sqlite3.DatabaseError:
    """The error for damage that SQLite does not raise by itself."""
    error = sqlite3.DatabaseError(problem)
    error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
    return error


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _migrate(
    database: sqlite3.Connection, version: int, steps: Sequence[str], functions: Sequence[Callable[[Any], Any]]
) -> None:
    for function in functions:
        database.create_function(function.__name__, 1, function)
    for number, step in enumerate(steps[version:], start=version + 1):
        database.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {number}; COMMIT")


def _version(database: sqlite3.Connection, path: Path, newest_version: int) -> int:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > newest_version:
        raise InputError(f"{path} has format version {version}. Upgrade Tapstone to open it.")
    return version
