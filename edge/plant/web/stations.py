"""The pages that show how the stations and the collector are."""

from datetime import date, timedelta

import flask
from flask import Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.store.overview import DAYS_BACK, Overview, StationView, Tally, days_of, overview_of, reinstate, retire
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.pictures import picture, width_asked_for
from edge.plant.web.sign_in import require
from edge.reports.drift import drift_figure
from edge.reports.language import _

DRIFT_PT = 430  # half a page
pages = flask.Blueprint("stations", __name__)


@pages.get("/")
def overview() -> str:
    store = current_store()
    return render_template(
        "stations.html", title=_("Stations"), plant=overview_of(store), skipped=store.skipped_messages()
    )


@pages.get("/stations/<name>")
def show(name: str) -> str:
    plant = overview_of(current_store())
    return render_template("station.html", title=name, plant=plant, view=_named(plant, name), days_back=DAYS_BACK)


@pages.post("/stations/<name>")
def change(name: str) -> ResponseReturnValue:
    require("foreman")
    view = _named(overview_of(current_store()), name)
    with store_for_writing() as store:
        if "reinstate" in request.form:
            reinstate(store, name)
        elif view.online:
            abort(409, _("This station is online. Switch it off before you retire it."))
        else:
            retire(store, name, current_user.name)
    return redirect(url_for(".show", name=name), 303)


@pages.get("/stations/<name>/drift.svg")
def drift(name: str) -> Response:
    known = days_of(current_store(), name)
    days = [date.today() - timedelta(back) for back in range(DAYS_BACK, -1, -1)]
    tallies = [known.get(day, Tally()) for day in days]
    rates, ratios = [each.review_rate for each in tallies], [each.wave_speed_ratio for each in tallies]
    return picture(drift_figure(days, rates, ratios, width_asked_for(DRIFT_PT)), keep_s=10)


def _named(plant: Overview, name: str) -> StationView:
    found = (view for view in plant.stations if view.status.station == name)
    return next(found, None) or abort(404, _("No station of this name has been heard from."))
