"""Collecting shapes one by one, for the readers that meet them so."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from labelstudio_lite.formats.parsing import BadRow
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Geometry, Ints, Objects
from labelstudio_lite.labels import Kind, Shapes

UNNAMED = "unnamed"
"""The class of a shape whose file gives it none."""


class RowTable:
    """Each method takes the image's number, the class and the geometry, then `score`, `flags` and `attributes`."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, int, str, Sequence[float], Geometry, float, int, Any]] = []

    def box(self, image: int, label: str, xyxy: Sequence[float], **more: Any) -> None:
        (left, right), (top, bottom) = sorted(xyxy[0::2]), sorted(xyxy[1::2])
        self._add(image, Kind.BOX, label, (left, top, right, top, right, bottom, left, bottom), None, **more)

    def sized_box(self, image: int, label: str, xywh: Sequence[float], **more: Any) -> None:
        left, top, width, height = xywh
        if width < 0 or height < 0:
            raise BadRow("the width or the height is negative")
        self.box(image, label, (left, top, left + width, top + height), **more)

    def rotated(self, image: int, label: str, corners: Sequence[float], **more: Any) -> None:
        self._add(image, Kind.ROTATED, label, corners, None, **more)

    def turned(self, image: int, label: str, xywha: Sequence[float], **more: Any) -> None:
        if min(xywha[2:4]) < 0:
            raise BadRow("the width or the height is negative")
        self.rotated(image, label, boxes.corners_from_xywha(xywha).ravel().tolist(), **more)

    def polygon(self, image: int, label: str, outline: Geometry, **more: Any) -> None:
        self._add(image, Kind.POLYGON, label, (0,) * 8, outline, **more)

    def _add(
        self,
        image: int,
        kind: Kind,
        label: str,
        corners: Sequence[float],
        outline: Geometry,
        score: float | None = None,
        flags: int = 0,
        attributes: dict[str, Any] | None = None,
    ) -> None:
        score = np.nan if score is None else score
        # The garbage collector stops following tuples of plain values, but would search lists again and again.
        label, corners = label.strip() or UNNAMED, tuple(corners)
        self._rows.append((image, int(kind), label, corners, outline, score, int(flags), attributes or None))

    def build(self) -> tuple[Shapes, Ints]:
        if not self._rows:
            return Shapes.empty(), np.zeros(0, np.intp)
        images, kind, label, corners, outline, score, flags, attributes = zip(*self._rows, strict=True)
        shapes = Shapes.rotated(corners, label, score=score, flags=flags, attributes=attributes).replace(kind=kind)
        return with_outlines(shapes, np.array(outline, dtype=object)), np.array(images)


def with_outlines(shapes: Shapes, outline: Objects) -> Shapes:
    """The rows that have an outline become polygons."""
    drawn = ~shapely.is_missing(outline)
    if not drawn.any():
        return shapes
    corners = shapes.corners.copy()
    corners[drawn] = Shapes.polygons(outline[drawn], "").corners
    kind = np.where(drawn, Kind.POLYGON, shapes.kind)
    return shapes.replace(kind=kind, corners=corners, outline=outline, stated=shapes.stated)


def polygon_of(coordinates: Sequence[float]) -> Geometry:
    """From x, y, x, y, ..."""
    if len(coordinates) % 2 or len(coordinates) < 6:
        raise BadRow(f"a polygon needs three or more pairs of numbers, and this has {len(coordinates)} numbers")
    return shapely.polygons(np.reshape(coordinates, (-1, 2)))


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> Geometry:
    """A polygon of 64 points, from the centre and the two radii."""
    steps = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    points = np.column_stack([across * np.cos(steps), down * np.sin(steps)])
    return shapely.polygons(points @ boxes.rotation(degrees) + np.array([x, y]))
