import flask

pages = flask.Blueprint("people", __name__)
