"""A rotated box in one stroke from tail to nose, or by three clicks along an edge and across."""

import numpy as np

from labelstudio_lite.editing import operations
from labelstudio_lite.editing.desk import Outcome, Pointer, Proposal
from labelstudio_lite.editing.handles import Handles, handles_of
from labelstudio_lite.editing.tools.base import Tool
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Kind, Shapes

CAR_SHAPE = 0.45
"""Width over length, for the first box of a class."""


class RotatedTool(Tool):
    name, title, key, icon = "rotated", "Rotated box", "O", "rhombus-outline"

    def reset(self) -> None:
        super().reset()
        self._clicks: list[Floats] = []
        self._last: Pointer | None = None

    @property
    def hint(self) -> str:
        if self._clicks:
            return ("Click the other end of this edge.", "Click on the opposite edge.")[len(self._clicks) - 1]
        if self.pressed:
            return "Shift+wheel sets the width. Shift keeps to steps of 15°."
        return "Drag from tail to nose, or click along an edge. Shift+wheel sets the width."

    def handles(self) -> Handles | None:
        """Only for the width: any others would be in the way of the next stroke."""
        if len(self.desk.selection.ids) != 1 or (self.busy and not self.grip):
            return None
        shape = self.preview.after if self.preview else self.desk.selected
        return handles_of(shape, self.desk.scale, only_width=True) if shape.kind.tolist() == [Kind.ROTATED] else None

    def press(self, at: Pointer) -> Outcome:
        self.move(at)
        self.held = self.desk.selected if self.grip else None
        return super().press(at)

    def move(self, at: Pointer) -> Outcome:
        self._last = at
        if len(self._clicks) == 2:
            self._show_across(at)
        elif self._clicks:
            self.guide = np.array([self._clicks[0], _aimed(self._clicks[0], at)])
        elif self.pressed is None:
            handles = self.handles()
            self.grip = handles.grip_at(at.xy, self.desk.scale) if handles else None
        elif self.preview or self.apart(self.pressed.xy, at.xy):
            self._show_stroke(self.pressed, at)
        return None

    def release(self, at: Pointer) -> Outcome:
        if self.pressed is None:
            return None
        self.move(at)
        self.pressed = self.held = None
        if self.preview:
            too_small = self.preview.after.xywha[0, 2:4].min() < min(1, self.desk.reach(2))
            outcome = self.finish()
            return None if too_small else outcome
        if not self._clicks:
            self.grip, self._clicks = None, [at.xy]
        elif self.apart(self._clicks[0], at.xy):
            self._clicks.append(_aimed(self._clicks[0], at))
        return self.move(at)

    def wheel(self, notches: float) -> Outcome:
        if self.preview is None or self.grip or self._clicks:
            return super().wheel(notches)
        width = self.preview.after.xywha[0, 3] + self.desk.reach(2) * notches
        self.desk.widths[self.desk.label] = max(width, operations.MIN_SIDE)
        return self.move(self._last) if self._last else None

    def _show_stroke(self, start: Pointer, at: Pointer) -> None:
        if self.grip:
            self.preview = Proposal("Resize", self.desk.selection.layer, self.grip.shape, self.grip.dragged(start, at))
            return
        nose = _aimed(start.xy, at)
        length, angle = _polar(nose - start.xy)
        self._show(*(start.xy + nose) / 2, length, self._width() or CAR_SHAPE * length, angle)

    def _show_across(self, at: Pointer) -> None:
        tail, nose = self._clicks
        length, angle = _polar(nose - tail)
        across = boxes.rotation(angle)[1]
        depth = (at.xy - tail) @ across
        self.guide = None
        self._show(*(tail + nose + across * depth) / 2, length, abs(depth), angle)

    def _show(self, *xywha: float) -> None:
        shape = Shapes.rotated(boxes.corners_from_xywha(xywha), self.desk.label)
        self.preview = self.desk.adding("Draw rotated box", shape)

    def _width(self) -> float | None:
        """The class's last width, or else that of its latest box on this image."""
        desk = self.desk
        if desk.label not in desk.widths:
            shown = desk.shown.get(desk.target, Shapes.empty())
            if len(alike := shown[(shown.kind == Kind.ROTATED) & (shown.label == desk.label)]):
                desk.widths[desk.label] = alike[-1].xywha[0, 2:4].min()
        return desk.widths.get(desk.label)


def _polar(vector: Floats) -> tuple[float, float]:
    return float(np.hypot(*vector)), float(np.degrees(np.arctan2(vector[1], vector[0])))


def _aimed(start: Floats, at: Pointer) -> Floats:
    if not at.shift:
        return at.xy
    length, angle = _polar(at.xy - start)
    return start + length * boxes.rotation(operations.snapped(angle))[0]
