import flask

from edge.plant.store.blocks import Block
from edge.plant.store.work_list import Listing, listing_of
from edge.plant.web.context import current_store

pages = flask.Blueprint("work_list", __name__)


@pages.app_template_global()
def listed(block: Block) -> Listing | None:
    return listing_of(current_store(), block)


@pages.get("/blocks")
def listing() -> str:
    return ""


@pages.get("/blocks/quality")
def quality() -> str:
    return ""
