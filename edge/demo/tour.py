"""The demo: train on simulated blocks with no labels, then grade others through a station and a broker."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from edge.demo.quarry import HARDWARE, HITS_PER_TEST, present_block, record_training_set, running_station
from edge.mqtt.session import Session
from edge.mqtt.settings import BrokerSettings
from edge.plant.block_view import view_of_tests
from edge.plant.web.saw_sheet import saw_sheet_page
from edge.pretend.blocks import QUARRY_RIG
from edge.protocol.messages import Result, topic
from edge.station.config import Config
from models.documents import encode_document
from models.errors import InputError
from models.files.manifest import read_manifest
from models.sawing.saws import Saws
from models.simulation.yard_block import YardBlock
from models.training.dataset import Progress, survey
from models.training.options import Options
from models.training.recipes import train

TRAINING_BLOCKS = ["sound"] * 10 + ["crack"]
NEW_BLOCKS = ["sound"] * 3 + ["crack"] * 2


def train_model(folder: Path, rng: np.random.Generator, progress: Progress) -> Path:
    dataset = survey(read_manifest(record_training_set(folder, TRAINING_BLOCKS, rng, progress)))
    (folder / "model.json").write_bytes(encode_document(train(dataset, Options("modal", rig=QUARRY_RIG), progress)))
    return folder / "model.json"


def station_config(name: str, model: Path, broker: BrokerSettings) -> Config:
    return Config(
        station=name,
        broker=broker,
        model=model,
        state_dir=model.parent / name,
        hammer_channel=0,
        hits_given=HITS_PER_TEST,
        hardware=HARDWARE,
    )


def write_saw_sheet(results: list[Result], folder: Path) -> str:
    """Write the sheet of a cracked block, one with cuts if there is one, and say where it is."""
    views = [view_of_tests([each], each.verdict, Saws()) for each in results if each.crack]
    if not (view := max(views, key=lambda each: bool(each.scene and each.scene.cuts), default=None)):
        return "No crack was placed, so there is no saw sheet."
    specimen = view.tests[0].specimen
    (file := folder / f"saw-sheet-{specimen}.html").write_text(saw_sheet_page(view), "utf-8")
    return f"Block {specimen}: {view.sentence}\nIts saw sheet is {file}. Open it in a browser."


def grade_new_blocks(config: Config, rng: np.random.Generator) -> Iterator[tuple[Result, str]]:
    """Each result as a subscriber receives it, with the block's true label."""
    with (
        Session(config.broker, [topic(config.station, "result")]) as subscriber,
        running_station(config) as host,
    ):
        for number, truth in enumerate(rng.permutation(NEW_BLOCKS).tolist(), start=1):
            present_block(config, host, f"B{number:03d}", YardBlock(QUARRY_RIG, truth, rng))
            if not (message := next(subscriber.listen(180), None)):
                raise InputError("The demo's station sent no result. Please report this.")
            yield msgspec.json.decode(message.payload, type=Result), truth
