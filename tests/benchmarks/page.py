"""How fast the page answers with a hundred thousand results in the store, and with a million.

python -m tests.benchmarks.page DATA [RESULTS...]
"""

import csv
import os
import re
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

import numpy as np
import psutil

from edge.plant.people import set_password
from edge.plant.store.store import Store
from edge.plant.store.tokens import make_token
from tests.benchmarks.common import blocks_manifest, heading, row, temporary_site
from tests.benchmarks.large_store import STATIONS, copy_large_store
from tests.benchmarks.yard import YARD, generated, rows_of
from tests.support.processes import Process, eventually, tapstone

COUNTS, REPEATS = (100_000, 1_000_000), 9
BLOCKS = 3  # of each recipe, whose pictures load at once
CONNECTIONS = 6  # as many as a browser opens
TRAINED_ON = 60  # blocks; more would not change a picture's cost
FIRST_BYTES = 2**14  # of a download: about a page of rows
DAY = date.today() - timedelta(50)
PAGES = {
    "stations": "",
    "one station": "stations/s7",
    "drift picture": "stations/s7/drift.svg",
    "queue": "held",
    "queue, deep": "held?skip=9000",
    "quality": "quality",
    "quality, one month": f"quality?month={date.today() - timedelta(300):%Y-%m}",
    "results": "results",
    "results, deep": "results?after=5000",
    "by station, verdict and day": f"results?station=s7&verdict=review&from={DAY}&to={DAY}",
    "by ID": "results?specimen=K0050",
    "by a start that most share, with a verdict that none has": "results?specimen=K&verdict=ungraded",
    "by that start, on one day": f"results?specimen=K&from={DAY}&to={DAY}",
    "by an ID that is not ASCII": "results?specimen=%C3%B1",
    "by such an ID that none has": "results?specimen=%C3%A9",
    "by a standing that none has": "results?standing=scrapped",
    "by a common standing, with a verdict that it never has": "results?standing=pass&verdict=reject",
    "by a common finding": "results?finding=sound",
    "by a rare finding and standing": "results?finding=crack&standing=pass",
    "queue, by a part of an ID": "held?id=777",
    "list of blocks": "blocks",
    "list, by ID": "blocks?q=K0050001",
    "list, by a start that all share": "blocks?q=K00",
    "list, by words that all share": "blocks?q=marble+north",
    "list, by a common word and a rare one": "blocks?q=marble+PO-77",
    "quality by stone": "blocks/quality",
    "model": "model",
    "export": "export",
    "blocks as CSV, first rows": "export/blocks.csv",
    "a year's blocks as CSV, first rows": f"export/blocks.csv?from={date.today() - timedelta(365)}",
    "CSV, first rows": "results.csv",
    "CSV by finding, first rows": "results.csv?finding=crack",
}
FOREMAN_PAGES = {"queue": "held", "queue, by a part of an ID": "held?id=777", "list of blocks": "blocks"}
UNDER_LOAD = ["stations", "queue", "quality", "results", "list of blocks", "model", "modal: cracked block"]
PASSWORD = "a long password"


def browser(*handlers):
    return build_opener(ProxyHandler({}), *handlers)


def foremans_browser(address, store_folder):
    set_password(store_folder, "foreman", PASSWORD, "foreman")
    opener = browser(HTTPCookieProcessor())
    token = re.search(r'name="csrf_token" value="(.+?)"', opener.open(f"{address}/sign-in").read().decode())[1]
    form = {"name": "foreman", "password": PASSWORD, "csrf_token": token}
    assert b"Sign out" in opener.open(f"{address}/sign-in", urlencode(form).encode()).read()
    return opener


def erp_client(store_folder):
    with closing(Store.for_writing(store_folder)) as store:
        opener = browser()
        opener.addheaders = [("Authorization", f"Bearer {make_token(store, 'ERP', 'engineer')}")]
        return opener


def fetch(url, opener):
    with opener.open(url) as response:
        response.read(FIRST_BYTES if ".csv" in url else None)


def timed(url, opener, server):
    """A cell of the table. The first wait stands apart, since the server keeps saw plans and templates."""
    waits_ms, used_s = [], sum(server.cpu_times()[:2])
    for _ in range(REPEATS):
        start_s = time.perf_counter()
        fetch(url, opener)
        waits_ms.append(1000 * (time.perf_counter() - start_s))
    cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - used_s) / REPEATS
    return f"{np.median(waits_ms):.0f} ({waits_ms[0]:.0f}, {cpu_ms:.0f})"


