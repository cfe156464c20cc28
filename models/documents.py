"""What Tapstone's versioned JSON files share: arrays, names and safe writing."""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.errors import InputError

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
T = TypeVar("T")
Migration = Callable[[dict[str, Any]], None]

MAX_DOCUMENT_BYTES = 64 * 2**20


class Array(msgspec.Struct, frozen=True):
    """Little-endian float32 in row-major order, written as base64."""

    shape: tuple[int, ...]
    float32: bytes

    def __post_init__(self) -> None:
        if len(self.float32) != 4 * math.prod(self.shape):
            raise ValueError(f"the array does not hold the {self.shape} numbers that it claims")
        if not np.isfinite(self.values).all():
            raise ValueError("the array holds NaN or infinity")

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.shape, values.astype("<f4").tobytes())

    @property
    def values(self) -> Floats:
        return np.frombuffer(self.float32, "<f4").reshape(self.shape)


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def format_of(text: bytes) -> str | None:
    try:
        return msgspec.json.decode(text, type=_Header).format
    except (ValueError, RecursionError):
        return None


def decode_document(
    text: bytes, kind: type[T], format_name: str, origin: object, migrations: Sequence[Migration] = ()
) -> T:
    """Parse and validate a document. `origin` says in errors where it came from.

    The first of `migrations` takes version 1 to version 2, and so on, so their number gives the newest version.
    """
    newest = len(migrations) + 1
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != format_name:
            found = f"a {header.format}" if header.format else "some other JSON"
            raise InputError(f"{origin} is {found}, where a {format_name} is needed.")
        if header.version > newest:
            raise InputError(f"{origin} has format version {header.version}. Upgrade Tapstone to read it.")
        if not 0 < header.version < newest:
            return msgspec.json.decode(text, type=kind)
        tree = msgspec.json.decode(text)
        for migrate in migrations[header.version - 1 :]:
            migrate(tree)
        return msgspec.convert(tree | {"version": newest}, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{origin} is not a whole {format_name}: {error}. Use a fresh copy.") from error


def read_document(path: Path) -> bytes:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB. Is it the right file?")
    return path.read_bytes()


def encode_document(document: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def content_name(text: bytes) -> str:
    """A hash of the JSON's content, which spacing, line ends and key order do not change."""
    canonical = msgspec.json.encode(msgspec.json.decode(text), order="sorted")
    return hashlib.sha256(canonical).hexdigest()[:16]


def write_durably(path: Path, content: bytes) -> None:
    """Write a file so that, after a crash or power cut, it is either as it was or wholly new."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
