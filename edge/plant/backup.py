"""Backs up a running store, and restores it.

Both copy the database first and put it in place last. So its hits are there before it is, and a copy that is
interrupted leaves the earlier one whole.
"""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from edge.plant.store.snapshot import has_last_result_of, row_counts, snapshot
from edge.plant.store.store import FILE_NAME
from models.documents import sync_folder, write_durably
from models.errors import InputError

MARKER = "tapstone-backup.txt"  # tells a backup from a store, so that no store is ever written over
PARTIAL = f".{FILE_NAME}.copy.partial"
SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")
BULK_FOLDERS = ("hits", "models")  # too many to compare by content, and written only once


class Copied(NamedTuple):
    rows: dict[str, int]
    new_files: int
    files: int

    def __str__(self) -> str:
        rows = ", ".join(f"{count} {things}" for things, count in self.rows.items())
        return f"{rows} and {self.files} files, of which {self.new_files} had to be copied"


def back_up(store: Path, backup: Path) -> Copied:
    """Make a backup, or bring an earlier one of the same store up to date."""
    _require_database_apart(store, backup)
    backup.mkdir(mode=0o750, exist_ok=True)  # no parents, since a missing one may be a disk that is not mounted
    if not (backup / MARKER).exists() and any(path.name != "lost+found" for path in backup.iterdir()):
        raise InputError(f"{backup} holds other files, and is no backup. Give a new or empty folder.")
    with (backup / MARKER).open("w") as marker:
        marker.write("This is a backup of a Tapstone store. To use it, run: tapstone plant restore FOLDER\n")
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another backup to {backup} is running. Wait for it to end.") from None
        return _copy(store, backup)


def restore(backup: Path, store: Path) -> Copied:
    """Make a store from a backup, in a folder that has none."""
    _require_database_apart(backup, store)
    if (store / FILE_NAME).exists():
        raise InputError(
            f"{store} already holds a store. Stop the collector and the page, and move that folder aside first."
        )
    store.mkdir(mode=0o750, parents=True, exist_ok=True)
    return _copy(backup, store)


def _require_database_apart(source: Path, target: Path) -> None:
    if not (source / FILE_NAME).is_file():
        raise InputError(f"{source} holds no store or finished backup, since it has no {FILE_NAME}. Check its name.")
    if target.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(target.resolve()):
        raise InputError(f"{source} and {target} overlap. Keep a backup apart from its store, on another disk.")


def _copy(source: Path, target: Path) -> Copied:
    partial, database = target / PARTIAL, target / FILE_NAME
    try:
        snapshot(source / FILE_NAME, partial)
        rows = row_counts(partial)
        if database.exists() and not (
            has_last_result_of(partial, database) and all(rows[name] >= n for name, n in row_counts(database).items())
        ):
            raise InputError(
                f"{target} holds records that {source} lacks, so it was left as it is. "
                "Restore it if the store was lost, or back up to a new folder."
            )
        copied = [_copy_file(source / name, target / name, name.parts[0] in BULK_FOLDERS) for name in _files(source)]
        for ending in SQLITE_SIDE_FILES:
            Path(f"{database}{ending}").unlink(missing_ok=True)
        partial.replace(database)
        sync_folder(target)
    finally:
        partial.unlink(missing_ok=True)
    return Copied(rows, sum(copied), len(copied))


def _files(folder: Path, within: Path = Path()) -> Iterator[Path]:
    """Every file but the database's own. Unlike `rglob`, it fails on a folder that it may not read."""
    for path in (folder / within).iterdir():
        if path.name in (FILE_NAME, MARKER, "lost+found") or path.name.endswith((".partial", *SQLITE_SIDE_FILES)):
            continue
        if path.is_dir():
            yield from _files(folder, within / path.name)
        elif path.is_file():
            yield within / path.name


def _copy_file(source: Path, copy: Path, by_date: bool) -> bool:
    """Copy a file unless its copy is up to date, and say whether it was copied."""
    if copy.exists():
        own, other = source.stat(), copy.stat()
        if own.st_size == other.st_size and (
            own.st_mtime < other.st_mtime if by_date else source.read_bytes() == copy.read_bytes()
        ):
            return False
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_durably(copy, source.read_bytes())
    with suppress(PermissionError):  # a USB stick's file system may keep no modes
        shutil.copymode(source, copy)
    return True
