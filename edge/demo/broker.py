"""A broker inside the process, on loopback, so that the demo needs nothing installed."""

import asyncio
import logging
import socket

from amqtt.broker import Broker
from amqtt.session import Session

from edge.mqtt.settings import BrokerSettings
from edge.runtime.threads import Thread


class _Broker(Broker):  # type: ignore[misc]  # amqtt has no annotations
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        """Skip other clients' subscriptions."""
        # amqtt replays everyone's to each new client, and fails if one of them changes meanwhile.
        if any(subscriber is session for subscriber, _ in self.subscriptions.get(subscription[0], [])):
            await super()._publish_retained_messages_for_subscription(subscription, session)


def start_broker() -> BrokerSettings:
    """Start a broker that lives as long as the process."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)
    logging.getLogger("transitions").setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    async def serve() -> Broker:
        broker = _Broker({
            "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        })  # fmt: skip
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    Thread("embedded broker", lambda _: loop.run_forever())
    asyncio.run_coroutine_threadsafe(serve(), loop).result()
    return BrokerSettings(host="127.0.0.1", port=port, protocol="3.1.1")
