"""The release file: a model, with its thresholds, and what a station needs in order to trust it."""

import math
from collections.abc import Collection, Sequence
from typing import Annotated, Literal

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from edge.protocol.messages import ModelName, ReleaseNumber, StationName
from models.documents import decode_document
from models.errors import InputError
from models.impact.grader import Grader, ModelFailure
from models.impact.model import Example
from models.impact.recipe import FIRST_METHOD
from models.impact.verdict import posterior

FORMAT = "tapstone release"
# Signed along with the contents, so that nothing else that the key has signed can pass for a release.
PURPOSE = b"tapstone release 1\n"
# Another processor rounds differently.
TOLERANCE = 5e-3
SPARED = "spared"  # the reason code of a station that keeps its own model
NO_GUARDS = (
    "has no guards against blocks unlike those it knows, so it gives no live pass. Train with the default recipe."
)


class TestHit(msgspec.Struct, frozen=True):
    """A hit with its expected answers. Posteriors near 0 or 1 would hide a small error, so logits are checked too."""

    hit: Example
    posterior: dict[str, float]
    logits: list[float]
    method: int = FIRST_METHOD
    """The version of the recipe's method that gave these answers."""
    others: list[Example] = []
    """The rest of its test, where the hammer roves."""


class Contents(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """With no `stations`, it is for all. Its test hits hold all the model's examples, and a starter has none."""

    number: ReleaseNumber
    stations: list[StationName] = []
    revokes: list[ModelName] = []
    test_hits: list[TestHit]
    model: msgspec.Raw


class Release(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The signature covers `contents` byte for byte."""

    format: Literal["tapstone release"] = "tapstone release"
    version: Literal[1] = 1
    key: Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
    signature: bytes
    contents: msgspec.Raw


def test_hit(grader: Grader, example: Example, *others: Example) -> TestHit:
    model, (_, classified) = grader.model, grader.score([each.hit for each in (example, *others)], example.shape)
    if not classified:
        return TestHit(example, {}, [], model.recipe.method, list(others))
    logits = classified.logits[0]
    return TestHit(example, posterior(model, logits), logits.tolist(), model.recipe.method, list(others))


def _test_hits(grader: Grader) -> list[TestHit]:
    """Score the model's examples. With a roving hammer, they are all one block's test."""
    examples = grader.model.training.examples
    if examples and grader.model.recipe.is_roving:
        return [test_hit(grader, *examples)]
    return [test_hit(grader, example) for example in examples]


def contents_for(grader: Grader, number: int, stations: Sequence[str] = (), revokes: Sequence[str] = ()) -> Contents:
    if grader.name in revokes:
        raise InputError(f"Model {grader.name} has been revoked, and stations would refuse it. Sign another.")
    if not grader.model.recipe.is_guarded:
        raise InputError(f"Model {grader.name} {NO_GUARDS}")
    try:
        test_hits = _test_hits(grader)
    except ModelFailure as failure:
        raise InputError(f"The model cannot score its own example hits: {failure}. Train it again.") from failure
    model = msgspec.Raw(msgspec.json.format(grader.text, indent=-1))
    return Contents(number=number, stations=list(stations), revokes=list(revokes), test_hits=test_hits, model=model)


def sign(contents: Contents, key: Ed25519PrivateKey) -> bytes:
    text = msgspec.json.encode(contents)
    release = Release(
        key=key.public_key().public_bytes_raw(), signature=key.sign(PURPOSE + text), contents=msgspec.Raw(text)
    )
    return msgspec.json.encode(release) + b"\n"


def open_release(text: bytes, origin: object, trusted: Collection[bytes] | None) -> tuple[bytes, Contents]:
    """The signer's key, and the contents. With `trusted` None, any key that it names will do."""
    release = decode_document(text, Release, FORMAT, origin)
    if trusted is not None and release.key not in trusted:
        raise InputError(f"{origin} is signed with key {key_name(release.key)}, which is not among `trusted_keys`.")
    try:
        signed = PURPOSE + memoryview(release.contents)
        Ed25519PublicKey.from_public_bytes(release.key).verify(release.signature, signed)
        return release.key, msgspec.json.decode(release.contents, type=Contents)
    except InvalidSignature:
        raise InputError(f"{origin} has been changed since it was signed. Sign the model again.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{origin} has contents that are not valid: {error}. Sign the model again.") from error


def key_name(key: bytes) -> str:
    return key[:6].hex()


def proven_grader(contents: Contents) -> Grader:
    """The release's model, once it has given the expected answers on this machine.

    If they came from an earlier version of the recipe's method, the model need only score its examples without error.
    """
    grader = Grader(bytes(contents.model), "Its model")
    if grader.model.training.examples and not contents.test_hits:
        raise InputError("It has no test hits. Sign the model again.")
    try:
        if any(expected.method < grader.model.recipe.method for expected in contents.test_hits):
            _test_hits(grader)
        elif not all(_agree(test_hit(grader, each.hit, *each.others), each) for each in contents.test_hits):
            raise InputError(
                "Its model gives another answer for a test hit here. Use one version of Tapstone throughout."
            )
    except ModelFailure as failure:
        raise InputError(f"Its model fails on a test hit: {failure}.") from failure
    return grader


def _agree(found: TestHit, expected: TestHit) -> bool:
    ours, theirs = ([*each.posterior.values(), *each.logits] for each in (found, expected))
    close = (math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE) for a, b in zip(ours, theirs, strict=True))
    return list(found.posterior) == list(expected.posterior) and len(ours) == len(theirs) and all(close)
