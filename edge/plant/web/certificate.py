"""A printable page about one block: a sheet for its buyer, and its tests as an annex, all in the one file."""

from importlib.metadata import version

from edge.plant.audit import AuditedTest
from edge.plant.block_view import block_view
from edge.plant.findings import found_defect
from edge.plant.store.blocks import Block
from edge.plant.store.store import Store
from edge.plant.web.templating import TEMPLATES
from edge.protocol.messages import utc_text
from edge.reports.language import _
from edge.reports.pages import data_url
from edge.reports.waveforms import hit_figure


def certificate_page(store: Store, block: Block, tests: list[AuditedTest]) -> str:
    def hit_picture(test: AuditedTest, place: int) -> str | None:
        hit = test.hits[place][1]
        return data_url(hit_figure(hit).svg()) if hit else None

    def deviation_picture(test: AuditedTest) -> str | None:
        figure = test.figure()
        return data_url(figure.svg()) if figure else None

    pictures = {"hit_picture": hit_picture, "deviation_picture": deviation_picture}
    page = TEMPLATES.get_template("certificate.html")
    issue = {
        "title": _("Certificate for {specimen}", specimen=block.specimen),
        "issued": utc_text(),
        "software": version("tapstone"),
    }
    view = block_view(block, saws=None)
    graders = [test.grader for test in tests if test.result in view.tests]
    graders += [store.grader(test.model) for test in view.tests if test not in block.results]  # second opinions
    models = (grader.model for grader in graders if grader)
    buyer = {
        "view": view,
        "findings": tests[0].findings,
        "defect": found_defect(store, block.results),
        "blind_spots": dict.fromkeys(each for model in models for each in model.recipe.blind_spots()),
    }
    return page.render(pictures | issue | buyer, block=block, tests=tests, damaged=store.damaged)
