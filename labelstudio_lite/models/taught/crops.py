"""An endless supply of small, varied training crops."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from labelstudio_lite import imagery
from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.geometry.arrays import Floats, Geometry, Pixels
from labelstudio_lite.labels import Kind, Shapes
from labelstudio_lite.models.taught.designs import DESIGNS, MASK_CONTEXT, MASK_SIDE
from labelstudio_lite.models.taught.lesson import Example, Lesson
from labelstudio_lite.models.taught.lighting import relit

CACHE_BYTES = 1_500_000_000
GREY = (124, 116, 104)
AROUND_OBJECTS = 0.62
"""The share of crops that are centred near an object. The rest fall anywhere, and teach the background."""
MASKS = 3
"""Outlines learnt from each crop."""
FREE, UPRIGHT_FREE, TILT, FAR = 0.75, 0.0, 8, 0.3
T, U = TypeVar("T"), TypeVar("U")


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


class Crops:
    def __init__(self, lesson: Lesson, seed: int) -> None:
        self.lesson, self.random, spec = lesson, np.random.default_rng(seed), lesson.spec
        design = DESIGNS[spec.architecture]
        self.side = int(np.clip(32 * np.ceil(1.5 * max(spec.sizes) / 32), design.crop, 320))
        self.count = max(4, round(design.batch * (design.crop / self.side) ** 2))
        self._weights = np.array([example.weight for example in lesson.examples])
        self._labels = [example.objects.label_index(spec.classes) for example in lesson.examples]
        self._boxed = np.equal(spec.shapes, "box")
        self._cache: dict[int, list[Pixels]] = {}
        self._full = False

    def batch(self) -> Batch[NDArray[Any]]:
        crops, tables = zip(*(self.draw() for _ in range(self.count)), strict=True)
        rows = self.count, max(1, *map(len, tables))
        batch = Batch[NDArray[Any]](
            np.stack(crops),
            np.ones((*rows, 5), np.float32),
            np.full(rows, -1),
            np.ones((self.count, MASKS, 5), np.float32),
            np.zeros((self.count, MASKS, MASK_SIDE, MASK_SIDE), np.float32),
        )
        for index, shapes in enumerate(tables):
            labels = shapes.label_index(self.lesson.spec.classes)
            described = self._described(shapes, labels)
            batch.boxes[index, : len(shapes)], batch.labels[index, : len(shapes)] = described, labels
            outlined = (shapes.kind == Kind.POLYGON) & (np.abs(described[:, :2] / self.side - 0.5) < 0.45).all(axis=1)
            # With no outline in this crop, an unused place still needs likely pixels, for the sake of batch norm.
            batch.mask_boxes[index] = *[self.side / 2] * 2, *self.lesson.spec.anchors[0], 0
            if outlined.any() and "polygon" in self.lesson.spec.shapes:
                for place, row in enumerate(np.resize(self.random.permutation(outlined.nonzero()[0]), MASKS)):
                    batch.mask_boxes[index, place] = region = self._loosened(described[row])
                    batch.masks[index, place] = _mask(shapes.outline[row], region)
        for angles in (batch.boxes[..., 4], batch.mask_boxes[..., 4]):
            np.radians(angles, out=angles)
        return batch

    def draw(self) -> tuple[Pixels, Shapes]:
        """A crop, and the objects that reach into it."""
        random, index = self.random, self._choose()
        example, levels, labels = self.lesson.examples[index], self._levels(index), self._labels[index]
        assert example.image.size
        aimed = len(labels) and random.random() < AROUND_OBJECTS
        # The search for a picture's scale also looks at wrong ones, where a roof must not pass for a car.
        far = not aimed and random.random() < FAR
        stray = random.uniform(-1.8, 1.3) if far else random.triangular(-1.1, 0, 1.1)
        scale = example.scale * np.exp(self.lesson.jitter * stray)
        if aimed:
            chances = self.lesson.class_weights[labels]
            centre = example.objects.corners[random.choice(len(labels), p=chances / chances.sum())].mean(axis=0)
            centre = centre + random.uniform(-0.4, 0.4, 2) * self.side / scale
        else:
            areas = example.image.done_areas or ((0, 0, *example.image.size),)
            area = np.array(areas[random.integers(len(areas))])
            margin = np.minimum(0.3 * self.side / scale, (area[2:] - area[:2]) / 2)
            centre = area[:2] + margin + random.random(2) * (area[2:] - area[:2] - 2 * margin)
        near = example.objects.within(np.r_[centre - 0.8 * self.side / scale, centre + 0.8 * self.side / scale])
        shapes = example.objects[near]
        # An upright box has no upright counterpart at other angles.
        matrix = scale * self._pose(
            example.turnable, not (self._boxed[labels[near]] & (shapes.kind != Kind.POLYGON)).any()
        )
        offset = self.side / 2 - centre @ matrix
        shapes = shapes.transformed(matrix, offset)
        crop = relit(self._warped(levels, example.image.size, matrix, offset), random)
        return crop, shapes[shapes.within((0, 0, self.side, self.side))]

    def _described(self, shapes: Shapes, labels: NDArray[Any]) -> Floats:
        upright = (self._boxed | self.lesson.rounded)[labels, None]
        described = np.where(upright, shapes.as_kind(Kind.BOX).xywha, shapes.xywha)
        described[:, 2:4] = described[:, 2:4].clip(1)
        return boxes.in_convention(described, "long-edge") if self.lesson.spec.turns else described

    def _loosened(self, box: Floats) -> Floats:
        """About as far off as a detection is."""
        shift = (self.random.normal(0, 0.04, 2) * box[2:4]) @ boxes.rotation(box[4])
        return np.r_[box[:2] + shift, box[2:4] * np.exp(self.random.normal(0, 0.07, 2)), self.random.normal(box[4], 5)]

    def _choose(self) -> int:
        # Decoding a photo costs more than learning from one crop, so data that outgrows the cache passes through it.
        if self._full and self.random.random() < 0.9:
            return int(self.random.choice(list(self._cache)))
        return int(self.random.choice(len(self._weights), p=self._weights / self._weights.sum()))

    def _levels(self, index: int) -> list[Pixels]:
        """The picture at the finest size that crops need, and at halves of it, so that shrinking does not alias."""
        if index not in self._cache:
            finest = _prepared(self.lesson.examples[index], np.exp(self.lesson.jitter))
            self._cache[index] = [finest, *(_shrunk(finest, factor) for factor in (0.5, 0.25, 0.125))]
            while len(self._cache) > 1 and sum(levels[0].nbytes for levels in self._cache.values()) > CACHE_BYTES:
                del self._cache[next(iter(self._cache))]
                self._full = True
        return self._cache[index]

    def _pose(self, turnable: bool, free: bool) -> Floats:
        random = self.random
        if free and random.random() < (FREE if turnable else UPRIGHT_FREE):
            angle = random.uniform(0, 360)
        elif turnable:
            angle = 90 * random.integers(4)
        else:
            angle = random.normal(0, TILT) * free * (random.random() < 0.5)
        stretch = np.exp(random.uniform(-0.1, 0.1))
        return np.diag([stretch * random.choice([-1, 1]), 1 / stretch]) @ boxes.rotation(angle)

    def _warped(self, levels: list[Pixels], size: tuple[int, int], matrix: Floats, offset: Floats) -> Pixels:
        scale = np.sqrt(abs(np.linalg.det(matrix)))
        level = next((level for level in levels[::-1] if level.shape[1] / size[0] >= 0.9 * scale), levels[0])
        linear = np.diag(np.divide(size, level.shape[1::-1])) @ matrix
        shift = offset + linear.sum(axis=0) / 2 - 0.5  # OpenCV counts from pixel centres
        return cv2.warpAffine(level, np.vstack([linear, shift]).T, (self.side, self.side), borderValue=GREY)


def _mask(outline: Geometry, box: Floats) -> NDArray[np.float32]:
    canvas = np.zeros((fine := 8 * MASK_SIDE, fine), np.uint8)
    matrix = boxes.rotation(-box[4]) * fine / (box[2:4] * MASK_CONTEXT)
    for part in polygons.rings(outline):
        cv2.fillPoly(canvas, [np.floor((ring - box[:2]) @ matrix + fine / 2).astype(np.int32) for ring in part], 255)
    return _shrunk(canvas, 1 / 8).astype(np.float32) / 255


def _shrunk(pixels: Pixels, factor: float) -> Pixels:
    width, height = (max(1, round(side * factor)) for side in pixels.shape[1::-1])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _prepared(example: Example, headroom: float) -> Pixels:
    """The picture with whatever is unfinished or ignored painted out, so that it counts neither way."""
    assert example.image.file and example.image.size
    pixels = _shrunk(imagery.load(example.image.file), min(1, example.scale * headroom))
    factor = np.divide(pixels.shape[1::-1], example.image.size)
    shown = np.full(pixels.shape[:2], not example.image.done_areas, dtype=np.uint8)
    areas = Shapes.boxes(example.image.done_areas, "")
    for shapes, value in ((areas, 1), (example.ignored, 0), (example.objects, 1)):
        for geometry in () if value and shown.all() else shapes.geometry:
            for part in polygons.rings(geometry):
                cv2.fillPoly(shown, [(ring * factor).round().astype(np.int32) for ring in part], value)
    pixels[shown == 0] = GREY
    return pixels
