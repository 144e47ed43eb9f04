"""Thousands of outlines as one `QPainterPath`, without a Python call for each point."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from PySide6.QtCore import QByteArray, QDataStream
from PySide6.QtGui import QPainterPath

from labelstudio_lite.geometry.arrays import Bools, Floats, Objects
from labelstudio_lite.labels import Kind, Shapes

# How QDataStream lays out a path: a count, the elements, the start of the last subpath, and the fill rule.
_ELEMENT = np.dtype([("is_line", "<i4"), ("xy", "<f8", 2)])
_WINDING_FILL = np.array([0, 1], "<i4").tobytes()
_CLOSED = [0, 1, 2, 3, 0]
_FAR = 1e6


def path_of(shapes: Shapes, scale: float = 1, offset: ArrayLike = (0, 0), *, for_fill: bool = False) -> QPainterPath:
    """Their outlines, scaled and then moved."""
    return outline_path(shapes.corners, shapes.outline, shapes.kind == Kind.POLYGON, scale, offset, for_fill=for_fill)


def outline_path(
    corners: Floats, outlines: Objects, drawn: Bools, scale: float, offset: ArrayLike, *, for_fill: bool = False
) -> QPainterPath:
    """As `path_of`, from the columns that it needs."""
    if not drawn.any():
        return lines_path(corners[:, _CLOSED] * scale + offset)
    points, starts = _rings(shapely.orient_polygons(outlines[drawn]) if for_fill else outlines[drawn])
    points = points * scale + offset
    cells = np.floor(points)
    keep = starts | np.roll(starts, -1)
    keep[1:] |= (cells[1:] != cells[:-1]).any(axis=1)  # vertices that share a pixel with the last add nothing
    path = _path(points[keep], starts[keep])
    if not drawn.all():
        path.addPath(lines_path(corners[~drawn][:, _CLOSED] * scale + offset))
    return path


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
        elements["is_line"], elements["xy"] = ~starts, points.clip(-_FAR, _FAR)
        data = QByteArray(len(points).to_bytes(4, "little") + elements.tobytes() + _WINDING_FILL)
        stream = QDataStream(data)
        stream.setByteOrder(QDataStream.ByteOrder.LittleEndian)
        stream >> path
    return path
