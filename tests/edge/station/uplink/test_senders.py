from contextlib import closing

import msgspec
import pytest

from edge.mqtt.connection import Acknowledged
from edge.protocol.messages import HitReport, Receipt, utc_text
from edge.protocol.parcels import Assembler, Chunk
from edge.protocol.raw_hits import RawHit, compressed
from edge.station.journal.journal import Journal
from edge.station.uplink.parcel_sender import PATIENCE_S, ParcelSender
from edge.station.uplink.result_sender import RETRY_DENIED_EVERY_S, ResultSender
from tests.support import records, toy
from tests.support.by_hand import HandClock, RecordingConnection

FIRST, SECOND = "2026-05-01T00:00:00.000Z", "2026-05-01T00:00:02.000Z"


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path, "gate-1", "")) as opened:
        yield opened


def sent_three(journal, denial=None):
    with journal.transaction():
        for seq in (1, 2, 3):
            journal.add_result(records.result(id=str(seq), journal=journal.position()[0], seq=seq))
    sender = ResultSender(journal, connection := RecordingConnection(), clock := HandClock())
    sender.connected()
    sender.pump()
    for number in (1, 2, 3):
        sender.acknowledged(Acknowledged((0, number), denial))
    sender.write_outcomes()

    def resent():
        sender.pump()
        return [msgspec.json.decode(body)["id"] for body in connection.sent[3:]]

    return sender, resent, clock


def test_an_unconfirmed_result_is_resent_only_once_a_later_status_is_answered(journal):
    sender, resent, _ = sent_three(journal)
    sender.status_sent(FIRST)
    sender.received(Receipt(results=["1", "3"]))
    sender.received(Receipt(as_of=SECOND))  # some other run's status
    assert resent() == []
    sender.received(Receipt(as_of=FIRST))
    assert resent() == ["2"]


def test_a_gap_at_the_plant_brings_confirmed_results_again(journal):
    sender, resent, _ = sent_three(journal)
    sender.received(Receipt(results=["1", "2", "3"]))
    sender.status_sent(FIRST)
    sender.received(Receipt(as_of=FIRST, gaps=[(journal.position()[0], 2, 3)]))
    assert resent() == ["2", "3"]


def test_denied_results_raise_a_warning_and_are_retried_later(journal):
    sender, resent, clock = sent_three(journal, "Not authorized")
    assert (resent(), sender.warning.code) == ([], "results_denied")
    clock.now_s += RETRY_DENIED_EVERY_S
    assert resent() == ["1", "2", "3"]


def test_a_raw_hit_goes_only_to_a_listening_collector_and_again_until_it_is_confirmed(journal):
    report = HitReport(id="h", station="gate-1", time=utc_text(), specimen=None, role="unassigned", refusal=None)
    with journal.transaction():
        journal.add_hit(raw := RawHit.of(toy.hit(), compressed(toy.hit()), report, "live"))
    sender = ParcelSender(journal, connection := RecordingConnection(), lambda _: None, clock := HandClock())

    def copies_sent():
        for _ in range(20):
            sender.pump()
            sender.acknowledged(Acknowledged((0, len(connection.sent)), None))
        assembler = Assembler()
        return [assembler.add(msgspec.msgpack.decode(each, type=Chunk)) for each in connection.sent].count(raw.encode())

    assert copies_sent() == 0
    for receipt, copies in [(Receipt(), 1), (Receipt(), 2), (Receipt(parcels=["h"]), 2)]:
        clock.now_s += PATIENCE_S + 1
        sender.received(receipt)
        assert copies_sent() == copies
