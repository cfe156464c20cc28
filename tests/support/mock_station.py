"""A real station, in a thread, on emulated hardware."""

import threading

from edge.controller import send_command
from edge.station.config import Config
from edge.station.launch import run_station
from hw.mock.host import MockHost
from models.settings import read_settings
from tests.support import toy
from tests.support.processes import eventually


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
