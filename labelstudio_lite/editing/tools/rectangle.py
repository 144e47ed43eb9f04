"""Tools that span an upright rectangle, by a drag or by two clicks."""

import numpy as np

from labelstudio_lite.editing.desk import DoneAreas, Outcome, Pointer
from labelstudio_lite.editing.tools.base import Tool, outline_of
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Shapes


class RectangleTool(Tool):
    def press(self, at: Pointer) -> Outcome:
        self.pressed = self.pressed or at
        return self.move(at)

    def move(self, at: Pointer) -> Outcome:
        if self.pressed:
            self.show(self.desk.inside(self.pressed.xy), self.desk.inside(at.xy))
        return None

    def release(self, at: Pointer) -> Outcome:
        if self.pressed is None:
            return None
        if not self.apart(self.pressed.xy, at.xy):
            return self.clicked(at)
        ends = self.desk.inside(np.array([self.pressed.xy, at.xy]))
        self.reset()
        low, high = ends.min(axis=0), ends.max(axis=0)
        return self.spanned(low, high) if (high - low).min() >= min(1, self.desk.reach(2)) else None

    def show(self, first: Floats, second: Floats) -> None:
        raise NotImplementedError

    def spanned(self, low: Floats, high: Floats) -> Outcome:
        raise NotImplementedError

    def clicked(self, at: Pointer) -> Outcome:
        """The first of two clicks."""
        return None


class BoxTool(RectangleTool):
    name, title, key, icon = "box", "Box", "R", "square-outline"

    @property
    def hint(self) -> str:
        return "Go to the opposite corner. Esc cancels." if self.busy else "Drag from corner to corner to draw a box."

    def show(self, first: Floats, second: Floats) -> None:
        self.preview = self.desk.adding("Draw box", Shapes.boxes([*first, *second], self.desk.label))

    def spanned(self, low: Floats, high: Floats) -> Outcome:
        self.show(low, high)
        return self.finish()


class AreaTool(RectangleTool):
    name, title, key, icon = "area", "Mark an area done", "Shift+F", "checkbox-marked-outline"

    @property
    def hint(self) -> str:
        return "Drag round a part in which every object is labelled. Click a marked area to remove it."

    def show(self, first: Floats, second: Floats) -> None:
        self.guide = outline_of(first, second)

    def spanned(self, low: Floats, high: Floats) -> Outcome:
        return DoneAreas((*self.desk.done_areas, (float(low[0]), float(low[1]), float(high[0]), float(high[1]))))

    def clicked(self, at: Pointer) -> Outcome:
        rest = tuple(a for a in self.desk.done_areas if not (a[0] <= at.x <= a[2] and a[1] <= at.y <= a[3]))
        if rest == self.desk.done_areas:
            return None
        self.reset()
        return DoneAreas(rest)
