"""Files that are too large for one MQTT packet, cut into chunks and put together again."""

import hashlib
from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from edge.protocol.messages import Identifier
from models.documents import MAX_DOCUMENT_BYTES

Kind = Literal["hit", "model"]
CHUNK_OVERHEAD_BYTES = 400


class Chunk(msgspec.Struct, frozen=True, kw_only=True):
    """MessagePack. A parcel of no bytes says that the sender no longer has it."""

    version: Literal[1] = 1
    kind: Kind
    name: Identifier
    sha256: str
    total_bytes: Annotated[int, msgspec.Meta(ge=0, le=MAX_DOCUMENT_BYTES)]
    offset: Annotated[int, msgspec.Meta(ge=0)]
    data: bytes

    def __post_init__(self) -> None:
        if self.offset + len(self.data) > self.total_bytes:
            raise ValueError("the chunk runs past the end of its parcel")


def cut(kind: Kind, name: str, content: bytes, chunk_bytes: int) -> Iterator[bytes]:
    sha256 = hashlib.sha256(content).hexdigest()
    for offset in range(0, max(1, len(content)), chunk_bytes):
        data = content[offset : offset + chunk_bytes]
        yield msgspec.msgpack.encode(
            Chunk(kind=kind, name=name, sha256=sha256, total_bytes=len(content), offset=offset, data=data)
        )


class Assembler:
    """Holds one parcel at a time. Chunks may come in any order, and more than once."""

    def __init__(self) -> None:
        self._sha256 = ""
        self._pieces: dict[int, bytes] = {}
        self._held_bytes = 0

    def add(self, chunk: Chunk) -> bytes | None:
        """The parcel, once it is whole. Raises ValueError if it is not what its hash says."""
        if chunk.sha256 != self._sha256:
            self._sha256, self._pieces, self._held_bytes = chunk.sha256, {}, 0
        self._held_bytes += len(chunk.data) - len(self._pieces.get(chunk.offset, b""))
        self._pieces[chunk.offset] = chunk.data
        if self._held_bytes < chunk.total_bytes:
            return None
        content = b"".join(data for _, data in sorted(self._pieces.items()))
        self._sha256, self._pieces = "", {}
        if hashlib.sha256(content).hexdigest() != chunk.sha256:
            raise ValueError("its content does not match its hash")
        return content
