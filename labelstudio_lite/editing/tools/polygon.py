"""Outlines by clicks, by tracing freehand, or along the picture's edges."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

import numpy as np
import shapely

from labelstudio_lite.editing import operations
from labelstudio_lite.editing.desk import Outcome, Pointer, Proposal
from labelstudio_lite.editing.tools.base import Tool
from labelstudio_lite.geometry import polygons
from labelstudio_lite.geometry.arrays import Floats, Objects
from labelstudio_lite.labels import Shapes

if TYPE_CHECKING:
    from labelstudio_lite.editing.magnet import Magnet

# In screen pixels.
CLOSE = 8
TRACE = 6
SMOOTH = 0.8


class PolygonTool(Tool):
    name, title, key, icon = "polygon", "Polygon", "P", "vector-polygon"

    def reset(self) -> None:
        super().reset()
        self._steps: list[Floats] = []
        """The points that each click or stroke added."""
        self._stroke: list[Floats] = []
        self._magnet: Magnet | None = None

    @property
    def hint(self) -> str:
        if self._steps:
            return "Enter, a double click or the first point closes it. Backspace takes a point back."
        magnet = "Magnetic: the line follows edges (M)." if self.desk.magnetic else "M follows edges."
        return f"Click the corners, or hold and trace. {magnet}"

    def press(self, at: Pointer) -> Outcome:
        if self._closes(at.xy):
            return self.confirm()
        self.pressed, point = at, self.desk.inside(at.xy)
        if self.desk.magnetic:
            from labelstudio_lite.editing.magnet import nearest_corner

            point = nearest_corner(self.desk, point)
        if not self._steps or self.apart(self._steps[-1][-1], point, 1):
            self._add(self._path_to(point))
        return self.move(at)

    def move(self, at: Pointer) -> Outcome:
        point = self.desk.inside(at.xy)
        if self.pressed and (self._stroke or self.apart(self.pressed.xy, at.xy, TRACE)):
            self._stroke.append(point)
        if self._steps:
            self.guide = np.vstack([*self._steps, *(self._stroke or [self._path_to(point)])])
        return None

    def release(self, at: Pointer) -> Outcome:
        self.move(at)
        stroke, self._stroke, self.pressed = self._stroke, [], None
        if not stroke:
            return None
        self._add(self._smoothed(np.array([self._steps[-1][-1], *stroke]))[1:])
        if self.apart(self._steps[0][0], at.xy, 2 * CLOSE):
            return self.move(at)
        return self.confirm()

    def double_click(self, at: Pointer) -> Outcome:
        return self.confirm() if self._count() >= 3 else self.press(at)

    def confirm(self) -> Outcome:
        if self._count() < 3:
            return None
        outline = polygons.as_array(shapely.Polygon(np.vstack([*self._steps, self._path_to(self._steps[0][0])[:-1]])))
        self.reset()
        return self.closed(outline) if polygons.repaired(outline)[0].area > 0 else None

    def back(self) -> None:
        guide, steps = self.guide, self._steps[:-1]
        self.reset()
        self._steps = steps
        if steps and guide is not None:
            self.move(Pointer(*guide[-1]))

    def set_aside(self) -> Self | None:
        kept = type(self)(self.desk)
        kept._steps = [*self._steps, *([self._smoothed(np.array(self._stroke))] if len(self._stroke) > 1 else [])]
        if kept._count() < 2:
            return None
        kept.guide = np.vstack(kept._steps)
        return kept

    def closed(self, outline: Objects) -> Outcome:
        return self.desk.adding("Draw polygon", Shapes.polygons(outline, self.desk.label))

    def _count(self) -> int:
        return sum(map(len, self._steps))

    def _closes(self, point: Floats) -> bool:
        return self._count() >= 3 and not self.apart(self._steps[0][0], point, CLOSE)

    def _add(self, points: Floats) -> None:
        self._steps.append(points)
        self._magnet = None

    def _path_to(self, point: Floats) -> Floats:
        """The points after the last one, up to and including this one."""
        if not (self.desk.magnetic and self._steps):
            return point[None]
        from labelstudio_lite.editing.magnet import Magnet

        self._magnet = self._magnet or Magnet(self.desk, self._steps[-1][-1])
        return self._smoothed(self._magnet.path_to(point), least=SMOOTH)[1:]

    def _smoothed(self, points: Floats, least: float = 0) -> Floats:
        return shapely.get_coordinates(shapely.LineString(points).simplify(max(self.desk.reach(SMOOTH), least)))


class HoleTool(PolygonTool):
    name, title, key, icon = "hole", "Cut a hole", "Shift+P", "vector-difference-ba"

    @property
    def hint(self) -> str:
        return super().hint if self.busy else "Outline the part to cut out of a shape."

    def closed(self, outline: Objects) -> Outcome:
        """Cuts the selected shape, or else the smallest one that the outline overlaps."""
        desk, cutter = self.desk, polygons.repaired(outline)
        shown = desk.unlocked(desk.target, desk.shown.get(desk.target, Shapes.empty()))
        for layer, shapes in ((desk.selection.layer, desk.selected), (desk.target, shown)):
            near = shapes[shapes.within(cutter[0].bounds)]
            solid = polygons.repaired(near.geometry)
            crossed = near[shapely.intersects(solid, cutter) & ~shapely.covers(cutter, solid)]
            if len(crossed):
                shape = crossed[int(crossed.area.argmin())]
                return Proposal("Cut a hole", layer, shape, operations.cut(shape, cutter))
        return None
