"""Runs a station on a pretend rig: blows come from `tapstone strike` or the terminal, and lamps are printed."""

import logging
import os
import queue
import select
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from typing import get_args

from edge.pretend.blow_requests import SOCKET, Blow
from edge.pretend.fault_names import Fault
from edge.pretend.rig import PretendRig
from edge.protocol.messages import Ack
from edge.runtime.threads import Thread
from edge.station.config import Config, Lamps
from edge.station.inputs.local_socket import Call, LocalSocket, send_local_command
from edge.station.launch import run_station
from edge.station.service import Scene
from models.errors import InputError
from models.impact.reasons import Reason
from models.impact.sizes import NotASizeError, parse_size
from models.physics.shape import SizeMm
from models.simulation.cracks import YARD_LABELS
from models.simulation.defects import ALL_LABELS

# The heartbeat would fill the screen.
SHOWN = [name for name in Lamps.__struct_encode_fields__ if name != "heartbeat"]
KEYS = f"""\
Type a line, and press Enter:
  ID, or ID LxWxH   open a test          LxWxH   give the open test its size      x   cancel it
  s   test a sound block      c   test a cracked block      nothing   strike once more
  {", ".join(get_args(Fault))}   strike once, badly"""
PATIENCE_S = 120  # the last blow waits for the verdict, and a crack is slow to find
LABELS = list(dict.fromkeys(ALL_LABELS + YARD_LABELS))
MAX_WAITING_BLOWS = 16
log = logging.getLogger(__name__)


class PretendStation:
    def __init__(self, config: Config, has_terminal: bool = True) -> None:
        self._rig, self._has_terminal = PretendRig(config), has_terminal
        self._commanded: queue.Queue[Blow] = queue.Queue(MAX_WAITING_BLOWS)
        self._scene: Scene | None = None
        self._shown: list[str] | None = None
        self._labelled: tuple[str | None, str] = None, "sound"
        self._hammer = threading.Lock()
        self._running = ExitStack()

    def run(self, stop: threading.Event) -> None:
        with self._running:
            run_station(self._rig.config, self._rig.host, stop, onlooker=self._see, hammer=self._command)

    def _see(self, scene: Scene) -> None:
        is_first, self._scene = self._scene is None, scene
        if is_first:  # only now is the state folder known to be this station's
            self._listen()
        if self._has_terminal and (shown := [name for name in SHOWN if name in scene.lit]) != self._shown:
            self._shown = shown
            print("Lamps:", " ".join(f"[{name.upper()}]" for name in shown) or "all off", flush=True)

    def _listen(self) -> None:
        self._running.enter_context(closing(LocalSocket(self._rig.config.state_dir, self._answer, SOCKET, Blow)))
        self._running.enter_context(closing(Thread("hammer", self._strike_as_commanded)))
        if not self._has_terminal:
            return
        print("This is a pretend rig, and its results say simulated. `tapstone strike` strikes a block.", flush=True)
        if sys.stdin and sys.stdin.isatty():
            print(KEYS, flush=True)
            self._running.enter_context(closing(Thread("keys", self._read_keys)))

    def _answer(self, call: Call[Blow]) -> None:
        try:
            call.answer(self._strike(call.command))
        except InputError as error:
            call.answer(Ack.of(None, _no_blow(error)))

    def _command(self, label: str | None) -> Reason | None:
        """Take a `strike` command. This runs on the station's main loop, so the blow is left to another thread."""
        try:
            _check_label(label)
            self._commanded.put_nowait(Blow(label))
        except InputError as error:
            return _no_blow(error)
        except queue.Full:
            return Reason("busy", "busy: too many blows are waiting")
        return None

    def _strike_as_commanded(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with suppress(queue.Empty):
                    self._strike(self._commanded.get(timeout=0.1))
            except InputError as error:
                log.warning("%s", error)

    def _strike(self, blow: Blow) -> Ack:
        """Strike the open test's block, and wait until the station has heard it."""
        _check_label(blow.label)
        with self._hammer:
            scene = self._scene_after(self._rig.host.now_ns())
            if blow.label or self._labelled[0] != scene.specimen:
                self._labelled = scene.specimen, blow.label or "sound"
            self._rig.model = scene.model
            block = scene.specimen or "", scene.shape, self._labelled[1]
            after = self._scene_after(self._rig.strike(*block, blow.fault, place=blow.place or scene.next_place))
        if not (hit := after.last_hit) or hit is scene.last_hit:
            return Ack(id=None, accepted=True, warning="the trigger did not fire")
        if not (scene.specimen or self._rig.config.ids.automatic):
            return Ack(id=None, accepted=True, warning="no test was open")
        if hit.refusal:
            return Ack(id=None, accepted=True, warning=None if blow.fault else f"it did not count: {hit.refusal}")
        return Ack(id=None, accepted=True, test=hit.test if after.specimen else None)

    def _scene_after(self, time_ns: int) -> Scene:
        """Wait until the station has dealt with every ID, size and blow up to that time."""
        give_up_s = time.monotonic() + PATIENCE_S
        while not ((scene := self._scene) and scene.settled_ns > time_ns):
            if time.monotonic() > give_up_s:
                raise InputError("The station is not taking blows. Read its log.")
            time.sleep(0.01)
        return scene

    def _read_keys(self, stopping: threading.Event) -> None:
        while not stopping.wait(0.1):
            # Reading from the background would suspend the station.
            if select.select([sys.stdin], [], [], 0)[0] and _in_foreground():
                if not (line := sys.stdin.readline()):
                    return
                try:
                    self._obey(line.strip())
                except InputError as error:
                    print(error, flush=True)

    def _obey(self, line: str) -> None:
        config = self._rig.config
        if label := {"s": "sound", "c": "crack"}.get(line):
            while self._strike(Blow(label)).test:
                pass
        elif not line or line in get_args(Fault):
            self._strike(Blow(fault=next((fault for fault in get_args(Fault) if fault == line), None)))
        elif line == "x":
            send_local_command(config.state_dir, "cancel")
        else:
            specimen, size_mm = split_id_and_size(line)
            if not (specimen := specimen or self._scene_after(self._rig.host.now_ns()).specimen or ""):
                raise InputError("No test is open. Give the ID first, and then the size.")
            send_local_command(config.state_dir, "open", specimen, size_mm)


def split_id_and_size(line: str) -> tuple[str, SizeMm | None]:
    """Read a line such as `B1 244 x 148 x 132 cm`. Either part may be missing. A bad size raises InputError."""
    words = line.split()
    for start in reversed(range(len(words))):  # the shortest size, so that the 7 of `B 7` stays in the ID
        with suppress(NotASizeError):
            return " ".join(words[:start]), parse_size(" ".join(words[start:]))
    return line, None


def _check_label(label: str | None) -> None:
    if label not in (None, *LABELS):
        raise InputError(f"{label!r} cannot be simulated. The labels are {', '.join(LABELS)}.")


def _no_blow(error: InputError) -> Reason:
    return Reason("no_blow", str(error).rstrip("."))


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # the terminal does not control this process, so it cannot suspend it
        return True
