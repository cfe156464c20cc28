"""Backs up a running store, and restores it.

Both copy the database first and put it in place last. So its hits are there before it is, and a copy that is
interrupted leaves the earlier one whole. The latest backup is laid out like a store. Earlier ones lie in folders inside
it, and share its hits and models, which never change.
"""

import errno
import fcntl
import os
import shutil
from collections.abc import Callable, Container, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from edge.plant import heartbeat
from edge.plant.store.intake import ask_again
from edge.plant.store.snapshot import has_last_result_of, row_counts, snapshot
from edge.plant.store.store import FILE_NAME, Store
from edge.protocol.messages import utc_text
from edge.protocol.raw_hits import RawHit, is_whole_hit
from models.documents import sync_folder, write_durably
from models.errors import InputError
from models.impact.grader import Grader

MARKER = "tapstone-backup.txt"  # tells a backup from a store, so that no store is ever written over
PARTIAL = f".{FILE_NAME}.copy.partial"
SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")
EARLIER = "earlier"


def _is_whole_model(path: Path, content: bytes) -> bool:
    with suppress(ValueError):
        return Grader(content).name == path.stem
    return False


BULK_FOLDERS: dict[str, Callable[[Path, bytes], bool]] = {
    "hits": lambda _, content: is_whole_hit(content),
    "models": _is_whole_model,
}


class Damage(NamedTuple):
    path: Path
    whole_copy: Path | None

    def __str__(self) -> str:
        fate = f"Its copy {self.whole_copy} is whole, and was kept." if self.whole_copy else "It has no whole copy."
        return f"{self.path} is damaged. {fate}"


class _Outcome(NamedTuple):
    was_copied: bool
    damage: Damage | None = None


class Copied(NamedTuple):
    rows: dict[str, int]
    new_files: int
    files: int
    damage: list[Damage]

    def __str__(self) -> str:
        rows = ", ".join(f"{count} {things}" for things, count in self.rows.items())
        return f"{rows} and {self.files} files, of which {self.new_files} had to be copied"


def back_up(store: Path, backup: Path, keep: int = 7) -> Copied:
    """Add a backup to a folder, and delete all but its latest `keep`."""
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
        copied = _copy(store, store, backup)
        for expired in sorted((backup / EARLIER).glob("*Z"), reverse=True)[keep - 1 :]:
            shutil.rmtree(expired)
    if copied.damage:
        _ask_for_hits(store, copied.damage)
    return copied


def restore(backup: Path, store: Path) -> Copied:
    """Make a store from a backup, in a folder that has none."""
    _require_database_apart(backup, store)
    above = backup.resolve().parent
    latest = above.parent if above.name == EARLIER and (above.parent / MARKER).exists() else backup
    if (store / FILE_NAME).exists():
        raise InputError(f"{store} already holds a store. Stop the plant's services, and move that folder aside first.")
    store.mkdir(mode=0o750, parents=True, exist_ok=True)
    return _copy(backup, latest, store)


def _ask_for_hits(store: Path, damage: list[Damage]) -> None:
    """Have the collector ask for the hits whose names can still be read. It finds a test's other hits by itself."""
    with closing(Store.for_reading(store)) as read:
        for each in damage:
            with suppress(ValueError):
                report = RawHit.report_in(_content(each.whole_copy or each.path) or b"")
                read.hit(report.station, report.id)
        ask_again(read)


def _require_database_apart(source: Path, target: Path) -> None:
    if not (source / FILE_NAME).is_file():
        raise InputError(f"{source} holds no store or finished backup, since it has no {FILE_NAME}. Check its name.")
    if target.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(target.resolve()):
        raise InputError(f"{source} and {target} overlap. Keep a backup apart from its store, on another disk.")


