"""Results out: one row a block as a file, and the address that another program polls with a token."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import flask
import msgspec
from flask import Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.block_feed import page_after
from edge.plant.block_table import block_table
from edge.plant.block_view import read_saws
from edge.plant.store.changes import blocks_tested
from edge.plant.store.store import Store
from edge.plant.store.tokens import is_token, make_token, revoke_token, tokens
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.results import csv_download, search_asked_for
from edge.plant.web.sign_in import require
from edge.reports.language import _
from models.errors import InputError
from models.files.table_writer import csv_lines, write_table

MOST_XLSX_BLOCKS = 10_000  # a workbook cannot be sent until it is whole, and a browser does not wait for long
FEED = "export.feed"
NOT_KEPT = {"Cache-Control": "no-store"}
pages = flask.Blueprint("export", __name__)


@pages.get("/export")
def show(secret: str | None = None) -> str:
    return render_template(
        "export.html", title=_("Export blocks"), tokens=tokens(current_store()), secret=secret, most=MOST_XLSX_BLOCKS
    )


@pages.get("/export/blocks.csv")
def as_csv() -> Response:
    search, folder = search_asked_for(), current_store().folder
    read_saws(folder)  # a fault in their file can be shown only before the download begins

    def lines() -> Iterator[str]:
        with closing(Store.for_reading(folder)) as store:
            yield from csv_lines(*block_table(store, blocks_tested(store, search.first_day, search.last_day)))

    return csv_download("blocks.csv", lines())


@pages.get("/export/blocks.xlsx")
def as_xlsx() -> Response:
    search, store = search_asked_for(), current_store()
    numbers = list(blocks_tested(store, search.first_day, search.last_day, MOST_XLSX_BLOCKS + 1))
    if len(numbers) > MOST_XLSX_BLOCKS:
        abort(400, _("That is over {most:,} blocks. Choose fewer days, or download CSV.", most=MOST_XLSX_BLOCKS))
    with TemporaryDirectory() as folder:
        write_table(path := Path(folder, "blocks.xlsx"), *block_table(store, numbers))
        return flask.send_file(path, as_attachment=True, conditional=False)  # it is open before it is deleted


@pages.post("/export/tokens")
def make() -> ResponseReturnValue:
    require("engineer")
    with store_for_writing() as store:
        return show(make_token(store, request.form["name"], current_user.name)), NOT_KEPT


@pages.post("/export/revoke")
def revoke() -> ResponseReturnValue:
    require("engineer")
    with store_for_writing() as store:
        revoke_token(store, request.form["name"])
    flash(_("The token {name} no longer works.", name=request.form["name"]))
    return redirect(url_for(".show"), 303)


@pages.get("/api/blocks")
def feed() -> ResponseReturnValue:
    """It is for programs, so it answers in JSON and English, and takes a token in place of the page's password."""
    given = request.authorization
    if not (given and given.type == "bearer" and is_token(current_store(), given.token or "")):
        error = "Send the header 'Authorization: Bearer TOKEN'. An engineer makes tokens on the page /export."
        return {"error": error}, 401, {"WWW-Authenticate": "Bearer"}
    try:
        page = page_after(current_store(), request.args.get("cursor", ""))
    except InputError as problem:
        return {"error": str(problem)}, 400
    return Response(msgspec.json.encode(page), mimetype="application/json", headers=NOT_KEPT)
