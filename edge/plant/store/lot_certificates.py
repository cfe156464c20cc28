"""Keeps each certificate of analysis as it was issued."""

from typing import NamedTuple

import msgspec

from edge.plant.store.store import Store
from models.files.tables import label_key


class Basis(msgspec.Struct, frozen=True):
    """What a certificate was issued for. `samples` and `limits` are digests, which show a later change."""

    lot: str
    customer: str
    grade: str
    samples: str
    limits: str


class Certificate(NamedTuple):
    number: int
    replaces: int | None
    replaced_by: int | None
    person: str
    time: str
    basis: Basis


def _found(store: Store, clause: str, *values: object) -> list[Certificate]:
    query = (
        "SELECT number, replaces, (SELECT number FROM lot_certificates WHERE replaces = this.number), person, time, "
        f"body FROM lot_certificates AS this WHERE {clause} ORDER BY number DESC"
    )
    rows = store.database.execute(query, values)
    return [Certificate._make([*columns, msgspec.json.decode(body, type=Basis)]) for *columns, body in rows]


def certificates_of(store: Store, lot_key: str) -> list[Certificate]:
    """The newest come first."""
    return _found(store, "lot_key = ?", lot_key)


def latest_certificate(store: Store, lot_key: str, customer: str) -> Certificate | None:
    return next(iter(_found(store, "lot_key = ? AND customer_key = ?", lot_key, label_key(customer))), None)


def certificate_numbered(store: Store, number: int) -> Certificate | None:
    return next(iter(_found(store, "number = ?", number)), None)


def next_number(store: Store) -> int:
    return store.database.execute("SELECT coalesce(max(number), 0) + 1 FROM lot_certificates").fetchone()[0]


def issued_sheets(store: Store, number: int) -> dict[str, str]:
    """The certificate's HTML, by language."""
    (sheets,) = store.database.execute("SELECT sheets FROM lot_certificates WHERE number = ?", (number,)).fetchone()
    return msgspec.json.decode(sheets, type=dict[str, str])


def add_certificate(store: Store, lot_key: str, certificate: Certificate, sheets: dict[str, str]) -> None:
    """The caller commits."""
    number, replaces, _, person, time, basis = certificate
    bodies = map(msgspec.json.encode, (basis, sheets))
    row = (number, lot_key, label_key(basis.customer), replaces, person, time, *bodies)
    store.database.execute("INSERT INTO lot_certificates VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
