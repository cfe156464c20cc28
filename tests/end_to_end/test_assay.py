import os
from pathlib import Path

import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedShuffleSplit

from edge.plant.web.pages import make_app
from models.assay.grading import grade
from models.assay.samples import read_training_samples
from models.assay.training import train
from tests.support.assays import KAOLIN_COLUMNS, as_samples, synthetic_kaolin
from tests.support.processes import json_lines, tapstone
from tests.support.records import fill_store
from tests.support.toy import write_table


def lab_rows(count, seed):
    values, grades = synthetic_kaolin(count, seed)
    rows = [[f"{place:03d}", place // 6, *values[place], grades[place]] for place in range(count)]
    return [["Sample", "Hole", *KAOLIN_COLUMNS, "Grade"], *rows]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    table = write_table(tmp_path_factory.mktemp("lab") / "lab.csv", lab_rows(150, 0))
    tapstone("assay", "train", table, "--grade", "grade", "--group", "hole", "-o", table.with_suffix(".json"))
    return table.with_suffix(".json")


def test_new_rows_are_graded_in_order_with_their_ids(tmp_path, model):
    rows = lab_rows(60, 1)
    found = json_lines(tapstone("assay", "grade", model, write_table(tmp_path / "new.csv", rows), "--json"))
    assert [each["id"] for each in found] == [row[0] for row in rows[1:]]
    assert np.mean([each["grade"] == row[-1] for each, row in zip(found, rows[1:], strict=True)]) >= 0.9
    for each in found:
        assert each["nearest"] == max(each["memberships"], key=each["memberships"].get)
        assert all(0 <= value <= 1 for value in each["memberships"].values())


def test_limits_blanks_fractions_and_wild_values(tmp_path, model):
    header, top = lab_rows(1, 2)

    def changed(**cells):
        return [cells.get(name, cell) for name, cell in zip(header, top, strict=True)]

    fractions = [*top[:2], *np.array(top[2:11]) / 100, *top[11:]]
    rows = [
        header,
        changed(TiO2="<0.2"),
        changed(TiO2=0.1),
        changed(Kaolinite=""),
        fractions,
        changed(MgO=9),
        ["empty"],
    ]
    below, half, blank, fraction, wild, empty = json_lines(
        tapstone("assay", "grade", model, write_table(tmp_path / "new.csv", rows), "--json")
    )
    assert (below["memberships"], below["below_limit"]) == (half["memberships"], ["TiO2"])
    assert (blank["nearest"], blank["missing"]) == ("top", ["Kaolinite"])
    assert (fraction["grade"], bool(fraction["nearest"])) == (None, True)
    assert (wild["grade"], wild["limiting"][wild["nearest"]]) == (None, "MgO")
    assert (empty["grade"], empty["nearest"]) == (None, None)


def test_results_go_to_a_spreadsheet_and_the_broker_with_ids_as_text(site, model):
    rows = lab_rows(2, 3)
    rows[2][0] = "=1+1"
    broker, output = site.broker(), site.folder / "graded.xlsx"
    client = site.client(broker)
    tapstone("assay", "grade", model, write_table(site.folder / "new.csv", rows), "-o", output, "--broker", broker.url)
    assert [
        row[:2]
        for row in CalamineWorkbook.from_path(output).get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    ] == [
        ["000", "top"],
        ["=1+1", "medium"],
    ]
    assert [(each["id"], each["grade"]) for each in client.wait("assay", 2)] == [("000", "top"), ("=1+1", "medium")]


def test_limits_override_the_model_and_the_output_keeps_the_labs_columns(tmp_path, model):
    header, top = lab_rows(1, 2)
    iron = top[header.index("Fe2O3")]
    table, output = write_table(tmp_path / "new.csv", [[*header, "Pit"], [*top, "007"]]), tmp_path / "graded.xlsx"
    (limits := tmp_path / "limits.yaml").write_text(f"grades:\n  Top: {{Fe2O3: {{max: {iron - 0.02}}}}}\n  medium:\n")
    [found] = json_lines(tapstone("assay", "grade", model, table, "--limits", limits, "--json", "-o", output))
    assert (found["nearest"], found["grade"], found["broken"]) == ("top", "medium", {"top": ["Fe2O3"]})
    sheet = CalamineWorkbook.from_path(output).get_sheet_by_index(0, load_merged_cells=False).to_python()
    written = dict(zip(*sheet, strict=True))
    assert [written[name] for name in ("grade", "lab Grade", "Fe2O3", "Pit")] == ["medium", "top", iron, "007"]
    assert found["columns"]["Pit"] == "007"


def test_the_example_limits_grade_with_no_model_and_reach_the_page(tmp_path):
    rows = [["Sample", "Fe2O3", "TiO2", "Kaolinite"], ["a", 0.6, "<0.01", ">85"], ["b", 0.62, 0.1, 90]]
    physical = {"Brightness": 87, "Under 2 µm": 83, "Residue": 0.02, "Viscosity": 400, "Moisture": 1}
    rows = [[*rows[0], *physical], *([*row, *physical.values()] for row in rows[1:])]
    table, store = write_table(tmp_path / "new.csv", rows), fill_store(tmp_path / "store", [])
    limits = Path(__file__).parents[2] / "docs/kaolin-limits.yaml"
    found = json_lines(tapstone("assay", "grade", table, "--limits", limits, "--json", "--store", store))
    assert [each["grade"] for each in found] == ["top", "medium"]
    page = make_app(store).test_client().get("/lab").text
    assert all(text in page for text in ("&gt;85", "Fe2O3 0.62 is over the max of 0.6"))


def test_model_show_describes_an_assay_model(model):
    assert all(word in tapstone("model", "show", model).stdout for word in ("medium, poor, top", "Fe2O3", "kernel"))


def test_the_brokers_variable_is_used_only_when_asked(site, model):
    table, client = write_table(site.folder / "new.csv", lab_rows(2, 3)), site.client(broker := site.broker())
    environment = os.environ | {"TAPSTONE_BROKER": broker.url}
    tapstone("assay", "grade", model, table, "--lab", "unasked", env=environment)
    tapstone("assay", "grade", model, table, "--publish", env=environment)
    client.wait("assay", 2)
    assert {message.topic for message in client.messages} == {"tapstone/lab/assay"}


def test_evaluate_compares_both_variants_and_plots_each_variable(tmp_path):
    table, report = write_table(tmp_path / "lab.csv", lab_rows(60, 0)), tmp_path / "report.html"
    done = tapstone(
        "assay", "evaluate", table, "--grade", "Grade", "--group", "Hole", "--repeats", 2, "--report", report
    )
    assert all(word in done.stdout for word in ("10 groups", "kernel", "histogram"))
    assert report.read_text().count("data:image/svg+xml") == 10


def test_a_tie_is_reported():
    values = np.tile(np.arange(4.0), 2)[:, None]
    samples = as_samples(values, ["a"] * 4 + ["b"] * 4)
    found = grade(train(samples, {}), samples)[1]
    assert (found.grade, found.tied) == (None, ["a", "b"])


@pytest.mark.parametrize(
    ("fixed", "least"),
    [({}, 0.94), ({"rotated": True}, 0.9), ({"norm": "mahalanobis", "transform": "2004", "aggregation": "min"}, 0.85)],
)
def test_wine_is_graded_well_even_with_blanks_in_training(fixed, least):
    samples = as_samples(*load_wine(return_X_y=True))
    scores = []
    for split in StratifiedShuffleSplit(3, train_size=0.4, random_state=0).split(samples.values, samples.grades):
        training, tested = map(samples.only, split)
        training.values[::7, 3] = np.nan
        scores += [
            each.nearest == truth
            for each, truth in zip(grade(train(training, fixed), tested), tested.grades, strict=True)
        ]
    assert np.mean(scores) >= least


def test_grades_reach_the_page_once_with_their_lot_date_and_values(tmp_path, model):
    header, *rows = lab_rows(60, 3)
    rows = [[*row, 100 + place // 20, f"2027-01-{1 + place // 10:02d}"] for place, row in enumerate(rows)]
    rows[0][0], rows[0][header.index("TiO2")] = "<b>first", "<0.2"
    table = write_table(tmp_path / "new.csv", [[*header, "Lote", "Fecha"], *rows])
    assert "Lote" not in read_training_samples(table, "Grade").variables
    store = fill_store(tmp_path / "store", [])
    assert "Stored 60 rows" in tapstone("assay", "grade", model, table, "--store", store).stderr
    assert "Stored 0 rows" in tapstone("assay", "grade", model, table, "--store", store).stderr
    get = make_app(store).test_client().get
    counts = {"": 3, "skip=2": 1, "lot=101": 1, "from=2027-01-04": 2, "to=2027-01-01": 1, "lot=10": 3, "lot=9": 0}
    assert {query: get(f"/lab?{query}").text.count("/lab/lot?") for query in counts} == counts
    assert all(text in get("/lab/lot?name=100").text for text in ("&lt;b&gt;first", "&lt;0.2", "2027-01-02"))
    assert get("/lab?from=soon").status_code == 400
