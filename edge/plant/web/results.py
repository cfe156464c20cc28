"""The list of results, and its download."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple, get_args

import flask
import msgspec
from flask import Response, abort, render_template, request

from edge.plant.block_view import block_view, read_saws
from edge.plant.store.blocks import Block, block_finder
from edge.plant.store.search import ANY_DEFECT, Search
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.plant.web.context import current_store
from edge.protocol.messages import Result
from edge.protocol.standing import State
from edge.reports.export import RESULT_COLUMNS, STONE_COLUMNS, result_row
from edge.reports.language import _
from models.files.table_writer import csv_lines
from models.impact.verdict import Verdict
from models.sawing.saws import Saws

PAGE_ROWS = 50  # a few screens of a phone
FILTERS = [name for name in Search.__struct_encode_fields__ if name != "after"]
pages = flask.Blueprint("results", __name__)


class Row(NamedTuple):
    """A test, with what is now known of its block."""

    number: int
    result: Result
    block: Block
    finding: str | None

    def cells(self, saws: Saws) -> list[object]:
        specimen, *rest = result_row(self.result)
        state = self.block.standing.state
        stone = block_view(self.block, saws).cells()
        return [specimen, state, *rest, self.finding, self.block.number, *stone]


@pages.get("/results")
def listing() -> str:
    store = current_store()
    rows = list(_rows(store, search_asked_for(), PAGE_ROWS + 1))
    findings = (vocabulary := Vocabulary(store)).used_by_label()
    return render_template(
        "results.html",
        title=_("Results"),
        rows=rows[:PAGE_ROWS],
        is_defect=vocabulary.is_defect,
        filters={key: text for key in FILTERS if (text := request.args.get(key))},
        after=rows[PAGE_ROWS - 1].number if len(rows) > PAGE_ROWS else None,
        options={
            "standing": {state: _(state) for state in get_args(State)},
            "finding": {ANY_DEFECT: _("any defect")} | {label: ", ".join(words) for label, words in findings.items()},
            "verdict": {verdict: _(verdict) for verdict in get_args(Verdict)},
            "station": {name: name for name in store.stations_with_journals()},
        },
    )


@pages.get("/results.csv")
def download() -> Response:
    search, folder = search_asked_for(), current_store().folder
    columns = [RESULT_COLUMNS[0], "standing", *RESULT_COLUMNS[1:], "finding", "block", *STONE_COLUMNS]
    saws = read_saws(folder)

    def lines() -> Iterator[str]:
        with closing(Store.for_reading(folder)) as store:
            yield from csv_lines(columns, (row.cells(saws) for row in _rows(store, search)))

    return csv_download("results.csv", lines())


def csv_download(name: str, lines: Iterator[str]) -> Response:
    def marked() -> Iterator[str]:
        yield "\N{ZERO WIDTH NO-BREAK SPACE}"  # tells Excel that this is UTF-8
        yield from lines

    return Response(marked(), mimetype="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"})


def search_asked_for() -> Search:
    given = {key: value.strip() for key, value in request.args.items() if value}
    try:
        return msgspec.convert(given, Search, strict=False)
    except msgspec.ValidationError as error:
        abort(400, _("This search cannot be read: {error}.", error=error))


def _rows(store: Store, search: Search, limit: int = -1) -> Iterator[Row]:
    block_of = block_finder(store)
    for number, result in search.rows(store, limit):
        yield Row(number, result, block_of(result), store.finding_of(number))
