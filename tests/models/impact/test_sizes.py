import pytest

from models.errors import InputError
from models.impact.sizes import parse_size, size_text


@pytest.mark.parametrize(
    "text",
    [
        "2750x1480x13.2",
        "2750X1480*13,2",
        " 2750 \N{MULTIPLICATION SIGN} 1480 x 13.20 mm",
        size_text([2750, 1480, 13.2]),
    ],
)
def test_a_size_may_be_typed_in_many_ways(text):
    assert parse_size(text) == (2750, 1480, 13.2)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2750x1480",
        "1x2x3x4",
        "2,750x1,480x1,320",
        "2.750x1480x1320",
        "0x50x50",
        "2.75x1.48x1.32",
        "27500x5x5",
        "nanx5x5",
        "-5x5x5",
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="Give"):
        parse_size(text)
