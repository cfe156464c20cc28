"""Remote updates, against a real Mosquitto with a 256 KiB packet limit."""

import os
import signal
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from edge.releases import fleet, keys, release
from edge.releases.release import Contents, contents_for, sign
from edge.station.inputs.local_socket import send_local_command
from edge.station.updates.model_store import ModelStore
from models.documents import MAX_DOCUMENT_BYTES, Array, encode_document
from models.impact.grader import Grader
from models.training.options import Options
from models.training.recipes import train
from tests.support import forked, toy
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
            return fleet.offer_release(session, to, text, number, "", b"").sha256

    def outcome(self, text, number):
        seen = len(self.client.on("update"))
        sha256 = self.offer(text, number)
        return eventually(lambda: [each for each in self.client.on("update")[seen:] if each["sha256"] == sha256])[0]

    def sign(self, grader, name, *options, key="plant.key", **outcome):
        arguments = ["model", "sign", f"{grader.name}.json", "--key", key, "-o", name, *options]
        return tapstone(*arguments, cwd=self.site.folder, **outcome)

    def push(self, name, *options, **outcome):
        return tapstone("model", "push", self.site.folder / name, "--broker", self.broker.url, *options, **outcome)

    def install(self, name):
        """As from a USB stick, at gate-1."""
        tapstone("model", "install", name, "--config", "gate-1/station.yaml", cwd=self.site.folder)

    def write_releases(self, *notes):
        """1.release and so on, each of a new model."""
        graders = list(map(self.variant, notes))
        for number, grader in enumerate(graders, start=1):
            (self.site.folder / f"{number}.release").write_bytes(self.release(grader, number))
        return graders

    def offers(self):
        """The destination and number of each release on the broker."""
        with Session(parse_broker_url(self.broker.url), fleet.TOPICS) as session:
            return {(to, offer.number) for (to, _), offer in fleet.Fleet.read(session).offers.items()}

    def misfit(self):
        recipe = self.first.model.recipe
        slow = replace(recipe.features, window_s=recipe.features.window_s * 3)
        return self.variant("slow", recipe=replace(recipe, features=slow))

    def status(self, wanted):
        """The first status from now on that is wanted."""
        seen = len(self.client.on("status"))
        return eventually(lambda: [each for each in self.client.on("status")[seen:] if wanted(each)])[0]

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
    with_nan = msgspec.json.decode(second.text) | {"classifier": {"pca_mean": {"shape": [1], "float32": "AADAfw=="}}}
    wrong_answer = [replace(contents.test_hits[0], posterior=contents.test_hits[1].posterior)]
    bad = {
        "changed since it was signed": text.replace(b'"second"', b'"secand"'),
        "not a whole tapstone release": text[:-100],
        "is a tapstone impact model": second.text,
        "not among `trusted_keys`": sign(contents, keys.load_private(keys.generate(site.folder / "other")[0])),
        "addressed to gate-2": office.release(second, 6, stations=["gate-2"]),
        "not above the station's 5": office.release(second, 4),
        "NaN": sign(replace(contents, model=msgspec.Raw(msgspec.json.encode(with_nan))), office.key),
        "another answer for a test hit": sign(replace(contents, test_hits=wrong_answer), office.key),
        "does not suit this station: too short": office.release(office.misfit(), 6),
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
    classifier = office.first.model.classifier
    lax = replace(office.first.model.recipe.guards, max_strangeness=[99], max_hit_strangeness=None, sound_speeds=None)
    bad = office.variant(
        "passes all" + "x" * 3_000_000,
        recipe=replace(office.first.model.recipe, guards=lax),
        classifier=replace(classifier, calibration=replace(classifier.calibration, offsets=[0, 0, 1e6])),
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
    assert "Nothing was pushed" in office.push("2.release", succeeds=False).stderr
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
    own = model.recipe.features.measure([toy.Hit(example.samples.values, example.sample_rate_hz, 0)]).vectors[0]
    axes = np.broadcast_to(
        3e38 * np.sign(model.recipe.features.measure([toy.hit()]).vectors[0] - own), model.classifier.pca_axes.shape
    )
    training = replace(model.training, examples=[example])
    flawed = Grader(
        encode_document(
            replace(
                model,
                classifier=replace(model.classifier, pca_mean=Array.of(own), pca_axes=Array.of(axes)),
                training=training,
            )
        )
    )
    for number, text in enumerate(
        [office.release(sound, 1), office.release(revoked, 2), office.release(flawed, 3, revokes=[revoked.name])],
        start=1,
    ):
        assert office.outcome(text, number)["outcome"] == "installed"

    assert "model failure" in office.grade(station, "unlucky")["reason"]
    assert office.client.wait("update", outcome="fell back")[0]["model"] == sound.name
    assert office.grade(station, "next").items() >= {"verdict": "pass", "model": sound.name}.items()
    eventually(lambda: any("stands in" in "".join(status["warnings"]) for status in office.client.on("status")))


def fill_disk(state_dir):
    """Writing the state now fails with ENOSPC, until the link that this returns is removed."""
    (link := state_dir / ".releases.json.partial").symlink_to("/dev/full")
    return link


def test_a_revocation_stops_the_open_test_even_behind_a_waiting_release(site, office):
    station = site.mock_station(office.broker, **office.settings | {"hits_per_test": 2})
    station.open("during")
    station.strike(toy.hit())
    waiting, new = office.variant("waiting"), office.variant("new")
    office.offer(office.release(waiting, 1), 1)
    eventually((station.config.state_dir / f"models/{waiting.name}.json").exists)
    assert office.outcome(office.release(new, 2, revokes=[office.first.name]), 2)["model"] == new.name
    station.strike(toy.hit())
    assert [each["verdict"] for each in office.client.wait("result")] == ["ungraded"]


def test_a_rollback_holds_on_a_full_disk_and_is_written_when_there_is_room(site, office):
    station, new = site.mock_station(office.broker, **office.settings), office.variant("new")
    office.client.wait("status")
    full = fill_disk(station.config.state_dir)
    office.outcome(office.release(new, 1, revokes=[office.first.name]), 1)
    assert office.grade(station, "full")["model"] == new.name
    office.status(lambda status: "No space left" in "".join(status["faults"]))
    full.unlink()
    office.status(lambda status: status["online"] and not status["faults"])
    assert [each.name for each in ModelStore(station.config.state_dir, station.config.model).usable()] == [new.name]


def test_a_restart_with_the_rollback_unwritten_trusts_no_model_until_it_has_the_offer_again(site, office):
    station, new = site.mock_station(office.broker, **office.settings), office.variant("new")
    office.client.wait("status")
    fill_disk(station.config.state_dir)
    office.outcome(office.release(new, 1, revokes=[office.first.name]), 1)
    station.stop()
    assert not list(ModelStore(station.config.state_dir, station.config.model).usable())
    office.client.wait("status", online=False)
    station = site.mock_station(office.broker, **office.settings)
    office.status(lambda status: status["online"] and status["model"] == new.name)
    assert office.grade(station, "again").items() >= {"verdict": "pass", "model": new.name}.items()


def test_a_revoked_model_goes_though_nothing_can_replace_it(site, office):
    station, bad = site.mock_station(office.broker, **office.settings), office.variant("bad")
    office.client.wait("status")
    office.outcome(office.release(bad, 1), 1)
    station.stop()
    office.settings["model"].unlink()
    station = site.mock_station(office.broker, **office.settings)
    office.status(lambda status: status["online"])
    assert office.outcome(office.release(office.misfit(), 2, revokes=[bad.name]), 2)["outcome"] == "refused"
    assert office.grade(station, "after")["verdict"] == "ungraded"
    office.status(lambda status: "Every model is revoked" in "".join(status["faults"]))


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: os.truncate(path, 40)], ids=["deleted", "truncated"])
def test_a_station_that_lost_its_state_collects_until_a_release_comes(site, office, spoil):
    state_dir, new = site.folder / "gate-1/state", office.variant("new")
    state_dir.mkdir(parents=True)
    store = ModelStore(state_dir, None)
    store.revoke([office.first.name])
    store.install(new, 2)
    spoil(state_dir / "releases.json")

    station = site.mock_station(office.broker, **office.settings)
    eventually(lambda: any("releases.json" in "".join(status["faults"]) for status in office.client.on("status")))
    assert office.outcome(office.release(office.first, 1), 1)["outcome"] == "refused"
    assert office.grade(station, "lost")["verdict"] == "ungraded"
    assert ModelStore(state_dir, None).fault
    assert office.outcome(office.release(new, 2, revokes=[office.first.name]), 2)["outcome"] == "installed"
    assert office.grade(station, "mended")["verdict"] == "pass"
    office.status(lambda status: status["release"] == 2 and not status["faults"])


