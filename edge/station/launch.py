"""Starts a station on the feed that its configuration names."""

import threading
from collections.abc import Callable

from edge.station.config import Config, ReplaySettings
from edge.station.inputs.feed import Feed
from edge.station.inputs.live import LiveFeed
from edge.station.service import Station
from hw.host import Host


def run_station(config: Config, host: Host, stop: threading.Event) -> None:
    def open_feed(wake: Callable[[], None]) -> Feed:
        if isinstance(config.hardware, ReplaySettings):
            from edge.station.inputs.replay import ReplayFeed  # a live station never loads the file readers

            return ReplayFeed(host, config.hardware.manifest, config.hammer_channel)
        return LiveFeed(host, config.hardware, config.hammer_channel, wake)

    Station(config, host, open_feed).run(stop)
