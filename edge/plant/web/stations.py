"""The pages that show how the stations and the collector are."""

from datetime import date, timedelta

import flask
from flask import Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from matplotlib.dates import DateFormatter, WeekdayLocator
from matplotlib.figure import Figure

from edge.plant.store.overview import DAYS_BACK, Overview, StationView, days_of, overview_of, reinstate, retire
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.pictures import picture
from edge.reports.pages import BLUE

pages = flask.Blueprint("stations", __name__)


@pages.get("/")
def overview() -> str:
    store = current_store()
    return render_template(
        "stations.html", title="Stations", plant=overview_of(store), skipped=store.skipped_messages()
    )


@pages.get("/stations/<name>")
def show(name: str) -> str:
    plant = overview_of(current_store())
    return render_template("station.html", title=name, plant=plant, view=_named(plant, name), days_back=DAYS_BACK)


@pages.post("/stations/<name>")
def change(name: str) -> ResponseReturnValue:
    view = _named(overview_of(current_store()), name)
    with store_for_writing() as store:
        if "reinstate" in request.form:
            reinstate(store, name)
        elif view.online:
            abort(409, "This station is online. Switch it off before you retire it.")
        else:
            retire(store, name, current_user.name)
    return redirect(url_for(".show", name=name), 303)


@pages.get("/stations/<name>/drift.svg")
def drift(name: str) -> Response:
    days = days_of(current_store(), name)

    def draw() -> Figure:
        figure = Figure((6, 4), layout="constrained")
        review, speed = figure.subplots(2, sharex=True)
        rates = [None if each.review_rate is None else 100 * each.review_rate for each in days.values()]
        review.plot(list(days), rates, "o-", color=BLUE, markersize=3, clip_on=False)
        review.set(ylabel="Review rate, %", ylim=(0, 1.1 * max([5, *filter(None, rates)])))
        ratios = [each.wave_speed_ratio for each in days.values()]
        speed.plot(list(days), ratios, "o-", color=BLUE, markersize=3, clip_on=False)
        reach = 1.1 * max([0.01, *(abs(ratio - 1) for ratio in ratios if ratio)])
        speed.set(ylabel="Wave speed ratio", ylim=(1 - reach, 1 + reach))
        speed.set(xlim=(date.today() - timedelta(DAYS_BACK), date.today()))
        speed.xaxis.set_major_formatter(DateFormatter("%d %b"))  # type: ignore[no-untyped-call]
        speed.xaxis.set_major_locator(WeekdayLocator(0))  # type: ignore[no-untyped-call]
        return figure

    return picture(draw, keep_s=10)


def _named(plant: Overview, name: str) -> StationView:
    found = (view for view in plant.stations if view.status.station == name)
    return next(found, None) or abort(404, "No station of this name has been heard from.")
