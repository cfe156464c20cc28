"""Real processes: Mosquitto, the tapstone command, and a subscriber that shares no code with the product."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import paho.mqtt.client as mqtt
import yaml

from tests.support import forked

TAPSTONE = str(Path(sys.executable).with_name("tapstone"))
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
# Benchmarks measure a command's start and memory, so only tests fork it.
MAY_FORK = "PYTEST_VERSION" in os.environ


def eventually(probe, seconds=40):
    """The probe's first true value."""
    start_s = time.monotonic()
    while not (value := probe()):
        waited_s = time.monotonic() - start_s
        assert waited_s < seconds, "\n".join(["gave up waiting", *map(str, Process.started)])
        time.sleep(min(0.02 + waited_s / 20, 0.25))  # asking often would take the processor from the work awaited
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def tapstone(*arguments, succeeds=True, **options):
    """Runs the command. Given its own `env` or `input`, it starts in a new Python."""
    command = [TAPSTONE, *map(str, arguments)]
    if MAY_FORK and options.keys() <= {"cwd"}:
        done = forked.run(command, timeout=280, **options)
    else:
        done = subprocess.run(command, capture_output=True, text=True, timeout=280, **options)
    assert "Traceback" not in done.stderr and "Unexpected" not in done.stderr, done.stderr
    assert (done.returncode == 0) == succeeds, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


class Process:
    started = []  # in this test, so that `eventually` can show their logs

    def __init__(self, command, log):
        self.command, self.log_path, self.process = list(map(str, command)), log, None

    def start(self):
        if self not in Process.started:
            Process.started.append(self)
        launch = forked.Forked if MAY_FORK and self.command[0] == TAPSTONE else subprocess.Popen
        with self.log_path.open("a") as log:
            self.process = launch(self.command, stdout=log, stderr=log)
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(30)
        return None

    def kill(self):
        self.stop(signal.SIGKILL)

    @property
    def log(self):
        return self.log_path.read_text()

    def __str__(self):
        state = "running" if self.process.poll() is None else f"exited with {self.process.returncode}"
        return f"--- the end of {self.log_path.name} ({state})\n{self.log[-4000:]}"


class Mosquitto(Process):
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        config = folder / f"mosquitto-{self.port}.conf"
        config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}\n"
        )
        super().__init__([MOSQUITTO, "-c", config], config.with_suffix(".log"))

    def start(self):
        super().start()
        eventually(lambda: is_listening(self.port))
        return self


class Client:
    def __init__(self, port, topic="tapstone/#", login=None, ca_file=None):
        self.messages, self.answers, subscribed = [], {}, []
        self.mqtt = client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        client.on_connect = lambda *_: (
            client.subscribe(topic) if isinstance(topic, list) else client.subscribe(topic, 1)
        )
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _c, _d, message: self.messages.append(message)
        client.on_publish = lambda _c, _d, mid, reason, _p: self.answers.update({mid: str(reason)})
        client.reconnect_delay_set(0.05, 0.05)
        if login:
            client.username_pw_set(*login)
        if ca_file:
            client.tls_set(str(ca_file))
        client.connect("127.0.0.1", port)
        client.loop_start()
        eventually(lambda: subscribed)

    def on(self, leaf, station=None):
        ending = f"/{station}/{leaf}" if station else f"/{leaf}"
        return [json.loads(m.payload) for m in self.messages if m.topic.endswith(ending) and m.payload]

    def wait(self, leaf, count=1, **fields):
        """The messages on a topic that have these fields, once there are enough of them."""

        def matching():
            found = [message for message in self.on(leaf) if fields.items() <= message.items()]
            return found if len(found) >= count else None

        return eventually(matching)

    def publish(self, topic, payload, retain=False):
        """The broker's answer."""
        mid = self.mqtt.publish(topic, payload if isinstance(payload, bytes) else json.dumps(payload), 1, retain).mid
        return eventually(lambda: self.answers.get(mid))

    def close(self):
        self.mqtt.disconnect()
        self.mqtt.loop_stop()


def write_config(folder, port, manifest=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    config = {"station": "gate-1", "broker": {"host": "127.0.0.1", "port": port}, "state_dir": "state"}
    config |= {"hardware": {"backend": "replay", "manifest": manifest}} | settings
    (folder / "station.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(config, default=str))))
    return folder / "station.yaml"
