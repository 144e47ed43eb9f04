"""The grips of one selected shape, and what dragging each does."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from labelstudio_lite.editing import operations
from labelstudio_lite.editing.desk import Pointer
from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Kind, Shapes

# In screen pixels.
GRIP = 7
SMALL = 36
"""Grips move off a shape that is narrower than this, so that they hide none of it."""
STALK = 24

CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))
ENDS, FLANKS = ((-1, 0), (1, 0)), ((0, -1), (0, 1))


@dataclass(frozen=True, eq=False)
class Handles:
    shape: Shapes
    points: Floats
    """Where the sides, corners or vertices are gripped."""
    sides: tuple[tuple[int, int], ...] = ()
    """For a box, the direction in which each grip stretches it, along and across its heading."""
    stalk: Floats | None = None
    """From the middle of the front to the rotation grip."""

    def grip_at(self, point: Floats, scale: float) -> "Grip | None":
        if self.stalk is not None and np.hypot(*(self.stalk[1] - point)) * scale <= GRIP:
            return Grip(self.shape, "turn")
        if not len(self.points):
            return None
        distances = np.hypot(*(self.points - point).T) * scale
        nearest = int(distances.argmin())
        if not self.sides:
            return Grip(self.shape, "vertex", nearest) if distances[nearest] <= GRIP else self._edge_at(point, scale)
        inside_small = self.shape.xywha[0, 2:4].min() * scale < SMALL and self.shape.geometry[0].intersects(
            shapely.Point(point)
        )
        return (
            Grip(self.shape, "side", side=self.sides[nearest])
            if distances[nearest] <= GRIP and not inside_small
            else None
        )

    def _edge_at(self, point: Floats, scale: float) -> "Grip | None":
        rings = [ring for part in polygons.rings(self.shape.outline[0]) for ring in part]
        edges = np.stack([self.points, np.concatenate([np.roll(ring, -1, axis=0) for ring in rings])], axis=1)
        distances = shapely.distance(shapely.linestrings(edges), shapely.Point(point)) * scale
        return Grip(self.shape, "edge", int(distances.argmin())) if distances.min() <= GRIP / 2 else None


def handles_of(shape: Shapes, scale: float, *, only_width: bool = False) -> Handles:
    if shape.kind[0] == Kind.POLYGON:
        return _polygon_handles(shape, scale)
    x, y, w, h, angle = shape.xywha[0]
    small = min(w, h) * scale < SMALL
    sides: tuple[tuple[int, int], ...] = FLANKS
    if not only_width:
        sides = CORNERS + (ENDS if h * scale > 16 else ()) + (FLANKS if w * scale > 16 else ())
    half, turn = np.array([w, h]) / 2, boxes.rotation(angle)
    points = (np.array(sides) * (half + small * 5 / scale)) @ turn + (x, y)
    if not small and not only_width:
        points[:4] = shape.corners[0] if boxes.signed_area(shape.corners)[0] > 0 else points[:4]
    stalk = np.array([[half[0], 0], [half[0] + STALK / scale, 0]]) @ turn + (x, y)
    return Handles(shape, points, sides, None if only_width else stalk)


def _polygon_handles(shape: Shapes, scale: float) -> Handles:
    left, top, right, bottom = shape.bounds[0]
    stalk = np.array([[right, (top + bottom) / 2], [right + STALK / scale, (top + bottom) / 2]])
    if max(right - left, bottom - top) * scale < SMALL:
        return Handles(shape, np.empty((0, 2)), stalk=stalk)
    points = np.concatenate([ring for part in polygons.rings(shape.outline[0]) for ring in part])
    return Handles(shape, points, stalk=stalk)


@dataclass(frozen=True, eq=False)
class Grip:
    shape: Shapes
    action: Literal["side", "turn", "vertex", "edge"]
    vertex: int = 0
    """Counted through all rings. For an edge, the vertex at which it starts."""
    side: tuple[int, int] = (0, 0)

    @property
    def title(self) -> str:
        return {"side": "Resize", "turn": "Turn", "vertex": "Move vertex", "edge": "Add vertex"}[self.action]

    def dragged(self, start: Pointer, now: Pointer) -> Shapes:
        if self.action == "side":
            return self._resized(now.xy - start.xy)
        if self.action == "turn":
            return self._turned(start, now)
        parts, part, ring, index = self._locate()
        if self.action == "edge":
            parts[part][ring] = np.insert(parts[part][ring], index + 1, now.xy, axis=0)
        else:
            parts[part][ring][index] += now.xy - start.xy
        return operations.with_outlines(self.shape, polygons.from_rings(parts))

    def without_vertex(self) -> Shapes:
        """A hole or a part goes with its third last vertex. The last triangle stays."""
        parts, part, ring, index = self._locate()
        if len(parts[part][ring]) > 3:
            parts[part][ring] = np.delete(parts[part][ring], index, axis=0)
        elif ring:
            del parts[part][ring]
        elif len(parts) > 1:
            del parts[part]
        else:
            return self.shape
        return operations.with_outlines(self.shape, polygons.from_rings(parts))

    def _resized(self, shift: Floats) -> Shapes:
        """A stretch along the box's own axes that leaves the opposite side, or corner, still."""
        x, y, w, h, angle = self.shape.xywha[0]
        turn, side, size = boxes.rotation(angle), np.array(self.side), np.array([w, h])
        new_size = np.where(side, np.maximum(size + side * (shift @ turn.T), operations.MIN_SIDE), size)
        anchor = (-side * size / 2) @ turn + (x, y)
        if size.min() < 1e-6:
            return operations.placed(self.shape, np.array([*(anchor + (side * new_size / 2) @ turn), *new_size, angle]))
        matrix = turn.T @ np.diag(new_size / size) @ turn
        return self.shape.transformed(matrix, anchor - anchor @ matrix)

    def _turned(self, start: Pointer, now: Pointer) -> Shapes:
        centre = self.shape.corners[0].mean(axis=0)
        first, last = (np.degrees(np.arctan2(*(pointer.xy - centre)[::-1])) for pointer in (start, now))
        degrees = last - first
        if now.shift:
            angle = 0 if self.shape.kind[0] == Kind.POLYGON else self.shape.xywha[0, 4]
            degrees = operations.snapped(angle + degrees) - angle
        return operations.turned(self.shape, degrees)

    def _locate(self) -> tuple[list[list[Floats]], int, int, int]:
        parts, index = polygons.rings(self.shape.outline[0]), self.vertex
        for part, rings in enumerate(parts):
            for ring, points in enumerate(rings):
                if index < len(points):
                    return parts, part, ring, index
                index -= len(points)
        raise IndexError(self.vertex)
