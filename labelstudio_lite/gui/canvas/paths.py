"""Thousands of outlines as one `QPainterPath`, without a Python call for each point."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PySide6.QtCore import QByteArray, QDataStream
from PySide6.QtGui import QPainterPath

from labelstudio_lite.geometry.arrays import Bools, Floats, Objects
from labelstudio_lite.labels import Kind, Shapes

# How QDataStream lays out a path: a count, the elements, the start of the last subpath, and the fill rule.
_ELEMENT = np.dtype([("is_line", "<i4"), ("xy", "<c16")])  # numpy copies a complex far faster than a pair
_WINDING_FILL = np.array([0, 1], "<i4").tobytes()
CLOSED = [0, 1, 2, 3, 0]
_FAR = 1e7


def path_of(shapes: Shapes, scale: float = 1, offset: ArrayLike = (0, 0), *, for_fill: bool = False) -> QPainterPath:
    """Their outlines, scaled and then moved."""
    drawn = shapes.kind == Kind.POLYGON
    path = lines_path(shapes.corners[~drawn][:, CLOSED] * scale + offset)
    if drawn.any():
        outlines = shapes.outline[drawn]
        path.addPath(polygons_path(shapely.orient_polygons(outlines) if for_fill else outlines, scale, offset))
    return path


def polygons_path(outlines: Objects, scale: float, offset: ArrayLike) -> QPainterPath:
    points, starts = _rings(outlines)
    points = np.add(points * scale, offset)
    cells = np.floor(points) @ (1, _FAR)
    keep = starts | np.roll(starts, -1)
    keep[1:] |= cells[1:] != cells[:-1]  # vertices that share a pixel with the last add nothing
    return _path(points.compress(keep, axis=0), starts[keep])


def lines_path(lines: Floats) -> QPainterPath:
    """From (N, K, 2): N lines through K points each."""
    starts = np.zeros(lines.shape[:2], dtype=bool)
    starts[:, 0] = True
    return _path(lines.reshape(-1, 2), starts.ravel())


def _rings(outlines: Objects) -> tuple[Floats, Bools]:
    plain = (shapely.get_type_id(outlines) == shapely.GeometryType.POLYGON) & (
        shapely.get_num_interior_rings(outlines) == 0
    )
    if not plain.all():
        outlines = np.concatenate([outlines[plain], shapely.get_rings(shapely.get_parts(outlines[~plain]))])
    points, owner = shapely.get_coordinates(outlines, return_index=True)
    return points, np.diff(owner, prepend=-1) != 0


def _path(points: Floats, starts: Bools) -> QPainterPath:
    path, elements = QPainterPath(), np.empty(len(points), _ELEMENT)
    if len(points):
        elements["is_line"] = ~starts
        elements["xy"] = np.ascontiguousarray(points.clip(-_FAR, _FAR)).view(np.complex128).ravel()
        data = QByteArray(len(points).to_bytes(4, "little") + elements.tobytes() + _WINDING_FILL)
        stream = QDataStream(data)
        stream.setByteOrder(QDataStream.ByteOrder.LittleEndian)
        stream >> path
    return path
