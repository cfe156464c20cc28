"""Writes blocks' hits and scans into a folder, and lists them as a manifest that `train` takes as it is."""

import math
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from edge.protocol.messages import Result
from edge.protocol.pass_rules import SLIPS
from edge.protocol.retests import doubt_about
from edge.protocol.specimen_ids import composed
from models.files.audio import write_hit
from models.files.scans import SHAPE_SUFFIX, write_shape
from models.impact.hit import Hit
from models.impact.reasons import MIXED_UP
from models.impact.sizes import SIDES
from models.physics.shape import Shape, SizeMm

MANIFEST_COLUMNS = ["file", "specimen", "label", "group", "hammer_channel", "source", *SIDES, "scan", "place"]
OTHER_SOURCE, NOT_STORED, MIXED = "from other sources", "damaged, or no longer or not yet stored", "mixed up"
SLIPPED, RESIZED = "with a slip in size or sensors", "with a size that a later test changed"
SAME_SIDE_SHARE = 0.02  # two tapings of one side agree within this


@dataclass
class ExportedHits:
    """`rows` are the manifest's, and `doubtful` names the blocks whose tests may be of two blocks."""

    folder: Path
    read_hit: Callable[[str, str], Hit | None]
    sources: Collection[str]
    station: str | None
    rows: list[list[object]] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    _specimens: int = 0
    _labelled: int = 0
    _left_out: Counter[str] = field(default_factory=Counter)
    _other_sources: set[str] = field(default_factory=set)

    def add_block(self, tests: list[Result], label: str | None, shares_its_id: bool) -> None:
        specimen = composed(tests[0].specimen)
        name = f"{specimen} ({tests[0].time[:10]})" if shares_its_id else specimen
        if not doubt_about(tests):
            self._add_specimen(name, specimen, label, tests)
            return
        self.doubtful.append(repr(name))
        for number, test in enumerate(tests, 1):
            self._add_specimen(f"{name} (test {number}, {test.verdict})", specimen, None, [test])

    @property
    def summary(self) -> str:
        reasons = OTHER_SOURCE, NOT_STORED, MIXED, SLIPPED, RESIZED
        left_out = ", ".join(f"{self._left_out[reason]} {reason}" for reason in reasons if self._left_out[reason])
        sentences = [f"{len(self.rows)} hits, {self._labelled} of them labelled."]
        if left_out:
            sentences.append(f"Hits left out: {left_out}.")
        for source in sorted(self._other_sources):
            sentences.append(f"For the {source} hits, export to a new folder with --source {source}.")
        return " ".join(sentences)

    def _add_specimen(self, name: str, group: str, label: str | None, tests: list[Result]) -> None:
        self._specimens += 1
        own = [test for test in tests if self.station in (None, test.station)]
        counted = [(test, hit.id) for test in own for hit in test.hits if hit.role == "counted"]
        trusted = [test for test, _ in counted if test.source in self.sources and test.reason_code not in SLIPS]
        # A manifest gives a block one size and one scan, and the latest are the likeliest to be right.
        size_mm = next((test.size_mm for test in reversed(trusted) if test.size_mm), None)
        shape = next((test.shape.taped_as(size_mm) for test in reversed(trusted) if test.shape), None)
        scan = self._write_scan(shape) if shape else None
        for test, hit_id in counted:
            if test.source not in self.sources:
                self._left_out[OTHER_SOURCE] += 1
                self._other_sources.add(test.source)
            elif test.reason_code in SLIPS:
                self._left_out[MIXED if test.reason_code == MIXED_UP.code else SLIPPED] += 1
            elif _differ(test.size_mm, size_mm):
                self._left_out[RESIZED] += 1
            elif hit := self.read_hit(test.station, hit_id):
                write_hit(self.folder / (file := f"hits/{len(self.rows) + 1:07d}.wav"), hit)
                sides = size_mm or [None] * len(SIDES)
                self.rows.append([file, name, label, group, hit.hammer_channel, test.source, *sides, scan, hit.place])
                self._labelled += bool(label)
            else:
                self._left_out[NOT_STORED] += 1

    def _write_scan(self, shape: Shape) -> str:
        (self.folder / "shapes").mkdir(exist_ok=True)
        write_shape(self.folder / (file := f"shapes/{self._specimens:07d}{SHAPE_SUFFIX}"), shape)
        return file


def _differ(a: SizeMm | None, b: SizeMm | None) -> bool:
    pairs = zip(a, b, strict=True) if a and b else ()
    return not all(math.isclose(*pair, rel_tol=SAME_SIDE_SHARE) for pair in pairs)
