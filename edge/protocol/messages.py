"""What travels over MQTT, and on which topics."""

import re
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import Annotated, Literal

import msgspec

from models.errors import InputError
from models.impact.reasons import Reason, Values
from models.impact.verdict import Judgement
from models.physics.shape import Shape, SizeMm, shape_of

# A name is one topic level. The lookahead is there because Python's $ also matches before a last newline.
NAME_PATTERN = r"^[^\W_][\w.-]{0,63}$(?!\n)"
StationName = Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
Identifier = Annotated[str, msgspec.Meta(min_length=1, max_length=128)]
ModelName = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}$(?!\n)")]
Seq = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
# Always UTC and always this long, so that times sort as text.
Time = Annotated[str, msgspec.Meta(pattern=r"^(19|2\d)\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$(?!\n)")]
ReleaseNumber = Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
Place = Annotated[int, msgspec.Meta(ge=1)]  # among the rig's hammer places
Shares = tuple[float, float, float]  # a point on a block, from 0 to 1 along its length, width and height
TOKEN_LIFE_S = 6.0  # three statuses
EVERY_STATION, THE_PLANT = "_all", "_plant"  # no station's name starts with an underscore
Source = Literal["live", "replay", "simulated"]
Action = Literal["release", "downgrade", "trim", "scrap"]  # the mildest first
HitRole = Literal["counted", "refused", "discarded", "unassigned"]


def topic(station: str, leaf: str) -> str:
    return f"tapstone/{station}/{leaf}"


def check_station_name(name: str) -> str:
    if not re.search(NAME_PATTERN, name):
        raise InputError(f"{name!r} is not a station's name. Use up to 64 letters, digits, dots and hyphens.")
    return name


def utc_text(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class HitReport(msgspec.Struct, frozen=True, kw_only=True):
    """On `hit`, at QoS 0, as each blow is taken."""

    version: Literal[1] = 1
    id: Identifier
    station: StationName
    time: Time
    specimen: str | None
    role: HitRole
    refusal: str | None
    refusal_code: str | None = None
    refusal_values: Values = {}
    place: Place = 1
    test: Identifier | None = None


class ResultHit(msgspec.Struct, frozen=True):
    id: Identifier
    role: HitRole
    refusal: str | None
    refusal_code: str | None = None
    place: Place = 1
    refusal_values: Values = {}

    @property
    def why(self) -> Reason | None:
        return Reason(self.refusal_code or "other", self.refusal, values=self.refusal_values) if self.refusal else None


class Result(Judgement, frozen=True, kw_only=True):
    """On `result`, at QoS 1: the record of one test."""

    version: Literal[1] = 1
    specimen: str
    size_mm: SizeMm | None = None
    shape: Shape | None = None
    """As fitted to the block's scan. It is null for a block that was only taped."""
    id: Identifier
    test: Identifier | None = None
    """The test's ID, as the status showed it while the test was open."""
    station: StationName
    journal: Identifier
    seq: Seq
    time: Time
    clock_synchronised: bool
    model: ModelName | None
    source: Source
    attempt: int
    rejected_before: bool
    doubted_before: bool = False
    corrects: tuple[str, ...] = ()
    """Earlier results with a slip, whose own hits ring sound now that it is corrected."""
    hits_per_test: int
    hits: list[ResultHit]

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.time)  # the pattern alone allows a thirteenth month

    @property
    def block_shape(self) -> Shape | None:
        return shape_of(self.size_mm, self.shape)


