"""The page that plans a blend, from the store's lots or from an uploaded stock table."""

from pathlib import Path
from tempfile import TemporaryDirectory

import flask
from flask import abort, render_template, request
from flask.typing import ResponseReturnValue

from edge.plant.lab import lab_contract, lab_repeatabilities, stored_lots
from edge.plant.web.context import current_store
from edge.plant.web.results import csv_download
from edge.plant.web.uploads import Upload, current_upload, takes_upload
from edge.reports import blend as report
from edge.reports.language import _
from models.assay.blending import Blend, Least, Order, plan_blend
from models.assay.contract import Contract
from models.assay.stock import Pile, Screening, Stock, read_stock
from models.errors import InputError
from models.files.table_writer import csv_lines, write_table

MOST_LOTS = 200  # their tonnes and costs travel in the page's address
pages = flask.Blueprint("blends", __name__)


@pages.route("/lab/blend", methods=["GET", "POST"])
@takes_upload()
def plan() -> ResponseReturnValue:
    """The store's lots are planned by GET, which needs no sign-in, and an uploaded table by POST."""
    usual = lab_contract(current_store())
    if not (usual and usual.limits and (grades := [name for name, own in usual.limits.grades.items() if own])):
        return render_template("lab/blend.html", title=_("Plan a blend"))
    contract = lab_contract(current_store(), request.values.get("customer") or None) or usual
    upload = current_upload() if request.method == "POST" else None
    grade = request.values.get("grade", grades[0])
    stock = blend = problem = None
    try:
        stock = _uploaded(upload, contract, grade) if upload else _stored(contract, grade)
        if upload or "grade" in request.values:
            least: Least | None = "good-clay" if request.values.get("least") == "good-clay" else None
            blend = plan_blend(contract, stock, Order(grade, _typed("tonnes"), least))
    except InputError as error:
        problem = str(error)
    if blend and blend.parts and "download" in request.values:
        return _download(blend, request.values["download"])
    page = render_template(
        "lab/blend.html",
        title=_("Plan a blend"),
        grades=grades,
        customers=list(usual.limits.customers),
        upload=upload,
        stock=stock,
        blend=blend,
        problem=problem,
        report=report,
        most_lots=MOST_LOTS,
    )
    return page, 400 if problem else 200


def _typed(field: str, default: float | None = None) -> float | None:
    """A browser sends a number field with a decimal point, in any language."""
    if field not in request.values:
        return default
    try:
        return float(text) if (text := request.values[field].strip()) else None
    except ValueError:
        abort(400, _("Write tonnes and costs as plain numbers."))


def _stored(contract: Contract, grade: str) -> Stock:
    lots = stored_lots(current_store(), Screening.of(contract, grade), MOST_LOTS)
    piles = [Pile(lot, _typed(f"tonnes:{lot.name}", lot.tonnes), _typed(f"cost:{lot.name}")) for lot in lots]
    return Stock(piles, lab_repeatabilities(current_store()), [])


def _uploaded(upload: Upload, contract: Contract, grade: str) -> Stock:
    with upload.named_in_errors():
        stock = read_stock(upload.path, contract, grade)
    return stock._replace(repeatabilities=lab_repeatabilities(current_store()) | stock.repeatabilities)


def _download(blend: Blend, kind: str) -> flask.Response:
    if kind == "csv":
        return csv_download("blend.csv", csv_lines(*report.as_table(blend)))
    with TemporaryDirectory() as folder:
        write_table(path := Path(folder, "blend.xlsx"), *report.as_table(blend))
        return flask.send_file(path, as_attachment=True, conditional=False)  # it is open before it is deleted
