"""The page of the lab's grades."""

from datetime import date

from flask import Blueprint, abort, current_app, render_template, request

from edge.plant.store.samples import samples_between
from edge.plant.web.context import current_store
from edge.reports.language import _

PAGE_ROWS = 50  # a few screens of a phone
MAX_SKIP = 2**62  # what SQLite can count to, with room for a page
pages = Blueprint("lab", __name__)


@pages.app_template_global()
def has_page(endpoint: str) -> bool:
    return endpoint in current_app.view_functions


@pages.get("/lab")
def grades() -> str:
    filters = {name: text for name in ("lot", "from", "to") if (text := request.args.get(name, "").strip())}
    skip = min(max(request.args.get("skip", 0, type=int), 0), MAX_SKIP)
    try:
        first = date.fromisoformat(filters.get("from", date.min.isoformat()))
        last = date.fromisoformat(filters.get("to", date.max.isoformat()))
    except ValueError:
        abort(400, _("Write each date as 2027-01-31."))
    found = samples_between(current_store(), first, last, -1)[::-1]
    found = [each for each in found if filters.get("lot", each.lot) == each.lot][skip:]
    more = skip + PAGE_ROWS if len(found) > PAGE_ROWS else None
    return render_template("lab.html", title=_("Lab"), assays=found[:PAGE_ROWS], filters=filters, more=more)