def some_blocks(manifest, file, choose):
    """Write a manifest of the blocks that `choose` picks from a list of all IDs, and return their IDs."""
    hits = defaultdict(list)
    for each in rows_of(manifest):
        paths = {column: manifest.parent / each[column] for column in ("file", "scan") if each.get(column)}
        hits[each["specimen"]].append(each | paths | {"hammer_channel": 0})
    rows = [each for specimen in choose(list(hits)) for each in hits[specimen]]
    with file.open("w") as text:
        writer = csv.DictWriter(text, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return choose(list(hits))


def spread(count):
    return lambda specimens: specimens[:: len(specimens) // count][:count]


def trained(data, yard, folder):
    """For each recipe: its model, a manifest of a few blocks, and their IDs. The `modal` model is a starter."""
    manifest, model, few = blocks_manifest(data, "300"), folder / "auto.json", folder / "auto.csv"
    some_blocks(manifest, few, spread(TRAINED_ON))
    tapstone("train", few, "-o", model)
    yield "auto", model, few, some_blocks(manifest, few, spread(BLOCKS))
    model, few = folder / "modal.json", folder / "modal.csv"
    tapstone("train", "--rig", yard.with_name("rig.yaml"), "-o", model)
    truth = sorted(rows_of(yard.with_name("truth.csv")), key=lambda each: float(each["energy_share"] or 0))
    chosen = [truth[0], *truth[-len(truth) // 8 :][: BLOCKS - 1]]  # a sound block, and plainly cracked ones
    yield "modal", model, few, some_blocks(yard, few, lambda _: [each["specimen"] for each in chosen])


def serve(site, count, recipes):
    """Collect real tests into a large store, and return its page's address."""
    copy_large_store(count, site.folder / "store")
    broker = site.broker()
    client = site.client(broker, "nothing")
    for at in range(STATIONS):
        client.publish(f"tapstone/s{at}/status", {"station": f"s{at}", "online": True, "model": None}, retain=True)
    site.collector(broker)
    for recipe, model, manifest, _ in recipes:
        site.station(broker, manifest, recipe, model=model)
    collected = f"SELECT 1 FROM results WHERE number = {count + BLOCKS * len(recipes)}"
    eventually(lambda: site.stored(collected) and not site.stored("SELECT 1 FROM wanted"), seconds=300)
    return site.page()


@contextmanager
def loading(urls):
    """Fetch the addresses over and over meanwhile, on all of a browser's connections."""
    done = threading.Event()

    def load(own):
        while not done.is_set():
            for url in own:
                fetch(url, browser())

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        loaders = pool.map(load, [urls[at::CONNECTIONS] for at in range(CONNECTIONS)])
        try:
            yield
        finally:
            done.set()
        list(loaders)  # raises what a loader raised


@contextmanager
def training(site, yard):
    """Run `tapstone train` meanwhile, with the priority and the cores that the plant's trainer takes."""
    options = "--rig", yard.with_name("rig.yaml"), "-o", site.folder / "new.json", "--jobs", max(1, os.cpu_count() - 1)
    trainer = site.service("train", "train", yard, *options)
    (process := psutil.Process(trainer.process.pid)).nice(10)
    eventually(lambda: process.cpu_times().user > 2 or process.children())  # past its imports
    yield
    assert trainer.process.poll() is None, trainer
    for worker in process.children(recursive=True):
        worker.kill()
    trainer.kill()


def measure(site, count, recipes, yard):
    address = serve(site, count, recipes)
    paths, pictures, server = dict(PAGES), [], psutil.Process(Process.started[-1].process.pid)
    for recipe, _, _, specimens in recipes:
        paths[f"{recipe}: block"] = f"specimen?id={specimens[0]}"
        paths[f"{recipe}: spectrum or modes"] = f"specimen.svg?id={specimens[0]}"
        paths[f"{recipe}: hit"] = f"specimen.svg?id={specimens[0]}&hit=0"
        paths[f"{recipe}: certificate"] = f"certificate?id={specimens[0]}"
        pictures += [f"{address}/specimen.svg?id={each}&hit={hit}" for each in specimens for hit in ("", 0, 1, 2)]
    cracked = [
        each["specimen"]
        for each in site.stored(f"SELECT body FROM results WHERE number > {count}")
        if each.get("crack")
    ]
    paths["modal: cracked block"] = f"specimen?id={cracked[0]}"
    paths["modal: cracked block's certificate"] = f"certificate?id={cracked[0]}"
    paths["modal: saw sheet"] = f"saw-sheet?id={cracked[-1]}"

    def times(named_paths, opener, note=""):
        return {name + note: timed(f"{address}/{path}", opener, server) for name, path in named_paths.items()}

    cells = times(paths, browser())
    cells |= times(FOREMAN_PAGES, foremans_browser(address, site.folder / "store"), ", for a foreman")
    cells |= times({"a page of the ERP feed": "api/blocks"}, erp_client(site.folder / "store"))
    under_load = {name: paths[name] for name in UNDER_LOAD}
    with loading(sorted(pictures, key=lambda url: url[-1])):
        cells |= times(under_load, browser(), ", beside pictures")
    with training(site, yard):
        cells |= times(under_load, browser(), ", while a model trains")
    return cells


def main(data, counts):
    columns, yard = [], generated(data, YARD, "", [])
    with temporary_site() as models:
        recipes = list(trained(data, yard, models.folder))
        for count in counts:
            with temporary_site() as site:
                columns.append(measure(site, count, recipes, yard))
    heading(
        f"The page: median wait of {REPEATS} (the first wait, and the server's mean CPU time)",
        "request",
        *(f"ms with {count:,}" for count in counts),
    )
    for name in columns[0]:
        row(name, *(column[name] for column in columns))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(each) for each in sys.argv[2:]] or COUNTS)
