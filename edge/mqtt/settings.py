"""Where the broker is, and how to sign in to it."""

import os
import ssl
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from models.errors import InputError


class Tls(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")


class BrokerSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: Annotated[str, msgspec.Meta(pattern=r"^[\w.:%-]+$")]
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    username: str | None = None
    password_file: Path | None = None
    tls: Tls | bool = False

    def __post_init__(self) -> None:
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs a `username`")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)


def parse_broker_url(url: str) -> BrokerSettings:
    """mqtt[s]://[USER@]HOST[:PORT], with the other settings as a query, such as ?ca_file=ca.pem."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("mqtt", "mqtts") or parts.password:
            raise ValueError("it must start with mqtt:// or mqtts://, and hold no password")
        options: dict[str, object] = dict(parse_qsl(parts.query))
        tls = {key: options.pop(key) for key in ("ca_file", "cert_file", "key_file") if key in options}
        if tls and parts.scheme == "mqtt":
            raise ValueError("certificates need mqtts://")
        options |= {"host": parts.hostname, "port": parts.port, "tls": tls or parts.scheme == "mqtts"}
        options["username"] = parts.username and unquote(parts.username)
        return msgspec.convert(options, BrokerSettings, dec_hook=lambda _, text: Path(os.fspath(text)).expanduser())
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"The broker's address cannot be used: {error}. "
            "Write it as mqtt://HOST:PORT, or mqtts://USER@HOST:PORT?ca_file=FILE&password_file=FILE."
        ) from error


def _credential(path: Path) -> Path:
    """The path of a secret. Under systemd it is the copy from LoadCredential, as the original is unreadable."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    handed = Path(folder, f"secrets_{path.name}") if folder else path
    return handed if handed.exists() else path


def read_secrets(settings: BrokerSettings) -> tuple[str | None, ssl.SSLContext | None]:
    password = context = None
    try:
        if settings.password_file:
            password = _credential(settings.password_file).read_text("utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"`broker.password_file` cannot be read: {error}") from error
    try:
        if tls := (Tls() if settings.tls is True else settings.tls):
            context = ssl.create_default_context(cafile=tls.ca_file and _credential(tls.ca_file))
            if tls.cert_file:
                context.load_cert_chain(_credential(tls.cert_file), tls.key_file and _credential(tls.key_file))
    except OSError as error:
        raise InputError(f"The files under `broker.tls` must exist and be in PEM form: {error}") from error
    return password, context
