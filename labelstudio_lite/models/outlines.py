"""From a model's mask to a polygon that a person can edit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry import masks, polygons
from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.labels import Shapes

TOLERANCE = 1.0
"""No part of a polygon strays further than this from the mask's edge, in the pixels that the model saw."""


def outline(mask: NDArray[Any], origin: tuple[float, float] = (0, 0)) -> Geometry:
    """Empty for an empty mask."""
    if (exact := masks.trace(mask, origin)).is_empty:
        return exact
    # A small object would lose its shape at the full tolerance.
    tolerance = min(TOLERANCE, 0.06 * exact.area**0.5)
    # As lines, since GEOS drops a ring's first point in a second step, which can stray twice as far.
    lines = iter(shapely.get_parts(shapely.simplify(exact.boundary, tolerance)))
    parts = [[shapely.get_coordinates(next(lines)) for _ in part] for part in polygons.rings(exact)]
    return polygons.repaired(polygons.as_array(polygons.from_rings(parts)))[0]


def in_place_of(boxes: Shapes, traced: Sequence[Geometry]) -> Shapes:
    """Polygons that still state their model's boxes. An empty mask gives its box, so that no detection is lost."""
    if not len(boxes):
        return boxes
    drawn, bounds = np.where(shapely.is_empty(traced), boxes.geometry, np.array(traced, dtype=object)), boxes.bounds
    stated = np.column_stack([bounds[:, :2], bounds[:, 2:] - bounds[:, :2], shapely.area(drawn)])
    return Shapes.polygons(drawn, boxes.label, score=boxes.score, stated=stated)
