"""The table of lots, for a spreadsheet."""

from collections.abc import Sequence

from edge.plant.lab.lots import StoredLot
from edge.plant.lab.wording import result_text, unit_text, why
from models.assay.contract import Contract
from models.files.tables import column_key


def lot_table(lots: Sequence[StoredLot], contract: Contract | None) -> tuple[list[str], list[list[object]]]:
    """Each property is the lot's mean, in a column for each unit. One such as `<0.01` stays text."""
    columns: dict[tuple[str, str], str] = {}
    found = []
    for lot in lots:
        if not (graded := lot.graded):
            continue
        means: dict[tuple[str, str], object] = {}
        for name, summary in graded.summaries.items():
            is_exact = summary.mean.low == summary.mean.high
            if (mean := summary.value if is_exact else result_text(lot, name)) != "":
                unit = unit_text(lot, contract, name)
                columns.setdefault(key := (column_key(name), unit), f"{name} ({unit})" if unit not in name else name)
                means[key] = mean
        facts = [graded.name, graded.grade, lot.listed.last_day, len(graded.samples), graded.tonnes]
        found.append((facts, means, " ".join(why(lot, contract))))
    header = ["Lot", "Grade", "Date", "Samples", "Tonnes", *columns.values(), "Reason"]
    return header, [[*facts, *map(means.get, columns), reason] for facts, means, reason in found]
