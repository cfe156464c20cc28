"""Takes releases, checks them beside the working thread, and changes the model between tests."""

import hashlib
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from edge.broker import BrokerEvent, Connected, Disconnected, Received
from edge.messages import Offer, Update, utc_text
from edge.releases.keys import load_public
from edge.releases.release import open_release, proven_grader
from edge.station.config import Config
from edge.station.download import Download
from edge.station.examiner import Examiner
from edge.station.feed import Feed
from edge.station.link import Link
from edge.station.shelf import INCOMING, Shelf
from models.documents import read_document
from models.errors import InputError
from models.impact.grader import Grader
from models.impact.hit import Hit

log = logging.getLogger(__name__)
NO_KEYS = "The station has no `trusted_keys`, so it takes no release."


@dataclass
class _Checked:
    """`revokes` is set once the release is known to be genuine, newer and for this station."""

    sha256: str
    number: int | None = None
    revokes: list[str] | None = None
    grader: Grader | None = None
    problem: str | None = None


class Updater:
    def __init__(self, config: Config, shelf: Shelf, link: Link, feed: Feed, examiner: Examiner) -> None:
        self._station, self._shelf, self._link, self._feed, self._examiner = config.station, shelf, link, feed, examiner
        self._keys = [load_public(path) for path in config.trusted_keys]
        self._incoming = config.state_dir / INCOMING
        self._download = Download(link.connection, self._refuse_offer)
        self._worker = ThreadPoolExecutor(1, "release")
        self._checking: Future[_Checked] | None = None
        self._latest = shelf.state.last_update
        self._refused: set[str] = set()

    @property
    def alarm(self) -> str | None:
        newest = self._shelf.state.installed[-1:]
        if newest and self._examiner.model_name not in newest:
            stand_in = self._examiner.model_name or "no model"
            return f"Model {newest[0]} has failed or is revoked, and {stand_in} stands in. Push a new release."
        return None

    def close(self) -> None:
        self._worker.shutdown()

    def handle(self, event: BrokerEvent) -> None:
        match event:
            case Connected() if self._latest:
                self._link.publish(self._latest)
            case Disconnected():
                self._download.disconnected()
            case Received() if event.topic.split("/")[2] == "release":
                if event.topic.count("/") == 3:
                    self._consider(event)
                elif whole := self._download.receive(event):
                    self._checking = self._worker.submit(self._check, whole[1], whole[0].number)

    def pump(self) -> None:
        examiner = self._examiner
        between_tests = not examiner.sequencer.test and not examiner.is_behind
        try:
            if between_tests and (hit := examiner.failed_on):
                examiner.failed_on = None
                self._give_way(hit)
            if self._checking and self._checking.done() and (between_tests or self._checking.result().revokes is None):
                checked, self._checking = self._checking.result(), None
                self._conclude(checked)
            if not self._checking and not self._download.is_busy and self._incoming.exists():
                text = read_document(self._incoming)
                self._incoming.unlink()
                self._checking = self._worker.submit(self._check, text, None)
        except (OSError, InputError) as error:
            self._announce("refused", f"It cannot be read or stored: {error}")
            self._incoming.unlink(missing_ok=True)
        if not self._checking:
            self._download.pump(self._shelf.state.number)

    def _consider(self, message: Received) -> None:
        try:
            offer = msgspec.json.decode(message.payload, type=Offer)
        except (ValueError, RecursionError):
            self._download.remove(message.topic)  # it has been withdrawn
            return
        state = self._shelf.state
        if message.retained and (offer.number <= state.number or offer.sha256 in self._refused):
            return  # the broker repeats these at every connection
        if not self._keys:
            self._refuse_offer(offer, NO_KEYS)
        elif (offer.number, offer.model) == (state.number, self._examiner.model_name):
            self._announce("installed", "It was installed already.", offer.sha256, offer.number)
        elif offer.number <= state.number:
            self._refuse_offer(offer, self._too_old(offer.number))
        else:
            self._download.add(message.topic, offer)

    def _too_old(self, number: int) -> str:
        return (
            f"Its version, {number}, is not above the station's {self._shelf.state.number}. Sign it with a higher one."
        )

    def _check(self, text: bytes, claimed_number: int | None) -> _Checked:
        """On the worker's thread. It changes nothing but to put a model on the shelf."""
        checked, state = _Checked(hashlib.sha256(text).hexdigest(), claimed_number), self._shelf.state
        try:
            if not self._keys:
                raise InputError(NO_KEYS)
            _, contents = open_release(text, "It", self._keys)
            checked.number = contents.number
            if contents.stations and self._station not in contents.stations:
                raise InputError(f"It is addressed to {', '.join(contents.stations)}.")
            if contents.number <= state.number:
                raise InputError(self._too_old(contents.number))
            checked.revokes = contents.revokes
            grader = proven_grader(contents)
            if grader.name in (*state.revoked, *contents.revokes):
                raise InputError(f"Its model, {grader.name}, has been revoked.")
            if misfit := self._feed.misfit(grader):
                raise InputError(f"It does not suit this station: {misfit}.")
            self._shelf.keep(grader)
            checked.grader = grader
        except Exception as error:  # whatever a release holds, grading goes on
            checked.problem = str(error)
        return checked

    def _conclude(self, checked: _Checked) -> None:
        state, grader = self._shelf.state, checked.grader
        revoked = sorted({*state.revoked, *(checked.revokes or [])})
        if grader:
            self._shelf.record(
                number=checked.number,
                installed=[*(name for name in state.installed if name != grader.name), grader.name],
                revoked=revoked,
                failed=[name for name in state.failed if name != grader.name],
            )
            self._use(grader)
        elif revoked != state.revoked:  # a rollback's own model may not suit, and the bad one must still go
            self._shelf.record(revoked=revoked)
            self._use(next(self._shelf.usable(), None))
        if not grader:
            self._refused.add(checked.sha256)
        self._announce("installed" if grader else "refused", checked.problem, checked.sha256, checked.number)

    def _give_way(self, hit: Hit) -> None:
        """Only to a model that can score the same hit, or the hit was at fault."""
        failing = self._examiner.model_name
        others = (grader for grader in self._shelf.usable() if grader.name != failing)
        if stand_in := next((grader for grader in others if grader.score_all([hit])[0]), None):
            self._use(stand_in)
            self._shelf.record(failed=[*self._shelf.state.failed, failing])
            self._announce("fell back", f"Model {failing} failed on a good hit.")

    def _use(self, grader: Grader | None) -> None:
        if grader:
            self._shelf.keep(grader)
        self._examiner.grader = grader
        self._link.connection.renew()  # the will names the model

    def _refuse_offer(self, offer: Offer, reason: str) -> None:
        self._announce("refused", reason, offer.sha256, offer.number)

    def _announce(
        self,
        outcome: Literal["installed", "refused", "fell back"],
        reason: str | None,
        sha256: str | None = None,
        number: int | None = None,
    ) -> None:
        model = self._examiner.model_name
        self._latest = Update(
            station=self._station,
            time=utc_text(),
            outcome=outcome,
            reason=reason,
            number=number,
            sha256=sha256,
            model=model,
        )
        log.log(
            logging.INFO if outcome == "installed" else logging.WARNING,
            "Release %s: %s. %s Model %s is active.",
            number,
            outcome,
            reason or "",
            model,
        )
        self._link.publish(self._latest)
        with suppress(OSError):
            self._shelf.record(last_update=self._latest)
