"""The AD7606B and C's checksums, for many frames at once. Both start from zero and are unreflected."""

import numpy as np
from numpy.typing import NDArray


class Crc:
    """A table-driven CRC. The checksum is the XOR of what each byte gives by itself, so one lookup does a message."""

    def __init__(self, bits: int, polynomial: int, longest_frame: int) -> None:
        remainders, tables = np.arange(256) << bits - 8, []
        for _ in range(longest_frame):
            for _ in range(8):
                remainders = (remainders << 1 ^ polynomial * (remainders >> bits - 1)) & (1 << bits) - 1
            tables.append(remainders)
        self._by_distance_from_end = np.array(tables, np.uint16)

    def of(self, frames: NDArray[np.uint8]) -> NDArray[np.uint16]:
        """The checksum of each row. A row that ends in its own checksum gives zero."""
        return np.bitwise_xor.reduce(self._by_distance_from_end[np.arange(frames.shape[1])[::-1], frames], axis=1)


DATA_CRC, REGISTER_CRC = Crc(16, 0x755B, 18), Crc(8, 0x07, 3)
