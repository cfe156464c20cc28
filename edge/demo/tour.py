"""The demo: train on simulated blocks, then grade others through a station and a broker."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from edge.demo.quarry import (
    CUTS,
    HARDWARE,
    HITS_PER_TEST,
    present_block,
    quarry_block,
    record_training_set,
    running_station,
)
from edge.mqtt.session import Session
from edge.mqtt.settings import BrokerSettings
from edge.protocol.messages import Result, topic
from edge.station.config import Config
from models.documents import encode_document
from models.errors import InputError
from models.files.manifest import read_manifest
from models.training.dataset import Progress, survey
from models.training.recipes import train

BLOCKS_PER_CLASS, LABELLED_PER_CLASS = 24, 10
NEW_BLOCKS = ["sound"] * 10 + ["crack"] * 5 + ["hole"] * 5


def train_model(folder: Path, rng: np.random.Generator, progress: Progress) -> Path:
    labels = [(label, number < LABELLED_PER_CLASS) for label in CUTS for number in range(BLOCKS_PER_CLASS)]
    dataset = survey(read_manifest(record_training_set(folder, labels, rng, progress)))
    (folder / "model.json").write_bytes(encode_document(train(dataset, progress=progress)))
    return folder / "model.json"


def station_config(name: str, model: Path, broker: BrokerSettings) -> Config:
    return Config(
        station=name,
        broker=broker,
        model=model,
        state_dir=model.parent / name,
        hammer_channel=0,
        hits_per_test=HITS_PER_TEST,
        hardware=HARDWARE,
    )


def grade_new_blocks(config: Config, rng: np.random.Generator) -> Iterator[tuple[Result, str]]:
    """Each result as a subscriber receives it, with the block's true label."""
    with (
        Session(config.broker, [topic(config.station, "result")]) as subscriber,
        running_station(config) as host,
    ):
        for number, truth in enumerate(rng.permutation(NEW_BLOCKS).tolist(), start=1):
            present_block(config, host, f"B{number:03d}", quarry_block(truth, rng))
            if not (message := next(subscriber.listen(10), None)):
                raise InputError("The demo's station sent no result. Please report this.")
            yield msgspec.json.decode(message.payload, type=Result), truth
