"""A real Mosquitto that `tapstone broker` has set up, with every denial tried."""

import re
import shlex
import shutil
import ssl
import subprocess
from pathlib import Path

import pytest
import yaml

from edge.broker import roles
from edge.releases import keys
from models.errors import InputError
from tests.support import toy
from tests.support.office import Office
from tests.support.processes import eventually, tapstone

MANUAL = Path(__file__).parents[2] / "docs/mosquitto"
OWN = ["result", "status", "hit", "ack", "parcel", "update"]
LEAVES = [*OWN, "command", "receipt", "release/x"]
PUBLIC = {".crt", ".conf"}
RELEASES = {"_all/release/x", "_all/release/x/0"}


def at(stations, leaves):
    return {f"{station}/{leaf}" for station in stations for leaf in leaves}


FOR_THE_LAB = {"lab/receipt", "_all/receipt"}
ONE, BOTH = ["gate-1"], ["gate-1", "gate-2"]
TOPICS = at(BOTH, LEAVES) | RELEASES | FOR_THE_LAB | {"lab/assay", "_all/standing"}
# What each may write, and what each may read.
ROLES = {
    "gate-1": (at(ONE, OWN), at(ONE, ["command", "receipt", "status", "release/x"]) | RELEASES),
    "controller": (at(ONE, ["command"]), at(ONE, ["status", "ack", "result"]) | {"_all/standing"}),
    "page": (at(BOTH, ["command"]), at(BOTH, ["status", "ack", "result"])),
    "collector": (
        at(BOTH, ["receipt"]) | FOR_THE_LAB | {"_all/standing"},
        at(BOTH, ["result", "status", "parcel"]) | {"lab/assay"},
    ),
    "reader": (set(), at(BOTH, ["result", "status", "hit", "update"]) | {"lab/assay", "_all/standing"}),
    "engineer": (at(BOTH, ["release/x"]) | RELEASES, at(BOTH, ["release/x", "status", "update"]) | RELEASES),
    "lab": ({"lab/assay"}, FOR_THE_LAB),
}


@pytest.fixture
def office(site):
    return Office(site)


def test_each_role_can_do_its_job_and_nothing_else(office):
    office.add("station", "gate-1")
    office.add("controller", "controller", "--station", "gate-1")
    for role in ("page", "collector", "reader", "engineer", "lab"):
        office.add(role, role)
    assert (office.root / "conf.d/tapstone.acl").read_text() == (MANUAL / "acl").read_text()
    settings = (office.root / "conf.d/tapstone.conf").read_text().replace(str(office.root), "/etc/mosquitto")
    assert settings.replace(str(office.broker.port), "8883") == (MANUAL / "tapstone.conf").read_text()

    office.add("reader", "everything")
    office.broker.stop()
    with (office.root / "conf.d/tapstone.acl").open("a") as acl:
        acl.write("topic readwrite #\n")
    office.broker.start()
    clients = {user: office.client(user) for user in [*ROLES, "everything"]}
    for topic in TOPICS:
        clients["everything"].publish(f"tapstone/{topic}", b"probe")
    for user, (writes, reads) in ROLES.items():
        assert {
            topic for topic in TOPICS if clients[user].publish(f"tapstone/{topic}", b"1") != "Not authorized"
        } == writes
        # The broker's answers came after all that it had queued for this client.
        assert {m.topic.removeprefix("tapstone/") for m in clients[user].messages if m.payload == b"probe"} == reads


def test_a_station_and_the_collector_work_with_the_printed_settings(site, office, monkeypatch):
    folder = site.folder
    printed = office.run("add", "collector", "office", "--password-file", folder / "password.txt")
    shutil.copy(office.files / "ca.crt", folder)
    monkeypatch.chdir(folder)
    office.broker.url = shlex.split(printed.splitlines()[-1])[1].removeprefix("TAPSTONE_BROKER=")
    site.collector(office.broker)

    _, public_key = keys.generate(folder / "plant")
    printed = office.add("station", "007", "--public-key", public_key)
    (folder / "007/secrets").mkdir(parents=True)
    (folder / "007/secrets/password").write_text(office.passwords["007"])
    for name, pem in re.findall(r"/etc/tapstone/(\w+\.\w+)[^\n]*\n\n(-----BEGIN.*?END[^\n]*)", printed, re.DOTALL):
        (folder / "007" / name).write_text(pem)
    settings = yaml.safe_load(printed.split("\n\n")[-1])
    assert [keys.load_public(folder / "007" / key) for key in settings["trusted_keys"]] == [
        keys.load_public(public_key)
    ]
    site.station(office.broker, toy.write_set(folder / "hits", ["sound"]), "007", **settings)
    eventually(lambda: len(site.stored()) == 1 and len(list(folder.glob("store/hits/*/*.hit"))) == 3)

    anonymous = f"mosquitto_sub -h 127.0.0.1 -p {office.broker.port} --cafile ca.crt -t # -W 5".split()
    assert "not authorised" in subprocess.run(anonymous, capture_output=True, text=True).stderr
    written = list(office.root.glob("*/*"))
    assert {file.suffix for file in [*written, folder / "password.txt"] if file.stat().st_mode & 0o77} == PUBLIC
    assert not any(office.passwords["007"] in file.read_text() for file in written)


