"""What the broker holds for the stations: releases on offer, and how each station stands.

Each release is retained under a topic of its own, so an old or bad one never hides a good one.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from edge.mqtt.connection import Received
from edge.mqtt.session import Session
from edge.protocol.messages import EVERY_STATION, Offer, Status, Update, topic
from edge.releases.release import SPARED, key_name

CHUNK_BYTES = 65_536  # small, so that a release does not hold up other messages for long
TOPICS = [topic("+", "status"), topic("+", "update"), topic("+", "release/+")]
QUIET_S = 0.5  # MQTT does not say when the retained messages are over, so this much silence has to


@dataclass
class Fleet:
    statuses: dict[str, Status] = field(default_factory=dict)
    updates: dict[str, Update] = field(default_factory=dict)
    offers: dict[tuple[str, str], Offer] = field(default_factory=dict)

    @classmethod
    def read(cls, session: Session) -> "Fleet":
        fleet, quiet_at_s = cls(), time.monotonic() + 2 * QUIET_S
        while time.monotonic() < quiet_at_s:
            for message in session.listen(0.05):
                fleet.note(message)
                quiet_at_s = time.monotonic() + QUIET_S if message.retained else quiet_at_s
        return fleet

    def note(self, message: Received) -> None:
        _, station, leaf, *rest = message.topic.split("/")
        with suppress(ValueError):
            if leaf == "status":
                self.statuses[station] = msgspec.json.decode(message.payload, type=Status)
            elif leaf == "update":
                self.updates[station] = msgspec.json.decode(message.payload, type=Update)
            else:
                self.offers[station, rest[0]] = msgspec.json.decode(message.payload, type=Offer)

    def wanted(self, station: str) -> Offer | None:
        """The newest release that is offered to a station."""
        offers = [offer for (to, _), offer in self.offers.items() if to in (station, EVERY_STATION)]
        return max((each for each in offers if station not in each.spares), key=lambda each: each.number, default=None)

    @property
    def highest_number(self) -> int:
        """Of the releases that are on offer, or that a station has taken."""
        taken = (status.release for status in self.statuses.values())
        return max([0, *taken, *(offer.number for offer in self.offers.values())])

    def own_models(self) -> dict[str, str]:
        """The stations whose wanted model was pushed to them alone, each with that model."""
        common = self.wanted(EVERY_STATION)
        wanted = {to: self.wanted(to) for to, _ in self.offers}
        return {
            to: offer.model for to, offer in wanted.items() if offer and not (common and common.model == offer.model)
        }

    def has_kept_own(self, station: str) -> bool:
        """Whether a station has turned down the release that it is offered, to keep a model of its own."""
        wanted, update = self.wanted(station), self.updates.get(station)
        return bool(wanted and update and (update.sha256, update.reason_code) == (wanted.sha256, SPARED))

    def lost_release(self, station: str) -> int | None:
        """The number of the last release that a station took, if the broker offers it nothing as new."""
        wanted, update = self.wanted(station), self.updates.get(station)
        announced = update.number if update and update.outcome == "installed" else None
        taken = max(self.statuses[station].release, announced or 0)
        return taken if taken > (wanted.number if wanted else 0) else None


def offer_release(
    session: Session,
    destination: str,
    text: bytes,
    number: int,
    model: str,
    key: bytes,
    spares: Sequence[str] = (),
    revokes: Sequence[str] = (),
) -> Offer:
    """Publish a release. Its chunks go first, so that no station hears of one that is not all there."""
    sha256 = hashlib.sha256(text).hexdigest()
    base = topic(destination, f"release/{sha256}")
    chunk_bytes = max(256, min(CHUNK_BYTES, session.room_bytes(f"{base}/1000000")))
    starts = range(0, len(text), chunk_bytes)
    for place, start in enumerate(starts):
        session.publish(f"{base}/{place}", text[start : start + chunk_bytes], retain=True)
    offer = Offer(
        number=number,
        model=model,
        key=key_name(key),
        sha256=sha256,
        total_bytes=len(text),
        chunks=len(starts),
        spares=list(spares),
        revokes=list(revokes),
    )
    session.publish(base, msgspec.json.encode(offer), retain=True)
    return offer


def withdraw(session: Session, destination: str, offer: Offer) -> None:
    base = topic(destination, f"release/{offer.sha256}")
    for each in (base, *(f"{base}/{place}" for place in range(offer.chunks))):
        session.publish(each, b"", retain=True)


def answers(
    session: Session, stations: Sequence[str], offer: Offer, seconds: float, replace_own: bool
) -> Iterator[tuple[str, Update | None]]:
    """Each station's outcome as it comes, and then None for those that gave none in time.

    With `replace_own`, a station that keeps its own model has yet to answer the offer in its name.
    """
    waiting, fleet = set(stations), Fleet()
    for message in session.listen(seconds) if waiting else []:
        fleet.note(message)
        for station in waiting & fleet.updates.keys():
            update = fleet.updates[station]
            if update.sha256 == offer.sha256 and not (replace_own and update.reason_code == SPARED):
                waiting.remove(station)
                yield station, update
        if not waiting:
            return
    yield from ((station, None) for station in sorted(waiting))
