"""Simulated blocks, and an operator who strikes them on an emulated AD7606."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from edge.mqtt.line_controller import send_command
from edge.runtime.threads import Thread
from edge.station.config import Config
from edge.station.inputs.live import hit_of
from edge.station.launch import run_station
from hw.capture.recorder import Recorder
from hw.capture.window import Capture
from hw.converters.ad7606 import Ad7606Settings
from hw.mock.host import MockHost
from hw.settings import GpioTrigger
from models.files.audio import write_hit
from models.files.manifest import write_manifest
from models.physics.rig import Rig
from models.simulation.block import BLOW_AT_S, Block
from models.training.dataset import Progress

RIG = Rig(degree=8, defect_scale=2, contact_us=160, damping_ratio=0.004, sample_rate_hz=40_000, window_ms=60)
HARDWARE = Ad7606Settings(trigger=GpioTrigger(), window_ms=50, hold_off_ms=30)
# Labels as a plant would give them, and the void that is cut for each.
CUTS = {"sound": "sound", "crack": "crack_xy_through", "hole": "hole_x_through"}
HITS_PER_TEST = 3


def quarry_block(label: str, rng: np.random.Generator) -> Block:
    return Block(RIG, CUTS[label], rng)


def strike(host: MockHost, block: Block) -> int:
    """Returns the time at which the ring will be over."""
    start_ns = host.bench.strike(block.strike(), block.sample_rate_hz, edges_s=(BLOW_AT_S,))
    return start_ns + round(RIG.timing.window_ms * 1e6)


def record_training_set(
    folder: Path, labels: list[tuple[str, bool]], rng: np.random.Generator, progress: Progress
) -> Path:
    """Each block's label comes with whether it is known. They are recorded on the station's own rig."""
    host, rows = MockHost("ad7606"), []
    with closing(Recorder(host, HARDWARE)) as recorder:
        for number, (label, known) in enumerate(progress(labels, "Simulating and striking blocks")):
            block = quarry_block(label, rng)
            for blow in range(HITS_PER_TEST):
                strike(host, block)
                captures: list[Capture] = []
                while not captures:
                    captures = recorder.poll()
                name = f"{number}-{blow}.wav"
                write_hit(folder / name, hit_of(captures[0], 0, simulated=True))
                rows.append((name, f"T{number:03d}", label if known else None, 0, "simulated", *block.size_mm))
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"


@contextmanager
def running_station(config: Config) -> Iterator[MockHost]:
    host = MockHost("ad7606", real_time=True)
    with closing(Thread(config.station, lambda stopping: run_station(config, host, stopping))):
        yield host


def present_block(config: Config, host: MockHost, specimen: str, block: Block) -> None:
    send_command(config.broker, config.station, "open", specimen)
    for _ in range(HITS_PER_TEST):
        quiet_ns, give_up_s = strike(host, block), time.monotonic() + 10
        while host.now_ns() < quiet_ns and time.monotonic() < give_up_s:
            time.sleep(0.01)
