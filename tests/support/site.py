import json
import re
import sqlite3
from contextlib import closing

from tests.support import toy
from tests.support.mock_station import RIG, MockStation
from tests.support.processes import TAPSTONE, Client, Mosquitto, Process, eventually, write_config
from tests.support.proxy import Proxy


class Site:
    """Starts things for one test, and stops them after it."""

    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack

    def broker(self, *settings, start=True):
        broker = Mosquitto(self.folder, *settings)
        self._stack.callback(broker.kill)
        return broker.start() if start else broker

    def proxy(self, broker):
        return self._stack.enter_context(closing(Proxy(broker)))

    def client(self, broker, *arguments, **options):
        client = Client(broker.port, *arguments, **options)
        self._stack.callback(client.close)
        return client

    def listener(self, broker, topic):
        """mosquitto_sub, whose log has each message's time and payload."""
        process = Process(
            ["mosquitto_sub", "-h", "127.0.0.1", "-p", broker.port, "-t", topic, "-F", "%U %p"],
            self.folder / "heard.log",
        )
        self._stack.callback(process.kill)
        return process.start()

    def service(self, name, *arguments):
        process = Process([TAPSTONE, *arguments], self.folder / f"{name}.log")
        self._stack.callback(process.kill)
        return process.start()

    def station(self, broker, manifest, name="gate-1", /, **settings):
        config = write_config(self.folder / name, broker.port, manifest, **{"station": name} | settings)
        return self.service(name, "run", config)

    def page(self, *options):
        """The address of the plant's page."""
        server = self.service("page", "plant", "serve", "--store", self.folder / "store", "--port", 0, *options)
        return eventually(lambda: re.search(r"http://\S+", server.log))[0]

    def collector(self, broker):
        return self.service("collector", "plant", "collect", "--broker", broker.url, "--store", self.folder / "store")

    def stored(self, query="SELECT body FROM results ORDER BY number", file="store/store.sqlite"):
        """The first column, read with no help from the product."""
        try:
            with closing(sqlite3.connect(f"file:{self.folder / file}?mode=ro", uri=True)) as database:
                return [json.loads(row[0]) if isinstance(row[0], bytes) else row[0] for row in database.execute(query)]
        except sqlite3.OperationalError:  # it is not there yet
            return []

    def mock_station(self, broker, hardware=None, live=False, **settings):
        hardware = RIG | (hardware or {"backend": "alsa", "sample_rate_hz": toy.RATE_HZ})
        config = write_config(self.folder / "gate-1", broker.port, hardware=hardware, hammer_channel=0, **settings)
        station = MockStation(config, live)
        self._stack.callback(station.stop)
        return station
