"""Cutting shapes at a rectangle, and opening polygons for formats that know neither holes nor parts."""

from collections.abc import Sequence

import numpy as np
import shapely

from labelstudio_lite.geometry.arrays import Floats, Geometry, Objects
from labelstudio_lite.geometry.boxes import corners_from_xyxy, signed_area
from labelstudio_lite.geometry.polygons import repaired, rings


def inside(geometries: Objects, xyxy: Sequence[float]) -> Objects:
    """What lies within a rectangle, as polygons that may be empty."""
    cut = shapely.intersection(repaired(geometries), shapely.box(*xyxy))
    for index in np.flatnonzero(shapely.get_type_id(cut) != shapely.GeometryType.POLYGON):
        parts = [part for part in shapely.get_parts(cut[index]) if part.area]  # an edge that only touches is a line
        cut[index] = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return cut


def refitted(corners: Floats, visible: Geometry) -> Floats:
    """The (4, 2) corners of a rotated box, drawn in along its own axes until they just enclose `visible`."""
    a, b, c, d = corners
    centre, axes = corners.mean(axis=0), np.array([b - a + c - d, d - a + c - b]) / 2
    if abs(signed_area(corners[None])[0]) < 1e-12:
        return corners_from_xyxy(visible.bounds)[0]
    own = (shapely.get_coordinates(visible) - centre) @ np.linalg.inv(axes)
    return corners_from_xyxy([*own.min(axis=0), *own.max(axis=0)])[0] @ axes + centre


def trimmed(corners: Floats, size: Sequence[float]) -> Floats:
    """(N, 4, 2) rotated boxes, each `refitted` to its part within a picture. Their centres must lie in it."""
    result, crossing = corners.copy(), np.flatnonzero(((corners < 0) | (corners > size)).any(axis=(1, 2)))
    for row, visible in zip(crossing, inside(shapely.polygons(corners[crossing]), (0, 0, *size)), strict=True):
        result[row] = refitted(corners[row], visible)
    return result


def bridged(geometry: Geometry) -> Floats:
    """One (K, 2) outline that covers the same area: holes and further parts hang on by bridges of no width."""
    if isinstance(geometry, shapely.Polygon) and not shapely.get_num_interior_rings(geometry):
        return shapely.get_coordinates(geometry)[:-1]
    parts = [_joined(part) for part in rings(shapely.orient_polygons(geometry)) if part]
    return _joined(parts) if parts else np.zeros((0, 2))


def _joined(loops: list[Floats]) -> Floats:
    outline, *others = loops
    for loop in others:
        here = 0
        for _ in range(3):  # stepping to and fro finds a short bridge without comparing all pairs
            there = int(np.square(loop - outline[here]).sum(axis=1).argmin())
            here = int(np.square(outline - loop[there]).sum(axis=1).argmin())
        outline = np.vstack([outline[: here + 1], loop[there:], loop[: there + 1], outline[here:]])
    return outline
