import json
from pathlib import Path

import jsonschema
import pytest

from edge.schemas import TYPES, schema_text
from tests.support import toy

PUBLISHED = Path(__file__).parents[2] / "docs/schemas"


def published(name):
    return json.loads((PUBLISHED / f"{name}.json").read_text())


@pytest.mark.parametrize("name", TYPES)
def test_the_published_schemas_are_current(name):
    assert published(name) == json.loads(schema_text(TYPES[name])), "run: python -m edge.schemas docs/schemas"


def test_what_a_station_sends_and_a_model_file_fit_them(site, toy_model):
    broker = site.broker()
    client = site.client(broker)
    site.collector(broker)
    site.station(broker, toy.write_set(site.folder / "hits", ["sound"] * 30), model=toy_model)
    for leaf in ("result", "status", "hit", "receipt"):
        jsonschema.validate(client.wait(leaf)[0], published(leaf))
    jsonschema.validate(json.loads(toy_model.read_text()), published("model"))
