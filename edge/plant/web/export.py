import flask

pages = flask.Blueprint("export", __name__)
