"""Keeps who is signed in, so that it outlasts a restart of the page.

A browser's cookie holds a random token, and the file holds only that token's hash. So a copy of the file, as in a
backup, signs nobody in.
"""

import hashlib
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from models.documents import write_durably

FILE_NAME = "sign-ins.json"


class SignIn(msgspec.Struct, frozen=True):
    """One person at one browser. `password_mark` changes whenever their password is set."""

    name: str
    password_mark: str
    ends_s: float


class _File(msgspec.Struct):
    cookie_key: str = msgspec.field(default_factory=secrets.token_hex)
    sign_ins: dict[str, SignIn] = {}
    version: int = 1


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class SignIns:
    """Each sign-in, under the digest of its token. If the file is lost or damaged, people only sign in again."""

    def __init__(self, folder: Path) -> None:
        self._path, self._lock, self._file = folder / FILE_NAME, threading.Lock(), _File()
        with suppress(OSError, ValueError):
            self._file = msgspec.json.decode(self._path.read_bytes(), type=_File)
        self.cookie_key = self._file.cookie_key

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str) -> SignIn | None:
        found = self._file.sign_ins.get(key)
        return found if found and time.time() < found.ends_s else None

    def change(self, ended: str | None, begun: dict[str, SignIn]) -> None:
        """End one sign-in and begin others, and forget those that have run out."""
        with self._lock:
            kept = {key: each for key, each in self._file.sign_ins.items() if key != ended and key in self}
            self._file.sign_ins = kept | begun
            try:
                write_durably(self._path, msgspec.json.encode(self._file))
                self._path.chmod(0o600)
            except OSError:  # a full disk must neither stop the crew nor let an ended sign-in come back
                with suppress(OSError):
                    self._path.unlink()
