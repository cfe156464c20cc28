"""Sends a chart to the browser."""

import threading
from collections.abc import Callable

from flask import Response, abort, request
from matplotlib.figure import Figure

from edge.reports.pages import svg

DRAWING = threading.Lock()  # matplotlib is not safe across threads
PHONE_INCHES = 4.4  # at this width, a chart's text can be read on a phone


def picture(draw: Callable[[], Figure | None], keep_s: int) -> Response:
    with DRAWING:
        if not (figure := draw()):
            abort(404, "What this picture needs is not in the store.")
        if "narrow" in request.args:
            _fit_phone(figure)
        return Response(svg(figure), mimetype="image/svg+xml", headers={"Cache-Control": f"private, max-age={keep_s}"})


def _fit_phone(figure: Figure) -> None:
    figure.set_figwidth(PHONE_INCHES)
    figure.set_layout_engine("constrained")
    if figure.legends:
        figure.legends.clear()
        figure.legend(loc="outside upper left")
