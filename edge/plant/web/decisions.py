"""The queue of held blocks, and what a person can record about a block."""

from typing import cast

import flask
from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.crack_places import PLACE_NAMES
from edge.plant.findings import enter_finding, withdraw_finding
from edge.plant.store.blocks import StaleView, block_numbered, decide, held_blocks
from edge.plant.store.pieces import pieces_wanted
from edge.plant.web.blocks import block_address
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.protocol.messages import Action
from edge.reports.language import _
from models.errors import InputError

QUEUE_ROWS = 24  # fills rows of two, three or four cards
_NUMBER = "<int(max=9007199254740991):number>"  # within SQLite's integers
pages = flask.Blueprint("decisions", __name__)


@pages.get("/held")
def held() -> str:
    skip = min(max(0, request.args.get("skip", 0, type=int)), 2**53)
    sought = request.args.get("id", "").strip()
    queue = held_blocks(current_store(), QUEUE_ROWS, skip, sought)
    more = skip + QUEUE_ROWS if skip + QUEUE_ROWS < queue.total else None
    return render_template("held.html", title=_("Held blocks"), queue=queue, more=more, sought=sought)


@pages.post(f"/blocks/{_NUMBER}/decision")
def record_decision(number: int) -> ResponseReturnValue:
    require("foreman")
    form, person = request.form, current_user.name
    typed = [line for line in form.get("piece_ids", "").splitlines() if line.strip()]
    with store_for_writing() as store:
        try:
            pieces = pieces_wanted(form.get("piece_count", type=int), typed)
            block = decide(store, number, cast(Action, form["action"]), person, form["comment"], form["seen"], pieces)
        except StaleView:
            changed = block_numbered(store, number)
            error = _(
                "Nothing was decided: {specimen} has a newer test or decision. Look at it again.",
                specimen=repr(changed.specimen),
            )
            return render_template("problem.html", title=_("The block has changed"), error=error, block=changed), 409
        except InputError as mistake:
            title, block = _("That could not be done"), block_numbered(store, number)
            return render_template("undecided.html", title=title, error=mistake, block=block), 400
    done = _("{specimen} is {state}.", specimen=block.specimen, state=_(block.standing.state))
    waiting = ", ".join(piece.specimen for piece in block.pieces if not piece.state)
    flash(f"{done} {_('Mark each piece with its ID, and test it: {pieces}.', pieces=waiting)}" if waiting else done)
    return redirect(url_for(".held") if "from_queue" in form else block_address(block), 303)


@pages.post(f"/blocks/{_NUMBER}/finding")
def record_finding(number: int) -> ResponseReturnValue:
    require("foreman")
    with store_for_writing() as store:
        block = block_numbered(store, number)
        if "withdraw" in request.form:
            withdraw_finding(store, block.results, current_user.name)
        else:
            place_cm = [request.form.get(name, "") for name in PLACE_NAMES]
            enter_finding(store, block.results, request.form["label"], current_user.name, place_cm)
    return redirect(block_address(block), 303)