class Sensor(msgspec.Struct, frozen=True, omit_defaults=True):
    """One channel at the last hit. `problem` stays until a hit is good."""

    peak_db: int | None
    problem: str | None = None


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """On `status`, retained. It is also the will, with `online` false. Counts run from the station's start."""

    version: Literal[1] = 1
    station: StationName
    online: bool
    model: ModelName | None
    release: int = 0
    software: str | None = None
    time: Time | None = None
    token: str | None = None
    specimen: str | None = None
    size_mm: SizeMm | None = None
    test: Identifier | None = None
    """The open test's ID. A retest of the same block has another."""
    awaits_confirmation: bool = False
    """The open test takes no blow until its block's ID is given again: it has waited long, or was opened so."""
    sensor_places: list[Shares] = []
    hammer_places: list[Shares] = []
    next_place: Place | None = None
    hits_done: int = 0
    hits_needed: int = 0
    last_hit: HitReport | None = None
    last_result: Identifier | None = None
    can_strike: bool = False
    """It is a pretend rig, which obeys the command `strike`."""
    faults: list[str] = []
    fault_codes: list[str] = []
    fault_values: list[Values] = []
    warnings: list[str] = []
    warning_codes: list[str] = []
    warning_values: list[Values] = []
    journals: dict[Identifier, Seq] = {}
    backlog: int = 0
    disk_free_bytes: int = 0
    raw_hit_bytes: int = 0
    unassigned_hits: int = 0
    refused_hits: int = 0
    dropped_hits: int = 0
    overruns: int = 0
    sensors: list[Sensor] = []
    holds_read: str | None = None
    """Set if the broker keeps it from `_all/holds`, so that it needs the events in receipts: its last `events_mark`."""


class _Event(msgspec.Struct, frozen=True, tag_field="event", tag=str.lower):
    """Something that bars an ID from passing, or ends a bar. It never changes, and is never taken back."""

    id: Annotated[str, msgspec.Meta(min_length=1)]
    specimen: str
    source: Source


class Doubt(_Event, frozen=True):
    """A test that spoke against its block. Its fields are the result's."""

    verdict: Literal["reject", "review"]
    reason_code: str | None
    station: str
    journal: str
    seq: int
    time: str
    clock_synchronised: bool
    opinion_on: str | None = None
    """Set if this is a later model's second opinion on that result's hits. Its `station` is then `_plant`."""

    @property
    def named(self) -> tuple[str, ...]:
        return ()


class Correction(_Event, frozen=True):
    """A station judged the hits of these doubts again, with their slip corrected, and they rang sound."""

    ends: tuple[str, ...]

    @property
    def named(self) -> tuple[str, ...]:
        return self.ends


class Decision(_Event, frozen=True):
    """A person's decision on a block. It replaces the doubts and earlier decisions that it names."""

    action: Action
    person: Annotated[str, msgspec.Meta(min_length=1)]
    comment: str
    time: str
    tests: tuple[str, ...]
    """The block's results that the person saw. Any other comes after the decision, whatever its clock said."""
    ends: tuple[str, ...] = ()
    """What else stood against the block: its earlier decisions, and the doubts and decisions of its namesakes."""
    id_was_reused: bool = False
    """A later block with this ID had been released, so this decision bars no pass."""
    pieces: tuple[Identifier, ...] = ()
    """With `trim`: the IDs of the pieces that are kept. Each is a new block, which must be tested."""

    @property
    def named(self) -> tuple[str, ...]:
        return self.tests + self.ends


Event = Doubt | Correction | Decision


class HoldsPage(msgspec.Struct, frozen=True):
    """Retained on `_all/holds/<publisher>/<number>`. All the pages together hold every event that is known."""

    events: list[Event]
    version: Literal[1] = 1


class Receipt(msgspec.Struct, frozen=True, kw_only=True):
    """On `receipt`, from the collector: what it has on disk, and what it lacks.

    One that answers a status echoes that status's time as `as_of`. By then it had seen all that the station
    sent earlier, so whatever is still unconfirmed was lost on the way.
    """

    version: Literal[1] = 1
    results: list[str] = []
    parcels: list[str] = []
    as_of: Time | None = None
    gaps: list[tuple[str, Seq, Seq]] = []
    wanted_hits: list[str] = []
    wanted_models: list[ModelName] = []
    forked_journals: list[str] = []
    events: list[Event] = []
    events_mark: str | None = None
    holds_after: str | None = None
    """The status's `holds_read`. The `events` follow on from it, as far as `events_mark`."""


