"""A lab's rows reach the store through a real broker and collector, or the command says that they did not."""

import json
import shutil
import signal
from contextlib import closing
from datetime import date

import pytest

from edge.mqtt import assay_publisher
from edge.mqtt.assay_publisher import publish
from edge.plant.lab import stored_lots, stored_samples
from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from models.errors import InputError
from tests.support.office import Office
from tests.support.processes import eventually, tapstone


def send(site, url, count=3, **options):
    table, limits = site.folder / "lab.csv", site.folder / "limits.yaml"
    table.write_text("Sample,Fe2O3\n" + "".join(f"S-{row},0.5\n" for row in range(count)))
    limits.write_text("grades:\n  top: {Fe2O3: {max: 0.8}}\n")
    return tapstone("assay", "grade", table, "--limits", limits, "--id", "Sample", "--broker", url, **options)


def stored(site):
    return len(site.stored("SELECT sample FROM assays"))


def ready_collector(site, broker, watcher):
    collector = site.collector(broker)
    watcher.wait("receipt")
    return collector


def test_once_the_command_ends_a_long_table_is_in_the_store(site, broker):
    ready_collector(site, broker, site.client(broker, "tapstone/_all/receipt"))
    assert "confirmed" not in send(site, broker.url, 2500).stderr
    assert stored(site) == 2500


def test_a_correction_and_the_labs_checks_reach_the_store_through_the_collector(site, broker):
    ready_collector(site, broker, site.client(broker, "tapstone/_all/receipt"))
    dashboard, table, limits = site.client(broker, "tapstone/+/assay"), site.folder / "lab.csv", site.folder / "l.yaml"
    limits.write_text("grades: {top: {Fe2O3: {max: 0.8}}, poor: }")
    for iron in (0.5, 0.9, 0.5):  # the last is the old file again
        table.write_text(f"Sample,Lot,Date,Fe2O3,MnO\nS1,L1,03/04/2027,{iron},<0.01\nBLANK,,03/04/2027,<0.01,\n")
        tapstone("assay", "grade", table, "--limits", limits, "--broker", broker.url, "--date-order", "day-first")
    assert [each["id"] for each in dashboard.wait("assay", 3)] == ["S1"] * 3
    with closing(Store.for_reading(site.folder / "store")) as store:
        [lot], samples = stored_lots(store, None), stored_samples(store)
    assert (lot.grade, lot.values["Fe2O3"], lot.summary("MnO").mean.high) == ("poor", 0.9, 0.01)
    assert (samples.days, samples.checks.kinds) == ([date(2027, 4, 3)], ["blank"])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGSTOP])
def test_rows_that_a_stopped_collector_misses_are_reported_and_reach_it_later(site, broker, client, how, monkeypatch):
    collector = ready_collector(site, broker, client)
    send(site, broker.url, 1)
    rows = [json.dumps(client.wait("assay")[0] | {"id": name, "time": utc_text()}).encode() for name in "ab"]
    collector.process.send_signal(how)
    if how == signal.SIGTERM:
        collector.process.wait(30)
    monkeypatch.setattr(assay_publisher, "PATIENCE_S", 0.3)
    with pytest.raises(InputError, match="did not confirm 2 of 2 rows"):
        publish(broker.url, "lab", rows)
    client.wait("assay", 3)  # a dashboard has them all the same
    collector.kill()
    collector.start()
    eventually(lambda: stored(site) == 3)


def test_with_no_collector_rows_need_a_listener(site, broker):
    assert "Nothing listens" in send(site, broker.url, succeeds=False).stderr
    dashboard = site.client(broker)
    assert "No collector confirmed" in send(site, broker.url).stderr
    dashboard.wait("assay", 3)


def test_under_an_acl_that_hides_receipts_the_broker_keeps_the_rows(site):
    office, urls = Office(site), {}
    for role in ("collector", "lab"):
        office.add(role, role)
        (password := site.folder / f"{role}.txt").write_text(office.passwords[role])
        query = f"ca_file={shutil.copy(office.files / 'ca.crt', site.folder)}&password_file={password}"
        urls[role] = f"mqtts://{role}@127.0.0.1:{office.broker.port}?{query}"
    office.broker.url = urls["collector"]
    collector = ready_collector(site, office.broker, office.client("lab"))
    assert "confirmed" not in send(site, urls["lab"], 1).stderr
    collector.stop()

    acl, reloads = office.root / "conf.d/tapstone.acl", office.broker.log.count("Reloading config")
    acl.write_text(acl.read_text().split("user lab")[0] + "user lab\ntopic write tapstone/lab/assay\n")
    office.broker.process.send_signal(signal.SIGHUP)
    eventually(lambda: office.broker.log.count("Reloading config") > reloads)
    assert "broker refresh" in send(site, urls["lab"], 300).stderr
    collector.start()
    eventually(lambda: stored(site) == 300)
