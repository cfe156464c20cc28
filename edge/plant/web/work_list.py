"""The yard's list of blocks: searching it, uploading its sheet, and the quality of each stone and bench."""

from typing import Any, get_args

import flask
from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.store.blocks import Block
from edge.plant.store.work_list import earlier_cells, listed_tallies, listing_of, search_listings, tested_block
from edge.plant.vocabulary import Vocabulary
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.plant.web.uploads import MAX_TABLE_MB, current_upload, takes_upload
from edge.plant.work_list.by_stone import MOST_ROWS, stone_report
from edge.plant.work_list.density import densities_of, size_of, size_text
from edge.plant.work_list.headers import FIELDS
from edge.plant.work_list.importing import preview, take_in
from edge.plant.work_list.matching import Answer
from edge.plant.work_list.measures import MEASURES
from edge.plant.work_list.sheet import Choices, read_sheet
from edge.protocol.messages import Source
from edge.reports.language import _
from models.errors import InputError

ROWS_ON_A_PAGE, MOST_ID_DIGITS = 50, 20
pages = flask.Blueprint("work_list", __name__)
pages.add_app_template_global(size_text)


@pages.app_template_global()
def listed(block: Block) -> dict[str, Any] | None:
    """What the list says of a block, for its page."""
    if not (found := listing_of(store := current_store(), block)):
        return None
    misfit = densities_of(store, found.stone).misfit(found.weight_kg, size_of(store, found))
    return {"columns": found.columns, "misfit": misfit, "earlier": earlier_cells(store, found)}


@pages.get("/blocks")
def listing() -> str:
    store, text, before = current_store(), request.args.get("q", ""), request.args.get("before", 0, type=int)
    found = search_listings(store, text, ROWS_ON_A_PAGE + 1, before if 0 < before < 2**53 else None)
    return render_template(
        "work_list/blocks.html",
        title=_("Blocks"),
        text=text,
        is_defect=Vocabulary(store).is_defect,
        rows=[(each, tested_block(store, each)) for each in found[:ROWS_ON_A_PAGE]],
        before=found[-2].number if len(found) > ROWS_ON_A_PAGE else None,
        limit_mb=MAX_TABLE_MB,
    )


@pages.post("/blocks")
@takes_upload()
def upload() -> ResponseReturnValue:
    """Shows the preview. Confirming it takes the sheet in, unless a choice has changed since it was shown."""
    require("foreman")
    file, choices = current_upload(), _choices()
    answer = next((each for each in get_args(Answer) if each == request.form.get("answer")), None)
    with file.named_in_errors():
        sheet = read_sheet(file.path, choices)
    shown = repr((sheet.name, sheet.columns, sheet.units, sheet.id_digits, answer))
    if (is_confirmed := "confirm" in request.form) and request.form["confirm"] == shown:
        with store_for_writing() as store:
            flash(take_in(store, sheet, answer, file.name, current_user.name).summary)
        return redirect(url_for(".listing"), 303)
    return render_template(
        "work_list/preview.html",
        title=_("Check the list"),
        file=file,
        sheet=sheet,
        plan=preview(current_store(), sheet, answer),
        choices=choices,
        answer=answer,
        shown=shown,
        has_changed=is_confirmed,
        fields=FIELDS,
        measures=MEASURES,
    )


@pages.get("/blocks/quality")
def quality() -> str:
    store = current_store()
    sources = [each for each in get_args(Source) if listed_tallies(store, each)]
    source = asked if (asked := request.args.get("source", "")) in sources else next(iter(sources), "live")
    return render_template(
        "work_list/quality.html",
        title=_("Quality by stone and bench"),
        report=stone_report(store, source),
        source=source,
        sources=sources,
        most_rows=MOST_ROWS,
    )


def _choices() -> Choices:
    """The choices in the preview's form. Choosing another sheet of the workbook resets the rest."""
    form = request.form
    if (sheet := form.get("sheet", "")) != form.get("shown_sheet", sheet):
        return Choices(sheet)
    if not 0 <= (id_digits := form.get("id_digits", 0, type=int)) <= MOST_ID_DIGITS:
        raise InputError(_("An ID can be filled out to {count} digits at most.", count=MOST_ID_DIGITS))
    columns = {meaning: form[meaning] for meaning in FIELDS if meaning in form}
    return Choices(sheet, columns, {kind: form.get(f"{kind}_unit", "") for kind in MEASURES}, id_digits)
