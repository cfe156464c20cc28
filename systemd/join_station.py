"""Gives the installed station what it lacks on one box: the broker, the trainer's key, a rig and a starter model."""

import math
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import yaml

from edge.broker.mosquitto import Mosquitto
from edge.station.config import Config
from edge.station.journal.journal import FILE_NAME as JOURNAL
from models.documents import write_durably
from models.errors import InputError
from models.settings import read_settings

FOLDER = Path("/etc/tapstone")
CONFIG, STANDARD = FOLDER / "station.yaml", Path(__file__).with_name("station.yaml")
PASSWORD = "secrets/station-broker-password"


def tapstone(*arguments: object) -> bool:
    command = [str(Path(sys.executable).with_name("tapstone")), *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.DEVNULL).returncode == 0


def end_of(node: yaml.Node) -> int:
    """Where a value's text ends. A block's own end lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        return end_of(node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1])
    return node.end_mark.index


def with_setting(text: str, name: str, value: object) -> str:
    """The YAML text with one top-level setting changed or added. Its other lines stay as they were typed."""
    top = yaml.compose(text)
    assert isinstance(top, yaml.MappingNode)
    setting = yaml.safe_dump({name: value}, default_flow_style=True, width=math.inf, sort_keys=False).strip()[1:-1]
    for key, old in top.value:
        if key.value == name:
            return text[: key.start_mark.index] + setting + text[end_of(old) :]
    if example := re.search(rf"^# {name}: .*(?=\n[a-z#])", text, re.MULTILINE):
        return text[: example.start()] + setting + text[example.end() :]
    first = top.value[0][0].start_mark
    return text[: first.index] + setting + (", " if top.flow_style else "\n" + " " * first.column) + text[first.index :]


def change(settings: dict[str, object]) -> None:
    """Replace the file only with one that the station can read, and keep a copy of one that somebody had edited."""
    text = before = CONFIG.read_text("utf-8-sig")
    for name, value in settings.items():
        text = with_setting(text, name, value)
    write_durably(draft := FOLDER / "station.yaml.new", text.encode())
    read_settings(draft, Config)
    if before != STANDARD.read_text():
        kept = next(path for number in count(1) if not (path := FOLDER / f"station.yaml.{number}").exists())
        shutil.copy(CONFIG, kept)
        print(f"Set {', '.join(settings)} in {CONFIG}. The earlier file is {kept}.")
    draft.replace(CONFIG)


def model_settings(config: Config) -> dict[str, object]:
    if config.model:
        return {}
    settings: dict[str, object] = {}
    rig = config.rig
    if not rig and config.hardware == read_settings(STANDARD, Config).hardware and config.hammer_channel == 0:
        rig = FOLDER / "roving-rig.yaml"
        settings["rig"] = rig.name
    if rig and ((FOLDER / "starter.json").exists() or tapstone("train", "--rig", rig, "-o", FOLDER / "starter.json")):
        return settings | {"model": "starter.json"}
    print(f"The station got no starter model, which needs a `rig` in {CONFIG}. Set that, and run this again.")
    return settings


def join(own_broker: bool) -> None:
    config = read_settings(CONFIG, Config)
    settings, new_user = model_settings(config), None
    if FOLDER / "trainer.pub" not in config.trusted_keys:
        settings["trusted_keys"] = [*map(str, config.trusted_keys), "trainer.pub"]
    if own_broker:
        mosquitto = Mosquitto(Path("/etc/mosquitto"))
        broker = mosquitto.read()
        taken = {user.name for user in broker.users}
        if config.station not in taken:
            new_user = config.station
        elif not (config.state_dir / JOURNAL).exists() and not config.broker.username:  # it is new, so any name suits
            new_user = settings["station"] = next(name for n in count(1) if (name := f"gate-{n}") not in taken)
        elif config.broker.host not in broker.hosts or config.broker.username != config.station:
            print(f"The station was not connected, as the broker already has a {config.station}. Rename or remove one.")
        if new_user:
            login = {"username": new_user, "password_file": PASSWORD, "tls": {"ca_file": str(mosquitto.ca_file)}}
            settings["broker"] = {"host": "localhost", "port": broker.port} | login
    if settings:
        change(settings)
    if new_user:  # last, so that a run that was cut short is finished by the next
        (FOLDER / PASSWORD).unlink(missing_ok=True)
        if not tapstone("broker", "add", "station", new_user, "--password-file", FOLDER / PASSWORD):
            sys.exit(1)


if __name__ == "__main__":
    try:
        join(own_broker="--own-broker" in sys.argv)
    except InputError as error:
        sys.exit(str(error))
