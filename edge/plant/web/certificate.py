"""A printable page about one specimen, with everything in the one file."""

from edge.plant.audit import AuditedTest
from edge.protocol.messages import utc_text
from edge.reports.pages import embedded, render
from edge.reports.waveforms import deviation_figure, hit_figure


def certificate_page(specimen: str, tests: list[AuditedTest], damaged: set[str]) -> str:
    def hit_picture(test: AuditedTest, place: int) -> str | None:
        hit = test.hits[place][1]
        return embedded(hit_figure(hit)) if hit else None

    def deviation_picture(test: AuditedTest) -> str | None:
        figure = deviation_figure(test.grader.model, test.measured) if test.grader else None
        return embedded(figure) if figure else None

    pictures = {"hit_picture": hit_picture, "deviation_picture": deviation_picture}
    return render(
        "certificate.html",
        title=f"Certificate for {specimen}",
        tests=tests,
        damaged=damaged,
        issued=utc_text(),
        **pictures,
    )
