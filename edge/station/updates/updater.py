"""Takes releases, checks them on a worker, and changes the model between tests.

A revocation takes effect as soon as its signature is verified, even in the middle of a test.
"""

import hashlib
import logging
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import msgspec

from edge.mqtt.connection import BrokerEvent, Connected, Disconnected, Received
from edge.protocol.messages import EVERY_STATION, Offer, Update, utc_text
from edge.releases.keys import load_public
from edge.releases.release import NO_GUARDS, SPARED, Contents, open_release, proven_grader
from edge.runtime.clock import Clock
from edge.runtime.threads import Worker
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
from models.impact.reasons import MODEL_FAILURE, Reason, text_of
from models.physics.shape import Shape

log = logging.getLogger(__name__)
NO_KEYS = Reason("no_keys", "The station has no `trusted_keys`, so it takes no release.")
OWN_MODEL = Reason(SPARED, "The station keeps its own model, and has taken only the revocations.")
DISK_EVERY_S = 0.5  # how often to look for a release file and to retry failed writes, which may be large


@dataclass(frozen=True)
class _Candidate:
    """A genuine release for this station. `grader` is its model, once the worker has checked it."""

    sha256: str
    number: int
    is_for_all: bool
    grader: Future[Grader]


def _is_for_all(message: Received) -> bool:
    return message.topic.split("/")[1] == EVERY_STATION


