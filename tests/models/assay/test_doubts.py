import numpy as np
import pytest
from msgspec.structs import replace

from models.assay.grading import grade
from models.assay.training import train
from tests.support.assays import as_samples


def rows_of(count, seed):
    """The first variable sets the grade, the second follows it loosely, and the third has nothing to do with it."""
    rng, level = np.random.default_rng(seed), np.arange(count) % 2
    values = np.column_stack([0.5 + 0.3 * level, 0.2 + 0.04 * level, np.full(count, 12)])
    return values + rng.normal(0, [0.06, 0.03, 0.5], (count, 3)), np.array(["good", "bad"])[level]


@pytest.fixture(scope="module", params=["with ranges", "with neither ranges nor ranks"])
def model(request):
    if request.param == "with ranges":
        return train(as_samples(*rows_of(120, 0)), {})
    found = train(as_samples(*rows_of(120, 0)), {"ranks": False})
    return replace(found, variables=[replace(each, seen=None) for each in found.variables])


def graded(model, values):
    return grade(model, as_samples(np.array(values, float), [""] * len(values)))


def test_a_blank_withholds_the_grade_only_if_it_could_matter(model):
    deciding, idle, most = graded(model, [[np.nan, 0.2, 12], [0.48, 0.2, np.nan], [np.nan, np.nan, 12]])
    assert (deciding.grade, idle.grade, most.grade) == (None, "good", None)
    assert "depends on v0" in deciding.reason


def test_a_grade_given_with_blanks_is_the_grade_of_the_whole_row(model):
    values, _ = rows_of(300, 1)
    blanked = np.where(np.random.default_rng(2).random(values.shape) < 0.3, np.nan, values)
    pairs = [
        (part.grade, whole.nearest)
        for part, whole in zip(graded(model, blanked), graded(model, values), strict=True)
        if part.grade and part.missing and not whole.outside
    ]
    assert len(pairs) > 30
    assert all(part == whole for part, whole in pairs)


@pytest.mark.parametrize("factor", [0.01, 10])
def test_a_column_in_another_unit_is_named(model, factor):
    found = graded(model, rows_of(20, 1)[0] * [1, factor, 1])
    assert all(each.grade is None and "unit of v1" in each.reason for each in found)


def test_a_value_that_training_never_saw_does_not_help(model):
    lenient = replace(model, least_fit=1e-300)
    for row in rows_of(40, 1)[0]:
        true, wrong = graded(lenient, [row, row * [0.01, 1, 1]])
        assert wrong.grade in (None, true.nearest)
        assert "v0" in wrong.outside
