"""What all of a block's tests say of its stone: its shape, its crack, and how to saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
import numpy as np

from edge.plant.store.records import Block
from edge.protocol.messages import Result
from edge.protocol.pass_rules import SLIPS, WITHHELD
from edge.protocol.standing import State, tests_that_count
from edge.reports import advice
from edge.reports.advice import Inside
from edge.reports.block_scene import Scene
from models.errors import InputError
from models.impact.found_crack import FoundCrack
from models.impact.reasons import IMPOSSIBLE_SIZE
from models.modal.recipe import NEEDS_SCAN, UNEXPLAINED
from models.physics.body import Quadrature
from models.physics.shape import MAX_FACE_DEGREE, Shape
from models.sawing.boxes import inner_box, volume_m3
from models.sawing.combining import combined_crack
from models.sawing.plan import Plan, plan_sawing
from models.sawing.saws import Saws
from models.settings import read_settings

SAWS_FILE = "saws.yaml"
_DOUBTFUL_SIZE = SLIPS | {IMPOSSIBLE_SIZE}


@dataclass(frozen=True)
class BlockView:
    """The `shape` is in the rig's axes. There are several `cracks` only where the `tests` disagree.

    The plan is advice, and releases nothing. It is worked out when first asked for, and never without `saws`.
    """

    tests: list[Result]
    state: State
    shape: Shape | None
    inside: Inside
    cracks: tuple[FoundCrack, ...]
    saws: Saws | None

    @property
    def crack(self) -> FoundCrack | None:
        """The one crack that explains the ring."""
        return self.cracks[0] if self.inside == "cracked" else None

    @cached_property
    def plan(self) -> Plan | None:
        if not (self.shape and self.saws and self.inside in ("sound", "cracked")) or self.state == "scrapped":
            return None
        return _plan(self.shape, msgspec.json.encode(self.crack), self.saws)

    @property
    def volume_m3(self) -> float | None:
        return Quadrature(self.shape, np.full(3, MAX_FACE_DEGREE)).volume_m3 if self.shape else None

    @property
    def saleable_m3(self) -> float | None:
        """What the plan keeps of a cracked block, or the largest box in a sound one, which needs no plan."""
        if not self.shape or self.state in {"scrapped", "trimmed"}:  # a trimmed block's pieces count for themselves
            return None
        if self.inside == "sound":
            return _inner_m3(self.shape)
        if not self.plan:
            return None
        return self.plan.recommended.kept_m3 if self.plan.recommended else 0.0

    @cached_property
    def scene(self) -> Scene | None:
        chosen = self.plan and self.plan.recommended
        cuts, kept = (chosen.cuts, chosen.pieces) if chosen and chosen.cuts else ((), ())
        return Scene(self.shape, self.cracks, cuts, kept) if self.shape else None

    @property
    def sentence(self) -> str:
        """Where the crack is, and what to do."""
        said = advice.diagnosis(self.inside, self.crack, self.shape)
        return f"{said} {advice.what_to_do(self.plan, self.scene)}" if self.saws and self.scene else said

    def cells(self) -> list[object]:
        """The values of STONE_COLUMNS."""
        if not (crack := self.crack):
            return [*[None] * 6, self.saleable_m3]
        return [*crack.middle_mm, crack.area_m2, "open" if crack.is_open else "tight", crack.crosses, self.saleable_m3]


def block_view(block: Block, saws: Saws | None) -> BlockView:
    return view_of_tests(block.readings, block.standing.state, saws)


def view_of_tests(results: Sequence[Result], state: State, saws: Saws | None) -> BlockView:
    """Every test is taken to have had the marked corner at the rig's origin."""
    tests = tests_that_count(results)
    found = [test.crack for test in tests if test.crack]
    crack = combined_crack(found)
    inside: Inside
    if _is_unexplained(tests) or (found and not crack):
        inside = "unexplained"
    elif crack:
        inside = "cracked"
    elif any(test.verdict == "reject" for test in tests):
        inside = "unplaced"
    else:
        inside = "sound" if state in ("pass", "released") and any(map(_rang_sound, tests)) else "unknown"
    return BlockView(tests, state, _best_shape(tests), inside, (crack,) if crack else tuple(found), saws)


def read_saws(store_folder: Path) -> Saws:
    """The plant's saws, or usual ones if it has not described them."""
    try:
        return read_settings(store_folder / SAWS_FILE, Saws)
    except FileNotFoundError:
        return Saws()
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Check its permissions.") from error


def _rang_sound(test: Result) -> bool:
    return test.verdict == "pass" or test.reason_code in WITHHELD


def _is_unexplained(tests: list[Result]) -> bool:
    """A taped block that needed a scan is explained by a test of its scan that rings sound or finds a crack."""
    codes = {test.reason_code for test in tests}
    if NEEDS_SCAN.code in codes and not any(test.shape and (test.crack or _rang_sound(test)) for test in tests):
        return True
    return UNEXPLAINED.code in codes


def _best_shape(tests: list[Result]) -> Shape | None:
    """That of the latest test, preferring one that placed a crack, then one with a verdict, and then a scan."""
    best = max(
        (test for test in reversed(tests) if test.block_shape and test.reason_code not in _DOUBTFUL_SIZE),
        key=lambda test: (bool(test.crack), test.verdict != "ungraded", bool(test.shape)),
        default=None,
    )
    return best.block_shape.turned(best.shape_turns) if best and best.block_shape else None


@lru_cache(maxsize=256)  # an open page asks again every few seconds
def _plan(shape: Shape, crack_json: bytes, saws: Saws) -> Plan:
    return plan_sawing(shape, msgspec.json.decode(crack_json, type=FoundCrack | None), saws)


@lru_cache(maxsize=1024)
def _inner_m3(shape: Shape) -> float:
    return round(float(volume_m3(inner_box(shape))), 3)
