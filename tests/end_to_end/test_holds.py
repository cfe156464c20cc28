"""A block that one station rejects passes nowhere until a person releases it."""

import csv

from tests.support import toy
from tests.support.chaos import JOURNAL
from tests.support.processes import eventually, tapstone


def test_a_hold_reaches_a_station_outlasts_an_outage_and_ends_with_a_release(site, toy_model):
    broker, store = site.broker(), ("--store", site.folder / "store")
    client, collector = site.client(broker, "tapstone/_all/standing"), site.collector(broker)
    other = site.station(broker, toy.write_set(site.folder / "bad", ["crack"]), "gate-2", model=toy_model)
    eventually(lambda: client.on("standing"))
    other.stop()
    station = site.station(broker, toy.write_set(site.folder / "good", ["sound"]), model=toy_model)
    eventually(lambda: site.stored("SELECT is_barred FROM holds", JOURNAL) == [1] and len(site.stored()) == 2)
    assert "Held after a reject at gate-2" in tapstone("plant", "held", *store).stdout

    def retest():
        station.stop()
        count = len(site.stored(file=JOURNAL))
        station.start()
        return eventually(lambda: site.stored(file=JOURNAL)[count:])[0]

    collector.stop()
    assert retest()["reason_code"] == "held"
    collector.start()
    eventually(lambda: len(site.stored()) == 3)
    tapstone("plant", "decide", "B000", "release", "--by", "Ana", "--comment", "Only a vein", *store)
    eventually(lambda: client.on("standing")[-1]["standing"]["state"] == "released")
    eventually(lambda: site.stored("SELECT is_barred FROM holds", JOURNAL) == [0])
    assert retest()["verdict"] == "pass"
    tapstone("plant", "export", site.folder / "out", *store)
    with (site.folder / "out/results.csv").open(encoding="utf-8-sig") as file:
        assert {(row["standing"], row["finding"]) for row in csv.DictReader(file)} == {("released", "")}
