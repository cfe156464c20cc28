"""Remote updates, against a real Mosquitto with a 256 KiB packet limit."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from edge.broker_settings import parse_broker_url
from edge.controller import send_local_command
from edge.releases import board, keys
from edge.releases.release import contents_for, sign
from edge.session import Session
from models.documents import MAX_DOCUMENT_BYTES, Array, encode_document
from models.impact.grader import Grader
from tests.support import toy
from tests.support.processes import eventually, tapstone, write_config


class Office:
    def __init__(self, site, first):
        self.site, self.first = site, first
        self.broker = site.broker(
            f"allow_anonymous true\nmax_packet_size 262144\npersistence true\npersistence_location {site.folder}/"
        )
        self.client = site.client(
            self.broker, [(f"tapstone/+/{leaf}", 1) for leaf in ("status", "update", "result", "hit")]
        )
        self.key_path, self.public = keys.generate(site.folder / "plant")
        self.key = keys.load_private(self.key_path)
        (site.folder / "first.json").write_bytes(first.text)
        self.settings = {"model": site.folder / "first.json", "trusted_keys": [self.public], "hits_per_test": 1}

    def variant(self, note, **changes):
        training = replace(self.first.model.training, notes=[note])
        grader = Grader(encode_document(replace(self.first.model, training=training, **changes)))
        (self.site.folder / f"{grader.name}.json").write_bytes(grader.text)
        return grader

    def release(self, grader, number, **more):
        return sign(contents_for(grader, number, **more), self.key)

    def offer(self, text, number, to="_all"):
        """Past the push command's own checks."""
        with Session(parse_broker_url(self.broker.url)) as session:
            return board.offer_release(session, to, text, number, "", b"").sha256

    def outcome(self, text, number):
        seen = len(self.client.on("update"))
        sha256 = self.offer(text, number)
        return eventually(lambda: [each for each in self.client.on("update")[seen:] if each["sha256"] == sha256])[0]

    def grade(self, station, specimen):
        send_local_command(station.config.state_dir, "open", specimen)
        station.strike(toy.hit())
        return self.client.wait("result", specimen=specimen)[0]


@pytest.fixture
def office(site, grader):
    return Office(site, grader)


def test_bad_releases_are_refused_while_grading_goes_on(site, office):
    station = site.mock_station(office.broker, **office.settings)
    office.client.wait("status")
    good, second = office.variant("good"), office.variant("second")
    assert office.outcome(office.release(good, 5), 5)["outcome"] == "installed"

    contents, text = contents_for(second, 6), office.release(second, 6)
    with_nan = msgspec.json.decode(second.text) | {"pca_mean": {"shape": [1], "float32": "AADAfw=="}}
    wrong_answer = [replace(contents.test_hits[0], posterior=contents.test_hits[1].posterior)]
    slower = replace(second.model.spectrum, window_s=second.model.spectrum.window_s * 3)
    bad = {
        "changed since it was signed": text.replace(b'"second"', b'"secand"'),
        "not a whole tapstone release": text[:-100],
        "is a tapstone impact model": second.text,
        "not among `trusted_keys`": sign(contents, keys.load_private(keys.generate(site.folder / "other")[0])),
        "addressed to gate-2": office.release(second, 6, stations=["gate-2"]),
        "not above the station's 5": office.release(second, 4),
        "NaN": sign(replace(contents, model=msgspec.Raw(msgspec.json.encode(with_nan))), office.key),
        "another answer for a test hit": sign(replace(contents, test_hits=wrong_answer), office.key),
        "does not suit this station: too short": office.release(office.variant("slow", spectrum=slower), 6),
    }
    for reason, spoilt in bad.items():
        update = office.outcome(spoilt, 6)
        assert (update["outcome"], reason in update["reason"]) == ("refused", True), update
        assert (office.grade(station, reason)["verdict"], update["model"]) == ("pass", good.name)

    huge = {"number": 7, "model": "", "key": "", "sha256": "huge", "total_bytes": MAX_DOCUMENT_BYTES + 1, "chunks": 1}
    office.client.publish("tapstone/_all/release/huge", huge)
    assert "over the limit" in office.client.wait("update", sha256="huge")[0]["reason"]
    assert office.outcome(text, 6)["model"] == second.name


def test_with_no_key_it_takes_nothing(site, office):
    site.mock_station(office.broker, **office.settings | {"trusted_keys": []})
    office.client.wait("status")
    assert "no `trusted_keys`" in office.outcome(office.release(office.variant("new"), 1), 1)["reason"]


def test_the_switch_waits_for_the_open_test(site, office):
    station = site.mock_station(office.broker, **office.settings | {"hits_per_test": 2})
    station.open("during")
    station.strike(toy.hit())
    new = office.variant("new")
    office.offer(office.release(new, 1), 1)
    eventually((site.folder / f"gate-1/state/models/{new.name}.json").exists)
    station.strike(toy.hit())
    assert office.client.wait("result", verdict="pass")[0]["model"] == office.first.name
    office.client.wait("status", model=new.name)


