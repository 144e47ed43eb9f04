"""Changes to whole shapes. Each takes a table and gives the changed one."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.geometry.arrays import Floats, Objects
from labelstudio_lite.labels import Flag, Kind, Shapes

ANGLE_STEP = 15
MIN_SIDE = 1.0


def moved(shapes: Shapes, offset: ArrayLike) -> Shapes:
    return shapes.transformed(offset=offset)


def turned(shapes: Shapes, degrees: float) -> Shapes:
    """Each about its own centre, clockwise. Upright boxes become rotated boxes."""
    matrix, centres = boxes.rotation(degrees), shapes.corners.mean(axis=1)
    drawn = shapes.kind == Kind.POLYGON
    corners = (shapes.corners - centres[:, None]) @ matrix + centres[:, None]
    result = shapes.replace(kind=np.maximum(shapes.kind, Kind.ROTATED), corners=corners)
    if not drawn.any():
        return result
    outlines = shapes.outline[drawn]
    # A mean of the vertices, unlike the middle of the bounds, stays put, so turning back restores the shape.
    points, owner = shapely.get_coordinates(outlines, return_index=True)
    sums = np.column_stack([np.bincount(owner, axis) for axis in points.T])
    pivots = (sums / np.maximum(np.bincount(owner), 1)[:, None])[owner]
    outlines = shapely.set_coordinates(outlines, (points - pivots) @ matrix + pivots)
    return Shapes.concat([result[~drawn], with_outlines(shapes[drawn], outlines)]).by_id()


def heading_turned(shapes: Shapes, quarters: int) -> Shapes:
    """The same rotated boxes with another side as their front: 2 flips the heading."""
    rotated = (shapes.kind == Kind.ROTATED)[:, None, None]
    return shapes.replace(corners=np.where(rotated, np.roll(shapes.corners, -quarters, axis=1), shapes.corners))


def widened(shapes: Shapes, amount: float) -> Shapes:
    """Rotated boxes made wider across their heading, about their centre line."""
    rotated = shapes.kind == Kind.ROTATED
    xywha = shapes[rotated].xywha
    xywha[:, 3] = np.maximum(xywha[:, 3] + amount, MIN_SIDE)
    corners = shapes.corners.copy()
    corners[rotated] = boxes.corners_from_xywha(xywha)
    return shapes.replace(corners=corners) if rotated.any() else shapes


def placed(shape: Shapes, xywha: Floats) -> Shapes:
    """One shape, moved, stretched and turned so that its (x, y, w, h, θ) are these."""
    if shape.kind[0] == Kind.BOX or (shape.kind[0] == Kind.ROTATED and shape.area[0] < 1e-6):
        kind = Kind.BOX if shape.kind[0] == Kind.BOX and xywha[4] == 0 else Kind.ROTATED
        return shape.replace(kind=kind, corners=boxes.corners_from_xywha(xywha))
    old = shape.xywha[0]
    axes = boxes.rotation(old[4])
    if shape.kind[0] == Kind.ROTATED:  # its own second axis, so that a skewed quadrilateral keeps its skew
        a, b, c, d = shape.corners[0]
        axes = np.array([axes[0], (d - a + c - b) / (2 * old[3])])
    stretch = np.diag(xywha[2:4] / np.maximum(old[2:4], 1e-9))
    matrix = np.linalg.pinv(axes) @ stretch @ axes @ boxes.rotation(xywha[4] - old[4])
    return shape.transformed(matrix, xywha[:2] - old[:2] @ matrix)


def with_flag(shapes: Shapes, flag: Flag, on: bool) -> Shapes:
    return shapes.replace(flags=(shapes.flags | int(flag)) ^ (0 if on else int(flag)))


def with_outlines(shapes: Shapes, outlines: object) -> Shapes:
    """The same rows as polygons with this geometry."""
    new = Shapes.polygons(outlines, "")
    return shapes.replace(kind=Kind.POLYGON, outline=new.outline, corners=new.corners)


def merged(shapes: Shapes) -> Shapes:
    """One polygon that covers them all, with the first one's class."""
    union = shapely.union_all(polygons.repaired(shapes.geometry))
    return shapes if len(shapes) < 2 or union.is_empty else with_outlines(shapes[0], union)


def simplified(shapes: Shapes, tolerance: float) -> Shapes:
    """Polygons with fewer vertices, no further than `tolerance` from their old outline."""
    drawn = shapes.kind == Kind.POLYGON
    simple = with_outlines(shapes[drawn], shapely.simplify(shapes.outline[drawn], tolerance))
    return Shapes.concat([shapes[~drawn], simple]).by_id()


def cut(shape: Shapes, cutter: Objects) -> Shapes:
    """One shape less an area. Nothing is left of one that is covered."""
    rest = shapely.difference(polygons.repaired(shape.geometry), polygons.repaired(cutter))
    return with_outlines(shape, rest)[~shapely.is_empty(rest)]


def snapped(degrees: float) -> float:
    return float(round(degrees / ANGLE_STEP) * ANGLE_STEP)
