"""A block's page, saw sheet and certificate."""

import flask
from flask import Response, abort, render_template, request, url_for

from edge.plant.audit import AuditedTest, audit, audit_test
from edge.plant.block_view import block_view, read_saws
from edge.plant.findings import found_defect
from edge.plant.store.blocks import Block, blocks_of
from edge.plant.store.findings import labels_used
from edge.plant.store.pieces import parent_of
from edge.plant.web.certificate import certificate_page
from edge.plant.web.context import current_store
from edge.plant.web.pictures import DRAWING, picture, width_asked_for
from edge.plant.web.saw_sheet import saw_sheet_page
from edge.protocol.messages import Result
from edge.reports.language import _
from edge.reports.waveforms import hit_figure
from models.errors import InputError

pages = flask.Blueprint("blocks", __name__)


@pages.app_template_global()
def block_address(block: Block) -> str:
    """Where to read about this block, and no other with its ID."""
    return url_for("blocks.show", id=block.specimen, result=block.results[-1].id)


@pages.get("/specimen")
def show() -> str:
    specimen = request.args.get("id", "")
    if (parent := parent_of(current_store(), specimen)) and not blocks_of(current_store(), specimen):
        return render_template("untested_piece.html", title=specimen, parent=parent)
    store, (namesakes, block, result) = current_store(), _asked_for()

    try:
        saws, saws_problem = read_saws(store.folder), None
    except InputError as error:
        saws, saws_problem = None, str(error)

    def link(hit: int | None = None) -> str:
        return url_for(".draw", id=result.specimen, result=result.id, hit=hit, recompute=request.args.get("recompute"))

    return render_template(
        "specimen.html",
        title=block.specimen,
        block=block,
        view=block_view(block, saws),
        saws_problem=saws_problem,
        others=[each for each in namesakes if each is not block],
        chosen=result,
        test=None if "brief" in request.args else _audited(block, result),  # too costly to repeat at each refresh
        findings=store.findings(block.results),
        defect=found_defect(store, block.results),
        labels=labels_used(store.database),
        damaged=store.damaged,
        hit_picture=lambda test, place: test.hits[place][1] and link(place),
        deviation_picture=lambda test: test.has_figure and link(),
        recompute_address=url_for(".show", id=result.specimen, result=result.id, recompute=1),
    )


@pages.get("/specimen.svg")
def draw() -> Response:
    with DRAWING:
        _namesakes, block, result = _asked_for()
        place, width_pt = request.args.get("hit", type=int), width_asked_for()
        if place is None:
            return picture(_audited(block, result).figure(width_pt), keep_s=60)
        hit = current_store().hit(result.station, result.hits[place].id) if 0 <= place < len(result.hits) else None
        return picture(hit_figure(hit, width_pt) if hit else None, keep_s=86_400)


@pages.get("/saw-sheet")
def saw_sheet() -> str:
    store, block = current_store(), _asked_for()[1]
    return saw_sheet_page(block_view(block, read_saws(store.folder)), found_defect(store, block.results))


@pages.get("/certificate")
def certificate() -> str:
    store, block = current_store(), _asked_for()[1]
    with DRAWING:
        return certificate_page(store, block, audit(store, block, may_fit=False))


def _asked_for() -> tuple[list[Block], Block, Result]:
    """Every block with the ID, and then the block and test that are asked for, or else the newest."""
    blocks, wanted = blocks_of(current_store(), request.args.get("id", "")), request.args.get("result")
    if not (found := [(block, test) for block in blocks for test in block.results if wanted in (None, test.id)]):
        abort(404, _("No result has this ID."))
    return blocks, *found[-1]


def _audited(block: Block, result: Result) -> AuditedTest:
    return audit_test(current_store(), result, current_store().findings(block.results), "recompute" in request.args)
