"""How fast the page answers with a million results from 200 stations in the store.

python -m tests.benchmarks.page
"""

import timeit
from datetime import UTC, date, datetime, timedelta

import numpy as np

from edge.protocol.messages import utc_text
from tests.benchmarks.common import heading, row, temporary_site, toy_model
from tests.end_to_end.test_page import get
from tests.support import toy
from tests.support.processes import eventually
from tests.support.records import fill_store, result

RESULTS, STATIONS = 1_000_000, 200


def made_up_results():
    start = datetime.now(UTC) - timedelta(days=100)
    verdicts = np.random.default_rng(0).choice(["pass", "reject", "review"], RESULTS, p=[0.9, 0.07, 0.03]).tolist()
    for at, verdict in enumerate(verdicts):
        time = utc_text(start + timedelta(days=100 * at / RESULTS))
        yield result(
            specimen=f"K{at:07d}",
            station=f"s{at % STATIONS}",
            seq=at // STATIONS + 1,
            verdict=verdict,
            time=time,
            wave_speed_ratio=1.0,
        )


def main(site):
    fill_store(site.folder / "store", made_up_results())
    broker = site.broker()
    client = site.client(broker, "nothing")
    for at in range(STATIONS):
        client.publish(f"tapstone/s{at}/status", {"station": f"s{at}", "online": True, "model": None}, retain=True)
    site.collector(broker)
    site.station(broker, toy.write_set(site.folder / "hits", ["crack"]), model=toy_model(site.folder))
    eventually(
        lambda: site.stored("SELECT 1 FROM results WHERE specimen = 'b000'") and not site.stored("SELECT 1 FROM wanted")
    )
    address, day = site.page(), date.today() - timedelta(50)
    paths = {
        "stations": "",
        "one station": "stations/s7",
        "results": "results",
        "results, deep in the list": "results?after=5000",
        "by station, verdict and day": f"results?station=s7&verdict=review&from={day}&to={day}",
        "by ID": "results?specimen=K0500",
        "by a prefix that all share, with a verdict that none has": "results?specimen=K&verdict=ungraded",
        "by that prefix, on one day": f"results?specimen=K&from={day}&to={day}",
        "by an ID that is not ASCII": "results?specimen=%C3%B1",
        "by a standing that none has": "results?standing=scrapped",
        "held blocks": "held",
        "one specimen": "specimen?id=b000",
        "picture: drift": "stations/s7/drift.svg",
        "picture: spectrum": "specimen.svg?id=b000",
        "picture: one hit of 4 channels": "specimen.svg?id=b000&hit=0",
        "certificate, with its pictures": "certificate?id=b000",
    }
    heading("The page, median of 9", "page", "ms")
    for name, path in paths.items():
        assert get(f"{address}/{path}")[0] == 200
        row(
            name, round(1000 * np.median(timeit.repeat(lambda path=path: get(f"{address}/{path}"), number=1, repeat=9)))
        )


if __name__ == "__main__":
    with temporary_site() as site:
        main(site)
