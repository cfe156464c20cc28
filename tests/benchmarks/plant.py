"""Delivery under kills and under load, with real processes and a real Mosquitto.

python -m tests.benchmarks.plant [kills] [fleet] [backlog]
"""

import sys
import time

import msgspec
import numpy as np
import psutil

from edge.protocol.messages import ResultHit, Status, utc_text
from tests.benchmarks.common import heading, row, temporary_site, toy_model
from tests.support import records, toy
from tests.support.chaos import run_chaos
from tests.support.processes import eventually

STATIONS, SECONDS, BACKLOG = 200, 30, 100_000


def kills(site):
    heading("Kills", "SIGKILLs", "results, each stored once and on its specimen")
    row(100, run_chaos(site, toy_model(site.folder), results=10_000, kills=100, seed=0))


def fleet(site):
    """Stand-in stations, each with a connection of its own, send results and statuses but no raw hits."""
    broker = site.broker()
    collector, clients = (
        site.collector(broker),
        [site.client(broker, f"tapstone/s{at}/receipt") for at in range(STATIONS)],
    )
    eventually(lambda: "Connected" in collector.log)
    process, sent_s, start_s = psutil.Process(collector.process.pid), {}, time.monotonic()
    used_s = sum(process.cpu_times()[:2])
    for count in range(STATIONS * SECONDS):
        time.sleep(max(0, start_s + count / STATIONS - time.monotonic()))
        seq, at = count // STATIONS + 1, count % STATIONS
        result = records.result(
            station=f"s{at}", seq=seq, hits=[ResultHit(f"{count}-{n}", "counted", None) for n in range(3)]
        )
        sent_s[result.id] = time.monotonic()
        clients[at].mqtt.publish(f"tapstone/s{at}/result", msgspec.json.encode(result), 1)
        if (seq + at) % 2:
            status = Status(station=f"s{at}", online=True, model=None, time=utc_text(), journals={"j": seq})
            clients[at].mqtt.publish(f"tapstone/s{at}/status", msgspec.json.encode(status), 1)
    eventually(lambda: site.stored("SELECT count(*) FROM results") == [STATIONS * SECONDS])
    share = (sum(process.cpu_times()[:2]) - used_s) / SECONDS
    receipts = [(m.timestamp, msgspec.json.decode(m.payload)) for client in clients for m in list(client.messages)]
    delays_ms = [1000 * (at_s - sent_s[name]) for at_s, receipt in receipts for name in receipt["results"]]
    heading(
        f"{STATIONS} stations, a result a second each",
        "stored",
        "to receipt, median ms",
        "p99 ms",
        "collector's core, %",
    )
    row(len(sent_s), *np.percentile(delays_ms, [50, 99]), 100 * share)


def backlog(site):
    records.fill_journal(site.folder / "gate-1/state", BACKLOG)
    broker = site.broker()
    services = [site.collector(broker), site.station(broker, toy.write_set(site.folder / "hits", ["sound"]))]
    start_s = time.monotonic()
    heading(f"Draining a backlog of {BACKLOG}", "stored", "seconds", "collector, MiB", "station, MiB")
    for count in (BACKLOG // 10, BACKLOG // 2, BACKLOG):
        eventually(
            lambda count=count: (
                time.sleep(0.2) or sum(site.stored("SELECT ifnull(max(number), 0) FROM results")) >= count
            ),
            600,
        )
        row(
            count,
            time.monotonic() - start_s,
            *(psutil.Process(each.process.pid).memory_info().rss / 2**20 for each in services),
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["kills", "fleet", "backlog"]:
        with temporary_site() as site:
            globals()[part](site)
