"""A person enters or withdraws one block's finding."""

from edge.plant.store.findings import add_findings
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from models.errors import InputError

MAX_LABEL_CHARACTERS = 100  # a label is a class name, not a comment


def enter_finding(store: Store, block: list[Result], label: str, person: str) -> None:
    """Record what a person found in a block. The store must be open for writing.

    Unlike an import, it takes a block whose tests disagree: the person has seen them, and false rejects are often such
    blocks. No model is trained on that finding.
    """
    label = Vocabulary(store).spelt(label)
    if not 0 < len(label) <= MAX_LABEL_CHARACTERS:
        raise InputError(f"A finding is a label of 1 to {MAX_LABEL_CHARACTERS} characters, such as crack. Type one.")
    add_findings(store.database, [(block[0], label)], person=person)


def withdraw_finding(store: Store, block: list[Result], person: str) -> None:
    """Leave a block with no finding. The earlier ones stay in its history."""
    if not store.label_of(block):
        raise InputError("This block has no finding to withdraw.")
    add_findings(store.database, [(block[0], "")], person=person)
