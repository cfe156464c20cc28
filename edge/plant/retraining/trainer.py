"""The trainer: it does the jobs that people ask for, and is the only program that holds the signing key."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from edge.mqtt.session import Session
from edge.mqtt.settings import BrokerSettings
from edge.plant.retraining.second_opinions import give_second_opinions
from edge.plant.retraining.training import train_and_compare
from edge.plant.store.jobs import Job, latest_jobs, save_job
from edge.plant.store.store import Store
from edge.releases.fleet import TOPICS, Fleet
from edge.releases.push import Push
from edge.releases.signing import write_release
from edge.reports.language import translatable
from edge.runtime.systemd import Notifier
from models.errors import InputError
from models.physics.rig import Rig
from models.training.dataset import Progress, quietly

log = logging.getLogger(__name__)
POLL_S, REPORT_EVERY_S = 0.25, 1.0
OPINIONS_EVERY_S = 300  # for results and hits that arrive late
INTERRUPTED = translatable("It was interrupted. Try again.")


@dataclass
class Trainer:
    store: Store
    key: Path | None
    broker: BrokerSettings | None
    rig: Rig | None
    cores: int

    def run(self) -> None:
        """Do each job as it comes, and give second opinions in between. It may be killed at any moment."""
        Notifier().send("READY=1")
        for job in latest_jobs(self.store, 1):
            if job.state == "running":
                self.end(job, INTERRUPTED)
        opinions: Iterator[object] = iter(())
        models, due_s = self._models(), 0.0
        while True:
            for job in latest_jobs(self.store, 1):
                if job.state == "waiting" and job.is_under_way:
                    self._do_and_log(job)
            if models != (models := self._models()) or time.monotonic() >= due_s:
                opinions, due_s = give_second_opinions(self.store), time.monotonic() + OPINIONS_EVERY_S
            if not next(opinions, None):
                time.sleep(POLL_S)

    def do(self, job: Job, shown: Progress = quietly) -> None:
        """Do a job, and record how it ended. Its progress goes to the store, and is also `shown`."""

        def progress(items: Sequence[Any], doing: str) -> Iterator[Any]:
            reported_s = 0.0
            for place, item in enumerate(shown(items, doing)):
                if time.monotonic() > reported_s + REPORT_EVERY_S:
                    job.doing, job.done_share, reported_s = doing, place / len(items), time.monotonic()
                    save_job(self.store, job)
                yield item

        job.state = "running"
        save_job(self.store, job)
        try:
            if job.kind == "train":
                train_and_compare(self.store, job, self.rig, self.cores, progress)
            else:
                self._release(job)
        except BaseException as error:
            self.end(job, str(error) if isinstance(error, Exception) else INTERRUPTED)
            raise
        self.end(job)

    def _models(self) -> dict[str, str]:
        """Each station's model, once the store has it."""
        named = {status.station: status.model for status, _ in self.store.statuses() if status.model}
        return {station: name for station, name in named.items() if self.store.model_path(name).exists()}

    def _do_and_log(self, job: Job) -> None:
        log.info("%s asks to %s.", job.person, job.kind)
        try:
            self.do(job)
        except InputError as error:
            log.warning("It failed: %s", error)

    def _release(self, job: Job) -> None:
        """Sign the job's model and push it. To bring a model back also revokes the one that replaced it."""
        if not (self.key and self.broker):
            raise InputError("To roll a model out, give --key and --broker.")
        if not (grader := self.store.grader(job.model)):
            raise InputError(f"Model {job.model} is damaged, or not in the store. Train again.")
        revoke = [job.old_model] if job.kind == "bring back" and job.old_model else []
        # A push to all would be refused by a station with another rig.
        statuses = [status for status, _ in self.store.statuses()]
        suited = [each.station for each in statuses if grader.may_replace(self.store.grader(each.model))]
        named = suited if len(suited) < len(statuses) else []
        with TemporaryDirectory() as folder, Session(self.broker, TOPICS) as session:
            # A ledger from a backup may be behind the stations.
            release, above = Path(folder, "release"), Fleet.read(session).highest_number
            write_release(grader, self.key, release, None, revoke=revoke, above=above)
            job.notes.extend(Push(session, release.read_bytes(), "The release").send(named, False, False))

    def end(self, job: Job, error: str = "") -> None:
        job.state, job.error = "failed" if error else "done", error
        save_job(self.store, job)
