"""The quality page, which prints as a monthly report, and its button that draws the audit's sample."""

from datetime import date
from typing import get_args

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.plant.audit_sample import LEAST_CHANCE, USUAL_CHANCE, draw_sample
from edge.plant.quality_report import checked_month, quality_report
from edge.plant.store.outcomes import has_blocks, last_chance
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.protocol.messages import Source, utc_text
from edge.reports.language import _, local_month

SOURCES: tuple[str, ...] = get_args(Source)
pages = Blueprint("quality", __name__)


@pages.get("/quality")
def report() -> str:
    store = current_store()
    found = quality_report(store, request.args.get("month", ""), _source())
    audit = {"month": found.month or f"{date.today():%Y-%m}", "percent": 100 * (last_chance(store) or USUAL_CHANCE)}
    return render_template(
        "quality.html", title=found.title, report=found, sources=SOURCES, issued=utc_text(), audit=audit
    )


@pages.post("/quality/sample")
def sample() -> ResponseReturnValue:
    require("foreman")
    month, source = checked_month(request.form["month"]), _source()
    if not LEAST_CHANCE <= (chance := request.form.get("percent", 0.0, type=float) / 100) <= 1:
        abort(400, _("Give a share from {least:g} to 100 %.", least=100 * LEAST_CHANCE))
    with store_for_writing() as store:
        picked, rejected = draw_sample(store, source, month, round(chance, 6))  # so that 0.7 % is the command's 0.007
    flash(
        _(
            "The draw picks {picked} of the {rejected} blocks that were rejected in {month}.",
            picked=picked,
            rejected=rejected,
            month=local_month(month),
        )
    )
    return redirect(url_for(".report", month=month, source=source), 303)


def _source() -> str:
    """The source that is asked for, or else the first that has any blocks."""
    with_blocks = (each for each in SOURCES if has_blocks(current_store(), each))
    if (source := request.values.get("source") or next(with_blocks, "live")) not in SOURCES:
        abort(400, _("The source must be one of {sources}.", sources=", ".join(SOURCES)))
    return source
