"""Keeps every assay, and settles which one counts for each sample. The caller commits."""

import hashlib
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from edge.plant.store.store import Store
from edge.protocol.assay_results import AssayResult, Cell
from edge.protocol.messages import utc_text
from edge.protocol.specimen_ids import composed, specimen_key
from models.assay.unit_names import factor, variable_key

Outcome = Literal["new", "retest", "regraded", "known", "outdated", "withdrawn"]
"""The first three now count. `outdated` and `withdrawn` do not, because a later assay or a person said otherwise."""
Action = Literal["withdraw", "restore"]


class Added(NamedTuple):
    result: AssayResult
    outcome: Outcome


class _Sample(NamedTuple):
    assay: int
    day: str
    time: str
    sent: str
    line: int
    is_withdrawn: bool


def add_assay(store: Store, lab: str, payload: bytes, may_be_late: bool = True) -> Added:
    """Store a graded row, and the checks that came with it. Raises ValueError if it is malformed.

    Only what came through the broker `may_be_late`, and is put in order by the time of its grading.
    """
    row = msgspec.json.decode(payload, type=AssayResult)
    try:
        time = utc_text(datetime.fromisoformat(row.time).astimezone(UTC))
    except OverflowError as error:
        raise ValueError("its time is out of range") from error
    for check in row.checks:
        _add(store, lab, check, msgspec.json.encode(check), time, may_be_late)
    return Added(row, _add(store, lab, row, payload, time, may_be_late))


def _add(store: Store, lab: str, result: AssayResult, body: bytes, time: str, may_be_late: bool) -> Outcome:
    execute, key, day = store.database.execute, _key(lab, result), _day(result)
    digest = hashlib.sha256(lab.encode() + body).hexdigest()
    if execute("SELECT 1 FROM assays WHERE digest = ?", (digest,)).fetchone():
        return "known"
    found = execute(f"SELECT {', '.join(_Sample._fields)} FROM samples WHERE key = ?", (key,)).fetchone()
    sample, is_on_record = found and _Sample(*found), False
    outcome: Outcome = "new"
    if sample:
        rows = execute("SELECT number, CAST(body AS BLOB) FROM assays WHERE key = ?", (key,))
        history = {number: each for number, stored in rows if (each := decoded(stored))}
        outcome, is_on_record = _outcome(result, sample, history, may_be_late and time < sample.time)
    if outcome == "known":  # so that a regrade from before this one is seen to be late
        execute("UPDATE samples SET time = max(time, ?) WHERE key = ?", (time, key))
    if is_on_record:
        return outcome
    number = execute(
        "INSERT INTO assays (lab, sample, lot, day, grade, digest, body, key) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (lab, result.id, result.lot and composed(result.lot), day, result.grade, digest, body, key),
    ).lastrowid
    if outcome in ("new", "retest", "regraded"):
        place = (sample.sent, sample.line) if outcome == "regraded" else (time, result.line)
        _make_current(store, key, number, result, time, place)
    return outcome


def _outcome(
    result: AssayResult, sample: _Sample, history: dict[int, AssayResult], is_late: bool
) -> tuple[Outcome, bool]:
    """What an assay means for a sample that has some already, and whether it is one of those on record."""
    current = history.get(sample.assay)
    ignored: Outcome = "withdrawn" if sample.is_withdrawn else "outdated"
    if current and _is_same_assay(result, current):
        if sample.is_withdrawn:
            return "withdrawn", True
        if is_late or _content(result) == _content(current) or _facts(result) < _facts(current):
            return "known", True
        return "regraded", False
    if any(each.repeat == result.repeat and _is_same_assay(result, each) for each in history.values()):
        return ignored, True
    day = _day(result)
    if day and sample.day and day != sample.day and not sample.is_withdrawn:
        corrects_the_day = current and _has_same_values(result, current) and not is_late
        return "retest" if day > sample.day or corrects_the_day else "outdated", False
    return ignored if is_late or "" < day < sample.day else "retest", False


