"""Labels from the saw line. Each is tied to the results that it was given for, and none is ever overwritten."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from edge.plant.store import SPELT_AS, Store
from edge.protocol.messages import Result, utc_text
from edge.protocol.retests import composed, doubt_about, visits
from models.errors import did_you_mean
from models.files.tables import Table, read_table, require_one_spelling


@dataclass(frozen=True)
class Labelling:
    label: str
    file: str
    time: str


def history(store: Store, visit: list[Result]) -> list[Labelling]:
    """Oldest first. A later block with the same ID does not inherit these."""
    query = f"SELECT result, label, file, time FROM labels WHERE {SPELT_AS} ORDER BY number"
    own = {result.id for result in visit}
    rows = store.database.execute(query, (store.spellings(visit[0].specimen),))
    return [Labelling(*row) for result, *row in rows if result in own]


def label_of(store: Store, visit: list[Result]) -> str | None:
    found = history(store, visit)
    return found[-1].label if found else None


@dataclass
class Plan:
    """`changes` has a specimen, one of its results and a label. `findings` are for a person to read first."""

    file: str
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    findings: list[tuple[int, str, str, str]] = field(default_factory=list)
    unchanged: int = 0

    def apply(self, store: Store) -> None:
        with store.database:
            rows = [(*change, self.file, utc_text()) for change in self.changes]
            store.database.executemany(
                "INSERT INTO labels (specimen, result, label, file, time) VALUES (?,?,?,?,?)", rows
            )


def plan_import(store: Store, path: Path) -> Plan:
    table, plan = read_table(path, ["specimen", "label"]), Plan(path.name)
    require_one_spelling(path, table.column("label"))
    claims: defaultdict[str, list[tuple[int, str, list[Result]]]] = defaultdict(list)
    padded = _ids_by_number(store)
    # A sheet with any leading zero in it has not lost them.
    keeps_zeros = any(re.fullmatch(r"0\d+", cell) for cell in table.column("specimen"))
    for row, (specimen, label, day) in enumerate(zip(*map(table.column, ["specimen", "label", "tested"]), strict=True)):
        if not label:
            continue
        blocks = [visit for visit in visits(store.results_of(specimen)) if _covers(visit, table, row, day)]
        twins = [other for other in padded.get(specimen.lstrip("0"), []) if len(other) > len(specimen)]
        if twins and (not blocks or not keeps_zeros):
            problem = (
                "zeros",
                f"Skipped. It may be {' or '.join(twins)} with its leading zeros dropped; format the column as text.",
            )
        elif not blocks:
            problem = "unmatched", "Skipped. No result has this ID" + f" on {day}" * bool(day) + "."
        elif len(blocks) > 1:
            days = ", ".join(visit[0].time[:10] for visit in blocks)
            problem = "re-used", f"Skipped. It was tested on {days}; say which in a column named tested."
        elif doubt := doubt_about(blocks[0]):
            problem = "two blocks", f"Skipped. Two blocks may share this ID: {doubt}. Label its tests in an export."
        else:
            claims[blocks[0][0].id].append((table.lines[row], label, blocks[0]))
            continue
        plan.findings.append((table.lines[row], specimen, *problem))
    known = {label for (label,) in store.database.execute("SELECT DISTINCT label FROM labels")}
    for rows in claims.values():
        _weigh(plan, store, rows, known)
    plan.findings.sort()
    return plan


def _weigh(plan: Plan, store: Store, rows: list[tuple[int, str, list[Result]]], known: set[str]) -> None:
    (line, label, visit), labels = rows[0], sorted({label for _, label, _ in rows})
    specimen, earlier = visit[0].specimen, [each.label for each in history(store, visit)]
    if len(labels) > 1:
        plan.findings.append((line, specimen, "conflict", f"Skipped. This file says both {' and '.join(labels)}."))
        return
    if earlier[-1:] == [label]:
        plan.unchanged += 1
        return
    if earlier:
        undoing = " That undoes a correction: is this an old file?" * (label in earlier)
        plan.findings.append((line, specimen, "conflict", f"It was {earlier[-1]}, and becomes {label}.{undoing}"))
    if label not in known:
        plan.findings.append(
            (line, specimen, "new class", f"{label!r} has not been used before.{did_you_mean(label, known)}")
        )
        known.add(label)
    plan.changes.append((composed(specimen), visit[0].id, label))


def _ids_by_number(store: Store) -> dict[str, list[str]]:
    found = defaultdict(list)
    for (specimen,) in store.database.execute(
        "SELECT DISTINCT specimen FROM results WHERE specimen >= '0' AND specimen < '1'"
    ):
        if specimen.isdecimal():
            found[specimen.lstrip("0")].append(specimen)
    return found


def _covers(visit: list[Result], table: Table, row: int, day: str) -> bool:
    if not day:
        return True
    try:
        given = date.fromisoformat(day[:10])
    except ValueError:
        raise table.error(row, f"tested is {day!r}. Write the date as YYYY-MM-DD.") from None
    days = [date.fromisoformat(result.time[:10]) for result in visit]
    return min(days) <= given <= max(days)
