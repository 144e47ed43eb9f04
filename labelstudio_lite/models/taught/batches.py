"""Crops and their shapes, as the arrays that the network learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.geometry.arrays import Floats, Geometry, Pixels
from labelstudio_lite.labels import Kind, Shapes
from labelstudio_lite.models.taught.designs import MASK_CONTEXT, MASK_SIDE
from labelstudio_lite.models.taught.lesson import Lesson
from labelstudio_lite.models.taught.pictures import shrunk

MASKS = 3
"""Outlines learnt from each crop."""
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Batch(Generic[T]):
    pixels: T
    """(B, side, side, 3)."""
    boxes: T
    """(B, N, 5), as `regions` describes them."""
    labels: T
    """(B, N) classes from 0, and -1 in the rows that fill a crop up to N."""
    mask_boxes: T
    """(B, MASKS, 5) boxes that roughly fit an outlined object."""
    masks: T
    """(B, MASKS, MASK_SIDE, MASK_SIDE): how much of each point that object covers. Empty where there is none."""

    def converted(self, convert: Callable[[T], U]) -> "Batch[U]":
        return Batch(*map(convert, vars(self).values()))


def stacked(crops: Sequence[tuple[Pixels, Shapes]], lesson: Lesson, random: np.random.Generator) -> Batch[NDArray[Any]]:
    spec, side, count = lesson.spec, len(crops[0][0]), len(crops)
    rows = count, max(1, *(len(shapes) for _, shapes in crops))
    batch = Batch[NDArray[Any]](
        np.stack([pixels for pixels, _ in crops]),
        np.ones((*rows, 5), np.float32),
        np.full(rows, -1),
        # An unused place still needs likely pixels, for the sake of batch norm.
        np.full((count, MASKS, 5), (side / 2, side / 2, *spec.anchors[0], 0), np.float32),
        np.zeros((count, MASKS, MASK_SIDE, MASK_SIDE), np.float32),
    )
    for index, (_, shapes) in enumerate(crops):
        labels = shapes.label_index(spec.classes)
        described = np.where(lesson.upright[labels, None], shapes.as_kind(Kind.BOX).xywha, shapes.xywha)
        described[:, 2:4] = described[:, 2:4].clip(1)
        described = boxes.in_convention(described, "long-edge") if spec.turns else described
        batch.boxes[index, : len(shapes)], batch.labels[index, : len(shapes)] = described, labels
        outlined = (shapes.kind == Kind.POLYGON) & (np.abs(described[:, :2] / side - 0.5) < 0.45).all(axis=1)
        if outlined.any() and "polygon" in spec.shapes:
            for place, row in enumerate(np.resize(random.permutation(outlined.nonzero()[0]), MASKS)):
                batch.mask_boxes[index, place] = region = _loosened(described[row], random)
                batch.masks[index, place] = _mask(shapes.outline[row], region)
    for angles in (batch.boxes[..., 4], batch.mask_boxes[..., 4]):
        np.radians(angles, out=angles)
    return batch


def _loosened(box: Floats, random: np.random.Generator) -> Floats:
    """About as far off as a detection is."""
    shift = (random.normal(0, 0.04, 2) * box[2:4]) @ boxes.rotation(box[4])
    return np.r_[box[:2] + shift, box[2:4] * np.exp(random.normal(0, 0.07, 2)), random.normal(box[4], 5)]


def _mask(outline: Geometry, box: Floats) -> Floats:
    canvas = np.zeros((fine := 8 * MASK_SIDE, fine), np.uint8)
    matrix = boxes.rotation(-box[4]) * fine / (box[2:4] * MASK_CONTEXT)
    for part in polygons.rings(outline):
        cv2.fillPoly(canvas, [np.floor((ring - box[:2]) @ matrix + fine / 2).astype(np.int32) for ring in part], 255)
    return shrunk(canvas, 1 / 8) / 255
