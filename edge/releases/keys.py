"""Ed25519 keys, as PEM files."""

import os
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from models.documents import read_document, sync_folder, write_durably
from models.errors import InputError

PEM = serialization.Encoding.PEM


def generate(name: Path) -> tuple[Path, Path]:
    private_path, public_path = Path(f"{name}.key"), Path(f"{name}.pub")
    if private_path.exists() or public_path.exists():
        raise InputError(f"{private_path} or {public_path} exists, and stations may trust it. Choose another name.")
    key = Ed25519PrivateKey.generate()
    with open(private_path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        file.flush()
        os.fsync(file.fileno())
    sync_folder(private_path.parent)  # no public key may outlive its private one
    write_durably(public_path, key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo))
    return private_path, public_path


def load_private(path: Path) -> Ed25519PrivateKey:
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := serialization.load_pem_private_key(read_document(path), None), Ed25519PrivateKey):
            return key
    raise InputError(f"{path} is not a signing key. Use the .key file that `tapstone model keygen` wrote.")


def load_public(path: Path) -> bytes:
    with suppress(ValueError, UnsupportedAlgorithm, OSError):
        if isinstance(key := serialization.load_pem_public_key(read_document(path)), Ed25519PublicKey):
            return key.public_bytes_raw()
    raise InputError(f"`trusted_keys`: {path} is not a public key. Use the .pub file from `tapstone model keygen`.")
