"""The tokens with which other programs read the blocks. Only a token's hash is stored."""

import hashlib
import secrets
from typing import NamedTuple

from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from edge.reports.language import _
from models.errors import InputError

LONGEST_NAME = 60


class Token(NamedTuple):
    name: str
    person: str
    time: str


def make_token(store: Store, name: str, person: str) -> str:
    """Returns the secret, which cannot be had again."""
    if not (0 < len(name := " ".join(name.split())) <= LONGEST_NAME and name.isprintable()):
        raise InputError(_("A token needs a name of up to {count} characters. Type one.", count=LONGEST_NAME))
    row = name, _digest(secret := secrets.token_hex(24)), person, utc_text()
    with store.database:
        if not store.database.execute("INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, ?)", row).rowcount:
            raise InputError(_("A token is already named {name}. Revoke it, or choose another name.", name=name))
    return secret


def revoke_token(store: Store, name: str) -> None:
    with store.database:
        store.database.execute("DELETE FROM tokens WHERE name = ?", (name,))


def tokens(store: Store) -> list[Token]:
    return [Token(*row) for row in store.database.execute("SELECT name, person, time FROM tokens ORDER BY time")]


def is_token(store: Store, secret: str) -> bool:
    return bool(store.database.execute("SELECT 1 FROM tokens WHERE digest = ?", (_digest(secret),)).fetchone())


def _digest(secret: str) -> str:
    """A quick hash is enough, since a random secret is too long to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()