def test_files_from_before_the_ledger_and_the_copy_still_count(site, office):
    revoked = office.first.name
    (site.folder / "releases.json").write_text(
        f'{{"format": "tapstone release state", "version": 1, "number": 3, "revoked": ["{revoked}"]}}'
    )
    (store := ModelStore(site.folder, None)).write()
    assert (store.fault, store.takes_above) == (None, 3)
    (site.folder / "releases.json").unlink()
    assert not list(ModelStore(site.folder, office.settings["model"]).usable())

    (site.folder / "plant.revoked").write_text(
        f'{{"format": "tapstone revocations", "version": 1, "models": ["{revoked}"]}}'
    )
    assert f"revokes {revoked}" in office.sign(office.variant("new"), "new.release").stdout


def test_a_model_with_no_guards_is_neither_signed_nor_taken(site, office, toy_dataset):
    paper = Grader(encode_document(train(toy_dataset, Options("paper"))))
    (site.folder / f"{paper.name}.json").write_bytes(paper.text)
    assert "no guards" in office.sign(paper, "paper.release", succeeds=False).stderr
    site.mock_station(office.broker, live=True, **office.settings)
    office.client.wait("status")
    hits = [release.test_hit(paper, example) for example in paper.model.training.examples]
    text = sign(Contents(number=1, test_hits=hits, model=msgspec.Raw(paper.text.strip())), office.key)
    assert "no guards" in office.outcome(text, 1)["reason"]


