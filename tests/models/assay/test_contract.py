import pytest
from msgspec.structs import replace

from models.assay.contract import Contract
from models.assay.limits import read_limits
from models.assay.samples import read_samples
from models.errors import InputError

LIMITS = """grades:
  top:
    Fe2O3: {max: 0.60}
    LOI: {min: 12}
  medium:
    fe2o3:
      Max: 1,1 %
  poor:
    Fe2O3: {max: 2}
"""


def graded(tmp_path, cells, **classified):
    (tmp_path / "limits.yaml").write_text(LIMITS)
    (tmp_path / "lab.csv").write_text(f"Sample,Fe2O3,LOI\nA1,{cells}\n")

    class Classified(Contract):
        def before_limits(self, samples):
            return [replace(super().before_limits(samples)[0], **classified)]

    contract = Classified.read(None, tmp_path / "limits.yaml")
    return contract.grade(read_samples(tmp_path / "lab.csv", contract.variables)[0])[0]


@pytest.mark.parametrize(
    ("cells", "grade"),
    [
        ("0.60,12", "top"),
        ("0.62,12", "medium"),
        ("<0.6,>12", "top"),
        ("<0.7,13", "medium"),
        ("0.5,>10", "medium"),
        ("0.5,<20", "medium"),
        ("0.5,", "medium"),
        ("1.5,13", "poor"),
        ("-0.01,13", "top"),
        ("-9,13", None),
        (">0.1,13", None),
        ("-999,13", None),
        ("<LOD,13", None),
        (",", None),
    ],
)
def test_a_sample_gets_the_best_grade_whose_limits_it_proves(tmp_path, cells, grade):
    assert graded(tmp_path, cells).grade == grade


@pytest.mark.parametrize("grade", ["poor", "unlisted", None])
def test_limits_never_raise_a_grade(tmp_path, grade):
    assert graded(tmp_path, "0.5,13", grade=grade, reason=None if grade else "no grade fits").grade == grade


def test_each_broken_limit_is_named(tmp_path):
    found = graded(tmp_path, "1.2,11", grade="top")
    assert (found.grade, found.broken) == ("poor", {"top": ["Fe2O3", "LOI"], "medium": ["Fe2O3"]})
    assert "LOI 11 is under the min of 12" in found.reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no limits"),
        ("grades: [top]", "with no dash"),
        ("top: {Fe: 0.6}", "Fe of 'top'.*a min or a max"),
        ("top: {Fe: {most: 0.6}}", "unknown field `most`"),
        ("top: {Fe: {max: 0,60}}", "unknown field `60`"),
        ("top: {Fe: {max: low}}", "not a plain number"),
        ("top: {Fe: {min: 2, max: 1}}", "min is over its max"),
        ("tops: {Fe: {max: 1}}", "Did you mean 'top'"),
    ],
)
def test_a_mistake_in_the_limits_is_named(tmp_path, text, message):
    (tmp_path / "limits.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_limits(tmp_path / "limits.yaml", ["top", "poor"])
