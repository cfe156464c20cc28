"""Manifests: which recordings belong to which specimen, and what is known about it."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from models.errors import InputError
from models.files.recordings import Hints, Recording, parse_channels, read_recording
from models.files.scans import read_scan
from models.files.tables import Table, looks_like_table, read_table, require_one_spelling, unmerge
from models.impact.hit import Hit
from models.impact.lengths import decimal_mark, find_measure, length_unit, split_header
from models.impact.pick import Pick
from models.impact.reasons import Reason, refusal
from models.impact.sizes import SIDES, read_size, size_text
from models.physics.shape import Shape, SizeMm, shape_of

NO_HINTS = Hints()
# Blocks for one rig differ by far less than this, and centimetres differ from millimetres by more.
MAX_SIZE_RATIO = 6


@dataclass(frozen=True)
class Scan:
    """A block's scan, which is read once, when it is first needed."""

    path: Path
    size_mm: SizeMm | None = None

    @cached_property
    def outcome(self) -> Shape | Reason:
        try:
            return read_scan(self.path, self.size_mm)
        except InputError as error:
            return refusal("bad scan", str(error).removesuffix("."))


@dataclass(frozen=True)
class Take:
    """A recording, with what the file itself may not say."""

    path: Path
    hints: Hints
    simulated: bool = False
    from_station: bool = False
    place: int = 1
    scan: Scan | None = None

    def recording(self) -> Recording:
        recording = read_recording(self.path, self.hints)
        simulated = self.simulated or recording.whole.simulated
        whole = replace(recording.whole, simulated=simulated, place=self.place)
        if self.scan and isinstance(self.scan.outcome, Reason):
            # Whatever checks hits then leaves this block out, says why, and goes on to the next.
            whole = replace(whole, recorder_fault=self.scan.outcome)
        return replace(recording, whole=whole)

    def hits(self) -> list[Hit]:
        return self.recording().hits()

    def picking(self, usual: Pick) -> "Take":
        # A station's own hits are already in its model's order.
        return self if self.from_station else replace(self, hints=replace(self.hints, usual=usual))


@dataclass
class Specimen:
    id: str
    label: str | None = None
    group: str | None = None
    takes: list[Take] = field(default_factory=list)
    size_mm: SizeMm | None = None
    scan: Scan | None = None

    @property
    def block_shape(self) -> Shape | None:
        """The scan's shape, or else the taped box. A block whose scan is refused has none, and its hits are refused."""
        if not self.scan:
            return shape_of(self.size_mm)
        return self.scan.outcome.taped_as(self.size_mm) if isinstance(self.scan.outcome, Shape) else None

    def hits(self) -> Iterator[Hit]:
        for take in self.takes:
            yield from take.hits()

    def picking(self, usual: Pick) -> "Specimen":
        """The specimen as a model with this pick reads it. Channels that the user names for it come first."""
        return replace(self, takes=[take.picking(usual) for take in self.takes])


def read_manifest(path: Path, hints: Hints = NO_HINTS) -> list[Specimen]:
    """Read the specimens, in the order of their first rows. `hints` are for rows that give none."""
    table = read_table(path, ["file", "specimen"])
    unmerge(table)
    columns = map(table.column, ["file", "specimen", "label", "group", "hammer_channel", "sample_rate_hz", "source"])
    specimens: dict[str, Specimen] = {}
    sizes, picks, scans, places = _sizes(table), *map(table.column, ["channels", "scan", "place"])
    owners: dict[Path, str] = {}
    for row, (file, name, label, group, hammer, rate, source) in enumerate(zip(*columns, strict=True)):
        if not file or not name:
            raise table.error(row, f"the {'specimen' if file else 'file'} is blank. Fill it in or delete the row.")
        recording = _beside(path, file)
        if not recording.is_file():
            raise table.error(row, f"there is no file {recording}. Paths are absolute or relative to the manifest.")
        if recording in owners:
            raise table.error(row, f"{file} is already listed, under {owners[recording]!r}. Remove one row.")
        owners[recording] = name
        specimen = specimens.setdefault(name, Specimen(name))
        specimen.label = _agreed(table, row, "label", specimen.label, label)
        specimen.group = _agreed(table, row, "group", specimen.group, group)
        specimen.size_mm = _agreed_size(table, row, specimen.size_mm, sizes[row])
        if scans[row]:
            scan = _beside(path, scans[row])
            _agreed(table, row, "scan", str(specimen.scan.path) if specimen.scan else None, str(scan))
            specimen.scan = Scan(scan)
        own = replace(
            hints,
            hammer_channel=_hammer_channel(table, row, hammer, hints.hammer_channel),
            channels=_channels(table, row, picks[row], hints.channels),
            manifest_rate_hz=_rate_hz(table, row, rate),
        )
        kind, place = source.casefold(), _place(table, row, places[row])
        specimen.takes.append(Take(recording, own, kind == "simulated", kind in ("live", "replay"), place))
    for specimen in specimens.values():
        if specimen.scan:  # the size may stand on any of its rows
            specimen.scan = Scan(specimen.scan.path, specimen.size_mm)
            specimen.takes = [replace(take, scan=specimen.scan) for take in specimen.takes]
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


