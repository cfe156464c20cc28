"""Which model can be rolled out now, and which brought back."""

from collections.abc import Sequence

from edge.plant.store.jobs import Job


def ready_to_roll_out(jobs: Sequence[Job], active: str | None) -> Job | None:
    """The latest training, unless it has been rolled out or the model that it was compared with has gone."""
    last = next((job for job in jobs if job.state == "done"), None)
    return last if last and last.kind == "train" and last.old_model == active != last.model else None


def ready_to_undo(jobs: Sequence[Job], active: str | None) -> Job | None:
    """The latest roll-out, if it replaced a model. One that a station refused may have reached the others."""
    for job in jobs:
        if job.kind == "bring back" and job.state == "done":
            return None
        if job.kind == "roll out" and (job.state == "done" or job.model == active):
            return job if job.old_model and active in (job.model, job.old_model) else None
    return None


def roll_out(training: Job, person: str) -> Job:
    return Job(kind="roll out", person=person, model=training.model, old_model=training.old_model)


def undo(rolled_out: Job, person: str) -> Job:
    return Job(kind="bring back", person=person, model=rolled_out.old_model, old_model=rolled_out.model)
