"""Shapes as a protocol measures them: as bounding boxes, exact outlines or pixel masks."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from labelstudio_lite.compare.measures import Pairs
from labelstudio_lite.compare.protocols import Protocol
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.labels import Dataset, ImageRecord, Kind, Shapes

MAX_MASK_REACH = 1_000_000
MAX_MASK_PIXELS = 2_000_000_000  # a run-length mask counts in 32 bits


class Footprints:
    """Exact outlines. Each method takes rows, so that only shapes with a neighbour are ever measured."""

    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapes

    @property
    def bounds(self) -> Floats:
        return self._shapes.bounds

    def shapes(self, rows: Ints | None = None) -> Shapes:
        return self._shapes if rows is None else self._shapes[rows]

    def area(self, rows: Ints) -> Floats:
        if self._quadrilaterals:
            return overlap.area(self._shapes.corners[rows])
        return overlap.area(self._regions(rows))

    def intersection(self, rows: Ints, other: Any, other_rows: Ints) -> Floats:
        return overlap.intersection_area(self._regions(rows), other._regions(other_rows))

    def iou(self, rows: Ints, truth: Footprints, truth_rows: Ints, crowd: Bools, floor: float = 0) -> Floats:
        """Row against row. Pairs whose bounds show that they cannot reach `floor` are given 0 unmeasured."""
        own, theirs = self.area(rows), truth.area(truth_rows)
        shared = overlap.box_intersection_area(self.bounds[rows], truth.bounds[truth_rows])
        if not isinstance(self, _Boxes):
            most = np.minimum(shared, np.minimum(own, theirs))
            possible = (most > 0) & (most >= (floor - 1e-9) * np.where(crowd, own, own + theirs - most))
            shared = np.zeros(len(rows))
            shared[possible] = self.intersection(rows[possible], truth, truth_rows[possible])
        return overlap.share(shared, np.where(crowd, own, own + theirs - shared))

    @cached_property
    def _quadrilaterals(self) -> bool:
        return not (self._shapes.kind == Kind.POLYGON).any()

    def _regions(self, rows: Ints) -> overlap.Regions:
        return self._shapes.corners[rows] if self._quadrilaterals else self._shapes[rows].geometry


class _Boxes(Footprints):
    """A COCO file's own `bbox` stands, to the last bit, even where its polygon has other bounds."""

    def __init__(self, shapes: Shapes, truncated: bool, inclusive: bool) -> None:
        super().__init__(shapes)
        corner, sides = shapes.stated[:, :2], shapes.stated[:, 2:4]
        bounds = np.hstack([corner, corner + sides])
        stated = (sides[:, 0] >= 0) & (sides[:, 1] >= 0)
        if not stated.all():
            bounds = np.where(stated[:, None], bounds, shapes.bounds)
            sides = np.where(stated[:, None], sides, bounds[:, 2:] - bounds[:, :2])
        if inclusive:
            bounds = (np.trunc(bounds) if truncated else bounds) + np.array([0, 0, 1, 1])
            sides = bounds[:, 2:] - bounds[:, :2]
        self._bounds, self._area = bounds, sides[:, 0] * sides[:, 1]

    @property
    def bounds(self) -> Floats:
        return self._bounds

    def shapes(self, rows: Ints | None = None) -> Shapes:
        return Shapes.boxes(self._bounds if rows is None else self._bounds[rows], "")

    def area(self, rows: Ints) -> Floats:
        return self._area[rows]


class _Masks(Footprints):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__(dataset.shapes)
        self._dataset = dataset
        self._masks: dict[int, Any] = {}

    @cached_property
    def bounds(self) -> Floats:
        return self._shapes.bounds + np.array([-1, -1, 1, 1])  # a mask can reach past its polygon

    def area(self, rows: Ints) -> Floats:
        from hotcoco import mask

        return np.array([mask.area(self._mask(row)) for row in rows.tolist()], dtype=np.float64)

    def intersection(self, rows: Ints, other: Any, other_rows: Ints) -> Floats:
        from hotcoco import mask

        pairs = zip(map(self._mask, rows.tolist()), map(other._mask, other_rows.tolist()), strict=True)
        return np.array([mask.area(mask.merge(list(pair), intersect=True)) for pair in pairs], dtype=np.float64)

    def _mask(self, row: int) -> Any:
        from labelstudio_lite.geometry.masks import rasterise

        if row not in self._masks:
            size = self._dataset.images[self._dataset.image_index[row]].size
            assert size
            self._masks[row] = rasterise(self._shapes.geometry[row], *size)
        return self._masks[row]


def with_room_for_masks(truth: Dataset, predictions: Dataset) -> tuple[Dataset, Dataset]:
    """Masks need a size. An image without one gets room for all of its shapes, which changes no overlap."""
    reach = np.ones((len(truth.images), 2))
    for side in (truth, predictions):
        np.maximum.at(reach, side.image_index, np.abs(side.shapes.corners).max(axis=1, initial=0))
    images = []
    for image, (right, bottom) in zip(truth.images, reach.tolist(), strict=True):
        width, height = image.size or (int(right) + 2, int(bottom) + 2)
        if max(right, bottom) > MAX_MASK_REACH or width * height > MAX_MASK_PIXELS:
            raise Error(
                f"{image.name} or its shapes are too large to compare as masks (over {MAX_MASK_REACH:,} pixels across "
                f"or {MAX_MASK_PIXELS:,} in all). The other protocols measure polygons exactly."
            )
        images.append(replace(image, size=(width, height)))
    return truth.replace(images=tuple(images)), predictions.replace(images=tuple(images))


def footprints(
    dataset: Dataset, protocol: Protocol, *, truth: bool, known: tuple[Footprints, Ints] | None = None
) -> Footprints:
    """`known` has those of an earlier table and each one's row in this, or -1, which spares fitting them again."""
    if protocol.shape == "box":
        return _Boxes(dataset.shapes, truth and protocol.truncated_truth, protocol.inclusive_pixels)
    if protocol.shape == "rotated":
        return Footprints(_refitted(dataset.shapes, *known) if known else dataset.shapes.as_kind(Kind.ROTATED))
    return _Masks(dataset) if protocol.rasterised else Footprints(dataset.shapes)


def _refitted(shapes: Shapes, old: Footprints, places: Ints) -> Shapes:
    fresh = shapes.kind == Kind.POLYGON
    if not fresh.any():
        return shapes.as_kind(Kind.ROTATED)
    corners, kept = shapes.corners.copy(), places >= 0
    corners[places[kept]], fresh[places[kept]] = old.shapes().corners[kept], False
    corners[fresh] = shapes[fresh].as_kind(Kind.ROTATED).corners
    return shapes.replace(kind=Kind.ROTATED, corners=corners, outline=None)


def as_compared(predicted: Shapes, true: Shapes, image: ImageRecord, protocol: Protocol) -> Pairs:
    """Loose shapes of one image, row against row, in the form and with the IoU that the matcher would give them."""
    crowd = true.has(protocol.crowds)
    if (
        protocol.shape == "rotated"
        and {*predicted.kind.tolist(), *true.kind.tolist()} == {Kind.ROTATED}
        and not crowd.any()
    ):
        return Pairs(predicted, true)
    rows = np.arange(len(true))
    first, second = (
        footprints(Dataset((image,), (), shapes, 0 * rows), protocol, truth=truth)
        for shapes, truth in ((predicted, False), (true, True))
    )
    own_way = isinstance(first, _Masks) or crowd.any()
    return Pairs(first.shapes(), second.shapes(), first.iou(rows, second, rows, crowd) if own_way else None)
