"""A broker inside the process, on loopback, so that the demo needs nothing installed."""

import asyncio
import logging
import socket
import threading

from amqtt.broker import Broker

from edge.broker_settings import BrokerSettings


def start_broker() -> BrokerSettings:
    """It lives as long as the process."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    logging.getLogger("transitions").setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    async def serve() -> Broker:
        broker = Broker({
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        })  # fmt: skip
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="embedded broker", daemon=True).start()
    asyncio.run_coroutine_threadsafe(serve(), loop).result()
    return BrokerSettings(host="127.0.0.1", port=port, protocol="3.1.1")
