"""What every recipe takes and gives: a test goes in, and one piece of evidence comes out."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import msgspec

from models.documents import Floats
from models.impact.classifier import Classification, Classifier
from models.impact.hit import Hit
from models.impact.reasons import Reason
from models.physics.shape import Shape

if TYPE_CHECKING:
    from models.modal.diagnosis import Diagnosis

Hertz = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
# A ring has mostly died away by the end of its window, so a little of it may be missing.
MIN_WINDOW_SHARE = 0.9
# The method behind every result and release that names none.
FIRST_METHOD = 1


class Window(msgspec.Struct, frozen=True, kw_only=True):
    """What is read of each hit: from `lead_s` before the blow, for `window_s`, up to `high_hz`."""

    lead_s: Annotated[float, msgspec.Meta(ge=0)]
    window_s: Annotated[float, msgspec.Meta(gt=0, le=3600)]
    high_hz: Hertz


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One test in numbers, and the recipe's doubts about it.

    vectors : (rows, width), a row for each separate look at the block, such as a hit. With none, `no_verdict` or
        `distrust` says why.
    classified : the vectors' classification, if the recipe has already needed it
    no_verdict : why the test is ungraded, such as an impossible size
    distrust : why it cannot be believed, and is reviewed whatever the posterior
    no_pass, no_reject : why the block may not get that verdict, however sure the posterior is
    strange_rows : those that, taken alone, are unlike a sound block's
    details : what the result and the page say of the block
    """

    vectors: Floats | None = None
    classified: Classification | None = None
    no_verdict: Reason | None = None
    distrust: Reason | None = None
    no_pass: Reason | None = None
    no_reject: Reason | None = None
    strange_rows: tuple[int, ...] = ()
    wave_speed_ratio: float | None = None
    details: "Diagnosis | None" = None


class Recipe(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind", dict=True):
    """The part of a model that turns a test into evidence."""

    method: ClassVar[int] = FIRST_METHOD
    """It rises when the same model file begins to give other answers."""
    is_guarded: ClassVar[bool] = True
    """Whether it holds back a block that is unlike every training block. If not, it gives no live pass."""
    is_slow: ClassVar[bool] = False
    """Whether a test takes long enough to be worth a process of its own."""

    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    @abstractmethod
    def window(self) -> Window: ...

    @property
    def needs_size(self) -> bool:
        """Whether a test must come with its block's shape."""
        return False

    @property
    def place_count(self) -> int | None:
        """How many places the hammer visits, if it knows the rig."""
        return None

    @property
    def rig_places(self) -> list[tuple[float, ...]]:
        """The sensors' places and then the hammer's, if it knows the rig. Those of one rig compare as equal."""
        return []

    @property
    def is_roving(self) -> bool:
        return (self.place_count or 1) > 1

    @abstractmethod
    def vector_width(self, sensors: int) -> int:
        """Raises ValueError if the recipe cannot take that many sensors."""

    def prepare(self, shape: Shape | None) -> None:
        """Do ahead of `examine` whatever needs no hit."""

    @abstractmethod
    def examine(self, hits: Sequence[Hit], shape: Shape | None, classifier: Classifier) -> Evidence:
        """The `classifier` is for doubts about where the vectors lie on its principal components."""

    def describe(self) -> list[str]:
        """Sentences on what it has learnt, for `model show`."""
        return []

    def blind_spots(self) -> list[Reason]:
        """Sentences on the defects that may pass, for `model show` and for each test's page."""
        return []
