import flask

pages = flask.Blueprint("models", __name__)


@pages.get("/model")
def show() -> str:
    return ""
