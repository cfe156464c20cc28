"""A block's six faces laid flat, each as it is seen from outside, with the crack and the lines to chalk."""

from dataclasses import dataclass

import numpy as np

from edge.reports.block_scene import Scene
from edge.reports.drawing import Drawing, Shapes, Words
from edge.reports.language import _
from edge.reports.pages import BLUE, GREEN, GREY, RED
from edge.reports.sides import BACK, BOTTOM, FRONT, LEFT, MARKED_CORNER, RIGHT, TOP, Side
from models.documents import Floats
from models.impact.found_crack import FoundCrack

WIDTH_PT, MAX_HEIGHT_PT = 520, 580  # leaves room on A4 for the heading and the list of cuts
GAP_PT, EDGE_PT, LINE_PT, LABEL_PT = 48, 22, 10, 34
STONE, KEPT, TRUTH, INK = "#f1efea", "#dcefe3", "#8e24aa", "black"
# The sides that lie to the right of each face and below it, as it is drawn.
_RIGHT_AND_DOWN = {
    TOP: (RIGHT, FRONT),
    LEFT: (FRONT, BOTTOM),
    FRONT: (RIGHT, BOTTOM),
    RIGHT: (BACK, BOTTOM),
    BOTTOM: (RIGHT, BACK),
    BACK: (LEFT, BOTTOM),
}
_COLUMN_AND_ROW = {TOP: (1, 0), LEFT: (0, 1), FRONT: (1, 1), RIGHT: (2, 1), BOTTOM: (1, 2), BACK: (1, 3)}
_CIRCLE = np.stack([np.cos(turns := np.linspace(0, 2 * np.pi, 20)), np.sin(turns)], axis=1)


@dataclass(frozen=True)
class Face:
    """Where one side lies on the sheet. `scale` is in points a millimetre."""

    side: Side
    size_mm: Floats
    middle_pt: Floats
    scale: float

    @property
    def directions(self) -> Floats:
        return np.array([each.sign * np.eye(3)[each.axis] for each in _RIGHT_AND_DOWN[self.side]])

    @property
    def half_pt(self) -> Floats:
        return self.scale * np.abs(self.directions) @ self.size_mm / 2

    def flat(self, points_mm: Floats) -> Floats:
        return self.middle_pt + self.scale * (points_mm - self.size_mm / 2) @ self.directions.T


def unfolded_faces(scene: Scene, truth: FoundCrack | None = None) -> Drawing:
    """The saw sheet's drawing. `truth` is a second crack, drawn in purple, to compare with the one that was found."""
    length, width, height = size_mm = np.array(scene.shape.size_mm, float)
    spans_mm = np.array([width, length, width]), np.array([width, height, width, height])
    scale = min(
        (WIDTH_PT - 2 * GAP_PT - 2 * EDGE_PT) / spans_mm[0].sum(), (MAX_HEIGHT_PT - 4 * GAP_PT) / spans_mm[1].sum()
    )
    columns, rows = (np.cumsum(scale * each + GAP_PT) - scale * each / 2 for each in spans_mm)
    columns, rows = columns - columns[1] + WIDTH_PT / 2, rows - GAP_PT / 3
    drawing = Drawing(WIDTH_PT, round(rows[-1] + scale * height / 2 + GAP_PT / 2))
    for side, (column, row) in _COLUMN_AND_ROW.items():
        face = Face(side, size_mm, np.array([columns[column], rows[row]]), scale)
        _draw_stone(drawing, scene, face)
        for crack, colour in [*((each, RED) for each in scene.cracks), *([(truth, TRUTH)] if truth else [])]:
            if trace_mm := scene.trace_mm(side, crack):
                drawing.shapes.append(Shapes([face.flat(line) for line in trace_mm], colour, 2.2))
            else:
                outline_mm = np.array([*crack.outline_mm, crack.outline_mm[0]])
                drawing.shapes.append(Shapes([face.flat(outline_mm)], colour, 0.7, is_dashed=True))
        _draw_cuts(drawing, scene, face)
    return drawing


def _draw_stone(drawing: Drawing, scene: Scene, face: Face) -> None:
    rim, (x, y), (half_width, half_height) = face.flat(scene.rim_mm(face.side)), face.middle_pt, face.half_pt
    drawing.shapes.append(Shapes([rim], STONE))
    for reach_mm in map(scene.reach_mm, scene.kept):
        if np.isinf(reach_mm[int(face.side.is_far), face.side.axis]):
            drawing.shapes.append(Shapes([face.flat(scene.rim_mm(face.side).clip(*reach_mm))], KEPT))
    drawing.shapes.append(Shapes([rim], INK, 0.8))
    drawing.words.append(Words(face.side.name.upper(), x, y - half_height - 2.1 * LINE_PT))
    if face.side == BACK:  # it is drawn upright, as a person sees it, so its ends change places
        for end, way in ((RIGHT, -1), (LEFT, 1)):
            drawing.words.append(Words(end.name, x + way * (half_width + 3 * LINE_PT), y, is_turned=True, colour=GREY))
    if not face.side.is_far:
        drawing.shapes.append(Shapes([face.flat(scene.corner_mm) + 4 * _CIRCLE], GREEN))
    if face.side == BOTTOM:  # the sheet is empty to its left, beyond the cuts' distances
        corner_x, corner_y = face.flat(scene.corner_mm)
        drawing.words.append(Words(_(MARKED_CORNER), corner_x - 2 * LINE_PT, corner_y, "end", colour=GREEN))


def _draw_cuts(drawing: Drawing, scene: Scene, face: Face) -> None:
    """Each line bears its number, and has its distance beyond the end that is nearer an edge."""
    taken: list[Floats] = []
    for number, cut in enumerate(scene.cuts, 1):
        if not (lines := [face.flat(line) for line in scene.chalk_mm(face.side, cut)]):
            continue
        at_pt, along = np.concatenate(lines).mean(axis=0), int(cut.axis == _RIGHT_AND_DOWN[face.side][0].axis)
        badge = [at_pt + 5.5 * _CIRCLE]
        drawing.shapes += [Shapes(lines, BLUE, 1.4), Shapes(badge, BLUE)]
        drawing.words.append(Words(str(number), at_pt[0], at_pt[1], colour="white"))
        step_pt = -LINE_PT if at_pt[along] < face.middle_pt[along] - LINE_PT / 2 else LINE_PT
        at_pt[along] = face.middle_pt[along] + np.sign(step_pt) * face.half_pt[along] + step_pt
        while any(each[along] == at_pt[along] and np.linalg.norm(each - at_pt) < LABEL_PT for each in taken):
            at_pt[along] += step_pt
        taken.append(at_pt)
        text = f"{scene.from_edge_cm(Side(cut.axis, False), cut)} cm"
        drawing.words.append(Words(text, at_pt[0], at_pt[1], is_turned=not along, colour=BLUE))
