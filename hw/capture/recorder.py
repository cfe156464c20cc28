"""Listens to a converter all the time, and cuts a window around each blow."""

import math
from collections import deque
from contextlib import ExitStack, closing

import numpy as np

from hw.capture.triggers import open_trigger
from hw.capture.window import Capture, cut_window
from hw.converters.stream import BREAK_NS, Frames
from hw.host import Host
from hw.settings import Converter

# A blow is known only once its block has been read, and a callback's edge may be later still.
SPARE_HISTORY_NS = 50e6
# A slow read has waited for the converter only if its block is fresh. Otherwise another thread held it up.
WAITED_NS, FRESH_NS = 300e3, 5e6


class Recorder:
    def __init__(self, host: Host, settings: Converter) -> None:
        self._before_ns, self._after_ns = settings.lead_ns, settings.window_ms * 1e6
        self._host, self._pause_s, self._caught_up = host, settings.idle_pause_s, False
        self._hold_off_ns = settings.hold_off_ms * 1e6
        self._ring: deque[Frames] = deque()
        self._ring_frames, self._heard_until_ns = 0, math.inf
        self._awaited_ns: deque[int] = deque()
        self._last_firing_ns, self._least_age_ns = -math.inf, math.inf
        self.last_blow_ns = 0
        self.settled_ns = 0
        """Every blow before this time has been returned as a capture."""
        self.resumed_ns: int | None = None
        """If the last poll found a break in the stream, in which a blow may have landed: when it ended."""
        with ExitStack() as opened:
            self._adc = opened.enter_context(closing(settings.open(host)))
            self._trigger = opened.enter_context(closing(open_trigger(host, settings)))
            self.close = opened.pop_all().close

    def poll(self) -> list[Capture]:
        """Wait for the next block, and return the hits that it completes."""
        if self._pause_s and self._caught_up and not self._awaited_ns:
            self._host.sleep(self._pause_s)
        block = self._read()
        self._note_break(block)
        if len(block.codes):
            self._remember(block)
        for fired_ns in self._trigger.firings_ns(block) if len(block.codes) else []:
            # However short the hold-off, a second blow inside a window is part of that hit.
            if fired_ns > max(self._last_firing_ns + self._hold_off_ns, self.last_blow_ns + self._after_ns):
                self.last_blow_ns = round(fired_ns)
                self._awaited_ns.append(self.last_blow_ns)
            self._last_firing_ns = fired_ns
        captures = []
        while self._awaited_ns and self._awaited_ns[0] + self._after_ns < block.end_ns - block.period_ns:
            blow_ns = self._awaited_ns.popleft()
            length_ns = self._before_ns + self._after_ns
            captures.append(cut_window(self._ring, blow_ns, blow_ns - self._before_ns, length_ns))
        self.settled_ns = min([round(block.end_ns), self._host.now_ns(), *self._awaited_ns])
        return captures

    def listen(self, seconds: float) -> Capture:
        """The next stretch of signal, blow or no blow. It is empty where the converter waits for its own trigger."""
        blocks = [self._adc.read()]
        start_ns, length_ns = blocks[0].end_ns, seconds * 1e9
        while blocks[-1].end_ns < start_ns + length_ns + blocks[-1].period_ns:
            blocks.append(self._adc.read())
        if len(blocks[-1].codes):
            self._trigger.firings_ns(blocks[-1])  # the ring has no samples for these
        if all(len(block.codes) for block in blocks):
            return cut_window(blocks, round(start_ns), start_ns, length_ns)
        return Capture(round(start_ns), np.empty((0, 0), np.float32), 1e9 / blocks[0].period_ns)

    def _note_break(self, block: Frames) -> None:
        doubt_ns = block.uncertainty_ns or 0
        gap_ns = 0 if block.uncertainty_ns is None else block.first_ns + doubt_ns - self._heard_until_ns
        broke = block.follows_loss or gap_ns > BREAK_NS
        self.resumed_ns = min(round(block.first_ns + doubt_ns), self._host.now_ns()) if broke else None
        self._heard_until_ns = block.end_ns + doubt_ns

    def _remember(self, block: Frames) -> None:
        """The ring is measured in frames, so it stays bounded whatever the timestamps say."""
        needed_frames = (self._before_ns + self._after_ns + SPARE_HISTORY_NS) / block.period_ns
        while self._ring and self._ring_frames - len(self._ring[0].codes) >= needed_frames:
            self._ring_frames -= len(self._ring.popleft().codes)
        self._ring.append(block)
        self._ring_frames += len(block.codes)

    def _read(self) -> Frames:
        asked_ns = self._host.now_ns()
        block = self._adc.read()
        now_ns = self._host.now_ns()
        age_ns = now_ns - block.end_ns  # each card has a delay of its own, so only the excess counts
        self._least_age_ns = age_ns if block.follows_loss else min(age_ns, self._least_age_ns)
        self._caught_up = now_ns - asked_ns > WAITED_NS and age_ns - self._least_age_ns < FRESH_NS
        return block