class Command(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """On `command`. `token` is copied from a fresh status, and shows that the command is not an old one."""

    version: Literal[1] = 1
    id: Identifier
    token: str
    action: Literal["open", "cancel", "strike"] = "open"
    specimen: str | None = None
    size_mm: SizeMm | None = None
    """With `open`: length, width and height. For the ID that is open, it fills in or corrects the size."""
    shape: Shape | None = None
    """With `open`: the shape that was fitted to the block's scan. It gives the size too, if there is none."""
    retracts: Identifier | None = None
    """With `cancel`: the ID of an `open` that went unanswered. Only its test is cancelled, and no token is needed."""
    only_if_idle: bool = False
    """With `open`: refuse it, as `occupied`, if another block's test is open."""
    await_confirmation: bool = False
    """With `open`: the test takes no blow until an `open` without this, so that knocks on the block do no harm."""
    test: Identifier | None = None
    """Refuse the command, as `not_open`, unless this is the open test."""
    label: Identifier | None = None
    """With `strike`: what the pretend block is, such as `sound` or `crack`."""

    def __post_init__(self) -> None:
        if self.action == "open" and not self.specimen:
            raise ValueError("`open` needs a `specimen`")
        if self.action != "cancel" and self.retracts:
            raise ValueError("only `cancel` takes `retracts`")
        if self.action != "open" and (self.size_mm or self.shape or self.only_if_idle or self.await_confirmation):
            raise ValueError("only `open` takes `size_mm`, `shape`, `only_if_idle` or `await_confirmation`")
        if self.shape and not self.shape.is_scanned_block:
            raise ValueError("`shape` needs `faces_mm` that lie near its box")

    @classmethod
    def decode(cls, payload: bytes) -> "Command":
        """Read a command. Unknown fields are ignored, but one that seems to be a slip raises ValueError."""
        fields = msgspec.json.decode(payload, type=dict[str, object])
        for name, value in fields.items():
            if name not in cls.__struct_fields__ and (meant := _field_meant(name, value)) and meant not in fields:
                raise ValueError(f"`{meant}` is missing, and {name[:64]!r} seems to be meant for it")
        return msgspec.json.decode(payload, type=cls)


# Without one of these fields a command is still valid, but does something else.
_SPELLINGS = {name: name for name in ("action", "retracts", "size_mm", "shape", "only_if_idle", "await_confirmation")}
_SPELLINGS["size"] = "size_mm"
_LIKENESS = 0.8  # takes in a wrong, missing or swapped letter, but not `station` or `site`


def _field_meant(name: str, value: object) -> str | None:
    if value == "cancel":
        return "action"
    return next((_SPELLINGS[like] for like in get_close_matches(name.casefold(), _SPELLINGS, 1, _LIKENESS)), None)


class Ack(msgspec.Struct, frozen=True, kw_only=True):
    """On `ack`: the answer to a command. Once an `open` is accepted, the next blow belongs to its specimen."""

    version: Literal[1] = 1
    id: str | None
    accepted: bool
    reason: str | None = None
    reason_code: str | None = None
    reason_values: Values = {}
    warning: str | None = None
    warning_code: str | None = None
    test: Identifier | None = None
    """For an `open` that is accepted: the ID of its test."""

    @classmethod
    def of(cls, command_id: str | None, refusal: Reason | None) -> "Ack":
        if not refusal:
            return cls(id=command_id, accepted=True)
        return cls(
            id=command_id, accepted=False, reason=refusal.text, reason_code=refusal.code, reason_values=refusal.values
        )


class Offer(msgspec.Struct, frozen=True, kw_only=True):
    """Retained on `release/<sha256>`, with the file's parts on `release/<sha256>/0` and so on. It is not signed."""

    version: Literal[1] = 1
    number: ReleaseNumber
    model: str
    key: str
    sha256: Identifier
    total_bytes: int
    chunks: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
    spares: list[StationName] = []
    """These stations keep their own model, and take only the release's revocations."""
    revokes: list[ModelName] = []
    """For later pushes to check themselves against. Stations believe only the signed release."""


class Update(msgspec.Struct, frozen=True, kw_only=True):
    """Retained on `update`: what became of the last release, and the `model` that is active since."""

    version: Literal[1] = 1
    station: StationName
    time: Time
    outcome: Literal["installed", "refused", "fell back"]
    reason: str | None
    reason_code: str | None = None
    number: int | None
    sha256: str | None
    model: ModelName | None
