"""Exports a station's or the plant's records: results as a table, and hits as a set to train on."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.protocol.messages import Result
from edge.protocol.retests import split_by_block
from edge.protocol.specimen_ids import composed
from edge.reports.exported_hits import MANIFEST_COLUMNS, ExportedHits
from models.errors import InputError
from models.files.table_writer import write_table
from models.impact.hit import Hit
from models.impact.sizes import SIDES

RESULT_COLUMNS = [
    "specimen", "verdict", "reason", "label", "probability", "wave_speed_ratio", "attempt", "time",
    "clock_synchronised", "station", "source", "model", "journal", "seq", "id", *SIDES, "wave_speed_m_s", "misfit",
]  # fmt: skip
STONE_COLUMNS = [
    "crack_x_mm", "crack_y_mm", "crack_z_mm", "crack_area_m2", "crack_kind", "crack_crosses", "saleable_m3",
]  # fmt: skip


@dataclass(frozen=True)
class Records:
    """A station's journal or the plant's store. `by_specimen` gives each ID's results, in the order of its tests.

    `damaged` names what could not be read so far. Only the store knows a block's `standing`, and what is in it:
    `stone` gives the values of STONE_COLUMNS.
    """

    by_specimen: Callable[[], Iterable[list[Result]]]
    hit: Callable[[str, str], Hit | None]
    damaged: Collection[str]
    label: Callable[[list[Result]], str | None] = lambda _: None
    standing: Callable[[list[Result]], str] | None = None
    stone: Callable[[list[Result]], Sequence[object]] | None = None


def result_row(result: Result) -> list[object]:
    label, probability = result.guess or (None, None)
    derived: dict[str, object] = {"label": label, "probability": probability, "specimen": composed(result.specimen)}
    derived.update(zip(SIDES, result.size_mm or [None] * len(SIDES), strict=True))
    return [derived[column] if column in derived else getattr(result, column) for column in RESULT_COLUMNS]


def export(records: Records, folder: Path, sources: Collection[str], station: str | None = None) -> str:
    """Write the folder, and return a summary for the user. `sources` applies to the manifest alone."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and labels typed into it could be lost. Name a new folder.")
    (folder / "hits").mkdir()
    columns = [RESULT_COLUMNS[0], *["standing"] * bool(records.standing), *RESULT_COLUMNS[1:], "finding"]
    columns += STONE_COLUMNS if records.stone else []
    hits = ExportedHits(folder, records.hit, sources, station)
    write_table(folder / "results.csv", columns, _export_blocks(records, hits, station))
    write_table(folder / "manifest.csv", MANIFEST_COLUMNS, hits.rows)
    return (
        f"Wrote results.csv and manifest.csv in {folder}, with {hits.summary}"
        + listing("IDs that two blocks may share, whose tests are listed apart and unlabelled", hits.doubtful)
        + listing("Damaged", records.damaged)
    )


def _export_blocks(records: Records, hits: ExportedHits, station: str | None) -> Iterator[list[object]]:
    """Add each block to `hits`, and yield its rows for the table of results."""
    for own in records.by_specimen():
        for block in (blocks := split_by_block(own)):
            hits.add_block(block, finding := records.label(block), shares_its_id=len(blocks) > 1)
            standing = [records.standing(block)] if records.standing else []
            stone = records.stone(block) if records.stone else ()
            for specimen, *rest in (result_row(each) for each in block if station in (None, each.station)):
                yield [specimen, *standing, *rest, finding, *stone]


def listing(heading: str, names: Collection[str]) -> str:
    """Lines to append to a summary, if there are any names."""
    return "\n  ".join([f"\n{heading}: {len(names)}.", *sorted(names)]) if names else ""
