"""The test's state machine. It is pure: events in, changes out, and time passed in.

A blow reaches the station some time after it lands, and an ID may arrive in between. So requests wait
here until every blow before them is known, and then take effect in the order in which things happened.

Until its first good hit, a test waits for the crew. Refused hits neither end that wait nor extend it. After a long wait
the test may have been forgotten, so it takes no blow until its ID is given again.
"""

import uuid
from bisect import insort
from copy import copy
from dataclasses import dataclass, field
from itertools import dropwhile

from edge.protocol.messages import HitRole, ResultHit
from models.impact.hit import Hit
from models.impact.reasons import Reason, text_of
from models.physics.shape import Shape, SizeMm, shape_of

# A chattering trigger must not keep a test open, and its result growing, for ever.
MAX_REFUSED_HITS = 50
LONGEST_WAIT_S = 7200  # outlasts a meal break


@dataclass(frozen=True)
class Plan:
    """What a test needs: `hits_each` good hits at each of the hammer's `places`, at most `timeout_s` apart.

    The wait for the first of them is counted from the last time that the block's ID was given.
    """

    hits_each: int
    timeout_s: float
    discard_first: int = 0
    places: int = 1
    confirm_after_s: float = LONGEST_WAIT_S
    longest_wait_s: float = LONGEST_WAIT_S

    @property
    def hits_needed(self) -> int:
        return self.hits_each * self.places


@dataclass(frozen=True)
class Open:
    at_ns: int
    specimen: str
    size_mm: SizeMm | None = None
    shape: Shape | None = None
    await_confirmation: bool = False
    test: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)
    """The ID of the test, if this begins one."""


@dataclass(frozen=True)
class Resize:
    """Gives a specimen's open test its size. Unlike `Open`, it never begins a test."""

    at_ns: int
    specimen: str
    size_mm: SizeMm


@dataclass(frozen=True)
class Cancel:
    """Ends the open test. With no reason, the hits have simply run out."""

    at_ns: int
    reason: Reason | None


Request = Open | Resize | Cancel


@dataclass
class Test:
    id: str
    specimen: str
    plan: Plan
    named_ns: int
    active_ns: int
    awaits_confirmation: bool = False
    size_mm: SizeMm | None = None
    hits: list[ResultHit] = field(default_factory=list)
    counted: list[Hit] = field(default_factory=list)
    shape: Shape | None = None

    @property
    def block_shape(self) -> Shape | None:
        return shape_of(self.size_mm, self.shape)

    def measure(self, size_mm: SizeMm | None, shape: Shape | None) -> None:
        """Take a new size, a new scan, or both. A scan is kept only while it agrees with the size."""
        self.size_mm = size_mm or (shape.size_mm if shape else self.size_mm)
        self.shape = scanned.taped_as(self.size_mm) if (scanned := shape or self.shape) else None

    def count(self, role: HitRole) -> int:
        return sum(hit.role == role for hit in self.hits)

    @property
    def since_first_good_hit(self) -> list[ResultHit]:
        return list(dropwhile(lambda hit: hit.role == "refused", self.hits))

    @property
    def places_left(self) -> list[int]:
        struck = [hit.place for hit in self.hits if hit.role == "counted"]
        return [place for place in range(1, self.plan.places + 1) if struck.count(place) < self.plan.hits_each]

    @property
    def next_place(self) -> int:
        return self.places_left[0]


@dataclass(frozen=True)
class Opened:
    """A test has begun, or has been given its size or its scan."""

    test: Test


@dataclass(frozen=True)
class Closed:
    test: Test
    complete: bool
    interruption: Reason | None = None


Change = Opened | Closed


class Sequencer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        """For the tests that begin from now on."""
        self.test: Test | None = None
        self.waiting: list[Request] = []

    @property
    def next_test(self) -> Test | None:
        """The test that a blow landing now would belong to. It is a copy, only to be read."""
        ahead = copy(self)
        ahead.test = copy(self.test)
        for request in self.waiting:
            ahead._apply(request)
        return ahead.test

    def request(self, request: Request) -> None:
        insort(self.waiting, request, key=lambda waiting: waiting.at_ns)

    def advance(self, settled_ns: int) -> list[Change]:
        """Apply the requests up to a time before which no blow is still to come. Call it before each `strike`."""
        changes: list[Change] = []
        while self.waiting and self.waiting[0].at_ns <= settled_ns:
            request = self.waiting.pop(0)
            changes += self._expire(request.at_ns) + self._apply(request)
        return changes + self._expire(settled_ns)

    def strike(self, at_ns: int, hit_id: str, refusal: Reason | None, hit: Hit | None) -> tuple[HitRole, list[Change]]:
        if not (test := self.test) or test.awaits_confirmation:
            return "unassigned", []
        role: HitRole = "counted"
        plan, place = test.plan, hit.place if hit else test.next_place
        if refusal:
            role = "refused"
        elif test.count("discarded") < plan.discard_first or (plan.places > 1 and place not in test.places_left):
            role = "discarded"
        elif hit:
            test.counted.append(hit)
        code = refusal.code if refusal else None
        test.hits.append(ResultHit(hit_id, role, text_of(refusal), code, place, refusal.values if refusal else {}))
        test.active_ns = at_ns
        if test.count("counted") == plan.hits_needed:
            self.test = None
            return role, [Closed(test, complete=True)]
        if not test.since_first_good_hit:
            del test.hits[:-MAX_REFUSED_HITS]
        elif sum(each.role == "refused" for each in test.since_first_good_hit) >= MAX_REFUSED_HITS:
            return role, self.interrupt(Reason("too_many_refused", "too many hits were refused"))
        return role, []

    def _apply(self, request: Request) -> list[Change]:
        changes: list[Change] = []
        shape = request.shape if isinstance(request, Open) else None
        if isinstance(request, Cancel):
            changes += self.interrupt(request.reason)
        elif self.test and self.test.specimen == request.specimen:  # scanners often read a code twice
            if isinstance(request, Open):
                self.test.named_ns, self.test.awaits_confirmation = request.at_ns, request.await_confirmation
            if request.size_mm or shape:
                self.test.measure(request.size_mm, shape)
                self.test.active_ns = request.at_ns
                changes.append(Opened(self.test))
        elif isinstance(request, Open):
            changes += self.interrupt(Reason("another_id", "another ID arrived"))
            self.test = Test(
                request.test, request.specimen, self.plan, request.at_ns, request.at_ns, request.await_confirmation
            )
            self.test.measure(request.size_mm, shape)
            changes.append(Opened(self.test))
        return changes

    def _expire(self, now_ns: int) -> list[Change]:
        if not (test := self.test):
            return []
        if test.since_first_good_hit:
            waited_s, limit_s = (now_ns - test.active_ns) / 1e9, test.plan.timeout_s
        else:
            waited_s, limit_s = (now_ns - test.named_ns) / 1e9, test.plan.longest_wait_s
            test.awaits_confirmation |= waited_s > test.plan.confirm_after_s
        return (
            self.interrupt(Reason.of("timeout", "no hit came for {seconds:g} s", seconds=limit_s))
            if waited_s > limit_s
            else []
        )

    def interrupt(self, reason: Reason | None) -> list[Change]:
        test, self.test = self.test, None
        return [Closed(test, False, reason)] if test else []
