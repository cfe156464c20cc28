import pytest

from edge.pretend.station import split_id_and_size
from models.errors import InputError

SIZE_MM = 2440, 1480, 1320


@pytest.mark.parametrize("specimen", ["B1", "B 7", "box 2", ""])
@pytest.mark.parametrize("size", ["244 x 148 x 132 cm", "2440x1480x1320", "2,44 m × 1,48 m × 1,32 m", ""])
def test_a_pretend_rig_tells_the_id_from_the_size(specimen, size):
    assert split_id_and_size(f"{specimen} {size}".strip()) == (specimen, SIZE_MM if size else None)


def test_a_size_in_the_wrong_unit_is_refused_and_never_joins_the_id():
    with pytest.raises(InputError, match="looks like metres"):
        split_id_and_size("B1 2.44 x 1.48 x 1.32")
