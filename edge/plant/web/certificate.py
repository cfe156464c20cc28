"""A printable page about one specimen, with everything in the one file."""

import jinja2

from edge.plant.audit import AuditedTest
from edge.protocol.messages import utc_text
from edge.reports.pages import ENVIRONMENT, LOADER, embedded
from edge.reports.waveforms import deviation_figure, hit_figure

# The page's own templates, which extend those of the reports.
TEMPLATES = ENVIRONMENT.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader("edge.plant.web"), LOADER]))


def certificate_page(specimen: str, tests: list[AuditedTest], damaged: set[str]) -> str:
    def hit_picture(test: AuditedTest, place: int) -> str | None:
        hit = test.hits[place][1]
        return embedded(hit_figure(hit)) if hit else None

    def deviation_picture(test: AuditedTest) -> str | None:
        figure = deviation_figure(test.grader.model, test.measured) if test.grader else None
        return embedded(figure) if figure else None

    pictures = {"hit_picture": hit_picture, "deviation_picture": deviation_picture}
    page = TEMPLATES.get_template("certificate.html")
    return page.render(pictures, title=f"Certificate for {specimen}", tests=tests, damaged=damaged, issued=utc_text())
