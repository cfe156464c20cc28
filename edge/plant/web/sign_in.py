"""Personal sign-in. Every request that writes needs it, and a token against forgery by other sites."""

import hashlib
import secrets
from datetime import timedelta

import flask
from flask import current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import CSRFProtect

from edge.plant.people import identify, password_hashes
from edge.plant.web.guessing import Guesses

SIGNED_IN_FOR = timedelta(hours=12)  # a long shift
pages = flask.Blueprint("sign_in", __name__)


class Person(UserMixin):  # type: ignore[misc]
    def __init__(self, name: str, password_hash: str) -> None:
        # The ID follows the password, so changing that signs the person out everywhere.
        self.name, self.id = name, hashlib.sha256(password_hash.encode()).hexdigest()


def require_sign_in(app: flask.Flask) -> None:
    """Guard all of the app's writing."""
    app.config.update(
        SECRET_KEY=secrets.token_bytes(),  # never stored, so a restart signs everyone out
        SESSION_COOKIE_NAME="tapstone",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,  # or an open page would stay signed in for ever
        PERMANENT_SESSION_LIFETIME=SIGNED_IN_FOR,
        WTF_CSRF_TIME_LIMIT=None,  # a token lasts as long as its session
        GUESSES=Guesses(),
    )
    CSRFProtect(app)
    LoginManager(app).user_loader(lambda key: next((each for each in _people() if each.id == key), None))

    @app.before_request
    def refuse_strangers() -> None:
        if request.method == "POST" and request.blueprint != pages.name and not current_user.is_authenticated:
            flask.abort(403, "Nothing was changed. Sign in first.")


def _people() -> list[Person]:
    return [Person(*each) for each in password_hashes(current_app.config["STORE"]).items()]


@pages.route("/sign-in", methods=["GET", "POST"])
def enter() -> ResponseReturnValue:
    if request.method == "POST":
        guess, config = (request.form["name"], request.form["password"]), current_app.config
        if name := config["GUESSES"].check(request.remote_addr, guess, lambda: identify(config["STORE"], *guess)):
            login_user(next(each for each in _people() if each.name == name))
            session.permanent = True
            return redirect(_way_back(), 303)
    refused = request.method == "POST"
    page = render_template("sign_in.html", title="Sign in", refused=refused, nobody=not _people())
    return page, 403 if refused else 200


@pages.post("/sign-out")
def leave() -> ResponseReturnValue:
    logout_user()
    return redirect(url_for("stations.overview"), 303)


def _way_back() -> str:
    """The block that the person came from, or else the queue. No address is taken from the request."""
    if "id" in request.args:
        return url_for("blocks.show", id=request.args["id"], result=request.args.get("result"))
    return url_for("blocks.held")
