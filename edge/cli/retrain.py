"""tapstone plant retrain and trainer"""

import getpass
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import print_table, progress, start_logging
from edge.cli.plant import STORE, StoreFolder
from models.errors import InputError

if TYPE_CHECKING:
    from edge.plant.retraining.trainer import Trainer
    from edge.plant.store.jobs import Job

app = typer.Typer()
Rig = Annotated[Path | None, typer.Option(metavar="FILE.yaml", help="Needed if the stations' model holds no rig.")]
PATIENCE_S = 30  # for the trainer to take a job up, or for the collector to hear of the stations' new model


@app.command()
def retrain(
    store: StoreFolder = STORE,
    key: Annotated[Path | None, typer.Option(help="The .key file. Without it, the installed trainer signs.")] = None,
    broker: Annotated[str | None, typer.Option(metavar="URL", envvar=opt.BROKER_VARIABLE, help="With --key.")] = None,
    rig: Rig = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Train and compare, but roll nothing out.")] = False,
    anyway: Annotated[bool, typer.Option("--anyway", help="Roll it out against the advice.")] = False,
    back: Annotated[bool, typer.Option("--back", help="Bring back the model from before the last roll-out.")] = False,
    jobs: opt.Jobs = None,
) -> None:
    """Train a model on the store's blocks, compare it with the active one, and roll it out if it is fit."""
    from edge.plant.retraining import offers
    from edge.plant.retraining.advice import advice_on
    from edge.plant.store.jobs import Job, add_job, latest_jobs
    from edge.plant.store.overview import active_model

    if key and not broker:
        raise InputError("To roll a model out with --key, also give --broker.")
    trainer, person = _trainer(store, key, broker, rig, jobs or -1), getpass.getuser()
    if back:
        if not (rolled_out := offers.ready_to_undo(latest_jobs(trainer.store), active_model(trainer.store)[0])):
            raise InputError("The stations' model replaced none by way of `retrain`. Use `tapstone model rollback`.")
        _release(trainer, offers.undo(rolled_out, person))
        return
    trainer.do(training := add_job(trainer.store, Job(kind="train", person=person, state="running")), progress)
    advice = advice_on(training)
    print(advice.headline, *advice.objections, *advice.facts, sep="\n")
    if advice.changes:
        rows = [(each.specimen, each.old, each.new, each.finding) for each in advice.changes]
        print_table(["specimen", "old", "new", "finding"], rows)
    print(f"The new model is {trainer.store.model_path(training.model or '')}.")
    if dry_run or training.model == training.old_model or (advice.objections and not anyway):
        print("Nothing was rolled out.")
    else:
        _release(trainer, offers.roll_out(training, person))


@app.command()
def trainer(
    key: Annotated[Path, typer.Option(help="The .key file.")],
    broker: Annotated[str, typer.Option(metavar="URL", envvar="TAPSTONE_TRAINER_BROKER", help="As an engineer.")],
    store: StoreFolder = STORE,
    rig: Rig = None,
) -> None:
    """Do what the page's Model buttons ask, and give second opinions. It runs until it is stopped."""
    from edge.releases.keys import load_private

    start_logging()
    load_private(key)
    os.nice(10)  # so that a station or a page on this machine stays quick
    _trainer(store, key, broker, rig, cores=max(1, (os.cpu_count() or 1) - 1)).run()


def _trainer(store: Path, key: Path | None, broker: str | None, rig: Path | None, cores: int) -> "Trainer":
    from edge.mqtt.settings import parse_broker_url
    from edge.plant.retraining.trainer import Trainer
    from edge.plant.store.store import Store
    from models.physics.rig import Rig
    from models.settings import read_settings

    Store.for_reading(store).close()  # refuses a wrong folder, where writing would start a new store
    settings = parse_broker_url(broker) if broker and key else None
    return Trainer(Store.for_writing(store), key, settings, read_settings(rig, Rig) if rig else None, cores)


def _release(trainer: "Trainer", job: "Job") -> None:
    """With the key, release the model and give its second opinions. Without it, have the installed trainer do so."""
    from edge.plant.retraining.second_opinions import give_second_opinions
    from edge.plant.store.jobs import add_job
    from edge.plant.store.overview import active_model

    if not trainer.key:
        print(*_done_by_the_service(trainer, add_job(trainer.store, job)).notes, sep="\n")
        return
    job.state = "running"
    trainer.do(add_job(trainer.store, job))
    print(*job.notes, sep="\n")
    give_up_s = time.monotonic() + PATIENCE_S
    while active_model(trainer.store)[0] != job.model and time.monotonic() < give_up_s:
        time.sleep(0.2)
    opinions = list(give_second_opinions(trainer.store))
    print(f"Second opinions: {len(opinions)}. Blocks that they hold: {sum(each.holds for each in opinions)}.")


def _done_by_the_service(trainer: "Trainer", job: "Job") -> "Job":
    from edge.plant.store.jobs import latest_jobs

    while (job := latest_jobs(trainer.store, 1)[0]).is_under_way:
        if job.state == "waiting" and job.silence.total_seconds() > PATIENCE_S:
            trainer.end(job, "No trainer is running. Start tapstone-trainer, or give --key and --broker.")
        time.sleep(0.2)
    if job.state != "done":
        raise InputError(job.error or "The trainer has stopped. Start tapstone-trainer, and try again.")
    return job
