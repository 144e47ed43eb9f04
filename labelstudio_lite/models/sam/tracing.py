"""From SAM's coarse map to one clean outline."""

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.models import outlines
from labelstudio_lite.models.sam.prompts import Prompt, Size, Window

ENLARGE = 4
"""Brings the map to the resolution that SAM saw."""
SPECK = 0.15
"""A part or a hole that is less than this share of the largest part is noise, unless it was clicked."""


def trace(logits: NDArray[np.float32], window: Window, prompt: Prompt, size: Size) -> Geometry:
    """In the picture's pixels. Empty if SAM found nothing."""
    left, top, width, height = cv2.boundingRect((logits > 0).astype(np.uint8))
    corner = np.maximum((left - 1, top - 1), 0)
    around = logits[corner[1] : top + height + 1, corner[0] : left + width + 1]
    mask = cv2.resize(around, None, fx=ENLARGE, fy=ENLARGE, interpolation=cv2.INTER_LINEAR) > 0
    traced = outlines.outline(mask, tuple(corner * ENLARGE))
    placed = shapely.transform(traced, lambda points: points * window.side / (ENLARGE * len(logits)) + window[:2])
    clipped = shapely.make_valid(placed).intersection(shapely.box(0, 0, *size)).buffer(0)  # without stray lines
    if clipped.is_empty:
        return shapely.Polygon()
    parts = list(shapely.get_parts(clipped))
    inside, outside = (shapely.MultiPoint([c[:2] for c in prompt.clicks if c[2] == side]) for side in (True, False))
    clicked = [part for part in parts if part.intersects(inside)]
    largest = max(clicked or parts, key=lambda part: part.area)
    # A box may hold an object that a branch or a pole cuts in two. A click means only what it touches.
    kept = [part for part in parts if part in (largest, *clicked) or (prompt.box and part.area > SPECK * largest.area)]

    def is_real(hole: Geometry) -> bool:
        return bool(hole.area > SPECK * largest.area or hole.intersects(outside))

    return shapely.union_all(
        [shapely.Polygon(part.exterior, [r for r in part.interiors if is_real(shapely.Polygon(r))]) for part in kept]
    )
