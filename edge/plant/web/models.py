"""The page on which a better model is trained, rolled out and taken back. It only asks: the trainer has the key."""

from contextlib import suppress
from datetime import timedelta

import flask
from flask import abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.retraining import offers
from edge.plant.retraining.advice import advice_on
from edge.plant.retraining.second_opinions import waiting_for_release
from edge.plant.store.blocks import Block, StaleView, decide
from edge.plant.store.jobs import Job, add_job, latest_jobs
from edge.plant.store.model_names import model_names
from edge.plant.store.overview import active_model
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.reports.language import _, translatable
from models.errors import InputError

TAKEN_UP_WITHIN = timedelta(seconds=30)  # the trainer first ends the second opinion that it is giving
STAGES = {
    "Reading blocks": translatable("Reading the blocks"),
    "Checking hits": translatable("Checking the hits"),
    "Comparing": translatable("Comparing the two models"),
}

pages = flask.Blueprint("models", __name__)


@pages.app_template_global()
def model_name(model: str) -> str:
    if "model_names" not in g:
        g.model_names = model_names(current_store().database)
    return g.model_names.get(model) or _("not yet used")


@pages.get("/model")
def show() -> str:
    store = current_store()
    jobs, (active, stations) = latest_jobs(store), active_model(store)
    offered = offers.ready_to_roll_out(jobs, active)
    return render_template(
        "model.html",
        title=_("Model"),
        active=store.grader(active),
        active_name=active,
        stations=stations,
        others=[status.station for status, _seen in store.statuses() if status.model != active],
        jobs=jobs,
        stages=STAGES,
        is_unheard=jobs and jobs[0].state == "waiting" and jobs[0].silence > TAKEN_UP_WITHIN,
        offered=offered,
        advice=offered and advice_on(offered),
        undoable=offers.ready_to_undo(jobs, active),
    )


@pages.post("/model")
def ask() -> ResponseReturnValue:
    require("engineer")
    with store_for_writing() as store:
        jobs, active, job = latest_jobs(store), active_model(store)[0], None
        # A form from before the latest job is a second press, or shows an older state.
        if request.form.get("seen", type=int) == (jobs[0].number if jobs else 0):
            match request.form["do"]:
                case "train":
                    job = Job(kind="train", person=current_user.name)
                case "roll out" if training := offers.ready_to_roll_out(jobs, active):
                    if advice_on(training).objections and "anyway" not in request.form:
                        abort(400, _("Nothing was changed. Tick the box, if you want this model all the same."))
                    job = offers.roll_out(training, current_user.name)
                case "bring back" if rolled_out := offers.ready_to_undo(jobs, active):
                    job = offers.undo(rolled_out, current_user.name)
        if job:
            with suppress(InputError):  # the page shows the job that is under way
                add_job(store, job)
    return redirect(url_for(".show"), 303)


@pages.app_template_global()
def blocks_waiting_for_release() -> list[Block]:
    return waiting_for_release(current_store())


@pages.post("/held/release")
def release_waiting() -> ResponseReturnValue:
    require("foreman")
    with store_for_writing() as store:
        for block in waiting_for_release(store):
            if seen := request.form.get(f"seen-{block.number}"):
                with suppress(StaleView):  # it stays in the list
                    decide(store, block.number, "release", current_user.name, _("Passed by the trained model"), seen)
    flash(_("The blocks that the trained model passes are released."))
    return redirect(url_for("decisions.held"), 303)
