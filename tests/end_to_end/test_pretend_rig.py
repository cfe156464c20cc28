import os
import pty
import subprocess
import uuid
from typing import get_args

import pytest

from edge.mqtt.line_controller import send_command
from edge.pretend.fault_names import Fault
from edge.releases.keys import generate
from models.simulation.outside import write_scan
from tests.support.processes import TAPSTONE, eventually, tapstone, write_config
from tests.support.quarry import YARD_RIG_FILE as RIG
from tests.support.quarry import yard_block

REAL_PARTS = {
    "lamps": {"ready": 17, "pass": 16, "buzzer": 12},
    "ids": {"scanner": {"kind": "keyboard", "device": "no-scanner"}, "keypad": {"device": "no-pad"}},
    "hits_per_test": 1,
}


def start(site, hardware, **settings):
    client = site.client(broker := site.broker())
    station = site.station(broker, None, hardware={"backend": "simulated"} | hardware, **settings)
    eventually(lambda: "Lamps:" in station.log)
    return station, client, ("--config", site.folder / "gate-1/station.yaml")


@pytest.fixture(scope="module")
def starter(tmp_path_factory):
    tapstone("train", "--rig", RIG, "-o", path := tmp_path_factory.mktemp("starter") / "model.json")
    return path


def test_a_starter_model_passes_a_scanned_sound_block_and_rejects_a_taped_cracked_one(site, starter):
    station, client, config = start(site, {}, model=starter)
    write_scan(scan := site.folder / "B1.ply", yard_block(faces="rough")[0].scan())
    for specimen, measure, label, verdict in [
        ("B1", ("--scan", scan), "sound", "pass"),
        ("B2", ("--size", "2750x1480x1320"), "crack", "reject"),
    ]:
        tapstone("open", specimen, *measure, *config)
        tapstone("strike", "--label", label, *config)
        (result,) = client.wait("result", specimen=specimen)
        assert (result["verdict"], result["source"]) == (verdict, "simulated")
    eventually(lambda: "[REJECT]" in station.log)
    assert station.stop() == 0


def test_a_roving_rig_is_followed_and_struck_through_the_broker(site):
    rig = RIG.with_name("roving-rig.yaml")
    tapstone("train", "--rig", rig, "-o", model := site.folder / "roving.json")
    _, client, config = start(site, {}, model=model)
    tapstone("open", "B1", "--size", "2750x1480x1320", *config)
    status = client.wait("status", specimen="B1")[-1]
    assert (len(status["sensor_places"]), len(status["hammer_places"]), status["can_strike"]) == (2, 10, True)
    client.publish(
        "tapstone/gate-1/command",
        {"id": uuid.uuid4().hex, "token": status["token"], "action": "strike", "label": "sound"},
    )
    client.wait("status", next_place=2, hits_done=1, hits_needed=10)
    tapstone("strike", *config)
    (result,) = client.wait("result", test=status["test"])
    assert [hit["place"] for hit in result["hits"]] == [*range(1, 11)]
    client.wait("status", last_result=result["id"], next_place=None)


def test_a_live_station_takes_a_starter_model_which_rejects_and_does_not_pass(site, starter):
    client, release = site.client(broker := site.broker()), site.folder / "1.release"
    key, public = generate(site.folder / "plant")
    hardware = {"backend": "mcc172", "channels": 8, "sample_rate_hz": 12_800, "window_ms": 240}
    station = site.mock_station(broker, hardware, live=True, trusted_keys=[public], hits_per_test=1)
    client.wait("status")
    tapstone("model", "sign", starter, "--key", key, "-o", release)
    tapstone("model", "push", release, "--broker", broker.url)
    for label, verdict, reason in ("open_crack", "reject", "crack"), ("sound", "review", "rang sound"):
        block, hits = yard_block(label)
        send_command(station.config.broker, "gate-1", "open", label, shape=block.shape)
        station.strike(hits[0])
        (result,) = client.wait("result", specimen=label)
        assert (result["verdict"], result["source"]) == (verdict, "live")
        assert reason in result["reason"]


@pytest.mark.parametrize(
    "hardware",
    [
        {"device": "hw:CARD=x", "sample_rate_hz": 48_000, "inputs": [0, 2, 3, 11], "rig": RIG},
        {"iepe": True, "start_pin": 27, "sample_rate_hz": 51_200, "trigger": {"kind": "terminal"}},
        {"speed_hz": 10**7, "reset_pin": 27, "range_v": 10, "trigger": {"kind": "gpio", "pin": 22}},
    ],
)
def test_a_real_configuration_needs_only_its_backend_changed(site, hardware):
    _, client, config = start(site, hardware, **REAL_PARTS)
    tapstone("open", "007", *config)
    tapstone("strike", *config)
    (result,) = client.wait("result", specimen="007")
    assert (result["reason_code"], result["source"]) == ("no_model", "simulated")


def test_typed_lines_open_a_test_and_each_fault_is_refused_by_name(site):
    client = site.client(broker := site.broker())
    config = write_config(site.folder, broker.port, hardware={"backend": "simulated"}, hammer_channel=0)
    tapstone("check", config, "--strike")
    keys, terminal = pty.openpty()
    with subprocess.Popen([TAPSTONE, "run", config], stdin=terminal, stdout=subprocess.DEVNULL) as station:
        try:
            os.write(keys, "\n".join(["B 7", "2500x1400x1200", *get_args(Fault), "s\n"]).encode())
            (result,) = client.wait("result", specimen="B 7", size_mm=[2500, 1400, 1200])
            assert "sound, hole" in tapstone("strike", "--label", "x", "--config", config, succeeds=False).stderr
        finally:
            station.terminate()
    refusals = [hit["refusal"] and hit["refusal"].split(":")[0] for hit in result["hits"]]
    assert refusals == ["double hit", "clipped", "dead sensor", None, None, None]  # with no model, hum is only a doubt


def test_a_real_station_cannot_be_struck_by_command(tmp_path):
    config = write_config(tmp_path, 1, hardware={"backend": "alsa"})
    assert "Only a pretend rig" in tapstone("strike", "--config", config, succeeds=False).stderr
