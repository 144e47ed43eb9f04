"""An endless supply of small, varied training crops."""

import cv2
import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats, Ints, Pixels
from labelstudio_lite.models.compact.lesson import Example, Lesson

CACHE_BYTES = 1_500_000_000
GREY = (124, 116, 104)
AROUND_OBJECTS = 0.62
"""The share of crops that are centred near an object. The rest fall anywhere, and teach the background."""


class Crops:
    def __init__(self, lesson: Lesson, seed: int) -> None:
        self.lesson, self.random = lesson, np.random.default_rng(seed)
        self.side = int(np.clip(32 * np.ceil(1.5 * max(lesson.spec.sizes) / 32), 192, 320))
        self._weights = np.array([example.weight for example in lesson.examples])
        self._cache: dict[int, list[Pixels]] = {}
        self._full = False

    def draw(self) -> tuple[Pixels, Floats, Ints]:
        """A crop, its boxes as the network describes them, and their classes."""
        random, spec = self.random, self.lesson.spec
        index = self._choose()
        example, levels = self.lesson.examples[index], self._levels(index)
        assert example.image.size
        labels = example.objects.label_index(spec.classes)
        aimed = len(labels) and random.random() < AROUND_OBJECTS
        # The search for a picture's scale also looks at wrong ones, where a roof must not pass for a car.
        far = not aimed and random.random() < 0.3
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
        matrix = scale * self._pose()
        offset = self.side / 2 - centre @ matrix
        corners = example.objects.corners @ matrix + offset
        bounds = boxes.xyxy_from_corners(corners)
        seen = (bounds[:, 2:] > 0).all(axis=1) & (bounds[:, :2] < self.side).all(axis=1)
        if spec.shape == "rotated":
            described = boxes.in_convention(boxes.xywha_from_corners(corners[seen]), "long-edge")
        else:
            described = boxes.xywha_from_corners(boxes.corners_from_xyxy(bounds[seen]))
        described[:, 4] = np.radians(described[:, 4])
        return self._recoloured(self._warped(levels, example.image.size, matrix, offset)), described, labels[seen]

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

    def _pose(self) -> Floats:
        random = self.random
        # An upright box has no upright counterpart at other angles.
        free = self.lesson.spec.shape == "rotated" and random.random() < 0.75
        turn = boxes.rotation(random.uniform(0, 360) if free else 90 * random.integers(4))
        stretch = np.exp(random.uniform(-0.1, 0.1))
        return np.diag([stretch * random.choice([-1, 1]), 1 / stretch]) @ turn

    def _warped(self, levels: list[Pixels], size: tuple[int, int], matrix: Floats, offset: Floats) -> Pixels:
        scale = np.sqrt(abs(np.linalg.det(matrix)))
        level = next((level for level in levels[::-1] if level.shape[1] / size[0] >= 0.9 * scale), levels[0])
        linear = np.diag(np.divide(size, level.shape[1::-1])) @ matrix
        shift = offset + linear.sum(axis=0) / 2 - 0.5  # OpenCV counts from pixel centres
        return cv2.warpAffine(level, np.vstack([linear, shift]).T, (self.side, self.side), borderValue=GREY)

    def _recoloured(self, crop: Pixels) -> Pixels:
        """Other light, another camera: hue, saturation, exposure, a shadow, sharpness and noise."""
        random = self.random
        image = crop.astype(np.float32) / 255
        hue = cv2.Rodrigues(np.ones(3) / np.sqrt(3) * random.normal(0, 0.2 if random.random() < 0.7 else 2))[0]
        saturation = random.uniform(0.5, 1.5) * (random.random() > 0.08)
        mix = (saturation * hue + (1 - saturation) / 3) * np.exp(random.normal(0, 0.04, (3, 1)))
        image = cv2.pow(cv2.transform(image, mix).clip(0, 1), np.exp(random.uniform(-0.45, 0.45)))
        if random.random() < 0.25:
            patches = cv2.resize(random.normal(size=(4, 4)), crop.shape[:2], interpolation=cv2.INTER_CUBIC)
            image *= 1 - random.uniform(0.2, 0.6) * (patches * 10).clip(0, 1)[..., None].astype(np.float32)
        middle = image.mean()
        image = ((image - middle) * np.exp(random.uniform(-0.4, 0.35)) + middle) * np.exp(random.uniform(-0.35, 0.3))
        if random.random() < 0.5:
            blurred = cv2.GaussianBlur(image, (0, 0), random.uniform(0.6, 1.3))
            image = blurred + (image - blurred) * random.uniform(0, 2.2)
        if random.random() < 0.4:
            image += random.standard_normal(crop.shape[:2], dtype=np.float32)[..., None] * random.uniform(0, 0.03)
        return (image.clip(0, 1) * 255).astype(np.uint8)


def _shrunk(pixels: Pixels, factor: float) -> Pixels:
    width, height = (max(1, round(side * factor)) for side in pixels.shape[1::-1])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _prepared(example: Example, headroom: float) -> Pixels:
    """The picture with whatever is unfinished or ignored painted out, so that it counts neither way."""
    assert example.image.file and example.image.size
    pixels = _shrunk(imagery.load(example.image.file), min(1, example.scale * headroom))
    factor = np.divide(pixels.shape[1::-1], example.image.size)
    shown = np.full(pixels.shape[:2], not example.image.done_areas, dtype=np.uint8)
    areas = boxes.corners_from_xyxy(example.image.done_areas)
    for quadrilaterals, value in ((areas, 1), (example.ignored.corners, 0), (example.objects.corners, 1)):
        for corners in (quadrilaterals * factor).round().astype(np.int32):
            cv2.fillConvexPoly(shown, corners, value)
    pixels[shown == 0] = GREY
    return pixels