def test_a_canary_a_rollback_and_a_replay_by_the_commands(site, office, monkeypatch):
    monkeypatch.chdir(site.folder)
    manifest, url = toy.write_set(site.folder / "hits", ["sound", "crack"]), office.broker.url
    canary, _ = (site.station(office.broker, manifest, name, **office.settings) for name in ("gate-1", "gate-2"))
    eventually(lambda: len({status["station"] for status in office.client.on("status")}) == 2)
    lax = replace(office.first.model.guards, most_strangeness=[99], most_hit_strangeness=None, sound_speeds=None)
    bad = office.variant(
        "passes all" + "x" * 3_000_000,
        guards=lax,
        calibration=replace(office.first.model.calibration, offsets=[0, 0, 1e6]),
    )

    compared = tapstone("model", "compare", "first.json", f"{bad.name}.json", manifest).stdout
    assert "Known defects that the new model passes: 1" in compared and "b001" in compared
    tapstone("model", "sign", f"{bad.name}.json", "--key", "plant.key", "--version", 2, "-o", "2.release")
    assert "gate-1: installed" in tapstone("model", "push", "2.release", "--broker", url, "--station", "gate-1").stdout
    rows = [line.split() for line in tapstone("plant", "fleet", "--broker", url).stdout.splitlines()[1:]]
    assert (rows[0][2], rows[0][5], rows[1][2]) == (bad.name, bad.name, office.first.name)

    tapstone(
        "model", "rollback", "2.release", "--to", "first.json", "--key", "plant.key", "--version", 3, "-o", "3.release"
    )
    assert f"revokes {bad.name}" in tapstone("model", "show", "3.release").stdout
    assert tapstone("model", "push", "3.release", "--broker", url).stdout.count("installed") == 2
    assert tapstone("model", "push", "2.release", "--broker", url).stdout.count("refused") == 2
    again = ["model", "sign", "2.release", "--key", "plant.key", "--version", 4, "-o", "4.release"]
    assert "revoked" in tapstone(*again, succeeds=False).stderr
    assert "revoked" in office.outcome(office.release(bad, 4), 4)["reason"]

    canary.kill()
    assert office.client.wait("status", online=False, station="gate-1")[-1]["model"] == office.first.name


def test_the_same_file_installs_with_no_broker(site, office):
    office.broker.kill()
    station, new = site.mock_station(office.broker, **office.settings), office.variant("new")
    (stick := site.folder / "stick.release").write_bytes(office.release(new, 1))
    command = ["model", "install", stick, "--config", station.config.state_dir.with_name("station.yaml")]
    assert f"Model {new.name} is active" in tapstone(*command).stdout
    assert "not above" in tapstone(*command, succeeds=False).stderr


def test_a_model_that_fails_gives_way_to_the_last_unrevoked_one(site, office):
    station = site.mock_station(office.broker, **office.settings)
    office.client.wait("status")
    sound, revoked = office.variant("sound"), office.variant("revoked")
    # The flaw hides from the test hit, which projects onto nothing, and overflows on the block that comes next.
    model = office.first.model
    example = model.training.examples[1]
    own = model.spectrum.features(toy.Hit(example.samples.values, example.sample_rate_hz, 0)).vector
    axes = np.broadcast_to(3e38 * np.sign(model.spectrum.features(toy.hit()).vector - own), model.pca_axes.shape)
    training = replace(model.training, examples=[example])
    flawed = Grader(encode_document(replace(model, pca_mean=Array.of(own), pca_axes=Array.of(axes), training=training)))
    for number, text in enumerate(
        [office.release(sound, 1), office.release(revoked, 2), office.release(flawed, 3, revokes=[revoked.name])],
        start=1,
    ):
        assert office.outcome(text, number)["outcome"] == "installed"

    assert "model failure" in office.grade(station, "unlucky")["reason"]
    assert office.client.wait("update", outcome="fell back")[0]["model"] == sound.name
    assert office.grade(station, "next").items() >= {"verdict": "pass", "model": sound.name}.items()
    eventually(lambda: any("stands in" in "".join(status["warnings"]) for status in office.client.on("status")))


def test_a_kill_at_every_step_leaves_the_old_model_or_the_new(site, office):
    new, manifest = office.variant("new"), toy.write_set(site.folder / "hits", ["sound"])
    office.offer(office.release(new, 1), 1)
    started_with = []
    # Three steps each for the model, the state and the outcome.
    for step in range(1, 10):
        config = write_config(
            site.folder / f"s{step}", office.broker.port, manifest, station=f"s{step}", **office.settings
        )
        dying = subprocess.run(
            [sys.executable, "-m", "tests.support.dying", str(step), "run", config],
            cwd=Path(__file__).parents[2],
            capture_output=True,
            timeout=60,
        )
        assert dying.returncode == -signal.SIGKILL
        station = site.service(f"s{step}", "run", config)
        eventually(lambda: "'b000': pass" in station.log and f"{new.name}" in station.log)  # noqa: B023
        started_with.append(station.log.split("with model ")[1][:16])
        station.kill()
    assert started_with == [office.first.name] * 5 + [new.name] * 4


def test_twenty_stations_reach_the_release_though_some_were_offline_and_the_link_drops(site, office):
    manifest, names = toy.write_set(site.folder / "hits", ["sound"]), [f"gate-{number}" for number in range(20)]
    for name in names[3:]:
        site.station(office.broker, manifest, name, **office.settings)
    eventually(lambda: len({status["station"] for status in office.client.on("status")}) == 17, 120)
    new = office.variant(os.urandom(1_500_000).hex())
    office.offer(office.release(new, 1), 1)
    office.broker.stop()
    office.broker.start()
    for name in names[:3]:
        site.station(office.broker, manifest, name, **office.settings)
    eventually(
        lambda: (
            {status["station"] for status in office.client.on("status") if status["model"] == new.name} == set(names)
        ),
        120,
    )
