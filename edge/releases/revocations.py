"""The models that a key has revoked. Every later release repeats them, for stations that missed the rollback."""

from pathlib import Path
from typing import Literal

import msgspec

from edge.messages import ModelName
from models.documents import decode_document, encode_document, read_document, write_durably


class _Revocations(msgspec.Struct, kw_only=True):
    format: Literal["tapstone revocations"] = "tapstone revocations"
    version: Literal[1] = 1
    models: list[ModelName]


def revoked_by(key_path: Path) -> list[str]:
    path = key_path.with_suffix(".revoked")
    return (
        decode_document(read_document(path), _Revocations, "tapstone revocations", path).models if path.exists() else []
    )


def remember_revoked(key_path: Path, models: list[str]) -> None:
    write_durably(key_path.with_suffix(".revoked"), encode_document(_Revocations(models=models)))
