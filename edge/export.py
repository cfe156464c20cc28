"""Writes results as a table, and hits as a manifest that `train` takes as it is."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from edge.messages import Result
from edge.raw_hits import RawHit
from edge.visits import visits
from models.errors import InputError
from models.files.sound import write_hit
from models.files.table_writer import write_table
from models.impact.verdict import MIXED_UP

RESULT_COLUMNS = [
    "specimen", "verdict", "reason", "label", "probability", "wave_speed_ratio", "attempt", "time",
    "clock_synchronised", "station", "source", "model", "journal", "seq", "id",
]  # fmt: skip
MANIFEST_COLUMNS = ["file", "specimen", "label", "group", "hammer_channel", "source"]


@dataclass(frozen=True)
class Records:
    """A station's journal or the plant's store. `results` are in order of specimen, then time."""

    results: Callable[[], Iterable[Result]]
    raw_hit: Callable[[str, str], RawHit | None]
    label: Callable[[list[Result]], str | None] = lambda _: None


def result_row(result: Result) -> list[object]:
    probability = max(result.posterior.values(), default=None) if result.posterior else None
    return [probability if column == "probability" else getattr(result, column) for column in RESULT_COLUMNS]


def export(records: Records, folder: Path, sources: Collection[str], station: str | None = None) -> str:
    """Returns a summary for the user. `sources` applies to the manifest alone."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and labels typed into it could be lost. Name a new folder.")
    (folder / "hits").mkdir()
    write_table(
        folder / "results.csv",
        RESULT_COLUMNS,
        (result_row(each) for each in records.results() if station in (None, each.station)),
    )
    counts = dict.fromkeys(["written", "labelled", "from other sources", "no longer or not yet stored", "mixed up"], 0)

    def rows() -> Iterator[list[object]]:
        for specimen, own in groupby(records.results(), lambda result: result.specimen):
            blocks = visits(list(own))
            for visit in blocks:
                name = specimen if len(blocks) == 1 else f"{specimen} ({visit[0].time[:10]})"
                label = records.label(visit)
                for result, hit_id in _counted_hits(visit, station):
                    if result.source not in sources:
                        counts["from other sources"] += 1
                    elif result.reason == MIXED_UP:
                        counts["mixed up"] += 1
                    elif raw := records.raw_hit(result.station, hit_id):
                        counts["written"] += 1
                        counts["labelled"] += bool(label)
                        write_hit(folder / (file := f"hits/{counts['written']:07d}.wav"), raw.hit())
                        yield [file, name, label, specimen, raw.hammer_channel, result.source]
                    else:
                        counts["no longer or not yet stored"] += 1

    write_table(folder / "manifest.csv", MANIFEST_COLUMNS, rows())
    written, labelled = counts.pop("written"), counts.pop("labelled")
    left_out = ", ".join(f"{count} {reason}" for reason, count in counts.items() if count)
    summary = f"Wrote results.csv and manifest.csv in {folder}, with {written} hits, {labelled} of them labelled."
    return (
        summary
        + (f" Hits left out: {left_out}." if left_out else "")
        + " See --source." * bool(counts["from other sources"])
    )


def _counted_hits(visit: list[Result], station: str | None) -> list[tuple[Result, str]]:
    return [
        (each, hit.id)
        for each in visit
        if station in (None, each.station)
        for hit in each.hits
        if hit.role == "counted"
    ]
