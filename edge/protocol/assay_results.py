"""The message for one graded assay row."""

import datetime
import hashlib
import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from edge.protocol.messages import EVERY_STATION, topic, utc_text
from models.assay.grading import Grading, ungraded
from models.assay.samples import Kind, Samples
from models.assay.unit_names import split_unit
from models.errors import InputError
from models.files.tables import column_key

# A collector leaves an empty receipt here, retained. It tells a lab that this plant confirms the rows that it stores.
COLLECTOR_NOTICE_TOPIC = topic(EVERY_STATION, "receipt")


class Cell(NamedTuple):
    """One value as the lab wrote it. Half the limit stands for `<0.01`. A blank has no value, and nor has `<LOD`."""

    value: float | None = None
    is_below: bool = False
    is_above: bool = False


class OtherAssays(msgspec.Struct, frozen=True, omit_defaults=True):
    """The columns that the grade does not depend on. The fields are like those of the row itself."""

    values: dict[str, float] = {}
    missing: list[str] = []
    below_limit: list[str] = []
    above_limit: list[str] = []


class AssayResult(Grading, frozen=True, kw_only=True):
    """On `assay`, at QoS 1. `id` is the sample's. `date` is the lab's, as its table has it, and `day` is how that was
    understood. `time` is when the table was graded. `values` holds what the model was given, and lacks the variables
    that are `missing`. `model` is `none` for a row graded by contract limits alone.

    `in_percent` names the cells that say %. `repeat` counts the earlier rows of the table that this one could be taken
    for. The lab's blanks, standards and duplicates travel only among the `checks` of the table's rows, each with its
    `kind`. A duplicate names its `original`."""

    version: Literal[1] = 1
    model: str
    time: str
    lot: str | None = None
    date: str | None = None
    values: dict[str, float] = {}
    day: datetime.date | None = None
    tonnes: float | None = None
    batch: str | None = None
    units: dict[str, str] = {}
    in_percent: list[str] = []
    others: OtherAssays = OtherAssays()
    line: int = 0
    repeat: int = 0
    kind: Kind = "sample"
    original: str | None = None
    checks: list["AssayResult"] = []

    @property
    def known_day(self) -> datetime.date | None:
        """With no `day`, only a date such as 2027-01-31 counts, since it cannot be misread."""
        with suppress(ValueError):
            return self.day or datetime.datetime.fromisoformat(self.date or "").date()
        return None

    def unit_of(self, name: str) -> str:
        """As its table, its name or its cell stated it, or else empty."""
        return self.units.get(name) or split_unit(name)[1] or "%" * (name in self.in_percent)

    def cells(self) -> dict[str, Cell]:
        return {
            name: Cell(part.values.get(name), name in part.below_limit, name in part.above_limit)
            for part in (self, self.others)
            for name in (*part.values, *part.missing)
        }


def receipt_name(message: bytes) -> str:
    """What stands for a stored row among the `results` of its lab's receipt."""
    return hashlib.sha256(message).hexdigest()[:32]


def assay_messages(model_name: str, samples: Samples, gradings: list[Grading], graded: list[str]) -> list[bytes]:
    """A message for each row. `graded` names the variables that the gradings were made from."""
    if not samples.id_column or not all(samples.ids):
        raise InputError(
            "Every row needs a sample ID to be published or stored. Name the column with --id, and fill any blanks."
        )
    time, checks = utc_text(), samples.checks
    results = list(_results(samples, gradings, graded, model_name, time))
    own = list(_results(checks, ungraded(checks), checks.variables, model_name, time)) if checks else []
    # Spread over the rows, so that no message grows large.
    return [msgspec.json.encode(replace(result, checks=own[row :: len(results)])) for row, result in enumerate(results)]


def _results(
    samples: Samples, gradings: list[Grading], graded: list[str], model: str, time: str
) -> Iterator[AssayResult]:
    names, keys, seen = samples.variables, set(map(column_key, graded)), Counter[object]()
    others = {name for name in names if column_key(name) not in keys}
    tonnes = [] if samples.tonnes is None else samples.tonnes.tolist()
    texts = (samples.lots, samples.dates, samples.batches, samples.originals)
    for row, (grading, flags) in enumerate(zip(gradings, ungraded(samples), strict=True)):
        lot, date, batch, original = (each[row] or None if each else None for each in texts)
        day = samples.days[row] if samples.days else None
        values = {name: it for name, it in zip(names, samples.values[row].tolist(), strict=True) if not math.isnan(it)}
        kind = samples.kinds[row] if samples.kinds else "sample"
        seen[likeness := (grading.id, kind, lot, day, batch, *(values.items() if kind == "sample" else ()))] += 1
        marked = (flags.missing, flags.below_limit, flags.above_limit)
        yield AssayResult(
            **msgspec.structs.asdict(grading),
            model=model,
            time=time,
            lot=lot,
            date=date,
            values={name: value for name, value in values.items() if name not in others},
            day=day,
            tonnes=tonnes[row] if tonnes and not math.isnan(tonnes[row]) else None,
            batch=batch,
            units=samples.units,
            in_percent=[] if samples.in_percent is None else list(compress(names, samples.in_percent[row])),
            others=OtherAssays(
                {name: value for name, value in values.items() if name in others},
                *([name for name in each if name in others] for each in marked),
            ),
            line=samples.lines[row] if samples.lines else 0,
            repeat=seen[likeness] - 1,
            kind=kind,
            original=original,
        )
