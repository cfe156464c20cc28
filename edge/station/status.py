"""Gathers the station's faults, warnings and counts, and publishes them as its status."""

import logging
from dataclasses import dataclass, field
from importlib.metadata import version

from edge.protocol.messages import Status, utc_text
from edge.runtime.clock import Clock
from edge.station.grading.examiner import Examiner
from edge.station.grading.rhythm import AWAITS_PAUSE
from edge.station.inputs.feed import Feed
from edge.station.inputs.id_receiver import IdReceiver
from edge.station.journal.journal import Journal
from edge.station.journal.upkeep import Upkeep
from edge.station.updates.model_store import ModelStore
from edge.station.uplink.uplink import Uplink
from models.impact.reasons import NO_SIZE, Reason

log = logging.getLogger(__name__)
STATUS_EVERY_S = 2.0
SOFTWARE = version("tapstone")


@dataclass
class StatusReporter:
    feed: Feed
    ids: IdReceiver
    examiner: Examiner
    journal: Journal
    upkeep: Upkeep
    models: ModelStore
    uplink: Uplink
    clock: Clock
    _faults: list[Reason] = field(default_factory=list)
    _warnings: list[Reason] = field(default_factory=list)
    _due_s: float = 0
    _published: object = None

    @property
    def is_due(self) -> bool:
        has_news = self._progress != self._published and not self.feed.playing
        return has_news or self.clock() >= self._due_s or self.uplink.holds.wants_receipt

    @property
    def _progress(self) -> object:
        """The state that the crew's screen shows. A change in it makes the status due."""
        test = self.examiner.open_test
        of_the_test = test and (test.id, test.size_mm, test.awaits_confirmation)
        return of_the_test, self.examiner.last_hit, self.examiner.last_result

    def make_due(self) -> None:
        self._due_s = 0

    def check_faults(self) -> bool:
        """Return whether any fault stands. A change is logged, and makes the status due."""
        found = self.feed.fault, self.ids.fault, self.models.fault, self.uplink.twin_fault, *self.upkeep.faults
        if (faults := list(filter(None, found))) != self._faults:
            text = " ".join(fault.text for fault in faults)
            log.log(logging.ERROR if faults else logging.INFO, "%s", text or "The fault has cleared.")
            self._faults, self._due_s = faults, 0
        return bool(faults)

    def publish(self) -> None:
        self._due_s, self._published = self.clock() + STATUS_EVERY_S, self._progress
        journals, backlog, warnings, pruner = {}, 0, self._warnings, self.upkeep.pruner
        holds_read = None
        with self.upkeep.guard():
            holds_read = self.uplink.holds.bookmark()
            journals, backlog = self.journal.positions(), self.journal.backlog()
            warnings = list(filter(None, [self.models.warning, pruner.warning, *self.uplink.warnings]))
        of_the_test = {NO_SIZE: self.examiner.lacks_size, AWAITS_PAUSE: self.examiner.awaits_pause}
        warnings = [each for each in warnings if each not in of_the_test] + list(filter(of_the_test.get, of_the_test))
        for warning in warnings:
            if warning not in self._warnings:
                log.warning("%s", warning.text)
        self._warnings, problems = warnings, self.examiner.sensor_problems
        test, planner = self.examiner.open_test, self.examiner.planner
        status = Status(
            station=self.journal.station,
            online=True,
            model=self.models.active_name,
            release=self.models.state.number,
            software=SOFTWARE,
            time=utc_text(),
            token=self.ids.issue_token(),
            specimen=self.examiner.open_specimen,
            size_mm=test.size_mm if test else None,
            test=test.id if test else None,
            awaits_confirmation=bool(test and test.awaits_confirmation),
            sensor_places=planner.sensor_places,
            hammer_places=planner.hammer_places,
            next_place=test.next_place if test else None,
            hits_done=test.count("counted") if test else 0,
            hits_needed=(test or planner).plan.hits_needed,
            last_hit=self.examiner.last_hit,
            last_result=self.examiner.last_result,
            can_strike=self.ids.hammer is not None,
            faults=[fault.text for fault in self._faults],
            fault_codes=[fault.code for fault in self._faults],
            fault_values=[fault.values for fault in self._faults],
            warnings=[warning.text for warning in warnings],
            warning_codes=[warning.code for warning in warnings],
            warning_values=[warning.values for warning in warnings],
            journals=journals,
            backlog=backlog,
            disk_free_bytes=pruner.free_bytes,
            raw_hit_bytes=pruner.raw_hit_bytes,
            unassigned_hits=problems.roles["unassigned"],
            refused_hits=problems.roles["refused"],
            dropped_hits=self.feed.dropped,
            overruns=self.feed.overruns,
            sensors=problems.sensors,
            holds_read=holds_read,
        )
        self.uplink.publish(status)