def _copy(source: Path, bulk_source: Path, target: Path) -> Copied:
    partial, database = target / PARTIAL, target / FILE_NAME
    try:
        snapshot(source / FILE_NAME, partial)
        rows = row_counts(partial)
        if database.exists():
            if not has_last_result_of(partial, database) or any(rows[n] < c for n, c in row_counts(database).items()):
                raise InputError(
                    f"{target} holds records that {source} lacks, so it was left as it is. "
                    "Restore it if the store was lost, or back up to a new folder."
                )
            _keep_as_earlier(target)
        outcomes = [_copy_changed(source / name, target / name) for name in _small_files(source)]
        for folder, is_whole in BULK_FOLDERS.items():
            names = _files(bulk_source, Path(folder)) if (bulk_source / folder).exists() else ()
            outcomes += [_copy_checked(bulk_source / name, target / name, is_whole) for name in names]
        for ending in SQLITE_SIDE_FILES:
            Path(f"{database}{ending}").unlink(missing_ok=True)
        partial.replace(database)
        sync_folder(target)
    finally:
        partial.unlink(missing_ok=True)
    damage = [each.damage for each in outcomes if each.damage]
    return Copied(rows, sum(each.was_copied for each in outcomes), len(outcomes), damage)


def _keep_as_earlier(backup: Path) -> None:
    """Copy the latest backup's database and small files to a folder that is named for its time."""
    made = datetime.fromtimestamp((backup / FILE_NAME).stat().st_mtime, UTC)
    if (kept := backup / EARLIER / utc_text(made).replace(":", "")).exists():
        return  # an interrupted run has done so
    shutil.rmtree(partial := kept.with_name(".partial"), ignore_errors=True)
    partial.mkdir(parents=True)
    with (backup / FILE_NAME).open("rb") as database, (partial / FILE_NAME).open("wb") as copy:
        shutil.copyfileobj(database, copy)
        copy.flush()
        os.fsync(copy.fileno())
    for name in _small_files(backup):
        _copy_changed(backup / name, partial / name)
    sync_folder(partial)
    partial.rename(kept)
    sync_folder(kept.parent)


def _small_files(folder: Path) -> Iterator[Path]:
    return _files(
        folder, Path(), skipped={FILE_NAME, MARKER, EARLIER, heartbeat.FILE_NAME, "lost+found", *BULK_FOLDERS}
    )


def _files(folder: Path, within: Path, skipped: Container[str] = ()) -> Iterator[Path]:
    """Every finished file. Unlike `rglob`, it fails on a folder that it may not read."""
    for path in (folder / within).iterdir():
        if path.name in skipped or path.name.endswith((".partial", *SQLITE_SIDE_FILES)):
            continue
        if path.is_dir():
            yield from _files(folder, within / path.name)
        elif path.is_file():
            yield within / path.name


def _copy_changed(source: Path, copy: Path) -> _Outcome:
    if (content := source.read_bytes()) == _content(copy):
        return _Outcome(False)
    _write(source, copy, content)
    return _Outcome(True)


def _copy_checked(source: Path, copy: Path, is_whole: Callable[[Path, bytes], bool]) -> _Outcome:
    """Copy a file that never changes. A whole copy is never replaced, and a damaged one only by a whole one."""
    content, kept = _content(source), _content(copy)
    if content and is_whole(source, content):
        if content == kept or (kept and is_whole(copy, kept)):
            return _Outcome(False)
        _write(source, copy, content)
        return _Outcome(True)
    if kept and is_whole(copy, kept):
        return _Outcome(False, Damage(source, copy))
    if content and not kept:
        _write(source, copy, content)
    return _Outcome(bool(content and not kept), Damage(source, None))


def _content(path: Path) -> bytes | None:
    """A file's bytes, unless it is absent or lies on a bad sector."""
    try:
        return path.read_bytes()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.EIO):
            raise
        return None


def _write(source: Path, copy: Path, content: bytes) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    write_durably(copy, content)
    with suppress(PermissionError):  # a USB stick's file system may keep no modes
        shutil.copymode(source, copy)
