import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from contextlib import ExitStack

import pytest
from hypothesis import settings

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy
from tests.support.mock_station import RIG, MockStation
from tests.support.processes import TAPSTONE, Client, Mosquitto, Process, write_config

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def toy_manifest(tmp_path_factory):
    return toy.write_set(tmp_path_factory.mktemp("toy"), ["sound", "sound", "crack", "hole"] * 16)


@pytest.fixture(scope="session")
def toy_dataset(toy_manifest):
    return survey(read_manifest(toy_manifest))


@pytest.fixture(scope="session")
def toy_model(toy_manifest, toy_dataset):
    path = toy_manifest.with_name("model.json")
    path.write_bytes(encode_document(train(toy_dataset)))
    return path


@pytest.fixture(scope="session")
def grader(toy_model):
    return Grader.load(toy_model)


class Site:
    """Starts things for one test, and stops them after it."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack

    def broker(self, *settings, start=True):
        broker = Mosquitto(self.folder, *settings)
        self._stack.callback(broker.kill)
        return broker.start() if start else broker

    def client(self, broker, *arguments, **options):
        client = Client(broker.port, *arguments, **options)
        self._stack.callback(client.close)
        return client

    def service(self, name, *arguments):
        process = Process([TAPSTONE, *arguments], self.folder / f"{name}.log")
        self._stack.callback(process.kill)
        return process.start()

    def station(self, broker, manifest, name="gate-1", /, **settings):
        config = write_config(self.folder / name, broker.port, manifest, **{"station": name} | settings)
        return self.service(name, "run", config)

    def mock_station(self, broker, hardware=None, live=False, **settings):
        hardware = RIG | (hardware or {"backend": "alsa", "sample_rate_hz": toy.RATE_HZ})
        config = write_config(self.folder / "gate-1", broker.port, hardware=hardware, hammer_channel=0, **settings)
        station = MockStation(config, live)
        self._stack.callback(station.stop)
        return station


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)
