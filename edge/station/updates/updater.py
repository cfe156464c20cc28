"""Takes releases, checks them beside the working thread, and changes the model between tests.

A revocation waits for nothing: it holds as soon as its signature is seen to be good.
"""

import hashlib
import logging
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from edge.mqtt.connection import BrokerEvent, Connected, Disconnected, Received
from edge.protocol.messages import Offer, Update, utc_text
from edge.releases.keys import load_public
from edge.releases.release import NO_GUARDS, Contents, open_release, proven_grader
from edge.station.config import Config
from edge.station.grading.examiner import Examiner
from edge.station.inputs.feed import Feed
from edge.station.updates.download import Download
from edge.station.updates.model_store import INCOMING, ModelStore
from edge.station.uplink.uplink import Uplink
from models.documents import read_document
from models.errors import InputError
from models.impact.grader import Grader
from models.impact.hit import Hit

log = logging.getLogger(__name__)
NO_KEYS = "The station has no `trusted_keys`, so it takes no release."
OWN_MODEL = "The station keeps its own model, and has taken only the revocations."
DISK_EVERY_S = 0.5  # what fails on disk is tried again, and a whole model is too much for every tick


@dataclass(frozen=True)
class _Candidate:
    """A genuine release for this station. `grader` is its model, once that is proven and seen to suit."""

    sha256: str
    number: int
    grader: Future[Grader]


class Updater:
    def __init__(self, config: Config, shelf: ModelStore, link: Uplink, feed: Feed, examiner: Examiner) -> None:
        self._station, self._shelf, self._link, self._feed, self._examiner = config.station, shelf, link, feed, examiner
        self._keys = [load_public(path) for path in config.trusted_keys]
        self._incoming = config.state_dir / INCOMING
        self._download = Download(link.connection, self._refuse_offer)
        self._worker = ThreadPoolExecutor(1, "release")
        self._candidates: deque[_Candidate] = deque()
        self._latest = shelf.state.last_update
        self._fetched: set[tuple[str, bool]] = set()
        """Each release that has been fetched, and whether its offer spared this station."""
        self._needs_stand_in = False
        self._disk_due_s = 0.0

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
                    offer, text = whole
                    self._take(text, offer.number, spared=self._station in offer.spares)

    def pump(self) -> None:
        examiner, candidates = self._examiner, self._candidates
        between_tests = not examiner.sequencer.test and not examiner.is_behind
        if between_tests and (hit := examiner.failed_on):
            examiner.failed_on = None
            self._give_way(hit)
        while candidates and candidates[0].grader.done() and (between_tests or candidates[0].grader.exception()):
            self._conclude(candidates.popleft(), between_tests)
        if between_tests and not candidates:
            self._find_stand_in()
        # Fetching goes on while a release waits for a test to end, since the next one may revoke the active model.
        self._download.pump(max([self._shelf.takes_above, *(each.number for each in candidates)]))
        if time.monotonic() >= self._disk_due_s:
            self._take_incoming()
            self._shelf.write()
            self._disk_due_s = time.monotonic() + DISK_EVERY_S

    def _consider(self, message: Received) -> None:
        try:
            offer = msgspec.json.decode(message.payload, type=Offer)
        except (ValueError, RecursionError):
            self._download.remove(message.topic)  # it has been withdrawn
            return
        is_old = offer.number <= self._shelf.takes_above
        if message.retained and (is_old or (offer.sha256, self._station in offer.spares) in self._fetched):
            return  # the broker repeats these at every connection
        if not self._keys:
            self._refuse_offer(offer, NO_KEYS)
        elif (offer.number, offer.model) == (self._shelf.state.number, self._examiner.model_name):
            self._announce("installed", "It was installed already.", offer.sha256, offer.number)
        elif is_old:
            self._refuse_offer(offer, self._too_old(offer.number))
        else:
            self._download.add(message.topic, offer)

    def _too_old(self, number: int) -> str:
        return (
            f"Its version, {number}, is not above the station's {self._shelf.state.number}. Sign it with a higher one."
        )

    def _take_incoming(self) -> None:
        try:
            text = read_document(self._incoming)
        except FileNotFoundError:
            return
        except (OSError, InputError) as error:
            self._announce("refused", f"It cannot be read: {error}")
        else:
            self._take(text, None, spared=False)
        with suppress(OSError):
            self._incoming.unlink()

    def _take(self, text: bytes, number: int | None, spared: bool) -> None:
        """Obey a release's revocations now, and have its model checked. `number` is what its offer claimed."""
        sha256 = hashlib.sha256(text).hexdigest()
        self._fetched.add((sha256, spared))
        try:
            if not self._keys:
                raise InputError(NO_KEYS)
            _, contents = open_release(text, "It", self._keys)
            number = contents.number
            self._revoke(contents.revokes)
            if contents.stations and self._station not in contents.stations:
                raise InputError(f"It is addressed to {', '.join(contents.stations)}.")
            if spared:
                raise InputError(OWN_MODEL)
        except InputError as error:
            self._announce("refused", str(error), sha256, number)
        else:
            self._candidates.append(_Candidate(sha256, contents.number, self._worker.submit(self._check, contents)))

    def _revoke(self, names: list[str]) -> None:
        if self._examiner.model_name in names:
            self._examiner.withdraw_model()
            self._needs_stand_in = True
        self._shelf.revoke(names)

    def _check(self, contents: Contents) -> Grader:
        """On the worker's thread. It changes nothing but to write the model's file."""
        grader = proven_grader(contents)
        if not grader.model.guards and self._feed.source != "replay":
            raise InputError(f"Its model {NO_GUARDS}")
        if misfit := self._feed.misfit(grader):
            raise InputError(f"It does not suit this station: {misfit}.")
        with suppress(OSError):  # the shelf tries again
            self._shelf.write_model(grader)
        return grader

    def _conclude(self, candidate: _Candidate, between_tests: bool) -> None:
        try:
            if candidate.number <= self._shelf.takes_above:
                raise InputError(self._too_old(candidate.number))
            grader = candidate.grader.result()
            if grader.name in self._shelf.state.revoked:
                raise InputError(f"Its model, {grader.name}, has been revoked.")
        except Exception as error:  # whatever a release holds, grading goes on
            if between_tests:
                self._find_stand_in()  # first, so that the answer names it
            self._announce("refused", str(error), candidate.sha256, candidate.number)
        else:
            self._shelf.install(grader, candidate.number)
            self._use(grader)
            self._announce("installed", None, candidate.sha256, candidate.number)

    def _find_stand_in(self) -> None:
        """Replace a revoked model that its release has not replaced."""
        if self._needs_stand_in:
            self._use(next(self._shelf.usable(), None))

    def _give_way(self, hit: list[Hit]) -> None:
        """Only to a model that can score the same hit, or the hit was at fault."""
        if not (failing := self._examiner.model_name):
            return  # it has been revoked since
        others = (grader for grader in self._shelf.usable() if grader.name != failing)
        if stand_in := next((grader for grader in others if grader.grade(hit).verdict != "ungraded"), None):
            self._use(stand_in)
            self._shelf.record(failed=[*self._shelf.state.failed, failing])
            self._announce("fell back", f"Model {failing} failed on a good hit.")

    def _use(self, grader: Grader | None) -> None:
        if grader:
            self._shelf.keep(grader)
        self._examiner.grader, self._needs_stand_in = grader, False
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
        self._shelf.record(last_update=self._latest)
