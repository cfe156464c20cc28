"""The people who may write from the page, with their roles and hashed passwords, in one file in the store's folder."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from edge.plant.store.store import Store
from edge.protocol.specimen_ids import composed
from edge.reports.language import _
from models.documents import write_durably
from models.errors import InputError, did_you_mean

FILE_NAME = "people.json"
MIN_PASSWORD_CHARACTERS = 8  # the usual floor against guessing
MAX_NAME_CHARACTERS = 64  # ample for a full name

Role = Literal["crew", "foreman", "lab", "engineer"]
ROLES: tuple[Role, ...] = get_args(Role)
USUAL_ROLE: Role = "foreman"
_changing = threading.Lock()  # the page answers several people at once


class Person(NamedTuple):
    password_hash: str
    role: Role


class _File(msgspec.Struct):
    password_hashes: dict[str, str]
    roles: dict[str, Role] = {}
    version: int = 2  # version 1 has no roles, and its people are foremen


def read_people(folder: Path) -> dict[str, Person]:
    """Each person, by name."""
    if not (path := folder / FILE_NAME).exists():
        return {}
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it, or delete it and add the people again.") from None
    return {name: Person(hashed, file.roles.get(name, USUAL_ROLE)) for name, hashed in file.password_hashes.items()}


def check_new_password(password: str) -> None:
    if len(password) < MIN_PASSWORD_CHARACTERS:
        raise InputError(
            _("The password is too short. Use at least {count} characters.", count=MIN_PASSWORD_CHARACTERS)
        )


def set_password(folder: Path, name: str, password: str, role: Role | None = None) -> Role:
    """Add a person, or change their password, and return their role. With no role given, they keep the one they had."""
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name == name.strip()):
        raise InputError(
            _("A name has 1 to {count} printable characters, and no space at either end.", count=MAX_NAME_CHARACTERS)
        )
    check_new_password(password)
    with _changing:
        people = read_people(folder)
        known = find_name(people, name)
        role = role or (people[known].role if known else USUAL_ROLE)
        _write(folder, people | {known or composed(name): Person(generate_password_hash(composed(password)), role)})
    return role


def set_role(folder: Path, name: str, role: Role) -> None:
    with _changing:
        people = read_people(folder)
        known = _known_name(people, name)
        _write(folder, people | {known: people[known]._replace(role=role)})


def remove_person(folder: Path, name: str) -> None:
    with _changing:
        people = read_people(folder)
        del people[_known_name(people, name)]
        _write(folder, people)


def identify(folder: Path, name: str, password: str) -> str | None:
    """The person's name as it was added, if the password is theirs."""
    people = read_people(folder)
    if known := find_name(people, name):
        return known if check_password_hash(people[known].password_hash, composed(password)) else None
    generate_password_hash(password)  # takes as long as a check, so the delay does not tell who has an account
    return None


def find_name(people: dict[str, Person], name: str) -> str | None:
    """The name as it was added. A phone's keyboard adds capitals and spaces of its own."""
    return next((known for known in people if known.casefold() == composed(name).strip().casefold()), None)


def _known_name(people: dict[str, Person], name: str) -> str:
    if not (known := find_name(people, name)):
        raise InputError(f"Nobody is named {name!r}.{did_you_mean(name, people)}")
    return known


def _write(folder: Path, people: dict[str, Person]) -> None:
    Store.for_reading(folder).close()  # refuses a folder that is no store
    hashes = {name: person.password_hash for name, person in people.items()}
    roles = {name: person.role for name, person in people.items()}
    write_durably(path := folder / FILE_NAME, msgspec.json.encode(_File(hashes, roles)))
    path.chmod(0o600)
    with suppress(PermissionError):  # where root adds a person, the page's own user must still read the file
        os.chown(path, folder.stat().st_uid, -1)
