"""The page on which the lab sets its limits, or uploads them or a model."""

from hashlib import sha256

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge.plant.lab import lab_contract, stored_samples
from edge.plant.lab.contracts import LIMITS, MODEL, keep, kept_file
from edge.plant.lab.limits_form import customer_limits, general_limits
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.plant.web.uploads import current_upload, takes_upload
from edge.reports.language import _
from models.assay.limits import Limits, Property, limits_text
from models.assay.unit_names import find_variable

RECENT_SAMPLES = 100  # their columns are offered as properties
pages = Blueprint("limits", __name__)


def _limits() -> Limits:
    contract = lab_contract(current_store())
    return (contract and contract.limits) or Limits(dict.fromkeys(contract.model_grades if contract else ()))


@pages.get("/lab/limits")
def show() -> str:
    """With `customer`, that one's limits. If that is empty, those of a new customer."""
    store, limits, customer = current_store(), _limits(), request.args.get("customer")
    shown, contract = limits.for_customer(customer), lab_contract(store)
    known = shown.variables(contract.variables if contract else ())
    variables = stored_samples(store, variables=known, limit=RECENT_SAMPLES).variables
    described = (find_variable(name, tuple(limits.properties)) or name for name in variables)
    return render_template(
        "lab/limits.html",
        title=_("Limits"),
        contract=contract,
        general=limits,
        limits=shown,
        customer=customer,
        variables=variables,
        properties={name: limits.properties.get(name, Property()) for name in [*described, *limits.properties]},
        mark=_mark(limits),
    )


def _mark(limits: Limits) -> str:
    return sha256(limits_text(limits).encode()).hexdigest()


@pages.post("/lab/limits")
def save() -> ResponseReturnValue:
    require("lab")
    form = request.form
    with store_for_writing() as store, store.database:  # which keeps others from saving meanwhile
        if form.get("mark") != _mark(old := _limits()):
            abort(409, _("Nothing was changed, because the limits have changed since you opened them. Reload them."))
        new = customer_limits(form, old) if "customer" in form else general_limits(form, old)
        if not (new.variables() or kept_file(store, MODEL)):
            abort(400, _("Give at least one grade a limit."))
        keep(store, LIMITS, limits_text(new).encode())
    flash(_("Saved. Lots are graded by this from now on."))
    return redirect(url_for(".show", customer=" ".join(form.get("customer", "").split()) or None), 303)


@pages.post("/lab/limits/<any(limits, model):kind>")
@takes_upload()
def replace_file(kind: str) -> ResponseReturnValue:
    require("lab")
    content = None if kind == "model" and "remove" in request.form else current_upload().path.read_bytes()
    with store_for_writing() as store, store.database:
        keep(store, MODEL if kind == "model" else LIMITS, content)
    flash(_("Saved. Lots are graded by this from now on."))
    return redirect(url_for(".show"), 303)


@pages.get("/lab/limits.yaml")
def download() -> Response:
    return send_file((kept_file(current_store(), LIMITS) or abort(404)).absolute(), as_attachment=True)
