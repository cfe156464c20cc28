"""Uploading the lab's table: what was understood, and its confirmation."""

from pathlib import Path
from typing import get_args

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge.plant.lab import lab_contract
from edge.plant.lab.intake import rehearse, take_in
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.plant.web.uploads import current_upload, takes_upload
from edge.protocol.assay_results import assay_messages
from edge.reports.language import _
from models.assay.contract import Contract
from models.assay.samples import Samples, read_samples
from models.errors import InputError
from models.files.dates import AmbiguousDatesError, DateOrder
from models.files.tables import Table

MOST_ROWS = 10_000  # the collector waits while they are stored
CHOICES = ("sheet", "id_column", "lot_column", "date_column", "tonnes_column", "date_order", "has_no_lots")
LAB = "lab"
pages = Blueprint("upload", __name__)


@pages.post("/lab/upload")
@takes_upload()
def preview() -> ResponseReturnValue:
    require("lab")
    file, contract = current_upload(), lab_contract(current_store())
    choices = {name: text for name in CHOICES if (text := request.form.get(name))}
    shown: dict[str, object] = {
        "title": _("Check the lab's table"),
        "file": file,
        "choices": choices,
        "contract": contract,
    }
    try:
        with file.named_in_errors():
            try:
                samples, table = _read(file.path, contract, choices)
            except AmbiguousDatesError as error:
                return render_template("lab/upload.html", **shown, unclear_date=error.example)
        shown |= {"samples": samples, "columns": list(filter(None, table.names))}
        messages = _messages(samples, contract, "has_no_lots" in choices)
    except InputError as error:
        return render_template("lab/upload.html", **shown, problem=str(error)), 400
    with store_for_writing() as store:
        if "confirm" in request.form:
            flash(take_in(store, LAB, messages).summary)
            return redirect(url_for("lab.grades"), 303)
        intake, lots = rehearse(store, LAB, messages, contract)
    return render_template("lab/upload.html", **shown, intake=intake, lots=lots)


def _read(path: Path, contract: Contract | None, choices: dict[str, str]) -> tuple[Samples, Table]:
    return read_samples(
        path,
        contract.variables if contract else [],
        choices.get("id_column"),
        contract.id_column if contract else None,
        choices.get("lot_column"),
        choices.get("date_column"),
        choices.get("sheet"),
        date_order=next((each for each in get_args(DateOrder) if each == choices.get("date_order")), None),
        tonnes_column=choices.get("tonnes_column"),
        every_column=True,
        limits=contract.limits if contract else None,
    )


def _messages(samples: Samples, contract: Contract | None, has_no_lots: bool) -> list[bytes]:
    if len(samples.ids) > MOST_ROWS:
        raise InputError(_("The table has over {most:,} rows. Upload it in parts.", most=MOST_ROWS))
    if not (samples.id_column and all(samples.ids)):
        raise InputError(_("Every row needs a sample ID. Choose their column, or fill in the blanks."))
    if not (any(samples.lots) or has_no_lots):
        raise InputError(_("No column of lots was found. Choose it, or say that the table has none."))
    if any(samples.lots) and (strays := [it for it, lot in zip(samples.ids, samples.lots, strict=True) if not lot]):
        raise InputError(_("These samples have no lot: {names}. Fill it in.", names=", ".join(strays[:20])))
    contract = contract or Contract(None, None)
    graded = samples.with_variables(contract.variables or samples.variables)
    return assay_messages(contract.model_name, samples, contract.grade(graded), graded.variables)