def _cells(result: AssayResult) -> dict[str, set[Cell]]:
    """By name, less any unit in it, since a contract spells the names in its own way."""
    found: dict[str, set[Cell]] = {}
    for name, cell in result.cells().items():
        found.setdefault(variable_key(name), set()).add(cell)
    return found


def _has_same_values(one: AssayResult, other: AssayResult) -> bool:
    """In the columns that both have, since an earlier release or another contract sends other columns."""
    own, others = _cells(one), _cells(other)
    shared = own.keys() & others.keys()
    return bool(shared) and all(own[name] == others[name] for name in shared)


def _is_same_assay(one: AssayResult, other: AssayResult) -> bool:
    pairs = [(one.known_day, other.known_day), (one.tonnes, other.tonnes), (one.batch, other.batch)]
    if any(factor(unit, other.units.get(name, unit)) != 1 for name, unit in one.units.items()):
        return False
    return all(None in pair or pair[0] == pair[1] for pair in pairs) and _has_same_values(one, other)


def _facts(result: AssayResult) -> set[str | int]:
    """The variables that the assay has, and which of day, tonnes and batch it gives."""
    given = (place for place, fact in enumerate((result.known_day, result.tonnes, result.batch)) if fact is not None)
    return {*_cells(result), *given}


def _content(result: AssayResult) -> AssayResult:
    return replace(result, time="", date=None, day=result.known_day, line=0, repeat=0, checks=[])


def _day(result: AssayResult) -> str:
    return str(result.known_day or "")


def _lot_key(result: AssayResult) -> str:
    return specimen_key(result.lot or "")


def _key(lab: str, result: AssayResult) -> str:
    """The key under which a sample's assays are kept. An ID with no lot may be used again on another day."""
    parts: list[object] = [_lot_key(result)] if _lot_key(result) else ["", lab, _day(result)]
    if result.kind != "sample":
        # Checks share their names, so only a named batch shows that one corrects another.
        parts += [result.kind, _day(result), result.repeat, result.batch or sorted(result.cells().items())]
    return "\x1f".join(map(str, [*parts, result.id]))


def _make_current(
    store: Store, key: str, number: int | None, result: AssayResult, time: str, place: tuple[str, int]
) -> None:
    lot_key = _lot_key(result)
    store.database.execute(
        "INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)",
        (key, number, lot_key, result.kind, _day(result), specimen_key(result.batch or ""), time, *place),
    )
    if lot_key and result.kind == "sample":
        store.database.execute(
            "INSERT INTO lots SELECT ?1, ?2, coalesce((SELECT min(day) FROM samples WHERE kind = 'sample' AND "
            "lot_key = ?1 AND day > ''), ''), max(day), ?3 FROM samples WHERE kind = 'sample' AND lot_key = ?1 "
            "ON CONFLICT DO UPDATE SET first_day = excluded.first_day, last_day = excluded.last_day, latest = ?3",
            (lot_key, composed(result.lot or ""), number),
        )


def decide_on_assay(store: Store, number: int, action: Action, person: str, comment: str = "") -> bool:
    """Withdraw the assay that counts for a sample, or make one count again. False if the sample has moved on."""
    execute, time = store.database.execute, utc_text()
    found = execute(
        "SELECT key, assay = number AND NOT is_withdrawn, CAST(body AS BLOB) FROM assays JOIN samples USING (key) "
        "WHERE number = ?",
        (number,),
    ).fetchone()
    key, counts, body = found or (None, None, b"")
    if action == "withdraw" and counts:
        execute("UPDATE samples SET is_withdrawn = 1, time = max(time, ?) WHERE key = ?", (time, key))
    elif action == "restore" and key and not counts and (result := decoded(body)):
        _make_current(store, key, number, result, time, (result.time, result.line))
    else:
        return False
    execute("INSERT INTO sample_decisions VALUES (NULL, ?, ?, ?, ?, ?)", (number, action, person, comment, time))
    return True


def decoded(body: bytes) -> AssayResult | None:
    """None if the record is damaged."""
    try:
        return msgspec.json.decode(body, type=AssayResult)
    except ValueError:
        return None
