"""Between pixel masks and polygons."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from labelstudio_lite.geometry.arrays import Floats, Geometry
from labelstudio_lite.geometry.polygons import from_rings, rings

Rle = dict[str, Any]
"""COCO's run-length mask: `{"size": [height, width], "counts": ...}`."""
_MOST_RINGS = 500
"""Mending more takes far longer than tracing with GDAL, which is otherwise several times slower than OpenCV."""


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
    if len(contours) > _MOST_RINGS:
        from rasterio.features import shapes

        found = shapes(part := doubled[::2, ::2].copy(), part)
        return from_rings([[ring + shift for ring in map(np.array, each["coordinates"])] for each, _ in found])
    parents = hierarchy.reshape(-1, 4)[:, 3]
    parts: dict[int, list[Floats]] = {}
    for index in np.argsort(parents, kind="stable"):  # outlines have parent -1, so they come before their holes
        points = (contours[index].reshape(-1, 2) + 1) // 2
        points = points[(points != np.roll(points, 1, axis=0)).any(axis=1)]
        parts.setdefault(index if parents[index] < 0 else parents[index], []).append(points + shift)
    # Rings touch where pixels meet at a corner, but never cross, so a buffer mends them: far sooner than `repaired`.
    traced = from_rings(list(parts.values()))
    return traced if traced.is_valid else traced.buffer(0)


def rasterise(geometry: Geometry, width: int, height: int) -> Rle:
    """The pixels that pycocotools gives a polygon: the union of its parts, each less its holes."""
    from hotcoco import mask as rle

    def part_rle(part: list[Floats]) -> Rle:
        outline, *holes = part
        masks = [rle.fr_poly(ring.ravel().tolist(), height, width) for ring in (outline, *_outsides(holes, outline))]
        return rle.merge(masks, intersect=True) if holes else masks[0]

    parts = [part_rle(part) for part in rings(geometry) if part]
    return rle.merge(parts) if parts else rle.fr_bbox([0, 0, 0, 0], height, width)


def _outsides(holes: list[Floats], outline: Floats) -> Iterator[Floats]:
    """For each hole a ring around all else, since run lengths can be intersected but not subtracted.

    The hole hangs in a frame by an upright bridge, which crosses no column of pixels.
    """
    for hole in holes:
        (left, top), (right, bottom), hook = outline.min(axis=0) - 2, outline.max(axis=0) + 2, hole[0, 0]
        frame = [(hook, top), (right, top), (right, bottom), (left, bottom), (left, top), (hook, top)]
        yield np.vstack([frame, hole, hole[:1]])
