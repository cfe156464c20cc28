from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from edge.plant.audit import AuditedTest
from edge.plant.store.records import blocks_from
from edge.plant.store.store import Store
from edge.plant.web.certificate import certificate_page
from edge.reports.pages import BLUE, GREEN, RED
from edge.reports.ring import ring_figure
from models.impact.reasons import Reason
from models.impact.ring import Ring
from tests.support import records

RING = Ring.of(*np.array([[500, 700.0], [10, 30], [20, 40], [30, 20]]))


def test_the_picture_draws_each_level_where_its_scales_say():
    drawing = ring_figure(RING)
    ticks = {words.text: words for words in drawing.words}
    drawn = {shapes.colour: shapes.outlines for shapes in drawing.shapes}  # the upper panel's, which come last
    for points, levels in (drawn[BLUE].mean(axis=1), (10, 30)), (drawn[GREEN], (20, 40)), (drawn[RED], (30, 20)):
        expected = [(ticks[hz].x, ticks[str(db)].y) for hz, db in zip(("500", "700"), levels, strict=True)]
        assert points.ravel() == pytest.approx(np.ravel(expected))
    assert RED not in {shapes.colour for shapes in ring_figure(replace(RING, cracked=None)).shapes}


@pytest.mark.parametrize(("method", "misfit"), [(2, "1.41 % of its ring"), (None, "1.41 % rms")])
def test_the_certificate_says_why(method, misfit, tmp_path):
    result = records.result(
        size_mm=(2940, 1350, 1440),
        wave_speed_m_s=4403.2,
        misfit=0.0141,
        crack_mm=(2020, 840, 540),
        method=method,
        ring=RING,
    )
    limit = Reason("limit", "12 % of the section")
    grader = SimpleNamespace(model=SimpleNamespace(recipe=SimpleNamespace(blind_spots=lambda: [limit])))
    page = certificate_page(
        Store.for_reading(records.fill_store(tmp_path, [result])),
        blocks_from([(1, result)])[0],
        [AuditedTest(result, [], [], grader, None, True, Reason("", ""))],
    )
    for text in ("1440 mm", "4403 m/s", misfit, "x = 2020, y = 840, z = 540", "12 % of the", "measured ring"):
        assert text in page
