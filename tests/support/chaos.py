"""Kills the station, the broker and the collector at random, and then checks the plant's store."""

import random
import time

from tests.support import toy
from tests.support.processes import eventually

JOURNAL = "gate-1/state/journal.sqlite"


def run_chaos(site, model, results, kills, seed):
    """The broker keeps nothing on disk, so each kill loses its state. Returns how many results there were."""
    labels = ["sound", "crack", "hole"] * 40
    manifest = toy.write_set(site.folder / "hits", labels, hits=1, seed=seed)
    broker, rng = site.broker(), random.Random(seed)
    collector, station = site.collector(broker), site.station(broker, manifest, model=model, hits_per_test=1)

    def made():
        return sum(site.stored("SELECT count(*) FROM results", JOURNAL))

    def replay_is_over():
        return (
            station.log.rfind("specimens is over") > station.log.rfind("is ready")
            and station.log.count("is ready") >= starts
        )

    starts = 1
    for kill in range(1, kills + 1):
        victim, deadline = rng.choice([station, broker, collector]), time.monotonic() + 120
        while made() < results * kill / kills:
            assert time.monotonic() < deadline, station.log[-2000:]
            if replay_is_over():  # it plays once for each start
                station.stop()
                starts = station.log.count("is ready") + 1
                station.start()
            time.sleep(0.02)
        time.sleep(rng.uniform(0, 0.05))
        victim.kill()
        starts = station.log.count("is ready") + 1 if victim is station else starts
        victim.start()

    eventually(replay_is_over)
    eventually(lambda: site.stored("SELECT count(*) FROM results WHERE state != 'confirmed'", JOURNAL) == [0], 120)
    eventually(lambda: site.stored("SELECT count(*) FROM hits WHERE NOT confirmed", JOURNAL) == [0], 600)
    stored = sorted(site.stored(), key=lambda result: result["seq"])
    assert stored == site.stored(file=JOURNAL)
    assert [result["seq"] for result in stored] == list(range(1, made() + 1))
    for result in stored:
        interrupted = result["verdict"] == "ungraded" and "restarted" in result["reason"]
        assert interrupted or result["label"] == labels[int(result["specimen"][1:])]
    assert len(list((site.folder / "store/hits").glob("*/*.hit"))) == sum(len(result["hits"]) for result in stored)
    return len(stored)
