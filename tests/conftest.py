import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"
# Containers often forbid bytecode files, and each of hundreds of commands would then compile Tapstone again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

from contextlib import ExitStack

import pytest
from hypothesis import settings

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy
from tests.support.processes import Process
from tests.support.site import Site

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
SLOW_FIXTURES = {"site"}  # it starts brokers and services
# These run first, so that no core idles while the other finishes one of them.
LONGEST = ["test_first_week.py", "test_updates.py", "test_packaging.py", "modal", "end_to_end"]


def pytest_collection_modifyitems(items):
    """Put the longest first, and mark as slow whatever runs end to end, starts services or runs the command."""
    items.sort(key=lambda item: [name not in item.path.parts[-2:] for name in LONGEST])
    for item in items:
        runs_the_command = "tapstone" in item.function.__code__.co_names
        if "end_to_end" in item.path.parts or SLOW_FIXTURES & {*item.fixturenames} or runs_the_command:
            item.add_marker(pytest.mark.slow)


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


@pytest.fixture(autouse=True)
def forget_earlier_processes():
    Process.started.clear()


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


@pytest.fixture
def broker(site):
    return site.broker()


@pytest.fixture
def client(site, broker):
    return site.client(broker)
