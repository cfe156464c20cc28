"""Reads results from any release. It is the only code that parses a sentence, since the first release had no codes.

The sentences here are as that release wrote them, so they stay as they are when today's wording changes.
"""

import re

import msgspec
from msgspec.structs import replace

from edge.protocol.messages import Result, ResultHit

_REASON_PATTERNS = {
    "defect": "it rings like ",
    "mixed_up": "its hits seem to come from different blocks",
    "hits_disagree": "its hits disagree",
    "wave_speed": "its wave speed ratio is ",
    "unlike_any": "it is unlike any block ",
    "unlike_sound": "it does not ring like the sound blocks ",
    "hit_unlike_sound": "one of its hits does not ring like ",
    "too_little_evidence": "the model has seen too few sound blocks",
    "unsure": "the model is not sure enough ",
    "simulated_model": "the model was trained only on simulated blocks",
    "rejected_before": "it was rejected in an earlier test",
    "too_few_hits": r"\d+ of \d+ good hits",
    "restarted": "the station restarted during the test",
    "no_model": "the station has no model",
}


def decode_result(body: bytes) -> Result:
    """Decode a result from a message or a record, with its codes filled in. Raises ValueError if it is malformed."""
    result = msgspec.json.decode(body, type=Result)
    if result.reason and not result.reason_code:
        codes = (code for code, pattern in _REASON_PATTERNS.items() if re.match(pattern, result.reason))
        result = replace(result, reason_code=next(codes, "other"))
    return replace(result, hits=list(map(_with_code, result.hits)))


def _with_code(hit: ResultHit) -> ResultHit:
    """Fill in a refusal's code. Every refusal began with its kind and a colon, as in "dead sensor: channel 2"."""
    if not hit.refusal or hit.refusal_code:
        return hit
    return replace(hit, refusal_code=hit.refusal.partition(":")[0].replace(" ", "_"))
