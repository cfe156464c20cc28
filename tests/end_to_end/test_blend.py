import json

import pytest
from typer.testing import CliRunner

from edge.cli import app
from models.errors import InputError
from models.files.tables import read_table

LIMITS = """
grades:
  top: {Fe2O3: {max: 0.6}, Viscosity: {max: 500}}
  medium: {Fe2O3: {max: 1.1}, K2O: {max: 2}}
customers:
  Acme: {top: {Fe2O3: {max: 0.3}}}
"""
STOCK = """Lot;Fe2O3;Viscosity;Tonnes;Cost (€/t)
007;<0,4;400;100;90
=B;0,8;450;300;40,5
C;0,5;300;50;200
blank;;400;100;1
over;>0,5;400;100;1
fraction;0,004;400;100;1
unweighed;0,4;400;;1
"""


@pytest.fixture
def blend(tmp_path):
    def run(*options, stock=STOCK):
        (tmp_path / "limits.yaml").write_text(LIMITS)
        (tmp_path / "stock.csv").write_text(stock, "utf-8")
        arguments = ["assay", "blend", tmp_path / "stock.csv", "--limits", tmp_path / "limits.yaml", "--grade", "Top"]
        done = CliRunner().invoke(app, list(map(str, [*arguments, *options])), catch_exceptions=False)
        assert done.exit_code == 0
        return json.loads(done.stdout) if "--json" in options else done.stdout

    return run


def test_it_makes_the_most_and_names_what_it_left_out(blend):
    found = blend("--json")
    assert (found["tonnes"], found["parts"]) == (275, {"007": 100, "=B": 125, "C": 50})
    assert found["confirm"] == ["Viscosity"] and [each["binds"] for each in found["limits"]] == [True, False]
    whys = {each["lot"]: each["why"] for each in found["left_out"]}
    assert whys == {"blank": "blank", "over": "unbounded", "fraction": "doubt", "unweighed": "tonnes"}


def test_it_fills_an_order_and_writes_its_table(blend, tmp_path):
    text = blend("--tonnes", 100, "-o", tmp_path / "blend.csv")
    assert "100 t of top, at the least cost." in text and "It costs 6525.00" in text and "Test a trial mix" in text
    rows = read_table(tmp_path / "blend.csv", ["lot"]).rows
    assert [row[:2] for row in rows] == [["007", "50.0"], ["=B", "50.0"], ["blend of top", "100.0"]]
    assert blend("--tonnes", 250, "--least", "good-clay", "--json")["good_tonnes"] == pytest.approx(133.4, abs=0.1)


def test_no_blend_is_an_answer(blend):
    found = blend("--customer", "acme", "--json")
    assert (found["tonnes"], found["parts"]) == (0, {})
    assert "Fe2O3 (at most 0.3) is in the way: the nearest blend has 0.4, and misses by 0.1." in found["reason"]
    assert "hold only 450 t.\nThe most that can be made is 275 t." in blend("--tonnes", 500)


def test_a_model_gives_memberships_and_leaves_no_lot_out(blend, tmp_path):
    rows = [
        f"{grade},{iron + at / 100},{400 + 7 * at}" for grade, iron in (("top", 0.5), ("medium", 1)) for at in range(12)
    ]
    (tmp_path / "graded.csv").write_text("\n".join(["Grade,Fe2O3,Viscosity", *rows]))
    CliRunner().invoke(
        app, ["assay", "train", f"{tmp_path}/graded.csv", "--grade", "Grade", "-o", f"{tmp_path}/m.json"]
    )
    found = blend("--model", tmp_path / "m.json", "--json")
    assert found["tonnes"] == 275 and found["memberships"]["top"] > found["memberships"]["medium"]


@pytest.mark.parametrize(
    ("options", "stock", "message"),
    [
        (["--tonnes", "nan"], STOCK, "An order must be"),
        (["--least", "cost"], STOCK, "--tonnes"),
        (["--least", "cost", "--tonnes", 5], STOCK.replace("Cost", "Other"), "No lot has a cost"),
        ([], STOCK.replace("Tonnes", "Other"), "Add a column called Tonnes"),
        ([], STOCK.replace(";200", ";2x0"), "line 4: column 'Cost"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused(blend, options, stock, message):
    with pytest.raises(InputError, match=message):
        blend(*options, stock=stock)
