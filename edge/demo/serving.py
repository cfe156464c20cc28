"""Keeps a small simulated quarry running behind the plant's page."""

import itertools
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec
import numpy as np

from edge.demo.quarry import present_block, running_station
from edge.demo.tour import station_config
from edge.mqtt.settings import BrokerSettings
from edge.plant.collector import Collector
from edge.plant.findings import enter_finding
from edge.plant.people import set_password
from edge.plant.store.store import Store
from edge.plant.web.server import make_server
from edge.pretend.blocks import QUARRY_RIG, ROVING_RIG
from edge.pretend.station import PretendStation
from edge.releases.keys import generate
from edge.runtime.threads import Thread
from edge.station.config import Config, SimulatedSettings
from models.documents import encode_document
from models.physics.rig import Rig
from models.simulation.yard_block import YardBlock
from models.training.options import Options
from models.training.recipes import starter

PRACTICE_STATION, PERSON = "practice", "demo"
CRACKED_SHARE = 0.3
SECONDS_BETWEEN_BLOCKS = 2


@contextmanager
def running_plant(broker: BrokerSettings, store: Path, port: int) -> Iterator[str]:
    """Run a collector and the page, and give the page's address."""
    ready = threading.Event()

    def collect(stopping: threading.Event) -> None:
        collector = Collector(broker, store)  # made on the thread that uses it, as SQLite requires
        ready.set()
        collector.run(stopping)

    with closing(Thread("collector", collect)):
        ready.wait(30)
        server = make_server(store, "127.0.0.1", port, None, broker)
        Thread("page", lambda _: server.run())  # it lives as long as the process
        yield f"http://127.0.0.1:{server.effective_port}"


def invitation(store: Path, address: str) -> str:
    """Add a person to the store, and say how to test a block as that person."""
    set_password(store, PERSON, password := secrets.token_hex(4), "engineer")
    return (
        f"To test a block yourself, open the crew's screen at {address}/crew/{PRACTICE_STATION}\n"
        f"Sign in as {PERSON}, with the password {password}. Try the size 260 x 150 x 125 cm.\n"
        "Strike with the button for a sound block, or the one for a cracked block."
    )


def start_practice_station(folder: Path, broker: BrokerSettings) -> Thread:
    """A roving pretend rig for the crew's screen. Its blocks are sawn, so a taped size is enough."""
    rig = msgspec.structs.replace(ROVING_RIG, faces="sawn")
    (rig_file := folder / "rig.yaml").write_bytes(msgspec.yaml.encode(rig))
    config = Config(
        station=PRACTICE_STATION,
        broker=broker,
        model=_write_starter(folder / "roving.json", rig),
        state_dir=folder / PRACTICE_STATION,
        hardware=SimulatedSettings(rig=rig_file),
    )
    return Thread(PRACTICE_STATION, PretendStation(config, has_terminal=False).run)


def keep_quarrying(folder: Path, broker: BrokerSettings, rng: np.random.Generator, stop: threading.Event) -> None:
    """Test one block after another. A saw line reports its findings to the store, which is in the same folder."""
    model, (key, public_key) = _write_starter(folder / "model.json", QUARRY_RIG), generate(folder / "plant")
    with ExitStack() as running:
        running.enter_context(_running_trainer(folder / "store", key, broker))
        configs = [
            msgspec.structs.replace(station_config(name, model, broker), trusted_keys=[public_key])
            for name in ("gate-1", "gate-2")
        ]
        stations = [(config, running.enter_context(running_station(config))) for config in configs]
        store, unsawn = running.enter_context(closing(Store.for_writing(folder / "store"))), {}
        for number, (config, host) in enumerate(itertools.cycle(stations), start=1):
            truth = "crack" if rng.random() < CRACKED_SHARE else "sound"
            present_block(config, host, specimen := f"Q{number:05d}", YardBlock(QUARRY_RIG, truth, rng))
            unsawn[specimen] = truth
            _saw_passed_blocks(store, unsawn)
            if stop.wait(SECONDS_BETWEEN_BLOCKS):
                return


def _write_starter(path: Path, rig: Rig) -> Path:
    path.write_bytes(encode_document(starter(Options("modal", rig=rig))))
    return path


@contextmanager
def _running_trainer(store: Path, key: Path, broker: BrokerSettings) -> Iterator[None]:
    url = f"mqtt://{broker.host}:{broker.port}?protocol={broker.protocol}"
    options = ["--store", str(store), "--key", str(key), "--broker", url]
    with subprocess.Popen([sys.executable, "-m", "edge.cli", "plant", "trainer", *options]) as trainer:
        try:
            yield
        finally:
            trainer.kill()


def _saw_passed_blocks(store: Store, unsawn: dict[str, str]) -> None:
    """Record the truth of each block that has passed. The held ones are left for the visitor."""
    for specimen in list(unsawn):
        if tests := store.results_of(specimen):
            truth = unsawn.pop(specimen)
            if tests[-1].verdict == "pass":
                enter_finding(store, tests, truth, "simulated saw")
