"""Polygons, held as shapely geometries with any number of parts and holes."""

import numpy as np
import shapely

from labelstudio_lite.geometry.arrays import Floats, Geometry, Objects
from labelstudio_lite.geometry.boxes import corners_from_xywha, corners_from_xyxy, in_convention, xywha_from_corners


def repaired(geometries: Objects) -> Objects:
    """Valid copies to measure on. A bow-tie becomes its two triangles, and overlapping parts are united."""
    invalid = ~shapely.is_valid(geometries)
    if not invalid.any():
        return geometries
    result = geometries.copy()
    result[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    return result


def rings(geometry: Geometry) -> list[list[Floats]]:
    """For each part, its outline and then its holes, as (K, 2) points without the closing repeat."""
    parts = shapely.get_parts(geometry)
    return [[shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(part)] for part in parts]


def from_rings(parts: list[list[Floats]]) -> Geometry:
    """The inverse of `rings`."""
    polygons = [shapely.Polygon(part[0], part[1:]) for part in parts]
    return polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)


def enclosing_rectangles(geometries: Objects) -> Floats:
    """The (N, 4, 2) corners of the smallest rotated rectangles, heading along the long edge."""
    envelopes = shapely.oriented_envelope(geometries)
    corners = corners_from_xyxy(shapely.bounds(geometries))
    solid = shapely.get_num_coordinates(envelopes) == 5  # a shape without area has a line or a point instead
    corners[solid] = shapely.get_coordinates(envelopes[solid]).reshape(-1, 5, 2)[:, :4]
    return corners_from_xywha(in_convention(xywha_from_corners(corners), "long-edge"))


def as_array(geometries: object) -> Objects:
    """One geometry or a sequence of them, as a one-dimensional array."""
    return np.atleast_1d(np.asarray(geometries, dtype=object))
