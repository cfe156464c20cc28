"""A hit belongs to the ID that was open at the moment of the blow."""

import msgspec
import pytest

from models.documents import encode_document
from tests.support import toy

COMMANDS = "tapstone/gate-1/command"


@pytest.fixture
def broker(site):
    return site.broker()


@pytest.fixture
def client(site, broker):
    return site.client(broker)


def token(client):
    return client.wait("status", online=True)[-1]["token"]


def test_a_hit_with_no_id_is_reported_and_makes_no_result(site, broker, client):
    station = site.mock_station(broker, hits_per_test=1)
    token(client)
    station.strike(toy.hit())
    assert client.wait("hit")[0].items() >= {"role": "unassigned", "specimen": None}.items()
    station.open("A/1 #+")
    station.strike(toy.hit())
    assert [(result["specimen"], result["seq"]) for result in client.wait("result")] == [("A/1 #+", 1)]
    client.wait("status", unassigned_hits=1)


def test_retained_repeated_stale_and_malformed_commands_open_nothing(site, broker, client):
    client.publish(COMMANDS, {"id": "kept", "token": "old", "specimen": "ghost"}, retain=True)
    site.mock_station(broker)
    assert client.wait("ack", id="kept")[0]["reason"].startswith("retained")

    client.publish(COMMANDS, {"id": "1", "token": token(client), "specimen": "real"})
    client.publish(COMMANDS, {"id": "2", "token": token(client), "action": "cancel"})
    client.wait("ack", id="2", accepted=True)
    client.publish(COMMANDS, {"id": "1", "token": token(client), "specimen": "real"})
    assert client.wait("ack", id="1", accepted=False)[0]["reason"].startswith("repeated")
    client.publish(COMMANDS, {"id": "3", "token": token(client), "specimen": 7})
    assert client.wait("ack", id="3")[0]["reason"].startswith("malformed")
    client.publish(COMMANDS, b"\xff")

    queued = {"id": "4", "token": token(client), "specimen": "queued"}
    assert [(result["specimen"], result["reason"]) for result in client.wait("result")] == [
        ("real", "0 of 3 good hits; cancelled")
    ]
    broker.kill()
    after = site.client(broker.start())
    token(after)
    after.publish(COMMANDS, queued)
    assert after.wait("ack", id="4")[0]["reason"].startswith("stale")
    assert {status["specimen"] for status in after.on("status")} == {None}


def test_a_restart_closes_the_open_test(site, broker, client):
    station = site.mock_station(broker)
    station.open("half done")
    station.strike(toy.hit())
    client.wait("hit")
    station.stop()
    site.mock_station(broker)
    (result,) = client.wait("result")
    assert (result["specimen"], result["verdict"], len(result["hits"])) == ("half done", "ungraded", 1)
    assert "restarted" in result["reason"]


def test_a_test_times_out(site, broker, client):
    site.mock_station(broker, test_timeout_s=0.2).open("left")
    assert "no hit came" in client.wait("result", verdict="ungraded")[0]["reason"]


def test_automatic_numbers_are_opt_in(site, broker, client):
    station = site.mock_station(broker, hits_per_test=1, ids={"automatic": True})
    token(client)
    station.strike(toy.hit())
    station.strike(toy.hit())
    assert [result["specimen"][-2:] for result in client.wait("result", 2)] == ["-1", "-2"]


@pytest.mark.parametrize(("live", "verdict"), [(False, "pass"), (True, "review")])
def test_a_model_trained_on_simulation_passes_no_live_block(site, broker, client, grader, live, verdict):
    model = site.folder / "simulated.json"
    model.write_bytes(encode_document(msgspec.structs.replace(grader.model, simulated=True)))
    station = site.mock_station(broker, live=live, model=model, hits_per_test=1)
    station.open("block")
    station.strike(toy.hit())
    assert client.wait("result")[0]["verdict"] == verdict


def test_a_flood_of_commands_is_answered_and_stops_nothing(site):
    broker = site.broker("allow_anonymous true\nmax_queued_messages 20000")  # by default it would drop some
    client, station = site.client(broker), site.mock_station(broker, hits_per_test=1)
    token(client)
    for number in range(2700):
        client.mqtt.publish(COMMANDS, f'{{"id": "{number}", "token": "old", "specimen": "flood"}}')
    client.wait("ack", 2700, accepted=False)
    station.open("after")
    station.strike(toy.hit())
    assert [result["specimen"] for result in client.wait("result")] == ["after"]
