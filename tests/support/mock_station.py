"""A real station, in a thread, on emulated hardware."""

import threading

import msgspec

from edge.mqtt.line_controller import send_command
from edge.station.config import Config, Hardware
from edge.station.inputs.live import hit_of
from edge.station.launch import run_station
from hw.capture.recorder import Recorder
from hw.mock.host import MockHost
from models.documents import encode_document
from models.files.manifest import read_manifest
from models.settings import read_settings
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy
from tests.support.processes import eventually

RIG = {"channels": 4, "window_ms": 40, "hold_off_ms": 20}


def train_on_rig(folder, hardware):
    """A model of toy blocks, recorded through one back end."""
    host = MockHost(hardware["backend"])
    recorder = Recorder(host, msgspec.convert(RIG | hardware, Hardware))

    def record(hit):
        host.bench.strike(hit.samples, hit.sample_rate_hz, (toy.ONSET / toy.RATE_HZ,))
        while not (captures := recorder.poll()):
            pass
        return hit_of(captures[0], 0, simulated=True)

    manifest = toy.write_set(folder / "training", ["sound", "sound", "crack"] * 10, hits=2, record=record)
    (folder / "model.json").write_bytes(encode_document(train(survey(read_manifest(manifest)))))
    return folder / "model.json"


class MockStation:
    def __init__(self, config_path, live=False):
        self.config = read_settings(config_path, Config)
        self.host = MockHost(self.config.hardware.__struct_config__.tag, real_time=True)
        self.host.simulated = not live
        self._stop = threading.Event()
        self._thread = threading.Thread(target=run_station, args=(self.config, self.host, self._stop))
        self._thread.start()

    def open(self, specimen):
        send_command(self.config.broker, self.config.station, "open", specimen)

    def strike(self, hit, wait=True):
        """Returns the moment of the blow."""
        start_ns = self.host.bench.strike(hit.samples, hit.sample_rate_hz, (toy.ONSET / toy.RATE_HZ,))
        if wait:
            self.wait_until(start_ns + 100e6)
        return start_ns + toy.ONSET / toy.RATE_HZ * 1e9

    def wait_until(self, time_ns):
        eventually(lambda: self.host.now_ns() > time_ns)

    def stop(self):
        self._stop.set()
        self._thread.join()
