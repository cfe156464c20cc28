"""The manual's Mosquitto configuration, with every denial tried."""

import subprocess
from pathlib import Path

from tests.support import toy
from tests.support.certificates import make_certificates
from tests.support.processes import eventually

MANUAL = Path(__file__).parents[2] / "docs/mosquitto"
OWN = ["result", "status", "hit", "ack", "parcel", "update"]
LEAVES = [*OWN, "command", "receipt", "release/x"]
RELEASES = {"_all/release/x", "_all/release/x/0"}


def at(stations, leaves):
    return {f"{station}/{leaf}" for station in stations for leaf in leaves}


ONE, BOTH = ["gate-1"], ["gate-1", "gate-2"]
TOPICS = at(BOTH, LEAVES) | RELEASES | {"lab/assay"}
# What each may write, and what each may read.
ROLES = {
    "gate-1": (at(ONE, OWN), at(ONE, ["command", "receipt", "status", "release/x"]) | RELEASES),
    "controller": (at(ONE, ["command"]), at(ONE, ["status", "ack", "result"])),
    "collector": (at(BOTH, ["receipt"]), at(BOTH, ["result", "status", "parcel"])),
    "reader": (set(), at(BOTH, ["result", "status", "hit", "update"]) | {"lab/assay"}),
    "engineer": (at(BOTH, ["release/x"]) | RELEASES, at(BOTH, ["release/x", "status", "update"]) | RELEASES),
    "lab": ({"lab/assay"}, set()),
}


def locked_down_broker(site):
    folder = site.folder
    make_certificates(folder)
    (folder / "passwords").touch()
    for user in [*ROLES, "everything"]:
        subprocess.run(
            ["mosquitto_passwd", "-b", folder / "passwords", user, "secret"], check=True, capture_output=True
        )
    (folder / "acl").write_text((MANUAL / "acl").read_text() + "\nuser everything\ntopic readwrite #\n")
    settings = (MANUAL / "tapstone.conf").read_text().replace("/etc/mosquitto/tapstone", str(folder))
    return site.broker(settings.replace("listener 8883", "").replace("set_tcp_nodelay true", ""))


def test_each_role_can_do_its_job_and_nothing_else(site):
    broker = locked_down_broker(site)
    clients = {
        user: site.client(broker, login=(user, "secret"), ca_file=site.folder / "ca.crt")
        for user in [*ROLES, "everything"]
    }
    for topic in TOPICS:
        clients["everything"].publish(f"tapstone/{topic}", b"probe")
    for user, (writes, reads) in ROLES.items():
        assert {
            topic for topic in TOPICS if clients[user].publish(f"tapstone/{topic}", b"1") != "Not authorized"
        } == writes
        # The broker's answers came after all that it had queued for this client.
        assert {m.topic.removeprefix("tapstone/") for m in clients[user].messages if m.payload == b"probe"} == reads


def test_a_station_and_the_collector_work_under_those_rules(site):
    broker, folder = locked_down_broker(site), site.folder
    (folder / "password").write_text("secret\n")
    broker.url = f"mqtts://collector@127.0.0.1:{broker.port}?ca_file={folder}/ca.crt&password_file={folder}/password"
    site.collector(broker)
    login = {"username": "gate-1", "password_file": folder / "password", "tls": {"ca_file": folder / "ca.crt"}}
    site.station(
        broker, toy.write_set(folder / "hits", ["sound"]), broker={"host": "127.0.0.1", "port": broker.port} | login
    )
    eventually(lambda: len(site.stored()) == 1 and len(list(folder.glob("store/hits/*/*.hit"))) == 3)
    anonymous = [
        "mosquitto_sub",
        "-h",
        "127.0.0.1",
        "-p",
        str(broker.port),
        "--cafile",
        folder / "ca.crt",
        "-t",
        "#",
        "-W",
        "5",
    ]
    assert "not authorised" in subprocess.run(anonymous, capture_output=True, text=True).stderr
