"""Runs inside the emulated machine. It scans, strikes and looks at the lamps, as the host asks over a serial port."""

import json
import mmap
import os
import queue
import re
import sqlite3
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import alsaaudio
from evdev import UInput, ecodes

SOUNDS = {path.stem: path.read_bytes() for path in Path("/opt/sounds").iterdir()}
blows = queue.SimpleQueue()


def play():
    """Feed the loopback card for ever: noise, and a blow whenever one is asked for."""
    card = alsaaudio.PCM(
        device="hw:Loopback,0", rate=48_000, channels=2, format=alsaaudio.PCM_FORMAT_S32_LE, periodsize=1920, periods=4
    )
    while True:
        card.write(SOUNDS["noise" if blows.empty() else blows.get()])


def scan(specimen):
    for name in [*specimen, "ENTER"]:
        for pressed in (1, 0):
            scanner.write(ecodes.EV_KEY, ecodes.ecodes[f"KEY_{name}"], pressed)
            scanner.syn()


def strike(label):
    blows.put(label)


def high_pins():
    """The station's outputs that are high, as the kernel reads them from the chip."""
    lines = re.findall(r"\|tapstone *\) out (hi|lo)", Path("/sys/kernel/debug/gpio").read_text())
    return [pin for pin, level in enumerate(lines) if level == "hi"]


def stored():
    """What the station has on its card, read with no help from the product."""
    with closing(sqlite3.connect("file:/var/lib/tapstone/journal.sqlite?mode=ro", uri=True)) as journal:
        return {
            "integrity": journal.execute("PRAGMA integrity_check").fetchone()[0],
            "results": [json.loads(body) for (body,) in journal.execute("SELECT body FROM results ORDER BY number")],
            "hits": [name for (name,) in journal.execute("SELECT id FROM hits JOIN samples USING (number)")],
            "releases": json.loads(Path("/var/lib/tapstone/releases.json").read_bytes()),
        }


def write_canary():
    """Write two blocks straight to the spare disk, and flush only the first."""
    disk, block = os.open("/dev/vdb", os.O_WRONLY | os.O_DIRECT), mmap.mmap(-1, 4096)
    block[:] = b"x" * len(block)
    os.write(disk, block)
    os.fsync(disk)
    os.write(disk, block)


def shell(command):
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return [done.returncode, done.stdout]


scanner = UInput(name="scanner")
threading.Thread(target=play, daemon=True).start()
subprocess.run("udevadm trigger --settle -c add -s gpio -s sound -s input", shell=True, check=True)
subprocess.run(["systemd-notify", "--ready"], check=True)
with next(Path("/dev").glob("vport*")).open("r+b", buffering=0) as port:
    for line in port:
        name, *arguments = json.loads(line)
        answer = json.dumps(globals()[name](*arguments)).encode() + b"\n"
        while answer:
            answer = answer[port.write(answer) :]
