"""From a model's mask to a polygon that a person can edit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry import masks
from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.labels import Shapes

TOLERANCE = 1.0
"""No part of a polygon strays further than this from the mask's edge, in the pixels that the model saw."""


def outline(mask: NDArray[Any], origin: tuple[float, float] = (0, 0)) -> Geometry:
    """Empty for an empty mask."""
    exact = masks.trace(mask, origin)
    # A small object would lose its shape at the full tolerance.
    wanted = min(TOLERANCE, 0.06 * exact.area**0.5)
    # GEOS drops a ring's first point in a second step, which can stray up to twice as far.
    attempts = (shapely.simplify(exact, wanted * share) for share in (1, 0.75, 0.5))
    return next((simple for simple in attempts if shapely.hausdorff_distance(exact, simple) <= TOLERANCE), exact)


def in_place_of(boxes: Shapes, traced: Sequence[Geometry]) -> Shapes:
    """Polygons that still state their model's boxes. An empty mask gives its box, so that no detection is lost."""
    if not len(boxes):
        return boxes
    polygons, bounds = np.where(shapely.is_empty(traced), boxes.geometry, np.array(traced, dtype=object)), boxes.bounds
    stated = np.column_stack([bounds[:, :2], bounds[:, 2:] - bounds[:, :2], shapely.area(polygons)])
    return Shapes.polygons(polygons, boxes.label, score=boxes.score, stated=stated)
