"""What an ID may look like, and the request that it makes."""

import re
import unicodedata

from edge.station.grading.sequencer import Cancel, Open, Request
from hw.scanners import UNREADABLE

MAX_ID_CHARACTERS = 128


def request_for(at_ns: int, code: str | None, pattern: str | None) -> Request:
    """An ID that cannot be used still means that the block has changed, so it ends the open test."""
    code = code and unicodedata.normalize("NFC", code)
    if code is None:
        problem = "the scanner was lost"
    elif UNREADABLE in code or not code.isprintable() or not code.strip():
        problem = "an ID was garbled or cut short"
    elif len(code) > MAX_ID_CHARACTERS:
        problem = f"an ID was over {MAX_ID_CHARACTERS} characters"
    elif pattern and not re.fullmatch(pattern, code.strip()):
        problem = f"the ID {code!r} does not match {pattern}"
    else:
        return Open(at_ns, code.strip())
    return Cancel(at_ns, problem)
