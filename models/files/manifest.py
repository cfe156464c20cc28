"""Manifests: which recordings belong to which specimen, and what is known about it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from models.errors import InputError
from models.files.recordings import read_hits
from models.files.table_writer import write_table
from models.files.tables import Table, column_key, read_table
from models.impact.hit import Hit


@dataclass(frozen=True)
class Take:
    """A recording, with what the file itself may not say."""

    path: Path
    hammer_channel: int | None = None
    simulated: bool = False

    def hits(self) -> list[Hit]:
        hits = read_hits(self.path, self.hammer_channel)
        return [replace(hit, simulated=True) for hit in hits] if self.simulated else hits


@dataclass
class Specimen:
    id: str
    label: str | None = None
    group: str | None = None
    takes: list[Take] = field(default_factory=list)

    def hits(self) -> Iterator[Hit]:
        for take in self.takes:
            yield from take.hits()


def read_manifest(path: Path, hammer_channel: int | None = None) -> list[Specimen]:
    """Specimens in the order of their first rows. `hammer_channel` is for rows that name none."""
    table = read_table(path, ["file", "specimen"])
    columns = map(table.column, ["file", "specimen", "label", "group", "hammer_channel", "source"])
    specimens: dict[str, Specimen] = {}
    owners: dict[Path, str] = {}
    for row, (file, name, label, group, hammer, source) in enumerate(zip(*columns, strict=True)):
        if not file or not name:
            raise table.error(row, f"the {'specimen' if file else 'file'} is blank. Fill it in or delete the row.")
        # Manifests that were written on Windows come with its separator.
        recording = (path.parent / file.replace("\\", "/")).resolve()
        if not recording.is_file():
            raise table.error(row, f"there is no file {recording}. Paths are absolute or relative to the manifest.")
        if recording in owners:
            raise table.error(row, f"{file} is already listed, under {owners[recording]!r}. Remove one row.")
        owners[recording] = name
        specimen = specimens.setdefault(name, Specimen(name))
        specimen.label = _agreed(table, row, "label", specimen.label, label)
        specimen.group = _agreed(table, row, "group", specimen.group, group)
        channel = _hammer_channel(table, row, hammer, hammer_channel)
        specimen.takes.append(Take(recording, channel, simulated=source.casefold() == "simulated"))
    spellings: dict[str, str] = {}
    for known in filter(None, (specimen.label for specimen in specimens.values())):
        if spellings.setdefault(column_key(known), known) != known:
            raise InputError(f"{path} has the labels {spellings[column_key(known)]!r} and {known!r}. Spell them alike.")
    return list(specimens.values())


def _agreed(table: Table, row: int, column: str, earlier: str | None, cell: str) -> str | None:
    if earlier and cell and cell != earlier:
        raise table.error(row, f"the {column} is {cell!r}, but {earlier!r} on this specimen's earlier rows. Pick one.")
    return earlier or cell or None


def _hammer_channel(table: Table, row: int, cell: str, given: int | None) -> int | None:
    if not cell:
        return given
    digits = cell.removesuffix(".0")
    if not digits.isdecimal():
        raise table.error(row, f"hammer_channel is {cell!r}. Give a channel number, counting from 0, or a blank.")
    if given not in (None, int(digits)):
        raise table.error(row, f"hammer_channel is {cell}, but {given} was asked for. Drop one of the two.")
    return int(digits)


def write_manifest(path: Path, rows: Iterable[tuple[str, str, str | None, int | None, str]]) -> None:
    """Each row is a file, a specimen, a label, a hammer channel and a source."""
    write_table(path, ["file", "specimen", "label", "hammer_channel", "source"], rows)
