"""The plant's page. It only reads the store."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path

import flask
import msgspec
from flask import Response, abort, render_template, request, url_for
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from werkzeug.exceptions import HTTPException

from edge.plant.audit import AuditedTest, audit, audit_test
from edge.plant.store.overview import DAYS_BACK, days_of, station_views
from edge.plant.store.search import Search
from edge.plant.store.store import Store
from edge.plant.web.certificate import TEMPLATES, certificate_page
from edge.plant.web.context import close_store, current_store
from edge.protocol.messages import Result
from edge.protocol.retests import split_by_block
from edge.reports.export import RESULT_COLUMNS, result_row
from edge.reports.pages import BLUE, svg
from edge.reports.waveforms import deviation_figure, hit_figure
from models.files.table_writer import csv_lines

PAGE_ROWS = 50  # a few screens of a phone
pages = flask.Blueprint("pages", __name__)
_drawing = threading.Lock()  # matplotlib is not safe across threads


def make_app(folder: Path) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config["STORE"] = folder
    app.jinja_env.trim_blocks, app.jinja_env.loader = True, TEMPLATES.loader
    app.register_blueprint(pages)
    app.teardown_request(close_store)
    return app


@pages.app_template_filter("local")
def _local_time(text: str) -> str:
    return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M:%S}"


@pages.app_errorhandler(400)
@pages.app_errorhandler(404)
def _problem(error: HTTPException) -> tuple[str, int]:
    return render_template("problem.html", title=error.name, error=error), error.code or 400


@pages.get("/")
def stations() -> str:
    skipped = current_store().skipped_messages()
    return render_template("stations.html", title="Stations", views=station_views(current_store()), skipped=skipped)


@pages.get("/stations/<name>")
def station(name: str) -> str:
    if not (views := [view for view in station_views(current_store()) if view.status.station == name]):
        abort(404, "No station of this name has been heard from.")
    return render_template("station.html", title=name, view=views[0], days_back=DAYS_BACK)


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
        return figure

    return _picture(draw, keep_s=10)


def _search() -> Search:
    given = {key: value.strip() for key, value in request.args.items() if value}
    try:
        return msgspec.convert(given, Search, strict=False)
    except msgspec.ValidationError as error:
        abort(400, f"This search cannot be read: {error}.")


@pages.get("/results")
def results() -> str:
    rows = list(_search().rows(current_store(), PAGE_ROWS + 1))
    filters = {key: text for key in ("specimen", "verdict", "station", "from", "to") if (text := request.args.get(key))}
    return render_template(
        "results.html",
        title="Results",
        results=[result for _, result in rows[:PAGE_ROWS]],
        filters=filters,
        after=rows[PAGE_ROWS - 1][0] if len(rows) > PAGE_ROWS else None,
        stations=current_store().stations_with_journals(),
    )


@pages.get("/results.csv")
def download() -> Response:
    search, folder = _search(), current_store().folder

    def lines() -> Iterator[str]:
        yield "\N{ZERO WIDTH NO-BREAK SPACE}"  # tells Excel that this is UTF-8
        with closing(Store.for_reading(folder)) as store:
            yield from csv_lines(RESULT_COLUMNS, (result_row(result) for _, result in search.rows(store)))

    return Response(lines(), mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=results.csv"})


def _results_of_specimen() -> list[Result]:
    if not (found := current_store().results_of(request.args.get("id", ""))):
        abort(404, "No result has this ID.")
    return found


def _chosen_test(results: list[Result]) -> AuditedTest:
    """Audit the test that is asked for, or else the newest."""
    chosen = next((result for result in results if result.id == request.args.get("result")), results[-1])
    block = next(block for block in split_by_block(results) if chosen in block)
    return audit_test(current_store(), chosen, current_store().findings(block))


@pages.get("/specimen")
def specimen() -> str:
    test = _chosen_test(found := _results_of_specimen())

    def link(hit: int | None = None) -> str:
        return url_for(".specimen_picture", id=test.result.specimen, result=test.result.id, hit=hit)

    return render_template(
        "specimen.html",
        title=test.result.specimen,
        test=test,
        damaged=current_store().damaged,
        results=found[::-1],
        hit_picture=lambda test, place: test.hits[place][1] and link(place),
        deviation_picture=lambda test: (
            test.measured and (test.measured.comparison or test.grader.model.guards) and link()
        ),
    )


@pages.get("/specimen.svg")
def specimen_picture() -> Response:
    test, place = _chosen_test(_results_of_specimen()), request.args.get("hit", type=int)
    if place is None:
        return _picture(lambda: deviation_figure(test.grader.model, test.measured) if test.grader else None, keep_s=60)
    hit = test.hits[place][1] if 0 <= place < len(test.hits) else None
    return _picture(lambda: hit_figure(hit) if hit else None, keep_s=86_400)


@pages.get("/certificate")
def certificate() -> str:
    name = _results_of_specimen()[0].specimen
    with _drawing:
        return certificate_page(name, audit(current_store(), name), current_store().damaged)


def _picture(draw: Callable[[], Figure | None], keep_s: int) -> Response:
    with _drawing:
        if not (figure := draw()):
            abort(404, "What this picture needs is not in the store.")
        return Response(svg(figure), mimetype="image/svg+xml", headers={"Cache-Control": f"private, max-age={keep_s}"})
