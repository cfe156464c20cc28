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
        "2,44,0x1480x1320",
        "2440 kg x 1480 x 1320",
        "2.44 m x 1480 x 1320",
        "2.44 m x 1.48 x 132 cm",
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


@pytest.mark.parametrize(
    "text",
    [
        "2,440.0 x 980.0 x 1,200.0",
        "2.440,0x980x1.200,0",
        "2 440 x 980 x 1\N{NARROW NO-BREAK SPACE}200",
        "2,440x980x1,200",
        "2.440x980x1200",
        "2440 mm x 98 cm x 1,2 m",
        "244x98x120cm",
        "2,44 x 0,98 x 1,2 Metros",
        "2.440 x .98 x 1.200 m",
        "244.000x98.000x120.000 cm",
    ],
)
def test_thousands_and_units_are_read(text):
    assert parse_size(text) == (2440, 980, 1200)


def test_a_mark_that_makes_two_possible_pieces_is_settled_by_another_side_or_named():
    assert parse_size("200x25.4x3.175") == (200, 25.4, 3.175)
    assert parse_size("200x25.4x3,175") == (200, 25.4, 3175)
    with pytest.raises(InputError, match=r"'3\.175' could be thousands or decimals"):
        parse_size("200x25x3.175")
    assert parse_size("200x25x3.1750") == (200, 25, 3.175)
