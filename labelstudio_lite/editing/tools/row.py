"""Repeating a shape along a row, for car parks and solar farms."""

import numpy as np

from labelstudio_lite.editing import operations, picking
from labelstudio_lite.editing.desk import Outcome, Pointer
from labelstudio_lite.editing.tools.base import Tool
from labelstudio_lite.geometry import boxes
from labelstudio_lite.labels import Shapes

GAP = 1.2
"""The first guess at the spacing, as a multiple of that at which copies would touch."""
MOST = 1000


class RowTool(Tool):
    name, title, key, icon = "row", "Repeat along a row", "L", "view-week-outline"
    draws = False
    _gap = GAP

    def reset(self) -> None:
        super().reset()
        self._shape = Shapes.empty()
        self._offset = np.zeros(2)
        self._touching = 1.0

    @property
    def hint(self) -> str:
        if self.preview:
            return f"{len(self.preview.after)} copies. Shift+wheel for more or fewer."
        return "Drag a shape to the last place in its row, and copies fill the places between."

    def press(self, at: Pointer) -> Outcome:
        self.move(at)
        if self.hover:
            self.pressed, self._shape = at, self.hover.shape
        return None

    def move(self, at: Pointer) -> Outcome:
        if self.pressed is None:
            self.hover = next(iter(picking.hits(self.desk, at.xy)), None)
        elif self.apart(self.pressed.xy, at.xy):
            self._offset = at.xy - self.pressed.xy
            w, h, angle = self._shape.xywha[0, 2:]
            self._touching = (np.abs(self._offset @ boxes.rotation(-angle)) / np.maximum((w, h), 1)).max()
            self._show(round(self._touching / self._gap))
        return None

    def release(self, at: Pointer) -> Outcome:
        self.move(at)
        return self.finish()

    def wheel(self, notches: float) -> Outcome:
        if self.preview is None:
            return super().wheel(notches)
        count = max(1, len(self.preview.after) + int(np.sign(notches)))
        self._gap = self._touching / count  # the next row most likely has the same spacing
        self._show(count)
        return None

    def _show(self, count: int) -> None:
        steps = np.linspace(0, 1, min(max(count, 1), MOST) + 1)[1:]
        copies = Shapes.concat(operations.moved(self._shape, self._offset * step) for step in steps)
        self.preview = self.desk.adding("Repeat along a row", copies)
