"""tapstone broker init, add, remove, list and refresh"""

import os
import secrets
import socket
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.broker.roles import UNDER_OWN_NAME, Role
from edge.cli.console import print_table, say
from models.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from edge.broker.mosquitto import Mosquitto

app = typer.Typer(help="Set up Mosquitto on this machine, and say who may use it. Use sudo.", no_args_is_help=True)
ETC, TRAINER_KEY = Path("/etc/mosquitto"), Path("/etc/tapstone/trainer.pub")
Folder = Annotated[Path, typer.Option(help="The folder that holds mosquitto.conf.")]
Hosts = Annotated[
    list[str] | None, typer.Option(help="A name or address by which stations reach this machine. Repeat it.")
]


def _mosquitto(folder: Path) -> "Mosquitto":
    from edge.broker.mosquitto import Mosquitto

    return Mosquitto(folder)


def _reload(mosquitto: "Mosquitto") -> None:
    if not mosquitto.reload():
        say("No running Mosquitto was found. For this to take effect: sudo systemctl restart mosquitto")


@app.command()
def init(host: Hosts = None, port: Annotated[int, typer.Option(min=1, max=65535)] = 8883, folder: Folder = ETC) -> None:
    """Make the certificates, and turn on TLS and passwords. A broker that is already set up is left alone."""
    name = socket.gethostname()
    addresses = subprocess.run(["hostname", "--all-ip-addresses"], capture_output=True, text=True).stdout.split()
    hosts = list(dict.fromkeys([*(host or []), *addresses, name, f"{name}.local", "localhost", "127.0.0.1"]))
    _mosquitto(folder).create(hosts, port)
    print(f"The broker's certificate is for {', '.join(hosts)}. To start it: sudo systemctl restart mosquitto")


@app.command()
def add(
    role: Role,
    name: str,
    station: Annotated[
        list[str] | None,
        typer.Option(help="Limit a controller or reader to this station. Repeat it."),
    ] = None,
    password_file: Annotated[Path | None, typer.Option(help="Write the password to this new file, unseen.")] = None,
    public_key: Annotated[Path, typer.Option(help="The key that a station is to trust, if it exists.")] = TRAINER_KEY,
    folder: Folder = ETC,
) -> None:
    """Give a station or client a password and its role's topics, and print the settings to copy."""
    from edge.broker.instructions import instructions
    from edge.broker.mosquitto import hash_password
    from edge.broker.users import User
    from edge.protocol.messages import check_station_name

    if station and role not in ("controller", "reader"):
        raise InputError(f"Only a controller or a reader takes --station. Leave it out for the {role}.")
    password, mosquitto = secrets.token_hex(16), _mosquitto(folder)
    user = User(check_station_name(name), role, tuple(map(check_station_name, station or ())), hash_password(password))
    with mosquitto.changing() as broker:
        if any(other.name == name for other in broker.users):
            raise InputError(f"The broker already has {name}. Choose another name, or remove it first.")
        if password_file:
            with open(password_file, "x", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                print(password, file=file)
        broker.users.append(user)
    print(instructions(broker, user, mosquitto.ca_file, password_file or password, public_key), end="")
    _reload(mosquitto)


@app.command()
def remove(name: str, folder: Folder = ETC) -> None:
    """Shut a station or client out. Its results stay in the plant's store."""
    mosquitto = _mosquitto(folder)
    with mosquitto.changing() as broker:
        names = [user.name for user in broker.users]
        if name not in names:
            raise InputError(f"The broker has no {name!r}.{did_you_mean(name, names)} See `tapstone broker list`.")
        del broker.users[names.index(name)]
    print(f"Removed {name}.")
    _reload(mosquitto)


@app.command("list")
def list_users(folder: Folder = ETC) -> None:
    """Show who may use the broker."""
    rows = [
        [user.name, user.role, None if user.role in UNDER_OWN_NAME else ", ".join(user.stations) or "all"]
        for user in _mosquitto(folder).read().users
    ]
    print_table(["name", "role", "stations"], rows)


@app.command()
def refresh(host: Hosts = None, folder: Folder = ETC) -> None:
    """Give every user this version's topics, and add any --host to the certificate. The installer runs this."""
    mosquitto = _mosquitto(folder)
    with mosquitto.changing() as broker:
        broker.hosts = list(dict.fromkeys([*(host or []), *broker.hosts]))
    print(f"The broker's rules are up to date. Its certificate is for {', '.join(broker.hosts)}.")
    _reload(mosquitto)
