"""What people have asked of the trainer, and how far it has got. The page and the trainer meet only here."""

from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from edge.reports.language import translatable
from models.errors import InputError
from models.impact.verdict import Verdict

GIVEN_UP_AFTER = timedelta(minutes=10)  # a running job reports after every block
BUSY = translatable("The trainer is busy with an earlier request. Wait until that has ended.")
Kind = Literal["train", "roll out", "bring back"]


class Graded(msgspec.Struct, frozen=True):
    """One block's verdicts by the old model and the new. It `was_held_out` if neither was trained on it."""

    specimen: str
    finding: str | None
    is_cracked: bool
    was_held_out: bool
    old: Verdict
    new: Verdict


class Job(msgspec.Struct, kw_only=True):
    """`model` is the one that was trained, or is to be rolled out or brought back, in place of `old_model`."""

    number: int = 0
    kind: Kind
    person: str
    model: str | None = None
    old_model: str | None = None
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    time: str = msgspec.field(default_factory=utc_text)
    doing: str = ""
    done_share: float = 0
    error: str = ""
    blocks_trained_on: int = 0
    graded: list[Graded] = []
    notes: list[str] = []

    @property
    def silence(self) -> timedelta:
        return datetime.now(UTC) - datetime.fromisoformat(self.time)

    @property
    def is_under_way(self) -> bool:
        return self.state in ("waiting", "running") and abs(self.silence) < GIVEN_UP_AFTER


def latest_jobs(store: Store, limit: int = 20) -> list[Job]:
    """The newest comes first."""
    rows = store.database.execute("SELECT body FROM jobs ORDER BY number DESC LIMIT ?", (limit,))
    return [msgspec.json.decode(body, type=Job) for (body,) in rows]


def add_job(store: Store, job: Job) -> Job:
    """There is one job at a time, so a second press of a button does nothing."""
    with store.database:
        if (latest := latest_jobs(store, 1)) and latest[0].is_under_way:
            raise InputError(BUSY)
        job.number = 1 + sum(each.number for each in latest)
        save_job(store, job)
    return job


def save_job(store: Store, job: Job) -> None:
    job.time = utc_text()
    with store.database:
        store.database.execute("REPLACE INTO jobs VALUES (?, ?)", (job.number, msgspec.json.encode(job).decode()))
