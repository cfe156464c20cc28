"""The lab's lots: finding them, one lot's page, and their table."""

from datetime import date
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.lab import lab_contract, wording
from edge.plant.lab.certificates import changes_since
from edge.plant.lab.lot_table import lot_table
from edge.plant.lab.lots import graded_lots, lot_named
from edge.plant.store.assays import Action, decide_on_assay
from edge.plant.store.lot_certificates import certificates_of
from edge.plant.store.samples import checks_beside, find_lots, history_of, samples_with_no_lot
from edge.plant.web import lab_limits, lab_upload, lot_certificates
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.results import csv_download
from edge.plant.web.sign_in import require
from edge.reports.language import _, speaking
from models.files.table_writer import csv_lines, write_table

PAGE_ROWS = 25  # a few screens of a phone
MAX_SKIP = 2**62  # what SQLite can count to, with room for a page
MOST_LOTS_DOWNLOADED, MAX_COMMENT = 5000, 500
pages = Blueprint("lab", __name__)
pages.add_app_template_global(wording, "lab_words")  # type: ignore[arg-type]
for part in (lab_limits, lab_upload, lot_certificates):
    pages.register_blueprint(part.pages)


def _filters() -> tuple[dict[str, str], date, date]:
    filters = {name: text for name in ("lot", "from", "to", "customer") if (text := request.args.get(name, "").strip())}
    try:
        first = date.fromisoformat(filters.get("from", date.min.isoformat()))
        last = date.fromisoformat(filters.get("to", date.max.isoformat()))
    except ValueError:
        abort(400, _("Write each date as 2027-01-31."))
    return filters, first, last


def _customers() -> list[str]:
    contract = lab_contract(current_store())
    return list(contract.limits.customers) if contract and contract.limits else []


@pages.get("/lab")
def grades() -> str:
    (filters, first, last), store = _filters(), current_store()
    skip = min(max(request.args.get("skip", 0, type=int), 0), MAX_SKIP)
    contract = lab_contract(store, filters.get("customer"))
    lots = find_lots(store, filters.get("lot", ""), first, last, PAGE_ROWS + 1, skip)
    loose = [] if "lot" in filters else samples_with_no_lot(store, first, last, PAGE_ROWS + 1, skip)
    return render_template(
        "lab.html",
        title=_("Lab"),
        lots=graded_lots(store, contract, lots[:PAGE_ROWS]),
        assays=loose[:PAGE_ROWS],
        contract=contract,
        customers=_customers(),
        filters=filters,
        more=skip + PAGE_ROWS if max(len(lots), len(loose)) > PAGE_ROWS else None,
    )


@pages.get("/lab/lots.<any(csv, xlsx):kind>")
def download(kind: str) -> Response:
    (filters, first, last), store = _filters(), current_store()
    contract = lab_contract(store, filters.get("customer"))
    if (
        len(found := find_lots(store, filters.get("lot", ""), first, last, MOST_LOTS_DOWNLOADED + 1))
        > MOST_LOTS_DOWNLOADED
    ):
        abort(400, _("That is over {most:,} lots. Choose fewer days.", most=MOST_LOTS_DOWNLOADED))
    lots = graded_lots(store, contract, found)
    if kind == "csv":
        with speaking("en"):  # its numbers have a point, so those within its words must too
            return csv_download("lots.csv", csv_lines(*lot_table(lots, contract)))
    with TemporaryDirectory() as folder:
        write_table(path := Path(folder, "lots.xlsx"), *lot_table(lots, contract))
        return send_file(BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)


@pages.get("/lab/lot")
def lot() -> str:
    store, customer = current_store(), request.args.get("customer")
    contract = lab_contract(store, customer)
    found = lot_named(store, contract, request.args.get("name", ""))
    certificates = certificates_of(store, found.listed.key)
    return render_template(
        "lab/lot.html",
        title=_("Lot {lot}", lot=found.listed.name),
        lot=found,
        contract=contract,
        customer=customer,
        customers=_customers(),
        history=history_of(store, found.listed),
        checks=checks_beside(store, found.assays),
        certificates=[(each, [] if each.replaced_by else changes_since(store, each)) for each in certificates],
    )


@pages.post("/lab/assay/<int(max=999999999999):number>/<any(withdraw, restore):action>")
def decide(number: int, action: Action) -> ResponseReturnValue:
    require("lab")
    if not 0 < len(comment := request.form.get("comment", "").strip()) <= MAX_COMMENT:
        abort(400, _("Say why, in {most} letters at most.", most=MAX_COMMENT))
    with store_for_writing() as store, store.database:
        is_done = decide_on_assay(store, number, action, current_user.name, comment)
    if not is_done:
        flash(_("Nothing was changed, because the sample had changed already."))
    else:
        flash(_("The sample is withdrawn.") if action == "withdraw" else _("That assay counts again."))
    name = request.form.get("lot")
    return redirect(url_for(".lot", name=name) if name else url_for(".grades"), 303)
