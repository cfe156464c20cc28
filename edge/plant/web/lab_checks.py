"""The page of the lab's own checks."""

from datetime import date, timedelta

from flask import Blueprint, abort, render_template, request

from edge.plant.lab import lab_contract, stored_samples
from edge.plant.web.context import current_store
from edge.reports.lab_checks import ChecksReport
from edge.reports.language import _
from models.assay.contract import Contract

USUAL_DAYS, MAX_DAYS = 90, 366
pages = Blueprint("lab_checks", __name__)


@pages.get("/lab/checks")
def show() -> str:
    store = current_store()
    try:
        last = date.fromisoformat(request.args.get("to") or date.today().isoformat())
        first = date.fromisoformat(request.args.get("from") or (last - timedelta(USUAL_DAYS)).isoformat())
    except (ValueError, OverflowError):
        abort(400, _("Write each date as 2027-01-31."))
    if not 0 <= (last - first).days <= MAX_DAYS:
        abort(400, _("Choose a period of up to a year, with the earlier date first."))
    contract = lab_contract(store) or Contract(None, None)
    report = ChecksReport(stored_samples(store, first, last, contract.variables), contract)
    variables = report.samples.variables
    charted = [name for name in variables if name == request.args.get("variable")] or variables[:1]
    title = _("The lab's checks")
    return render_template("lab/checks.html", title=title, report=report, charted=charted, first=first, last=last)
