"""What a key has signed: the numbers that it has used, and the models that it has revoked."""

from pathlib import Path
from typing import Literal

import msgspec

from edge.protocol.messages import ModelName, ReleaseNumber
from models.documents import decode_document, encode_document, read_document, write_durably

SUFFIX = ".revoked"


class Ledger(msgspec.Struct, frozen=True, kw_only=True):
    """A key's record: the revoked `models`, and in `releases` the SHA-256 of the release that has each number."""

    format: Literal["tapstone revocations"] = "tapstone revocations"
    version: Literal[1] = 1
    models: list[ModelName]
    releases: dict[ReleaseNumber, str] = {}


def read_ledger(key_path: Path) -> Ledger:
    path = key_path.with_suffix(SUFFIX)
    if not path.exists():
        return Ledger(models=[])
    return decode_document(read_document(path), Ledger, "tapstone revocations", path)


def ledgers_beside(key_path: Path) -> list[Ledger]:
    """The ledgers of all keys in this key's folder, since a station's number and revocations outlive a key."""
    return [read_ledger(path) for path in key_path.parent.glob(f"[!.]*{SUFFIX}")] + [read_ledger(key_path)]


def write_ledger(key_path: Path, ledger: Ledger) -> None:
    write_durably(key_path.with_suffix(SUFFIX), encode_document(ledger))
