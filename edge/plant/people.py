"""The people who may write from the page, with their hashed passwords, in one file in the store's folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from werkzeug.security import check_password_hash, generate_password_hash

from edge.plant.store.store import Store
from edge.protocol.specimen_ids import composed
from models.documents import write_durably
from models.errors import InputError, did_you_mean

FILE_NAME = "people.json"
MIN_PASSWORD_CHARACTERS = 8  # the usual floor against guessing
MAX_NAME_CHARACTERS = 64  # ample for a full name


Role = Literal["crew", "foreman", "lab", "engineer"]


class _File(msgspec.Struct):
    password_hashes: dict[str, str]
    version: int = 1


def password_hashes(folder: Path) -> dict[str, str]:
    """Each person's name, with the hash of their password."""
    if not (path := folder / FILE_NAME).exists():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=_File).password_hashes
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it, or delete it and add the people again.") from None


def check_new_password(password: str) -> None:
    if len(password) < MIN_PASSWORD_CHARACTERS:
        raise InputError(f"The password is too short. Use at least {MIN_PASSWORD_CHARACTERS} characters.")


def set_password(folder: Path, name: str, password: str) -> None:
    """Add a person, or change their password."""
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name == name.strip()):
        raise InputError(f"A name has 1 to {MAX_NAME_CHARACTERS} printable characters, and no space at either end.")
    check_new_password(password)
    hashes = password_hashes(folder)
    _write(folder, hashes | {_find(hashes, name) or composed(name): generate_password_hash(composed(password))})


def remove_person(folder: Path, name: str) -> None:
    hashes = password_hashes(folder)
    if not (known := _find(hashes, name)):
        raise InputError(f"Nobody is named {name!r}.{did_you_mean(name, hashes)}")
    del hashes[known]
    _write(folder, hashes)


def identify(folder: Path, name: str, password: str) -> str | None:
    """The person's name as it was added, if the password is theirs."""
    hashes = password_hashes(folder)
    if known := _find(hashes, name):
        return known if check_password_hash(hashes[known], composed(password)) else None
    generate_password_hash(password)  # takes as long as a check, so the delay does not tell who has an account
    return None


def _find(hashes: dict[str, str], name: str) -> str | None:
    # A phone's keyboard adds capitals and spaces of its own.
    return next((known for known in hashes if known.casefold() == composed(name).strip().casefold()), None)


def _write(folder: Path, hashes: dict[str, str]) -> None:
    Store.for_reading(folder).close()  # refuses a folder that is no store
    write_durably(path := folder / FILE_NAME, msgspec.json.encode(_File(hashes)))
    path.chmod(0o600)
    with suppress(PermissionError):  # where root adds a person, the page's own user must still read the file
        os.chown(path, folder.stat().st_uid, -1)
