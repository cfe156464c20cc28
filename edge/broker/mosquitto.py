"""Mosquitto's files. All but the certificates are made from one list, broker.json."""

import hashlib
import os
import pwd
import re
import secrets
import signal
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec

from edge.broker.certificates import Identity, issue, make_authority
from edge.broker.users import User, acl_text
from edge.runtime.locking import locked
from models.documents import decode_document, encode_document, read_document, sync_folder
from models.errors import InputError

FORMAT = "tapstone broker"
HASH_ROUNDS = 101  # as mosquitto_passwd does; the passwords are random, and too long to guess
SETTINGS = """\
# For /etc/mosquitto/conf.d. Debian's own mosquitto.conf already turns persistence on.
listener {port}
cafile {folder}/ca.crt
certfile {folder}/server.crt
keyfile {folder}/server.key
allow_anonymous false
password_file {folder}/passwords
acl_file {folder}/acl

set_tcp_nodelay true
max_packet_size 262144
# The defaults drop all but 1,000 messages for a slow subscriber, and save only every half hour.
max_queued_messages 20000
autosave_interval 10
"""


class Broker(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = 1
    hosts: list[str]  # clients are given the first
    port: int
    users: list[User] = []


def hash_password(password: str) -> str:
    """In the form that Mosquitto 2 reads. Its own tool would want the password on a command line or a terminal."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, HASH_ROUNDS)
    return f"$7${HASH_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


class Mosquitto:
    """The Mosquitto whose mosquitto.conf is in `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._folder = self._root / "tapstone"
        self._list = self._folder / "broker.json"
        self._settings = self._root / "conf.d/tapstone.conf"
        self.ca_file = self._folder / "ca.crt"
        if not (self._root / "mosquitto.conf").exists():
            raise InputError(f"{root} has no mosquitto.conf. On the office PC, run: sudo systemd/install plant")

    def create(self, hosts: Sequence[str], port: int) -> None:
        if self._folder.exists() or self._setting("listener|port|password_file|acl_file"):
            raise InputError(
                f"Mosquitto is already set up in {self._root}, and is left as it is. See docs/set-up-a-broker.md."
            )
        authority = make_authority()
        server = issue(authority, hosts)
        self._folder.mkdir()
        self._folder.chmod(0o755)
        self._write(self._folder / "ca.key", authority.key)
        self._write(self.ca_file, authority.certificate, mode=0o644)
        self._write_server(server)
        self._save(Broker(hosts=list(hosts), port=port))
        self._write(self._settings, SETTINGS.format(port=port, folder=self._folder).encode(), mode=0o644)

    def read(self) -> Broker:
        if not self._list.exists():
            raise InputError(f"Tapstone has not set up the broker in {self._root}. Run: sudo tapstone broker init")
        return decode_document(read_document(self._list), Broker, FORMAT, self._list)

    @contextmanager
    def changing(self) -> Iterator[Broker]:
        """Lend the list, and then rewrite what is made from it."""
        with locked(self._root, "`tapstone broker`"):
            broker = self.read()
            hosts = list(broker.hosts)
            yield broker
            if broker.hosts != hosts:
                authority = Identity(self.ca_file.read_bytes(), (self._folder / "ca.key").read_bytes())
                self._write_server(issue(authority, broker.hosts))
            self._save(broker)

    def reload(self) -> bool:
        """Have a running broker read its users and certificate again. Returns whether one was found."""
        with suppress(FileNotFoundError, ProcessLookupError, ValueError):
            pid = int(Path(self._setting("pid_file") or "/run/mosquitto/mosquitto.pid").read_text())
            if Path(f"/proc/{pid}/comm").read_text() == "mosquitto\n":  # the file outlives a crash
                os.kill(pid, signal.SIGHUP)
                return True
        return False

    def _setting(self, names: str) -> str | None:
        files = [self._root / "mosquitto.conf", *self._settings.parent.glob("*.conf")]
        text = "\n".join(file.read_text(errors="replace") for file in files)
        found = re.search(rf"^\s*(?:{names})[ \t]+(.+)", text, re.MULTILINE)
        return found[1].strip() if found else None

    def _save(self, broker: Broker) -> None:
        passwords = "".join(f"{user.name}:{user.password_hash}\n" for user in broker.users)
        self._write(self._list, encode_document(broker))
        self._write(self._folder / "acl", acl_text(broker.users).encode(), for_broker=True)
        self._write(self._folder / "passwords", passwords.encode(), for_broker=True)

    def _write_server(self, server: Identity) -> None:
        self._write(self._folder / "server.key", server.key, for_broker=True)
        self._write(self._folder / "server.crt", server.certificate, mode=0o644)

    def _write(self, path: Path, content: bytes, mode: int = 0o600, for_broker: bool = False) -> None:
        """The file has its owner and mode before its name, so it is never open to others or shut to Mosquitto."""
        with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            if for_broker and os.geteuid() == 0:  # started by root, Mosquitto changes user before it reads these
                account = pwd.getpwnam(self._setting("user") or "mosquitto")
                os.fchown(file.fileno(), account.pw_uid, account.pw_gid)
            os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
        sync_folder(path.parent)
