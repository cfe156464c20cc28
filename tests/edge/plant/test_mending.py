"""A real collector and station mend a damaged store between them."""

import sqlite3
from contextlib import closing

from tests.support import toy
from tests.support.processes import eventually


def test_a_torn_hit_model_and_result_are_fetched_again(site, toy_model):
    broker, store = site.broker(), site.folder / "store"
    site.collector(broker)
    site.station(broker, toy.write_set(site.folder / "hits", ["sound"]), model=toy_model)

    def contents():
        files = [*store.glob("hits/*/*.hit"), *store.glob("models/*.json")]
        return {path: path.read_bytes() for path in files}, site.stored("SELECT hex(body) FROM results")

    eventually(lambda: len(contents()[0]) == 4 and site.stored())
    whole = contents()
    for path, content in whole[0].items():
        path.write_bytes(content[:1000])
    with closing(sqlite3.connect(store / "store.sqlite", timeout=30)) as database, database:
        database.execute("UPDATE results SET body = substr(body, 1, 40)")
    eventually(lambda: contents() == whole)
