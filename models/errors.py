"""What goes wrong with the things that users supply."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A file, setting or message that cannot be used. The text names the cause and the remedy."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error about `word`, or nothing if no known word is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
