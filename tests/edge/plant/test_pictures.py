from datetime import date, timedelta
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from edge.reports.drawing import Drawing, Shapes, Words
from edge.reports.drift import drift_figure
from edge.reports.pages import BLUE
from edge.reports.waveforms import hit_figure
from models.impact.hit import Hit


def test_svg_and_png_put_a_shape_in_the_same_place_and_text_stays_text(tmp_path):
    square = np.array([(0.0, 0), (36, 0), (36, 36), (0, 36)])
    drawing = Drawing(72, 144, [Shapes([square], "#ff0000")], [Words("<b>$x$", 36, 100)])
    svg = ElementTree.fromstring(drawing.svg())
    assert (svg.find(".//{*}path").get("d"), svg.find(".//{*}text").text) == ("M0 0 360 0 360 360 0 360", "<b>$x$")
    drawing.savefig(tmp_path / "a.png", dpi=72)
    assert np.argwhere((imread(tmp_path / "a.png") == (1, 0, 0, 1)).all(axis=2)).max(axis=0).tolist() == [35, 35]


@pytest.mark.parametrize("samples", [np.zeros((2, 500)), np.full((1, 3000), np.nan), np.ones((1, 1))])
def test_a_dead_recording_is_still_drawn(samples):
    assert b"Time, ms" in hit_figure(Hit(samples, 1000.0)).svg()


def test_a_day_with_no_tests_breaks_the_drift_line():
    days = [date(2027, 1, 1) + timedelta(at) for at in range(4)]
    drawing = drift_figure(days, [0.1, None, 0.2, 0.0], [None] * 4, 400)
    assert [len(shapes.outlines) for shapes in drawing.shapes if shapes.colour == BLUE] == [1, 3, 0, 0]