def test_numbers_and_revocations_carry_on_across_keys(site, office):
    one, two = office.variant("one"), office.variant("two")
    assert "release 1 of" in office.sign(one, "1.release").stdout
    for _ in range(2):
        assert "release 5 of" in office.sign(two, "5.release", "--version", 5).stdout
    assert "Another release has version 5" in office.sign(one, "x.release", "--version", 5, succeeds=False).stderr
    back = ["model", "rollback", "5.release", "--to", "1.release", "--key", "plant.key", "-o", "6.release"]
    assert "release 6 of" in tapstone(*back, cwd=site.folder).stdout
    keys.generate(site.folder / "next")
    said = office.sign(one, "7.release", key="next.key").stdout
    assert "release 7 of" in said and f"revokes {two.name}" in said

    office.push("6.release")
    for text, problem in {office.release(office.first, 6): "another release", office.release(one, 8): "repeat"}.items():
        (site.folder / "bad.release").write_bytes(text)
        assert problem in office.push("bad.release", succeeds=False).stderr
    assert "never seen" in office.push("7.release", "--station", "gaet-1", succeeds=False).stderr
    assert office.offers() == {("_all", 6)}


def test_a_push_to_all_spares_a_stations_own_model_but_not_a_canarys(site, office):
    manifest = toy.write_set(site.folder / "hits", ["sound"])
    for name in ("gate-1", "gate-2"):
        site.station(office.broker, manifest, name, **office.settings)
        office.client.wait("status", station=name)
    tried, own, common = map(office.variant, ["tried", "own", "common"])
    for number, (grader, revokes) in enumerate([(tried, []), (own, []), (common, [tried.name])], start=1):
        (site.folder / f"{number}.release").write_bytes(office.release(grader, number, revokes=revokes))

    office.push("1.release", "--station", "gate-2")
    assert office.push("1.release").stdout.count(": installed") == 2
    office.push("2.release", "--station", "gate-1")
    said = office.push("3.release").stdout
    assert "gate-1: keeps its own model" in said and "gate-2: installed" in said
    assert office.client.wait("update", station="gate-1", number=3)[0]["model"] == own.name
    eventually(lambda: ModelStore(site.folder / "gate-1/state", None).state.revoked == [tried.name])
    assert office.offers() == {("gate-1", 2), ("_all", 3)}
    assert "gate-1: installed" in office.push("3.release", "--replace-own").stdout

    office.push("3.release", "--withdraw")
    assert tapstone("plant", "fleet", "--broker", office.broker.url).stdout.count("3 is not on the broker") == 2
    (site.folder / "4.release").write_bytes(office.release(tried, 4))
    assert "refused by gate-1, gate-2" in office.push("4.release", succeeds=False).stderr


def test_a_push_to_all_spares_a_model_that_came_by_usb_while_the_station_was_cut_off(site, office):
    own, common = office.write_releases("own", "common")
    office.broker.stop()
    station = site.mock_station(office.broker, **office.settings)
    office.install("1.release")
    station.stop()
    office.broker.start()
    office.push("2.release")
    station = site.mock_station(office.broker, **office.settings)
    assert office.client.wait("update", number=2)[0]["model"] == own.name
    assert "gate-1: keeps its own model" in office.push("2.release").stdout
    assert "its own" in tapstone("plant", "fleet", "--broker", office.broker.url).stdout.split(own.name)[0]
    assert "gate-1: installed" in office.push("2.release", "--replace-own").stdout
    assert office.grade(station, "after")["model"] == common.name


def test_a_model_from_usb_gives_way_once_it_has_been_pushed_to_all_or_is_revoked(site, office):
    site.mock_station(office.broker, **office.settings)
    *_, own = office.write_releases("early", "common", "own")
    office.install("1.release")
    office.push("1.release")
    assert "gate-1: installed" in office.push("2.release").stdout
    office.install("3.release")
    (site.folder / "4.release").write_bytes(office.release(office.first, 4, revokes=[own.name]))
    assert "gate-1: installed" in office.push("4.release").stdout


def test_a_station_keeps_its_own_model_though_the_broker_has_lost_its_release(site, office):
    site.mock_station(office.broker, **office.settings)
    office.client.wait("status")
    office.write_releases("own", "common")
    office.push("1.release", "--station", "gate-1")
    office.push("1.release", "--withdraw")
    assert "gate-1: keeps its own model" in office.push("2.release").stdout


def test_keygen_syncs_both_keys_and_their_folder(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    assert {path.stat().st_ino for path in (*keys.generate(tmp_path / "plant"), tmp_path)} == synced


def test_a_kill_at_every_step_leaves_the_old_model_or_the_new(site, office):
    new, manifest = office.variant("new"), toy.write_set(site.folder / "hits", ["sound"])
    office.offer(office.release(new, 1), 1)
    started_with = []
    # Three steps each for the model, the state and its copy.
    for step in range(1, 10):
        config = write_config(
            site.folder / f"s{step}", office.broker.port, manifest, station=f"s{step}", **office.settings
        )
        dying = forked.run([Path(forked.__file__).with_name("dying.py"), step, "run", config], timeout=60)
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
