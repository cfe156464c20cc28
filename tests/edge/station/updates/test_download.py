import hashlib

from edge.mqtt.connection import Received
from edge.protocol.messages import Offer
from edge.station.updates.download import PATIENCE_S, RETRY_AFTER_S, Download
from tests.support.by_hand import HandClock, RecordingConnection

OFFER = Offer(number=2, model="m", key="k", sha256=hashlib.sha256(b"ab").hexdigest(), total_bytes=2, chunks=2)


def offered():
    connection, clock, refusals = RecordingConnection(), HandClock(), []
    download = Download(connection, lambda _, reason: refusals.append(reason.code), clock)
    download.add("release", OFFER)
    return download, connection, clock, refusals


def fetch(download, parts):
    for number, part in enumerate(parts):
        download.pump(above_number=1)
        whole = download.receive(Received(f"release/{number}", part, retained=True))
    return whole


def test_a_part_that_never_comes_is_reported_and_the_release_is_fetched_again_later():
    download, connection, clock, refusals = offered()
    fetch(download, [b"a"])
    for _ in range(3):
        download.pump(above_number=1)
        clock.now_s += PATIENCE_S + 1
    assert (refusals, connection.topics) == (["incomplete"], set())
    clock.now_s += RETRY_AFTER_S
    assert fetch(download, [b"a", b"b"]) == (OFFER, b"ab")


def test_an_altered_release_is_refused():
    download, _, _, refusals = offered()
    assert (fetch(download, [b"a", b"x"]), refusals) == (None, ["altered"])
