"""Personal sign-in. Every request that writes needs it, and a token against forgery by other sites."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import flask
from flask import current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user, login_user, logout_user
from flask_wtf import CSRFProtect
from werkzeug.exceptions import HTTPException

from edge.plant.people import Person, Role, identify, read_people
from edge.plant.web.guessing import Guesses
from edge.plant.web.sign_in_file import SignIn, SignIns, digest
from edge.reports.language import _

SIGNED_IN_FOR = timedelta(hours=12)  # a long shift
pages = flask.Blueprint("sign_in", __name__)


@dataclass
class Reader(UserMixin):  # type: ignore[misc]
    """The person who sent this request. Only their cookie holds the `token`."""

    name: str
    token: str

    @property
    def id(self) -> str:
        return digest(self.token)

    @property
    def role(self) -> Role:
        return (_people().get(self.name) or flask.abort(403)).role

    def get_id(self) -> str:
        return self.token


def require_sign_in(app: flask.Flask) -> None:
    """Guard all of the app's writing."""
    sign_ins = SignIns(app.config["STORE"])
    app.config.update(
        SECRET_KEY=sign_ins.cookie_key,
        SESSION_COOKIE_NAME="tapstone",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,  # or a slow answer could bring back the cookie from before a sign-in
        PERMANENT_SESSION_LIFETIME=SIGNED_IN_FOR,
        WTF_CSRF_TIME_LIMIT=None,  # a token lasts as long as its session
        GUESSES=Guesses(),
        SIGN_INS=sign_ins,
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


def _valid_sign_in(token: str) -> Reader | None:
    """It ends when its time is up, or when the person is removed or given a new password."""
    found = current_app.config["SIGN_INS"].get(digest(token))
    person = found and _people().get(found.name)
    return Reader(found.name, token) if person and digest(person.password_hash) == found.password_mark else None


def checked_name(name: str, password: str) -> str | None:
    """The person's name, if the password is theirs. Wrong guesses are counted."""
    guesses: Guesses = current_app.config["GUESSES"]
    return guesses.check(
        request.remote_addr, (name, password), lambda: identify(current_app.config["STORE"], name, password)
    )


def sign_in_as(name: str) -> None:
    """Sign this browser in, which ends any sign-in that it had."""
    reader = Reader(name, secrets.token_hex())
    begun = SignIn(name, digest(_people()[name].password_hash), time.time() + SIGNED_IN_FOR.total_seconds())
    current_app.config["SIGN_INS"].change(getattr(current_user, "id", None), {reader.id: begun})
    login_user(reader)
    session.permanent = True


@pages.route("/sign-in", methods=["GET", "POST"])
def enter() -> ResponseReturnValue:
    is_sent = request.method == "POST"
    way_back = _own_page(request.form.get("next") or request.referrer or "")
    if is_sent and (name := checked_name(request.form["name"], request.form["password"])):
        sign_in_as(name)
        return redirect(way_back, 303)
    page = render_template("sign_in.html", title=_("Sign in"), refused=is_sent, nobody=not _people(), way_back=way_back)
    return page, 403 if is_sent else 200


@pages.post("/sign-out")
def leave() -> ResponseReturnValue:
    if current_user.is_authenticated:
        current_app.config["SIGN_INS"].change(current_user.id, {})
    logout_user()
    return redirect(url_for("stations.overview"), 303)


def _own_page(address: str) -> str:
    """The page that an address names, or else the queue. It is built afresh, so it cannot lead to another site."""
    with suppress(HTTPException, ValueError):
        parts = urlsplit(address)
        endpoint, values = current_app.url_map.bind("").match(unquote(parts.path), "GET")
        if parts.path and not endpoint.startswith(f"{pages.name}."):
            return f"{url_for(endpoint, **values)}?{urlencode(parse_qsl(parts.query))}".rstrip("?")
    return url_for("decisions.held")
