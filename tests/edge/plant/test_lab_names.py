"""A variable is the same one whether or not its name carries its unit, from the lab's table to the certificate."""

import pytest

from edge.plant.lab import lab_contract, stored_lots
from edge.plant.lab.certificates import draft
from edge.plant.lab.contracts import LIMITS, keep
from edge.plant.lab.wording import why
from edge.plant.store.assays import add_assay
from edge.plant.store.store import Store
from edge.protocol.assay_results import assay_messages
from models.assay.blending import Order, plan_blend
from models.assay.contract import Contract
from models.assay.lots import grade_lots
from models.assay.samples import read_samples
from models.assay.stock import read_stock
from models.errors import InputError


@pytest.fixture
def files(tmp_path):
    def written(table, limits):
        (tmp_path / "lab.csv").write_text(table)
        (tmp_path / "limits.yaml").write_text(limits)
        return tmp_path / "lab.csv", Contract.read(None, tmp_path / "limits.yaml")

    return written


@pytest.fixture
def stored(tmp_path, files):
    """Gives a store that took in the table before it had the limits."""
    store = Store.for_writing(tmp_path)

    def filled(table, limits):
        samples, _ = read_samples(files(table, limits)[0], [], every_column=True)
        with store.database:
            for message in assay_messages("none", samples, Contract(None, None).grade(samples), samples.variables):
                add_assay(store, "lab", message)
        keep(store, LIMITS, limits.encode())
        return store

    yield filled
    store.close()


def lots_of(table, contract):
    return grade_lots(contract, read_samples(table, contract.variables, limits=contract.limits)[0])


def test_a_name_with_its_unit_is_listed_once_and_one_with_another_unit_stays_apart(files):
    limits = "grades: {a: {Fe2O3: {max: 1}, MnO (ppm): {max: 300}, Cu: {max: 9}}}\nproperties: {Cu: {unit: ppm}}"
    of_model = ["Fe2O3 (%)", "MnO", "Cu (mg/kg)"]
    assert files("", limits)[1].limits.variables(of_model) == [*of_model, "MnO (ppm)"]
    with pytest.raises(InputError, match="Keep one"):
        files("", "a: {Fe2O3: {max: 1}, Fe2O3 (%): {min: 0.1}}")


def test_stored_rows_meet_a_limit_whose_name_has_the_unit(stored):
    limits = "a: {Fe2O3 (%): {max: 0.4}}\nb: {fe2o3: {max: 0.45}}\nc: {Fe2O3: {max: 0.6}}"
    drafted = draft(stored("Sample,Lot,Fe2O3\ns1,L1,0.5\n", limits), "L1", "Buyer")
    assert (drafted.grade, drafted.refusal) == ("c", None)
    assert [line[:3] for line in drafted.lines] == [("Fe2O3", "%", "0.5")]
    assert len(why(drafted.lot, drafted.contract)) == 2


@pytest.mark.parametrize(
    ("header", "cell", "limits"),
    [
        ("Fe2O3 (fraction)", "0.05", "a: {Fe2O3: {max: 0.6}}"),
        ("Cu", "2%", "grades: {a: {Cu: {max: 20}}}\nproperties: {Cu: {unit: ppm}}"),
        ("Cu (%)", "2", "a: {Cu (ppm): {max: 20}}"),
    ],
)
def test_a_stored_value_in_another_unit_proves_no_limit(stored, header, cell, limits):
    store = stored(f"Sample,Lot,{header}\ns1,L1,{cell}\n", limits)
    assert [lot.grade for lot in stored_lots(store, lab_contract(store))] == [None]


def test_a_standard_and_a_repeatability_are_found_under_the_bare_name(files):
    limits = "grades: {a: {Fe2O3 (%): {max: 0.6}}}\nstandards: {STD-1: {Fe2O3: 0.8}}\n"
    limits += "properties: {Fe2O3: {unit: ppm, repeatability: 100}}"
    table, contract = files("Sample,Lot,Tonnes,Fe2O3\ns1,L1,9,0.5\ns2,L1,9,0.5\nSTD-1,,,0.4\n", limits)
    assert "in doubt" in lots_of(table, contract)[0].reason
    assert plan_blend(contract, read_stock(table, contract, "a"), Order("a")).targets[0].margin == pytest.approx(0.02)


def test_a_blend_does_not_guess_which_assay_is_the_retest(files):
    text = "Sample,Lot,Date,Tonnes,Fe2O3\ns1,L1,03/04/2027,9,0.9\ns1,L1,02/04/2027,9,0.5\n"
    with pytest.raises(InputError, match="day-first"):
        read_stock(*files(text, "a: {Fe2O3: {max: 0.6}}"), "a")


@pytest.mark.parametrize(("last", "shown"), [(0.7, "0.6333"), (0.6001, "0.60003")])
def test_a_mean_is_short_but_never_rounded_across_its_limit(files, last, shown):
    text = f"Sample,Lot,Fe2O3\ns1,L1,0.6\ns2,L1,0.6\ns3,L1,{last}\n"
    assert f"mean {shown} is over" in lots_of(*files(text, "a: {Fe2O3: {max: 0.6, by: mean}}"))[0].reason
