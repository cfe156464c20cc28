"""Mosquitto's files. All that it reads is made from the certificates and broker.json in Tapstone's folder."""

import hashlib
import os
import pwd
import re
import secrets
import signal
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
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
# Where Mosquitto reads each file. Its AppArmor profile allows these two folders, and not Tapstone's own.
PLACES = {
    "ca.crt": "certs/tapstone-ca.crt",
    "server.crt": "certs/tapstone.crt",
    "server.key": "certs/tapstone.key",
    "passwords": "conf.d/tapstone.passwords",
    "acl": "conf.d/tapstone.acl",
}
SETTINGS = """\
# For /etc/mosquitto/conf.d. Debian's own mosquitto.conf already turns persistence on.
listener {port}
cafile {root}/certs/tapstone-ca.crt
certfile {root}/certs/tapstone.crt
keyfile {root}/certs/tapstone.key
allow_anonymous false
password_file {root}/conf.d/tapstone.passwords
acl_file {root}/conf.d/tapstone.acl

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
    """Hash a password as Mosquitto 2 does. `mosquitto_passwd` would need it on a command line or a terminal."""
    salt = secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, HASH_ROUNDS)
    return f"$7${HASH_ROUNDS}${b64encode(salt).decode()}${b64encode(digest).decode()}"


class Mosquitto:
    """The Mosquitto whose mosquitto.conf is in `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._folder = self._root / "tapstone"
        self._broker_file = self._folder / "broker.json"
        self._settings = self._root / "conf.d/tapstone.conf"
        self.ca_file = self._folder / "ca.crt"
        if not (self._root / "mosquitto.conf").exists():
            raise InputError(f"{root} has no mosquitto.conf. On the office PC, run: sudo systemd/install plant")

    def create(self, hosts: Sequence[str], port: int) -> None:
        if self._folder.exists() or self._is_configured():
            raise InputError(
                f"Mosquitto is already set up in {self._root}, and is left as it is. "
                "See docs/installer/set-up-a-broker.md."
            )
        authority = make_authority()
        server = issue(authority, hosts)
        self._write(self._folder / "ca.key", authority.key)
        self._write(self.ca_file, authority.certificate, mode=0o644)
        self._write_server(server)
        self._save(Broker(hosts=list(hosts), port=port))

    def read(self) -> Broker:
        if not self._broker_file.exists():
            raise InputError(f"Tapstone has not set up the broker in {self._root}. Run: sudo tapstone broker init")
        return decode_document(read_document(self._broker_file), Broker, FORMAT, self._broker_file)

    @contextmanager
    def changing(self) -> Iterator[Broker]:
        """Yield the hosts and users for editing, and then rewrite Mosquitto's files from them."""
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
        found = False
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has just ended, or is another user's
                if self._is_run_by(process):
                    os.kill(int(process.name), signal.SIGHUP)
                    found = True
        return found

    def _is_run_by(self, process: Path) -> bool:
        """Whether a process is this Mosquitto, by its command line. There may be no pid file and no service."""
        program, *arguments = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
        if Path(program).name != "mosquitto":
            return False
        configs = (value for option, value in pairwise(arguments) if option in ("-c", "--config-file"))
        return any((process / "cwd" / config).resolve().is_relative_to(self._root.resolve()) for config in configs)

    def _config_files(self) -> list[Path]:
        return [self._root / "mosquitto.conf", *self._settings.parent.glob("*.conf")]

    def _setting(self, names: str) -> str | None:
        text = "\n".join(file.read_text(errors="replace") for file in self._config_files())
        found = re.search(rf"^\s*(?:{names})[ \t]+(.+)", text, re.MULTILINE)
        return found[1].strip() if found else None

    def _is_configured(self) -> bool:
        return bool(self._setting("listener|port|password_file|acl_file"))

    def _save(self, broker: Broker) -> None:
        self._write(self._broker_file, encode_document(broker))
        contents = {name: (self._folder / name).read_bytes() for name in ("ca.crt", "server.crt", "server.key")}
        contents["acl"] = acl_text(broker.users).encode()
        contents["passwords"] = "".join(f"{user.name}:{user.password_hash}\n" for user in broker.users).encode()
        for name, content in contents.items():
            mode = 0o644 if name.endswith(".crt") else 0o600
            self._write(self._root / PLACES[name], content, mode, for_broker=True)
        if not self._is_configured():
            self._write(self._settings, SETTINGS.format(port=broker.port, root=self._root).encode(), mode=0o644)
        self._update_old_paths()

    def _update_old_paths(self) -> None:
        """Point settings that name a file in Tapstone's folder at its place in PLACES, and keep their other lines."""
        for file in self._config_files():
            before = text = file.read_bytes()
            for name, place in PLACES.items():
                old = re.escape(bytes(self._folder / name))
                text = re.sub(old + rb"(?=\s*$)", bytes(self._root / place), text, flags=re.MULTILINE)
            if text != before:
                self._write(file, text, mode=file.stat().st_mode)
        for name in ("acl", "passwords"):
            (self._folder / name).unlink(missing_ok=True)

    def _write_server(self, server: Identity) -> None:
        # A broker that was started with the old paths reloads these two until it is restarted.
        self._write(self._folder / "server.key", server.key, for_broker=True)
        self._write(self._folder / "server.crt", server.certificate, mode=0o644)

    def _write(self, path: Path, content: bytes, mode: int = 0o600, for_broker: bool = False) -> None:
        """Write a file atomically. Its owner and mode are set first, so it never has the wrong permissions."""
        if not path.parent.exists():
            path.parent.mkdir()
            path.parent.chmod(0o755)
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
