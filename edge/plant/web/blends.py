import flask

pages = flask.Blueprint("blends", __name__)