def test_strict_tls_accepts_the_certificate_and_a_host_can_be_added(office):
    office.shake_hands("127.0.0.1")
    office.shake_hands("localhost")
    with pytest.raises(ssl.SSLCertVerificationError):
        office.shake_hands("office.example")
    authority = (office.files / "ca.crt").read_text()
    office.run("refresh", "--host", "office.example")
    office.shake_hands("office.example")
    assert (office.files / "ca.crt").read_text() == authority


def test_a_later_topic_reaches_a_user_and_a_removed_user_is_cut_off(office, monkeypatch):
    office.add("lab", "lab")
    lab = office.client("lab")
    assert lab.publish("tapstone/lab/later", b"1") == "Not authorized"
    monkeypatch.setitem(roles.LEAVES, "lab", ("assay later", ""))
    office.run("refresh")
    assert lab.publish("tapstone/lab/later", b"1") != "Not authorized"
    assert "lab" in office.run("list")
    office.run("remove", "lab")
    eventually(lambda: not lab.mqtt.is_connected())
    assert "lab" not in office.run("list")


def folders_that_mosquitto_reads(office):
    settings = (office.root / "conf.d/tapstone.conf").read_text()
    return {str(Path(path).parent.relative_to(office.root)) for path in re.findall(r"file (/.*)", settings)}


def test_mosquitto_reads_only_where_apparmor_lets_it(office):
    assert folders_that_mosquitto_reads(office) == {"certs", "conf.d"}


def test_only_this_folders_broker_is_reloaded(site, office):
    other = site.broker()
    office.add("lab", "lab")
    other.stop()
    assert "Reloading" not in other.log


def test_a_running_broker_that_reads_from_tapstones_folder_is_moved_over(office):
    for name in ("kept", "removed"):
        office.add("lab", name)
    office.broker.stop()
    # The layout of 70cf195, and a line of the plant's own.
    for name in ("acl", "passwords"):
        (office.root / f"conf.d/tapstone.{name}").rename(office.files / name)
    shutil.rmtree(office.root / "certs")
    (settings := office.root / "conf.d/tapstone.conf").write_text(
        f"listener {office.broker.port}\ncafile {office.files}/ca.crt\ncertfile {office.files}/server.crt\n"
        f"keyfile {office.files}/server.key\nallow_anonymous false\npassword_file {office.files}/passwords\n"
        f"acl_file {office.files}/acl\nmax_keepalive 600\n"
    )
    office.broker.start()
    kept, removed = office.client("kept"), office.client("removed")

    office.run("refresh", "--host", "office.example")
    office.shake_hands("office.example")
    office.run("remove", "removed")
    eventually(lambda: not removed.mqtt.is_connected())
    office.add("lab", "new")
    assert office.client("new").publish("tapstone/new/assay", b"1") != "Not authorized"
    assert [kept.publish(f"tapstone/{name}/assay", b"1") == "Not authorized" for name in ("kept", "new")] == [0, 1]
    assert folders_that_mosquitto_reads(office) == {"certs", "conf.d"}
    assert "max_keepalive 600" in settings.read_text()
    office.broker.stop()
    office.broker.start()
    office.client("kept")


def test_a_backup_of_tapstones_folder_is_enough_for_a_new_pc(office):
    office.add("lab", "lab")
    office.broker.kill()
    office.broker.process = None
    for folder in ("certs", "conf.d"):
        shutil.rmtree(office.root / folder)
    office.run("refresh")
    office.broker.start()
    assert office.client("lab").publish("tapstone/lab/assay", b"1") != "Not authorized"


def test_a_mistake_changes_nothing(office):
    office.add("station", "gate-1")
    before = {file: file.read_bytes() for file in office.root.glob("*/*")}
    for arguments, complaint in [
        (["init"], "already set up"),
        (["add", "reader", "gate-1"], "already has"),
        (["add", "station", "gate 2"], "not a station's name"),
        (["add", "reader", "wall", "--station", "#"], "not a station's name"),
        (["add", "station", "gate-2", "--station", "gate-1"], "Only a controller"),
        (["remove", "gate1"], "Did you mean 'gate-1'"),
        (["refresh", "--host", "mqtts://office"], "not a host"),
    ]:
        with pytest.raises(InputError, match=complaint):
            office.run(*arguments)
    assert {file: file.read_bytes() for file in office.root.glob("*/*")} == before


def test_a_broker_of_the_plants_own_is_left_alone(tmp_path):
    (tmp_path / "mosquitto.conf").write_text("listener 1883\n")
    assert "already set up" in tapstone("broker", "init", "--folder", tmp_path, succeeds=False).stderr
    assert [file.name for file in tmp_path.iterdir()] == ["mosquitto.conf"]
