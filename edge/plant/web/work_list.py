import flask

pages = flask.Blueprint("work_list", __name__)


@pages.get("/blocks")
def listing() -> str:
    return ""
