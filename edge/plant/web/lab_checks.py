import flask

pages = flask.Blueprint("lab_checks", __name__)
