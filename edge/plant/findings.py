"""Plans the import of the saw line's findings: which block each row is for, and what problems the table has."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from edge.plant.store.findings import add_findings, ids_with_leading_zeros, labels_used
from edge.plant.store.store import Store
from edge.protocol.messages import Result
from edge.protocol.retests import doubt_about, split_by_block
from models.errors import InputError, did_you_mean
from models.files.tables import Table, read_table, require_one_spelling


@dataclass
class Plan:
    """What an import would do. A change labels a result's block; a problem has a line, an ID, a kind and a text."""

    changes: list[tuple[Result, str]] = field(default_factory=list)
    problems: list[tuple[int, str, str, str]] = field(default_factory=list)
    unchanged: int = 0


def enter_finding(store: Store, block: list[Result], label: str, person: str) -> None:
    """Record what a person found in a block. The store must be open for writing."""
    if not 0 < len(label := " ".join(label.split())) <= 100:
        raise InputError("A finding is a label of 1 to 100 characters, such as sound or crack. Type one.")
    if doubt := doubt_about(block):
        raise InputError(f"Two blocks may share this ID: {doubt}. Label its tests in an export.")
    add_findings(store.database, [(block[0], label)], person=person)


def withdraw_finding(store: Store, block: list[Result], person: str) -> None:
    """Leave a block with no finding. The earlier ones stay in its history."""
    if not store.label_of(block):
        raise InputError("This block has no finding to withdraw.")
    add_findings(store.database, [(block[0], "")], person=person)


def plan_import(store: Store, path: Path) -> Plan:
    table, plan = read_table(path, ["specimen", "label"]), Plan()
    require_one_spelling(path, table.column("label"))
    claims: defaultdict[str, list[tuple[int, str, list[Result]]]] = defaultdict(list)
    padded = defaultdict(list)
    for specimen in ids_with_leading_zeros(store.database):
        padded[specimen.lstrip("0")].append(specimen)
    # A sheet with any leading zero in it has not lost them.
    keeps_zeros = any(re.fullmatch(r"0\d+", cell) for cell in table.column("specimen"))
    for row, (specimen, label, day) in enumerate(zip(*map(table.column, ["specimen", "label", "tested"]), strict=True)):
        if not label:
            continue
        blocks = [block for block in split_by_block(store.results_of(specimen)) if _covers(block, table, row, day)]
        twins = [other for other in padded.get(specimen.lstrip("0"), []) if len(other) > len(specimen)]
        if twins and (not blocks or not keeps_zeros):
            cause = f"It may be {' or '.join(twins)} with its leading zeros dropped"
            problem = "zeros", f"Skipped. {cause}; format the column as text."
        elif not blocks:
            problem = "unmatched", "Skipped. No result has this ID" + f" on {day}" * bool(day) + "."
        elif len(blocks) > 1:
            days = ", ".join(block[0].time[:10] for block in blocks)
            problem = "re-used", f"Skipped. It was tested on {days}; say which in a column named tested."
        elif doubt := doubt_about(blocks[0]):
            problem = "two blocks", f"Skipped. Two blocks may share this ID: {doubt}. Label its tests in an export."
        else:
            claims[blocks[0][0].id].append((table.lines[row], label, blocks[0]))
            continue
        plan.problems.append((table.lines[row], specimen, *problem))
    known = set(labels_used(store.database))
    for rows in claims.values():
        _weigh(plan, store, rows, known)
    plan.problems.sort()
    return plan


def _weigh(plan: Plan, store: Store, rows: list[tuple[int, str, list[Result]]], known: set[str]) -> None:
    """Add to the plan what the rows about one block come to."""
    (line, label, block), labels = rows[0], sorted({label for _, label, _ in rows})
    specimen, earlier = block[0].specimen, [each.label for each in store.findings(block)]
    if len(labels) > 1:
        plan.problems.append((line, specimen, "conflict", f"Skipped. This file says both {' and '.join(labels)}."))
        return
    if earlier[-1:] == [label]:
        plan.unchanged += 1
        return
    if earlier:
        undoing = " That undoes a correction: is this an old file?" * (label in earlier)
        plan.problems.append((line, specimen, "conflict", f"It was {earlier[-1]}, and becomes {label}.{undoing}"))
    if label not in known:
        hint = did_you_mean(label, known)
        plan.problems.append((line, specimen, "new class", f"{label!r} has not been used before.{hint}"))
        known.add(label)
    plan.changes.append((block[0], label))


def _covers(block: list[Result], table: Table, row: int, day: str) -> bool:
    if not day:
        return True
    try:
        given = date.fromisoformat(day[:10])
    except ValueError:
        raise table.error(row, f"tested is {day!r}. Write the date as YYYY-MM-DD.") from None
    days = [date.fromisoformat(result.time[:10]) for result in block]
    return min(days) <= given <= max(days)
