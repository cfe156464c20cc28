"""Personal sign-in. Every request that writes needs it, and a token against forgery by other sites."""

import secrets
import time
from dataclasses import dataclass, field
from datetime import timedelta

import flask
from flask import current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import CSRFProtect

from edge.plant.people import Person, Role, identify, read_people
from edge.plant.web.guessing import Guesses
from edge.reports.language import _

SIGNED_IN_FOR = timedelta(hours=12)  # a long shift
pages = flask.Blueprint("sign_in", __name__)


@dataclass
class SignIn(UserMixin):  # type: ignore[misc]
    """One person at one browser. The server keeps it, and the cookie holds only its `id`."""

    name: str
    password_hash: str
    ends_s: float
    id: str = field(default_factory=secrets.token_hex)

    @property
    def role(self) -> Role:
        return _people()[self.name].role


def require_sign_in(app: flask.Flask) -> None:
    """Guard all of the app's writing."""
    app.config.update(
        SECRET_KEY=secrets.token_bytes(),  # never stored, so a restart signs everyone out
        SESSION_COOKIE_NAME="tapstone",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,  # or a slow answer could bring back the cookie from before a sign-in
        PERMANENT_SESSION_LIFETIME=SIGNED_IN_FOR,
        WTF_CSRF_TIME_LIMIT=None,  # a token lasts as long as its session
        GUESSES=Guesses(),
        SIGN_INS={},
    )
    CSRFProtect(app)
    LoginManager(app).user_loader(_valid_sign_in)

    @app.before_request
    def refuse_strangers() -> None:
        if request.method == "POST" and request.blueprint != pages.name and not current_user.is_authenticated:
            flask.abort(403, _("Nothing was changed. Sign in first."))


@pages.app_template_global()
def may(*roles: Role) -> bool:
    """Whether the reader is signed in with one of these roles. An engineer may do everything."""
    return current_user.is_authenticated and current_user.role in (*roles, "engineer")


def require(*roles: Role) -> None:
    if not may(*roles):
        flask.abort(403, _("Nothing was changed. Your role does not allow this, so ask an engineer."))


def _people() -> dict[str, Person]:
    return read_people(current_app.config["STORE"])


def _valid_sign_in(key: str) -> SignIn | None:
    """It ends when its time is up, or when the person is removed or given a new password."""
    found: SignIn | None = current_app.config["SIGN_INS"].get(key)
    person = _people().get(found.name) if found and time.time() < found.ends_s else None
    return found if found and person and person.password_hash == found.password_hash else None


def _sign_out() -> None:
    """End this browser's sign-in, and forget those that have run out."""
    sign_ins = current_app.config["SIGN_INS"]
    for each in list(sign_ins.values()):
        if each.id == current_user.get_id() or each.ends_s < time.time():
            sign_ins.pop(each.id, None)
    logout_user()


@pages.route("/sign-in", methods=["GET", "POST"])
def enter() -> ResponseReturnValue:
    if request.method == "POST":
        guess, config = (request.form["name"], request.form["password"]), current_app.config
        if name := config["GUESSES"].check(request.remote_addr, guess, lambda: identify(config["STORE"], *guess)):
            _sign_out()
            sign_in = SignIn(name, _people()[name].password_hash, time.time() + SIGNED_IN_FOR.total_seconds())
            config["SIGN_INS"][sign_in.id] = sign_in
            login_user(sign_in)
            session.permanent = True
            return redirect(_way_back(), 303)
    refused = request.method == "POST"
    page = render_template("sign_in.html", title=_("Sign in"), refused=refused, nobody=not _people())
    return page, 403 if refused else 200


@pages.post("/sign-out")
def leave() -> ResponseReturnValue:
    _sign_out()
    return redirect(url_for("stations.overview"), 303)


def _way_back() -> str:
    """The block that the person came from, or else the queue. No address is taken from the request."""
    if "id" in request.args:
        return url_for("blocks.show", id=request.args["id"], result=request.args.get("result"))
    return url_for("decisions.held")
