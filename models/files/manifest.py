"""Manifests: which recordings belong to which specimen, and what is known about it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from models.files.recordings import Hints, read_recording
from models.files.table_writer import write_table
from models.files.tables import Table, looks_like_table, read_table, require_one_spelling
from models.impact.features.measurement import SizeMm
from models.impact.hit import Hit

NO_HINTS = Hints()


@dataclass(frozen=True)
class Take:
    """A recording, with what the file itself may not say."""

    path: Path
    hints: Hints
    simulated: bool = False

    def hits(self) -> list[Hit]:
        hits = read_recording(self.path, self.hints).hits()
        return [replace(hit, simulated=True) for hit in hits] if self.simulated else hits


@dataclass
class Specimen:
    id: str
    label: str | None = None
    group: str | None = None
    takes: list[Take] = field(default_factory=list)
    size_mm: SizeMm | None = None

    def hits(self) -> Iterator[Hit]:
        for take in self.takes:
            yield from take.hits()


def read_manifest(path: Path, hints: Hints = NO_HINTS) -> list[Specimen]:
    """Read the specimens, in the order of their first rows. `hints` are for rows that give none."""
    table = read_table(path, ["file", "specimen"])
    columns = map(table.column, ["file", "specimen", "label", "group", "hammer_channel", "sample_rate_hz", "source"])
    specimens: dict[str, Specimen] = {}
    sides = [table.column(name) for name in ("length_mm", "width_mm", "height_mm")]
    owners: dict[Path, str] = {}
    for row, (file, name, label, group, hammer, rate, source) in enumerate(zip(*columns, strict=True)):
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
        specimen.size_mm = _size_mm(table, row, [side[row] for side in sides]) or specimen.size_mm
        own = Hints(
            _hammer_channel(table, row, hammer, hints.hammer_channel),
            _rate_hz(table, row, rate) or hints.sample_rate_hz,
            hints.variables,
        )
        specimen.takes.append(Take(recording, own, simulated=source.casefold() == "simulated"))
    require_one_spelling(path, (specimen.label for specimen in specimens.values() if specimen.label))
    return list(specimens.values())


def read_specimens(paths: Sequence[Path], hints: Hints) -> list[Specimen]:
    """Read specimens from manifests and recordings. A recording given by itself is one specimen."""
    specimens = []
    stems = Counter(path.stem for path in paths)
    for path in paths:
        if looks_like_table(path, ["file", "specimen"]):
            specimens += read_manifest(path, hints)
        else:
            specimens.append(Specimen(path.stem if stems[path.stem] == 1 else str(path), takes=[Take(path, hints)]))
    return specimens


def _size_mm(table: Table, row: int, cells: list[str]) -> SizeMm | None:
    try:
        return msgspec.convert(cells, SizeMm, strict=False) if any(cells) else None
    except msgspec.ValidationError:
        raise table.error(row, f"the size is {cells}. Give three numbers in millimetres, or leave all blank.") from None


def _rate_hz(table: Table, row: int, cell: str) -> float | None:
    if cell and not re.fullmatch(r"[1-9]\d*(\.(\d{1,2}|\d{4,}))?(e\+?\d)?", cell):
        raise table.error(row, f"sample_rate_hz is {cell!r}. Write it in hertz with no separators, such as 48000.")
    return float(cell) if cell else None


def _agreed(table: Table, row: int, column: str, earlier: str | None, cell: str) -> str | None:
    if earlier and cell and cell != earlier:
        raise table.error(row, f"the {column} is {cell!r}, but {earlier!r} on this specimen's earlier rows. Pick one.")
    return earlier or cell or None


def _hammer_channel(table: Table, row: int, cell: str, given: int | None) -> int | None:
    if not cell:
        return given
    if not re.fullmatch(r"\d+([.,]0*)?(e\+?0+)?", cell, re.IGNORECASE):
        raise table.error(row, f"hammer_channel is {cell!r}. Give a channel number, counting from 0, or a blank.")
    channel = int(float(cell.replace(",", ".")))
    if given not in (None, channel):
        raise table.error(row, f"hammer_channel is {cell}, but {given} was asked for. Drop one of the two.")
    return channel


def write_manifest(path: Path, rows: Iterable[tuple[str, str, str | None, int | None, str]]) -> None:
    """Write a manifest whose rows are each a file, a specimen, a label, a hammer channel and a source."""
    write_table(path, ["file", "specimen", "label", "hammer_channel", "source"], rows)
