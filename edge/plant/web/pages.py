"""Puts the plant's page together from its parts."""

from pathlib import Path

import flask
from flask import render_template
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import BadRequest, HTTPException

from edge.plant.crew.link import StationLink
from edge.plant.heartbeat import last_beat
from edge.plant.store.overview import collector_problem
from edge.plant.web import (
    blends,
    blocks,
    crew,
    decisions,
    export,
    findings,
    lab,
    lab_checks,
    models,
    people,
    quality,
    results,
    sign_in,
    stations,
    work_list,
)
from edge.plant.web.context import close_store
from edge.plant.web.languages import speak_the_readers_language
from edge.plant.web.templating import HELPERS, TEMPLATES
from edge.plant.web.uploads import limit_uploads
from edge.reports.language import _, translatable
from edge.reports.pages import FILTERS
from models.errors import InputError

PARTS = (
    stations,
    crew,
    work_list,
    blocks,
    decisions,
    results,
    findings,
    export,
    quality,
    models,
    lab,
    blends,
    lab_checks,
    sign_in,
    people,
)
NAVIGATION = [
    ("stations.overview", "Stations"),
    ("work_list.listing", "Blocks"),
    ("decisions.held", "Held"),
    ("results.listing", "Results"),
    ("quality.report", "Quality"),
    ("models.show", "Model"),
    ("lab.grades", "Lab"),
]


def make_app(folder: Path, link: StationLink | None = None) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config.update(STORE=folder, LINK=link, PHONES={})
    app.jinja_env.trim_blocks, app.jinja_env.loader = True, TEMPLATES.loader
    app.jinja_env.globals.update(navigation=NAVIGATION, collector_problem=lambda: collector_problem(last_beat(folder)))
    app.jinja_env.globals.update(HELPERS)
    app.jinja_env.filters.update(FILTERS)
    speak_the_readers_language(app)
    limit_uploads(app)
    sign_in.require_sign_in(app)
    for part in PARTS:
        app.register_blueprint(part.pages)
    for code in (400, 403, 404, 409, 413, 429):
        app.register_error_handler(code, _problem)
    app.register_error_handler(InputError, lambda error: _problem(BadRequest(str(error))))
    expired = translatable(
        "Nothing was changed, because this form has expired. Reload its page, sign in and try again."
    )
    app.register_error_handler(CSRFError, lambda _error: _problem(BadRequest(expired)))
    app.teardown_request(close_store)
    return app


def _problem(error: HTTPException) -> tuple[str, int]:
    title = _("That could not be done") if error.code == 400 else _(error.name)
    return render_template("problem.html", title=title, error=error), error.code or 400
