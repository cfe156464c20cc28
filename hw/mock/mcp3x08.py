"""An MCP3208 or MCP3008, bit by bit, with its inputs biased to half the reference."""

import numpy as np

from hw.mock.bench import Bench, Floats, quantise


class Mcp3x08:
    modes: tuple[int, ...] = (0, 3)

    def __init__(self, bench: Bench, bits: int) -> None:
        self._bench, self._bits = bench, bits

    def exchange(self, sent: list[bytes], released_ns: Floats) -> list[bytes]:
        codes = quantise(self._bench.inputs(released_ns, 8, np.ones_like), self._bits) + (1 << self._bits - 1)
        floating = self._bench.rng.integers(2**32, size=len(sent))
        return list(map(self._answer, sent, codes.tolist(), floating.tolist()))

    def _answer(self, frame: bytes, codes: list[int], floating: int) -> bytes:
        clocks = 8 * len(frame)
        received = f"{int.from_bytes(frame):0{clocks}b}"
        start = received.index("1")
        single_ended, channel = received[start + 1] == "1", int(received[start + 2 : start + 5], 2)
        result = f"{codes[channel] if single_ended else 0:0{self._bits}b}"
        # DOUT floats until the sampling clock is over. Then come a null bit, the result, and the result backwards.
        reply = f"{floating:032b}"[: start + 6] + "0" + result + result[-2::-1]
        return int(reply.ljust(clocks, "0")[:clocks], 2).to_bytes(len(frame))
