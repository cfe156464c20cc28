"""A station worked with a scanner and lamps, on emulated hardware."""

import socket
import threading

import numpy as np
import pytest

from edge.station.launch import run_station
from hw.mock.host import MockHost
from models.errors import InputError
from tests.support import faults, toy
from tests.support.mock_station import train_on_rig
from tests.support.processes import eventually, tapstone

LAMPS = {"ready": 2, "hit_again": 4, "pass": 23, "reject": 15, "fault": 25}
SCANNER = {"kind": "keyboard", "device": "/dev/input/event0"}


def scan(station, digits):
    station.host.evdev.send(*[(1, 1 + (int(digit) or 10), 1) for digit in digits], (1, 28, 1))


def is_lit(station, lamp):
    return station.host.pins.is_high(LAMPS[lamp])


@pytest.mark.parametrize("backend", ["alsa", "mcc172", "ad7606", "ad7606c"])
def test_blocks_are_graded_on_a_gpio_trigger(site, backend):
    broker = site.broker()
    client = site.client(broker)
    hardware = {"backend": backend, "trigger": {"kind": "gpio"}}
    station = site.mock_station(broker, hardware, model=train_on_rig(site.folder, hardware), hits_per_test=2)
    for seed, label in enumerate(["sound", "crack"]):
        station.open(label)
        station.strike(toy.hit(label, seed))
        station.strike(toy.hit(label, seed))
    assert [(r["label"], r["verdict"], r["source"]) for r in client.wait("result", 2)] == [
        ("sound", "pass", "simulated"),
        ("crack", "reject", "simulated"),
    ]


def test_a_shift_with_gloves_on(site, toy_model):
    broker = site.broker()
    client = site.client(broker)
    ids = {"scanner": SCANNER, "pattern": r"\d{3}"}
    station = site.mock_station(broker, model=toy_model, hits_per_test=1, lamps=LAMPS, ids=ids, pass_pulse_s=60)
    client.wait("status")

    scan(station, "007")
    eventually(lambda: is_lit(station, "ready"))
    station.strike(faults.inject(faults.double_hit, toy.hit(), np.random.default_rng(0))[0])
    eventually(lambda: is_lit(station, "hit_again"))
    station.strike(toy.hit())
    assert [hit["role"] for hit in client.wait("result", specimen="007")[0]["hits"]] == ["refused", "counted"]
    eventually(lambda: is_lit(station, "pass"))

    scan(station, "008")
    eventually(lambda: is_lit(station, "ready"))
    assert not is_lit(station, "pass")
    scan(station, "12")
    assert "does not match" in client.wait("result", specimen="008")[0]["reason"]

    station.host.plug(False)
    eventually(lambda: is_lit(station, "fault"))
    eventually(lambda: any("Sound card" in "".join(status["faults"]) for status in client.on("status")))
    station.host.plug(True)
    eventually(lambda: not is_lit(station, "fault"))

    assert "Opened" in tapstone("open", "009", "--config", site.folder / "gate-1/station.yaml").stdout
    station.strike(toy.hit())
    client.wait("result", specimen="009", verdict="pass")
    station.stop()
    assert not any(is_lit(station, lamp) for lamp in LAMPS)


def test_a_scan_while_the_last_hit_is_being_recorded_takes_neither_it_nor_its_pass(site, toy_model):
    broker = site.broker()
    client = site.client(broker)
    settings = {"model": toy_model, "hits_per_test": 1, "lamps": LAMPS, "ids": {"scanner": SCANNER}}
    station = site.mock_station(
        broker, {"backend": "alsa", "sample_rate_hz": toy.RATE_HZ, "window_ms": 450}, **settings
    )
    station.open("1")
    station.wait_until(station.strike(toy.hit(), wait=False))
    scan(station, "2")
    assert [(result["specimen"], result["verdict"]) for result in client.wait("result")] == [("1", "pass")]
    client.wait("status", specimen="2")
    assert not is_lit(station, "pass")


def test_a_lost_scanner_ends_the_test_and_is_opened_again(site):
    broker = site.broker()
    client = site.client(broker)
    station = site.mock_station(broker, ids={"scanner": SCANNER})
    station.open("1")
    station.host.evdev.unplug()
    assert "scanner was lost" in client.wait("result")[0]["reason"]
    eventually(lambda: not station.host.evdev.grabbed)
    station.host.evdev.present = True
    eventually(lambda: station.host.evdev.grabbed)
    scan(station, "2")
    client.wait("status", specimen="2", faults=[])


def test_the_watchdog_is_fed_only_while_capture_progresses(site, monkeypatch):

    broker = site.broker()  # before the variables are set, since Mosquitto reads them too
    monkeypatch.setattr("edge.station.inputs.live.STALLED_AFTER_S", 0.3)
    monkeypatch.setenv("WATCHDOG_USEC", "200000")
    monkeypatch.setenv("NOTIFY_SOCKET", name := f"@tapstone-{site.folder.name}-{id(site)}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name[1:])
        station, frozen = site.mock_station(broker, {"backend": "ad7606"}), threading.Event()
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        station.host.ioctl = lambda *_: frozen.wait()
        systemd.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(200):
                systemd.recv(99)
        del station.host.ioctl
        frozen.set()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_the_death_of_a_thread_stops_the_station_with_its_name(site, monkeypatch):
    station = site.mock_station(site.broker(), {"backend": "ad7606"})
    station.stop()
    monkeypatch.setattr("edge.station.inputs.local_socket.LocalSocket._serve", lambda *_: 1 / 0)
    with pytest.raises(InputError, match="local socket thread stopped"):
        run_station(station.config, MockHost("ad7606", real_time=True), threading.Event())