def _beside(manifest: Path, cell: str) -> Path:
    # Manifests that were written on Windows come with its separator.
    return (manifest.parent / cell.replace("\\", "/")).resolve()


def _place(table: Table, row: int, cell: str) -> int:
    if not (whole := re.fullmatch(r"([1-9][0-9]{0,2})([.,]0*)?", cell or "1")):
        raise table.error(row, f"place is {cell!r}. Count the rig's hammer places from 1, or leave it blank.")
    return int(whole[1])


def _sizes(table: Table) -> list[SizeMm | None]:
    """Each row's size, if it gives one."""
    headers = [_side_header(table, side) for side in SIDES]
    if missing := [side for side, header in zip(SIDES, headers, strict=True) if not header]:
        if any(map(table.has, SIDES)) or len(missing) == 1:
            raise InputError(f"{table.path} gives only part of a size. Add {' and '.join(missing)}.")
        return [None] * len(table.rows)
    columns, units = list(map(table.column, headers)), [split_header(header)[1] for header in headers]
    mark = decimal_mark(chain(*columns))
    sizes = [_size_mm(table, row, cells, units, mark) for row, cells in enumerate(zip(*columns, strict=True))]
    longest_mm = {row: max(size) for row, size in enumerate(sizes) if size}
    usual_mm = statistics.median_high(longest_mm.values() or [0])
    for row, side_mm in longest_mm.items():
        if not 1 / MAX_SIZE_RATIO < side_mm / usual_mm < MAX_SIZE_RATIO:
            raise table.error(
                row,
                f"the longest side is {side_mm:g} mm, and on other rows about {usual_mm:g} mm. If it is in cm or "
                "metres, write its unit. If both are right, list the two kinds of block in manifests of their own.",
            )
    return sizes


def _side_header(table: Table, side: str) -> str:
    """A side's column, or a blank. A bare `length` may be a recording's, so its header or cells must name a unit."""
    header = table.length_column(side) or ""
    measures = filter(None, map(find_measure, table.column(header) if header else []))
    return header if split_header(header)[1] or any(length_unit(each.unit) for each in measures) else ""


def _size_mm(table: Table, row: int, cells: Sequence[str], units: Sequence[str], mark: str) -> SizeMm | None:
    if any(cells) and not all(cells):
        raise table.error(row, f"{SIDES[cells.index('')]} is blank. Give all three sides, or none.")
    try:
        return read_size(cells, units, mark) if any(cells) else None
    except InputError as error:
        raise table.error(row, str(error)) from None


def _agreed_size(table: Table, row: int, earlier: SizeMm | None, size_mm: SizeMm | None) -> SizeMm | None:
    if earlier and size_mm:
        _agreed(table, row, "size", size_text(earlier), size_text(size_mm))
    return earlier or size_mm


def _rate_hz(table: Table, row: int, cell: str) -> float | None:
    if cell and not re.fullmatch(r"[1-9]\d*(\.(\d{1,2}|\d{4,}))?(e\+?\d)?", cell):
        raise table.error(row, f"sample_rate_hz is {cell!r}. Write it in hertz with no separators, such as 48000.")
    return float(cell) if cell else None


def _agreed(table: Table, row: int, column: str, earlier: str | None, cell: str) -> str | None:
    if earlier and cell and cell != earlier:
        raise table.error(row, f"the {column} is {cell!r}, but {earlier!r} on this specimen's earlier rows. Pick one.")
    return earlier or cell or None


def _channels(table: Table, row: int, cell: str, given: tuple[int, ...]) -> tuple[int, ...]:
    try:
        channels = parse_channels(cell) if cell else given
    except InputError as error:
        raise table.error(row, str(error)) from None
    if given not in ((), channels):
        raise table.error(row, f"channels is {cell!r}, but --channels asks for others. Drop one of the two.")
    return channels


def _hammer_channel(table: Table, row: int, cell: str, given: int | None) -> int | None:
    if not cell:
        return given
    if not re.fullmatch(r"\d+([.,]0*)?(e\+?0+)?", cell, re.IGNORECASE):
        raise table.error(row, f"hammer_channel is {cell!r}. Give a channel number, counting from 0, or a blank.")
    channel = int(float(cell.replace(",", ".")))
    if given not in (None, channel):
        raise table.error(row, f"hammer_channel is {cell}, but {given} was asked for. Drop one of the two.")
    return channel
