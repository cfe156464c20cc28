"""Findings in: the saw line's sheet is uploaded, asked about, previewed and confirmed.

Each step's form carries all the answers so far, and nothing is stored until the last.
"""

import hashlib
import threading
from typing import get_args

import flask
import msgspec
from flask import render_template, request
from flask_login import current_user

from edge.plant.sheet_answers import is_settled, meaning_of, with_meanings
from edge.plant.sheet_import import Plan, plan_import
from edge.plant.sheet_mapping import (
    Columns,
    DateOrder,
    DateOrderError,
    SheetMapping,
    remember_answers,
    remembered_mapping,
)
from edge.plant.sheet_rows import headers_of, likely_columns
from edge.plant.store.findings import add_findings
from edge.plant.vocabulary import Vocabulary
from edge.plant.web.context import current_store, store_for_writing
from edge.plant.web.sign_in import require
from edge.plant.web.uploads import MAX_TABLE_MB, Upload, current_upload, takes_upload
from edge.reports.language import _
from models.errors import InputError
from models.files.tables import MissingColumnError, column_key

MOST_WORDS, MOST_ROWS = 30, 200  # on one page
WORD, COLUMN = "word:", "column:"  # these start the names of fields
SLAB_IDS = [f"{{block}}{mark}{{slab}}" for mark in "-/._ "]
_IMPORTING = threading.Lock()  # so that a double tap imports once
pages = flask.Blueprint("findings", __name__)


@pages.get("/findings")
def choose() -> str:
    return _page("choose", limit_mb=MAX_TABLE_MB)


@pages.post("/findings")
@takes_upload()
def take() -> str:
    require("foreman")
    upload = current_upload()
    with _IMPORTING, upload.named_in_errors():
        return _next_step(upload)


def _next_step(upload: Upload) -> str:
    store, form = current_store(), request.form
    remembered = remembered_mapping(store.folder)
    meanings = {name.removeprefix(WORD): answer for name, answer in form.items() if name.startswith(WORD)}
    mapping = with_meanings(store, _with_layout(remembered), meanings)
    if "other_columns" in form:
        return _ask_for_columns(upload, mapping)
    if len(set(map(column_key, mapping.columns.required))) < len(mapping.columns.required):
        return _ask_for_columns(upload, mapping, _("One column was chosen twice. Choose each only once."))
    try:
        plan = plan_import(store, upload.path, mapping)
    except MissingColumnError:
        return _ask_for_columns(upload, mapping)
    except DateOrderError as error:
        return _page("dates", upload=upload, example=error.cell, mapping=mapping)
    except InputError as error:
        if f"{COLUMN}specimen" not in form:
            raise
        return _ask_for_columns(upload, mapping, upload.error_text(error))  # a wrong answer may be the cause
    vocabulary = Vocabulary(store, mapping)
    words = {word: meaning_of(word, mapping, vocabulary) for word in plan.words}
    if new := [word for word, meaning in words.items() if not meaning][:MOST_WORDS]:
        defects = [*vocabulary.defects, *new]
        return _page("words", upload=upload, words=dict.fromkeys(new), defects=defects)
    seen = _digest(plan, mapping)
    if "confirm" in form and (form["confirm"] == seen or not (plan.changes or mapping != remembered)):
        with store_for_writing() as writing:
            if mapping != remembered:
                remember_answers(store.folder, mapping)
            add_findings(writing.database, plan.changes, upload.name, current_user.name)
        return _page("done", plan=plan)
    open_words = [word for word in words if not is_settled(word, vocabulary)][:MOST_WORDS]
    return _page(
        "preview",
        upload=upload,
        plan=plan,
        seen=seen,
        words={word: words[word] for word in open_words},
        defects=vocabulary.defects,
        is_sound=vocabulary.is_sound,
    )


def _with_layout(mapping: SheetMapping) -> SheetMapping:
    """The mapping with the form's answers about columns, dates and slabs."""
    form = request.form
    answers: dict[str, object] = {name: form[name] or None for name in ("date_order", "slab_id") if name in form}
    if columns := {name: header for name in Columns.__struct_fields__ if (header := form.get(COLUMN + name))}:
        answers |= {"columns": columns, "sheets": []}
    try:
        return msgspec.convert(msgspec.to_builtins(mapping) | answers, SheetMapping)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None


def _ask_for_columns(upload: Upload, mapping: SheetMapping, problem: str = "") -> str:
    if len(headers := headers_of(upload.path)) < 2:
        raise InputError(_("This file has no table. Save the sheet as xlsx or CSV, with a header over each column."))
    return _page(
        "columns",
        upload=upload,
        mapping=mapping,
        problem=problem,
        headers=headers,
        chosen=likely_columns(headers, mapping.columns),
        slab_ids=dict.fromkeys(filter(None, [*SLAB_IDS, mapping.slab_id])),
    )


def _digest(plan: Plan, mapping: SheetMapping) -> str:
    """A digest of the plan, which changes if the import would no longer do what its preview said."""
    changes = [(result.id, label, place) for result, label, place in plan.changes]
    lines = [problem.place for problem in plan.problems]
    return hashlib.sha256(msgspec.json.encode([changes, lines, mapping], order="sorted")).hexdigest()


def _page(step: str, **values: object) -> str:
    carried = () if step == "columns" else (WORD, COLUMN, "date_order", "slab_id")  # other columns have other words
    answers = {name: answer for name, answer in request.form.items() if name.startswith(carried)}
    return render_template(
        f"findings/{step}.html",
        title=_("Import findings"),
        answers=answers,
        date_orders=get_args(DateOrder),
        most_rows=MOST_ROWS,
        **values,
    )
