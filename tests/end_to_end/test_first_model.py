"""From an empty station with no model, through collect, labels, export and train, to graded blocks."""

import sqlite3

from tests.support import toy
from tests.support.processes import eventually, tapstone, write_config

LABELS = ["sound", "sound", "crack"] * 10


def test_a_plant_grows_its_first_model(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    broker = site.broker()
    site.collector(broker)
    station = site.station(broker, toy.write_set(site.folder / "first", LABELS, prefix=""))
    eventually(lambda: len(list(site.folder.glob("store/hits/*/*.hit"))) == 90 and len(site.stored()) == 30)
    assert {result["verdict"] for result in site.stored()} == {"ungraded"}

    toy.write_table(site.folder / "saw.csv", [["specimen", "label"], *((f"{at:03d}", LABELS[at]) for at in range(24))])
    tapstone("plant", "labels", "saw.csv", "--yes")
    summary = tapstone("plant", "export", "live-only").stdout
    assert "with 0 hits" in summary and "--source replay" in summary
    assert "90 hits, 72 of them labelled" in tapstone("plant", "export", "set", "--source", "replay").stdout
    assert "hammer on channel 0" in tapstone("train", "set/manifest.csv", "-o", "model.json").stdout
    assert "90 hits" in tapstone("export", "gate-1/station.yaml", "own", "--source", "replay").stdout

    station.stop()
    new = toy.write_set(site.folder / "new", ["sound", "crack"], seed=9, prefix="<b>/")
    write_config(site.folder / "gate-1", broker.port, new, model=site.folder / "model.json")
    station.start()
    eventually(lambda: len(site.stored()) == 32 and not site.stored("SELECT name FROM wanted"))
    assert sorted((r["specimen"], r["verdict"]) for r in site.stored() if r["model"]) == [
        ("<b>/000", "pass"),
        ("<b>/001", "reject"),
    ]

    assert "the same." in tapstone("plant", "audit", "<b>/001").stdout
    certificate = (site.folder / "certificate-%3Cb%3E%2F001.html").read_text()
    assert (certificate.count("data:image/svg+xml"), "<b>" in certificate) == (4, False)
    with sqlite3.connect("store/store.sqlite") as database:
        database.execute("UPDATE results SET body = replace(body, '\"reject\"', '\"pass\"')")
    assert "it differs, and is reject" in tapstone("plant", "audit", "<b>/001").stdout
