import json
from datetime import date, timedelta

import numpy as np
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from edge.cli import assay
from edge.plant.web.pages import make_app
from tests.edge.plant.test_spanish import SPANISH, english_in
from tests.support.records import fill_store

LIMITS = "grades: {top: {Fe2O3: {max: 0.6}, Brightness: {min: 85}}, poor: {}}\nstandards: {STD-K2: {Fe2O3: 0.35}}"


def write_lab(folder, days=24, samples=2):
    """A lot a day up to today. The standard reads low in the batch `<b>J20`."""
    rng, lines = np.random.default_rng(0), ["Sample,Lot,Date,Lab batch,Fe2O3,Brightness"]
    for at in range(days):
        place, lot = f"{date.today() - timedelta(days - 1 - at)},<b>J{at}", rng.normal(0.5, 0.03)
        rows = {f"K{at}-{each},L{at}": (lot + rng.normal(0, 0.02), 87) for each in range(samples)}
        rows |= {f"K{at}-0 DUP,L{at}": rows[f"K{at}-0,L{at}"], "STD-K2,": (0.25 if at == 20 else 0.35, 90)}
        for name, means in {**rows, "BLANK,": (0.02, 99)}.items():
            lines.append("{},{},{:.3f},{:.1f}".format(name, place, *rng.normal(means, (0.005, 0.2))))
    (folder / "lab.csv").write_text("\n".join(lines))
    (folder / "lab").mkdir()
    (folder / "lab" / "limits.yaml").write_text(LIMITS)
    return [str(folder / "lab.csv"), "--limits", str(folder / "lab" / "limits.yaml")]


def run(*arguments):
    found = CliRunner().invoke(assay.app, list(map(str, arguments)), catch_exceptions=False)
    assert found.exit_code == 0, found.output
    return found.stdout


def test_the_command_names_the_batch_and_writes_the_charts(tmp_path):
    lab = write_lab(tmp_path)
    found = json.loads(run("checks", *lab, "--json", "--report", tmp_path / "r.html"))
    assert [(each["batch"], each["lots"]) for each in found["in_doubt"]] == [("<b>J20", ["L20"])]
    assert found["repeatability"] == pytest.approx({"Fe2O3": 0.005, "Brightness": 0.2}, rel=0.35)
    charts = [each["alt"] for each in BeautifulSoup((tmp_path / "r.html").read_text("utf-8"), "html.parser")("img")]
    assert charts[:4] == ["Lots: Fe2O3", "Standard STD-K2: Fe2O3", "Blanks: Fe2O3", "Lots: Brightness"]
    assert "In doubt: K20-0, K20-1, since standard STD-K2 read Fe2O3 0.2" in run("checks", lab[0])


def test_the_page_shows_the_same_in_both_languages(tmp_path):
    client = make_app(fill_store(tmp_path, [])).test_client()
    assert "No samples are dated" in client.get("/lab/checks").text
    run("grade", *write_lab(tmp_path), "--store", tmp_path)
    page = client.get("/lab/checks?variable=Brightness").text
    assert "1 batch is in doubt" in page and "Batch &lt;b&gt;J20" in page and 'alt="Lots: Brightness"' in page
    spanish = client.get("/lab/checks", headers=SPANISH).text
    assert "cuando se esperaba 0,35" in spanish and english_in(spanish) <= {"brightness"}
    assert "No batch is in doubt" in client.get(f"/lab/checks?from={date.today() - timedelta(2)}").text
    for query in ("from=x", "from=2001-01-01", "to=0001-01-01"):
        assert client.get(f"/lab/checks?{query}").status_code == 400
