"""The printable sheet that goes to the saw with a block, with everything in the one file."""

from edge.plant.block_view import BlockView
from edge.plant.web.templating import TEMPLATES
from edge.protocol.messages import utc_text
from edge.reports.language import _
from edge.reports.pages import data_url
from edge.reports.unfolded import unfolded_faces
from models.errors import InputError


def saw_sheet_page(view: BlockView, defect: str | None = None) -> str:
    """`defect` is what the saw has found in the block, if anything."""
    test = view.tests[-1]
    if not view.scene:
        raise InputError(
            _(
                "{specimen} has no size, so it cannot be drawn. Test it again with a size or a scan.",
                specimen=repr(test.specimen),
            )
        )
    return TEMPLATES.get_template("saw_sheet.html").render(
        title=_("Saw sheet for {specimen}", specimen=test.specimen),
        state=view.state,
        source=test.source,
        issued=utc_text(),
        view=view,
        defect=defect,
        faces=data_url(unfolded_faces(view.scene).svg()),
    )
