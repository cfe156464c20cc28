"""A person enters or withdraws one block's finding."""

from collections.abc import Sequence

from edge.plant.crack_places import outside_block, read_place
from edge.plant.store.findings import NO_PLACE, add_findings
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from models.errors import InputError

MAX_LABEL_CHARACTERS = 100  # a label is a class name, not a comment


def enter_finding(store: Store, block: list[Result], label: str, person: str, place_cm: Sequence[str] = ()) -> None:
    """Record what a person found in a block. The store must be open for writing.

    `place_cm` is what they typed for the crack's place along the length, width and height.

    Unlike an import, it takes a block whose tests disagree: the person has seen them, and false rejects are often such
    blocks. No model is trained on that finding.
    """
    label = (vocabulary := Vocabulary(store)).tidied(label)
    if not 0 < len(label) <= MAX_LABEL_CHARACTERS:
        raise InputError(f"A finding is a label of 1 to {MAX_LABEL_CHARACTERS} characters, such as crack. Type one.")
    try:
        place = read_place(place_cm)
    except ValueError as error:
        raise InputError(str(error)) from None
    if place != NO_PLACE and vocabulary.is_sound(label):
        raise InputError(f"A finding of {label} has no crack. Leave its place blank, or name the defect.")
    if problem := outside_block(place, block):
        raise InputError(problem)
    add_findings(store.database, [(block[0], label, place)], person=person)


def withdraw_finding(store: Store, block: list[Result], person: str) -> None:
    """Leave a block with no finding. The earlier ones stay in its history."""
    if not store.label_of(block):
        raise InputError("This block has no finding to withdraw.")
    add_findings(store.database, [(block[0], "", NO_PLACE)], person=person)


def found_defect(store: Store, block: list[Result]) -> str | None:
    """A block's latest finding, if that is a defect."""
    label = store.label_of(block)
    return label if label and Vocabulary(store).is_defect(label) else None
