"""The page on which an engineer says who may do what, and anyone changes their own password."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import flask
from flask import abort, current_app, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user

from edge.plant.people import ROLES, Role, find_name, read_people, remove_person, set_password, set_role
from edge.plant.web.sign_in import checked_name, require, sign_in_as
from edge.reports.language import _, translatable

ROLE_WORDS = {
    "crew": translatable("Crew: tests blocks"),
    "foreman": translatable("Foreman: decides on blocks"),
    "lab": translatable("Lab: grades kaolin"),
    "engineer": translatable("Engineer: does everything"),
}
_managing = threading.Lock()
pages = flask.Blueprint("people", __name__, url_prefix="/people")


@pages.get("")
def show() -> str:
    people = read_people(current_app.config["STORE"])
    roles = {name: people[name].role for name in sorted(people, key=str.casefold)}
    return render_template("people.html", title=_("People"), roles=roles, role_words=ROLE_WORDS)


@pages.post("/add")
def add() -> ResponseReturnValue:
    name = request.form["name"].strip()
    with _as_engineer() as folder:
        if known := find_name(read_people(folder), name):
            abort(400, _("{name} is already on the list.", name=known))
        set_password(folder, name, request.form["password"], _chosen_role())
    return _done(_("{name} can now sign in.", name=name))


@pages.post("/change")
def change() -> ResponseReturnValue:
    with _as_engineer() as folder:
        if not (name := find_name(read_people(folder), request.form["name"])):
            abort(404, _("This person is no longer on the list."))
        if name == current_user.name:  # so an engineer always remains
            abort(400, _("Only another engineer can remove you, or change your role."))
        if "remove" in request.form:
            remove_person(folder, name)
            return _done(_("{name} can no longer sign in.", name=name))
        if password := request.form.get("password"):
            set_password(folder, name, password, _chosen_role())
        else:
            set_role(folder, name, _chosen_role())
    return _done(_("The changes for {name} are saved.", name=name))


@pages.post("/password")
def change_own_password() -> ResponseReturnValue:
    name, form = current_user.name, request.form
    if form["password"] != form["again"]:
        abort(400, _("The two new passwords differ. Type them again."))
    if not checked_name(name, form["old"]):
        abort(400, _("Nothing was changed, because your present password is wrong."))
    set_password(current_app.config["STORE"], name, form["password"])
    sign_in_as(name)
    return _done(_("Your password is changed."))


@contextmanager
def _as_engineer() -> Iterator[Path]:
    """Gives the store's folder to one engineer at a time, so that two cannot remove each other."""
    with _managing:
        require("engineer")
        yield current_app.config["STORE"]


def _chosen_role() -> Role:
    return next((role for role in ROLES if role == request.form["role"]), None) or abort(400, _("Choose a role."))


def _done(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".show"), 303)
