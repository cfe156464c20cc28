"""Checks a release against what the stations have, puts it on the broker, and reports their answers."""

import hashlib
from collections.abc import Iterator, Sequence

from edge.mqtt.session import Session
from edge.protocol.messages import EVERY_STATION, Offer, check_station_name
from edge.releases.fleet import Fleet, answers, offer_release, withdraw
from edge.releases.release import SPARED, open_release
from models.documents import content_name
from models.errors import InputError

PATIENCE_S = 15  # time for an idle station to fetch and check a release
KEEPS_OWN = "keeps its own model, and takes only the revocations. Use --replace-own to change that."


class Push:
    """Offers or withdraws one release, over a session that is subscribed to the fleet's topics."""

    def __init__(self, session: Session, text: bytes, origin: object) -> None:
        self._session, self._text, self._sha256 = session, text, hashlib.sha256(text).hexdigest()
        self._key, self._contents = open_release(text, origin, trusted=None)
        self._model = content_name(bytes(self._contents.model))
        self._fleet = Fleet.read(session)

    def withdraw(self) -> int:
        """Take the release off the broker, and say how many offers it had."""
        offers = [(to, offer) for (to, sha256), offer in self._fleet.offers.items() if sha256 == self._sha256]
        for destination, offer in offers:
            withdraw(self._session, destination, offer)
        return len(offers)

    def send(self, stations: Sequence[str], replace_own: bool, unseen: bool) -> Iterator[str]:
        """Offer the release, and yield lines for the user. It ends with an error if a station refused."""
        contents = self._contents
        named = list(map(check_station_name, stations or contents.stations))
        self._check_stations(named, unseen)
        self._check_number(named)
        self._check_revocations()
        spared = [] if named or replace_own else self._stations_to_spare()
        # A station gives up its own model only for a release that is offered to it by name.
        for to in named or [EVERY_STATION, *(self._fleet.statuses if replace_own else [])]:
            offer = offer_release(
                self._session, to, self._text, contents.number, self._model, self._key, spared, contents.revokes
            )
            self._withdraw_replaced(to, offer)
        yield f"Release {contents.number} is on the broker."
        yield from (f"{name}: {KEEPS_OWN}" for name in spared)
        yield from self._hear({*(named or self._fleet.statuses)} - {*spared}, offer, replace_own or bool(named))

    def _check_stations(self, named: list[str], unseen: bool) -> None:
        addressed, seen = self._contents.stations, sorted(self._fleet.statuses)
        for name in named:
            if addressed and name not in addressed:
                raise InputError(f"The release is signed only for {', '.join(addressed)}. Sign one for {name}.")
            if name not in seen and not unseen:
                raise InputError(
                    f"{name} was never seen on this broker, which knows {', '.join(seen) or 'no station'}. "
                    "Nothing was pushed. Correct the name, or add --unseen if the station has yet to connect."
                )

    def _check_number(self, named: list[str]) -> None:
        fleet, number = self._fleet, self._contents.number
        releases = {(offer.number, offer.sha256) for offer in fleet.offers.values()}
        installed = [update for update in fleet.updates.values() if update.outcome == "installed"]
        releases |= {(update.number or 0, update.sha256 or "") for update in installed}
        if (number, self._sha256) not in releases:  # a status gives no hash, so its model has to tell
            releases |= {(each.release, "") for each in fleet.statuses.values() if each.model != self._model}
        is_used = any(each == number and sha256 != self._sha256 for each, sha256 in releases)
        is_old = any(offer and offer.number > number for offer in map(fleet.wanted, named or [EVERY_STATION]))
        if is_used or is_old:
            problem = "belongs to another release" if is_used else "is below that of a release on the broker"
            free = 1 + max(each for each, _ in releases)
            raise InputError(f"Version {number} {problem}. Nothing was pushed. Sign it again with --version {free}.")

    def _check_revocations(self) -> None:
        """Refuse a revoked model, or a release that drops a revocation, which an offline station would never learn."""
        number, offers = self._contents.number, self._fleet.offers.values()
        if any(self._model in offer.revokes for offer in offers):
            raise InputError(f"Model {self._model} has been revoked. Nothing was pushed. Sign another.")
        earlier = {name for offer in offers if offer.number < number for name in offer.revokes}
        if missing := sorted(earlier - {*self._contents.revokes}):
            raise InputError(
                f"The release does not repeat that {', '.join(missing)} is revoked. Nothing was pushed. "
                "Put the .revoked file of the key that revoked it beside this key, and sign again."
            )

    def _stations_to_spare(self) -> list[str]:
        replaced = {self._model, *self._contents.revokes}
        return sorted(name for name, model in self._fleet.own_models().items() if model not in replaced)

    def _withdraw_replaced(self, destination: str, newest: Offer) -> None:
        for (to, sha256), offer in self._fleet.offers.items():
            is_covered = destination in (to, EVERY_STATION) and to not in newest.spares
            is_older = offer.key == newest.key and offer.number < newest.number
            was_canary = sha256 == newest.sha256 and to != destination
            if is_covered and (is_older or was_canary):
                withdraw(self._session, to, offer)

    def _hear(self, stations: set[str], offer: Offer, replace_own: bool) -> Iterator[str]:
        online = [name for name, status in self._fleet.statuses.items() if status.online and name in stations]
        refusing = []
        for name, update in answers(self._session, online, offer, PATIENCE_S, replace_own):
            if not update:
                yield f"{name}: no answer yet; a test may be open."
            elif update.reason_code == SPARED:
                yield f"{name}: {KEEPS_OWN}"
            else:
                yield f"{name}: {update.outcome}. {update.reason or ''}"
                if update.outcome != "installed":
                    refusing.append(name)
        yield from (f"{name}: offline." for name in sorted(stations - {*online}))
        if refusing:
            raise InputError(
                f"Release {offer.number} was refused by {', '.join(sorted(refusing))}. "
                "It stays on the broker until you push another, or use --withdraw."
            )