class Updater:
    def __init__(
        self,
        config: Config,
        models: ModelStore,
        uplink: Uplink,
        feed: Feed,
        examiner: Examiner,
        worker: Worker,
        clock: Clock,
    ) -> None:
        self._station, self._models, self._uplink, self._feed = config.station, models, uplink, feed
        self._examiner, self._worker, self._clock = examiner, worker, clock
        self._keys = [load_public(path) for path in config.trusted_keys]
        self._incoming = config.state_dir / INCOMING
        self._download = Download(uplink.connection, self._refuse_offer, clock)
        self._candidates: deque[_Candidate] = deque()
        self._latest = models.state.last_update
        self._fetched: set[tuple[str, bool]] = set()
        """The topic of each offer that has been fetched, and whether it spared this station."""
        self._needs_stand_in = False
        self._disk_due_s = 0.0

    def handle(self, event: BrokerEvent) -> None:
        match event:
            case Connected() if self._latest:
                self._uplink.publish(self._latest)
            case Disconnected():
                self._download.disconnected()
            case Received() if event.topic.split("/")[2] == "release":
                if event.topic.count("/") == 3:
                    self._take_offer(event)
                elif whole := self._download.receive(event):
                    offer, text = whole
                    spared = self._station in offer.spares
                    self._fetched.add((event.topic.rpartition("/")[0], spared))
                    self._take(text, offer.number, _is_for_all(event), spared)

    def pump(self) -> None:
        candidates, between_tests = self._candidates, not (self._examiner.is_testing or self._examiner.is_behind)
        if between_tests and (failed := self._examiner.take_failed_test()):
            self._fall_back(*failed)
        while candidates and candidates[0].grader.done() and (between_tests or candidates[0].grader.exception()):
            self._conclude(candidates.popleft(), between_tests)
        if between_tests and not candidates:
            self._find_stand_in()
        # Fetching goes on while a release waits for a test to end, since the next one may revoke the active model.
        self._download.pump(max([self._models.takes_above, *(each.number for each in candidates)]))
        if self._clock() >= self._disk_due_s:
            self._take_incoming()
            self._models.write()
            self._disk_due_s = self._clock() + DISK_EVERY_S

    def _take_offer(self, message: Received) -> None:
        try:
            offer = msgspec.json.decode(message.payload, type=Offer)
        except (ValueError, RecursionError):
            self._download.remove(message.topic)  # it has been withdrawn
            return
        if _is_for_all(message) and offer.model == self._models.own_name:
            self._models.record(is_common=True)
        is_old = offer.number <= self._models.takes_above
        if message.retained and (is_old or (message.topic, self._station in offer.spares) in self._fetched):
            return  # the broker repeats these at every connection
        if not self._keys:
            self._refuse_offer(offer, NO_KEYS)
        elif (offer.number, offer.model) == (self._models.state.number, self._models.active_name):
            self._announce(
                "installed", Reason("already_installed", "It was installed already."), offer.sha256, offer.number
            )
        elif is_old:
            self._refuse_offer(offer, self._too_old(offer.number))
        else:
            self._download.add(message.topic, offer)

    def _too_old(self, number: int) -> Reason:
        text = f"Its version, {number}, is not above the station's {self._models.state.number}."
        return Reason("too_old", f"{text} Sign it with a higher one.")

    def _take_incoming(self) -> None:
        try:
            text = read_document(self._incoming)
        except FileNotFoundError:
            return
        except (OSError, InputError) as error:
            self._announce("refused", Reason("unreadable", f"It cannot be read: {error}"))
        else:
            self._take(text)
        with suppress(OSError):
            self._incoming.unlink()

    def _take(self, text: bytes, number: int | None = None, is_for_all: bool = False, spared: bool = False) -> None:
        """Obey a release's revocations now, and have its model checked. `number` is what its offer claimed."""
        sha256 = hashlib.sha256(text).hexdigest()
        if not self._keys:
            self._announce("refused", NO_KEYS, sha256, number)
            return
        try:
            _, contents = open_release(text, "It", self._keys)
        except InputError as error:
            self._announce("refused", Reason("not_genuine", str(error)), sha256, number)
            return
        if self._models.active_name in contents.revokes:
            self._examiner.void_tests()
            self._needs_stand_in = True
        self._models.revoke(contents.revokes)
        if contents.stations and self._station not in contents.stations:
            refusal = Reason("not_addressed", f"It is addressed to {', '.join(contents.stations)}.")
            self._announce("refused", refusal, sha256, contents.number)
        elif spared:
            self._announce("refused", OWN_MODEL, sha256, contents.number)
        else:
            checking = self._worker.submit(lambda: self._check(contents))
            self._candidates.append(_Candidate(sha256, contents.number, is_for_all, checking))

    def _check(self, contents: Contents) -> Grader:
        """Check the model on its test hits and against the hardware. It runs on the worker, so it changes no state."""
        grader = proven_grader(contents)
        if not grader.model.recipe.is_guarded and self._feed.source != "replay":
            raise InputError(f"Its model {NO_GUARDS}")
        if misfit := self._feed.misfit(grader):
            raise InputError(f"It does not suit this station: {misfit}.")
        with suppress(OSError):  # the store tries again
            self._models.write_model(grader)
        return grader

    def _conclude(self, candidate: _Candidate, between_tests: bool) -> None:
        error = candidate.grader.exception()
        name = None if error else candidate.grader.result().name
        if candidate.number <= self._models.takes_above:
            refusal = self._too_old(candidate.number)
        elif candidate.is_for_all and self._models.own_name not in (None, name):
            refusal = OWN_MODEL
        elif error:  # whatever a release holds, grading goes on
            refusal = Reason("unfit_model", str(error))
        elif name in self._models.state.revoked:
            refusal = Reason("revoked", f"Its model, {name}, has been revoked.")
        else:
            grader = candidate.grader.result()
            self._models.install(grader, candidate.number, candidate.is_for_all)
            self._use(grader)
            self._announce("installed", None, candidate.sha256, candidate.number)
            return
        if between_tests:
            self._find_stand_in()  # first, so that the answer names it
        self._announce("refused", refusal, candidate.sha256, candidate.number)

    def _find_stand_in(self) -> None:
        """Replace a revoked model that its release has not replaced."""
        if self._needs_stand_in:
            self._use(next(self._models.usable(), None))

    def _fall_back(self, hits: list[Hit], shape: Shape | None) -> None:
        """Fall back to a model that can judge the same hits. If none can, the hits were at fault."""
        if not (failing := self._models.active_name):
            return  # it has been revoked since
        others = (grader for grader in self._models.usable() if grader.name != failing)
        if stand_in := next((grader for grader in others if grader.grade(hits, shape).verdict != "ungraded"), None):
            self._use(stand_in)
            self._models.record(failed=[*self._models.state.failed, failing])
            self._announce("fell back", Reason(MODEL_FAILURE, f"Model {failing} failed on a good hit."))

    def _use(self, grader: Grader | None) -> None:
        self._models.activate(grader)
        self._needs_stand_in = False
        self._uplink.reconnect()  # the MQTT will names the model, and can be changed only by connecting again

    def _refuse_offer(self, offer: Offer, reason: Reason) -> None:
        self._announce("refused", reason, offer.sha256, offer.number)

    def _announce(
        self,
        outcome: Literal["installed", "refused", "fell back"],
        reason: Reason | None,
        sha256: str | None = None,
        number: int | None = None,
    ) -> None:
        model = self._models.active_name
        self._latest = Update(
            station=self._station,
            time=utc_text(),
            outcome=outcome,
            reason=text_of(reason),
            reason_code=reason.code if reason else None,
            number=number,
            sha256=sha256,
            model=model,
        )
        level = logging.INFO if outcome == "installed" else logging.WARNING
        log.log(level, "Release %s: %s. %s Model %s is active.", number, outcome, reason or "", model)
        self._uplink.publish(self._latest)
        self._models.record(last_update=self._latest)
