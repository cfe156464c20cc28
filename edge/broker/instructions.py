"""The settings that a new user of the broker must copy."""

import shlex
from pathlib import Path
from urllib.parse import quote

import yaml

from edge.broker.mosquitto import Broker
from edge.broker.users import User


def instructions(broker: Broker, user: User, ca_file: Path, password: str | Path, public_key: Path) -> str:
    """`password` is the password itself, or the file that it was written to. `public_key` is the trainer's, if any."""
    host, folder = broker.hosts[0], "/etc/tapstone/" if user.role == "station" else ""
    password_file = "secrets/password" if user.role == "station" else "password.txt"
    if isinstance(password, Path):
        first = f"Copy {password} to {folder}{password_file}."
    else:
        first = f"Put this password in {folder}{password_file}. It is not shown again.\n\n{password}"
    steps = [first, f"Put this certificate in {folder}ca.crt. It is a copy of {ca_file}.\n\n{ca_file.read_text()}"]
    if user.role == "station":
        login = {"username": user.name, "password_file": password_file, "tls": {"ca_file": "ca.crt"}}
        settings = {"station": user.name, "broker": {"host": host, "port": broker.port} | login}
        if public_key.exists():
            steps.append(
                f"Put this key in {folder}trainer.pub, to take the plant's models.\n\n{public_key.read_text()}"
            )
            settings["trusted_keys"] = ["trainer.pub"]
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        last = f"Put these settings in {folder}station.yaml, in place of its own.\n\n{text}"
    else:
        address = f"[{host}]" if ":" in host else host
        url = f"mqtts://{quote(user.name)}@{address}:{broker.port}?ca_file=ca.crt&password_file={password_file}"
        variable = "TAPSTONE_PAGE_BROKER" if user.role == "page" else "TAPSTONE_BROKER"
        last = (
            f"Connect to {host}, port {broker.port}, with TLS, as {user.name}. For Tapstone's commands:\n\n"
            f"export {variable}={shlex.quote(url)}\n"
        )
    numbered = [f"{number}. {step.rstrip()}" for number, step in enumerate([*steps, last], start=1)]
    return "\n\n".join([f"Added the {user.role} {user.name}. On its machine:", *numbered]) + "\n"
