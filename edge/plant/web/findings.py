import flask

pages = flask.Blueprint("findings", __name__)
