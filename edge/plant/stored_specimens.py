"""The store's blocks as specimens, for trying a model on what the stations have already tested."""

from collections.abc import Iterable, Iterator

from edge.plant.store.blocks import Block, block_numbered
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from edge.protocol.pass_rules import NO_MODEL
from edge.protocol.retests import doubt_about
from edge.protocol.standing import deciding_test, tests_that_count
from models.impact.hit import Hit
from models.impact.reasons import MODEL_FAILURE
from models.training.comparison import Case


def stored_cases(store: Store, block_numbers: Iterable[int], sound_label: str) -> Iterator[Case]:
    """For each block, the test that gave its verdict. One whose hits are not all in the store is left out."""
    vocabulary = Vocabulary(store)
    for number in block_numbers:
        block = block_numbered(store, number)
        if hits := counted_hits(store, test := deciding_test(block.results)):
            yield Case(block.specimen, training_label(store, vocabulary, block, sound_label), hits, test.block_shape)


def last_whole_test(block: Block) -> Result | None:
    """The latest test that was graded, or would have been with a working model."""
    for test in reversed(tests_that_count(block.results)):
        if test.verdict != "ungraded" or test.reason_code in (NO_MODEL.code, MODEL_FAILURE):
            return test
    return None


def counted_hits(store: Store, test: Result) -> list[Hit]:
    """A test's counted hits, or none if any of them is not in the store."""
    hits = [store.hit(test.station, hit.id) for hit in test.hits if hit.role == "counted"]
    return list(filter(None, hits)) if all(hits) else []


def training_label(store: Store, vocabulary: Vocabulary, block: Block, sound_label: str) -> str | None:
    """The block's finding in a model's words, unless its tests may be of two blocks."""
    if doubt_about(block.results) or not (finding := store.label_of(block.results)):
        return None
    return sound_label if vocabulary.is_sound(finding) else vocabulary.spelt(finding)
