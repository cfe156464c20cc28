"""The certificate of analysis: its draft, its issue, and the sheet as it was issued."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from markupsafe import Markup

from edge.plant.lab.certificates import Draft, changes_since, draft, issue
from edge.plant.store.lot_certificates import Certificate, certificate_numbered, issued_sheets, latest_certificate
from edge.plant.store.store import Store
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.plant.web.templating import TEMPLATES
from edge.reports.language import _, language

pages = Blueprint("certificates", __name__)


def sheet(drafted: Draft, certificate: Certificate | None) -> str:
    """With no certificate, it is marked as a draft."""
    return TEMPLATES.get_template("lab/sheet.html").render(draft=drafted, certificate=certificate)


def issued_page(store: Store, certificate: Certificate) -> dict[str, object]:
    """The values for lab/certificate.html."""
    sheets = issued_sheets(store, certificate.number)
    return {
        "title": _("Certificate of analysis {number}", number=str(certificate.number)),
        "certificate": certificate,
        "sheet": Markup(sheets.get(language(), sheets["en"])),
        "changes": [] if certificate.replaced_by else changes_since(store, certificate),
    }


@pages.get("/lab/certificate")
def preview() -> str:
    asked, store = request.args, current_store()
    customer = asked.get("buyer", "").strip() or asked.get("customer", "")
    drafted = draft(store, asked.get("lot", ""), customer, asked.get("grade"))
    return render_template(
        "lab/draft.html",
        title=_("Certificate of analysis"),
        draft=drafted,
        sheet=Markup(sheet(drafted, None)),
        last=latest_certificate(store, drafted.lot.listed.key, customer),
    )


@pages.post("/lab/certificate")
def release() -> ResponseReturnValue:
    require("lab")
    form = request.form
    with store_for_writing() as store:
        issued = issue(store, form["lot"], form["customer"], form["grade"], current_user.name, sheet, form["mark"])
    return redirect(url_for(".show", number=issued.number), 303)


@pages.get("/lab/certificate/<int(max=999999999):number>")
def show(number: int) -> str:
    certificate = certificate_numbered(store := current_store(), number) or abort(404)
    return render_template("lab/certificate.html", frame="plant.html", **issued_page(store, certificate))
