"""Between pixel masks and polygons."""

from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry.arrays import Floats, Geometry
from labelstudio_lite.geometry.polygons import as_array, from_rings, repaired, rings

Rle = dict[str, Any]
"""COCO's run-length mask: `{"size": [height, width], "counts": ...}`."""


def trace(mask: NDArray[Any], origin: tuple[float, float] = (0, 0)) -> Geometry:
    """The outline of a mask's nonzero pixels along their edges, so that it covers exactly those pixels.

    `origin` is where the mask's first pixel lies. An empty mask gives an empty polygon.
    """
    binary = np.ascontiguousarray(mask != 0, dtype=np.uint8)
    left, top, width, height = cv2.boundingRect(binary)
    if not width:
        return shapely.Polygon()
    # OpenCV runs through pixel centres. At twice the size, each centre is nearest to one corner of the true pixel.
    doubled = binary[top : top + height, left : left + width].repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    shift = np.array([left + origin[0], top + origin[1]], dtype=np.float64)
    parents = hierarchy.reshape(-1, 4)[:, 3]
    parts: dict[int, list[Floats]] = {}
    for index in np.argsort(parents, kind="stable"):  # outlines have parent -1, so they come before their holes
        points = (contours[index].reshape(-1, 2) + 1) // 2
        points = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
        parts.setdefault(index if parents[index] < 0 else parents[index], []).append(points + shift)
    return repaired(as_array(from_rings(list(parts.values()))))[0]


def rasterise(geometry: Geometry, width: int, height: int) -> Rle:
    """The pixels that pycocotools gives a polygon: the union of its parts, each less its holes."""
    from hotcoco import mask as rle

    def part_rle(part: list[Floats]) -> Rle:
        outline, *holes = (rle.fr_poly(ring.ravel().tolist(), height, width) for ring in part)
        return rle.encode(rle.decode(outline) > rle.decode(rle.merge(holes))) if holes else outline

    parts = [part_rle(part) for part in rings(geometry) if part]
    return rle.merge(parts) if parts else rle.fr_bbox([0, 0, 0, 0], height, width)
