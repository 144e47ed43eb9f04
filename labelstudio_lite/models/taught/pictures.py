"""The training pictures, decoded once and kept at the sizes that crops are cut from."""

import cv2
import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.geometry import polygons
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.labels import Shapes
from labelstudio_lite.models.taught.lesson import Example, Lesson

CACHE_BYTES = 1_500_000_000
GREY = (124, 116, 104)


class Pictures:
    def __init__(self, lesson: Lesson, random: np.random.Generator) -> None:
        self.lesson, self.random = lesson, random
        self._weights = np.array([example.weight for example in lesson.examples])
        self._cache: dict[int, list[Pixels]] = {}
        self._full = False

    def choose(self, decoded: bool = False) -> int:
        """An example's number; with `decoded`, of one that is at hand."""
        # Decoding a photo costs more than learning from one crop, so data that outgrows the cache passes through it.
        at_hand = decoded or (self._full and self.random.random() < 0.9)
        numbers = np.array(list(self._cache)) if at_hand else np.arange(len(self._weights))
        return int(self.random.choice(numbers, p=self._weights[numbers] / self._weights[numbers].sum()))

    def cut(self, index: int, matrix: Floats, offset: Floats, side: int) -> Pixels:
        """A square in which each point `p` of the picture lies at `p @ matrix + offset`."""
        levels, size = self._levels(index), self.lesson.examples[index].size
        scale = np.sqrt(abs(np.linalg.det(matrix)))
        level = next((level for level in levels[::-1] if level.shape[1] / size[0] >= 0.9 * scale), levels[0])
        linear = np.diag(np.divide(size, level.shape[1::-1])) @ matrix
        shift = offset + linear.sum(axis=0) / 2 - 0.5  # OpenCV counts from pixel centres
        return cv2.warpAffine(level, np.vstack([linear, shift]).T, (side, side), borderValue=GREY)

    def _levels(self, index: int) -> list[Pixels]:
        """The picture at the finest size that crops need, and at halves of it, so that shrinking does not alias."""
        if index not in self._cache:
            finest = _prepared(self.lesson.examples[index], np.exp(self.lesson.jitter))
            self._cache[index] = [finest, *(shrunk(finest, factor) for factor in (0.5, 0.25, 0.125))]
            while len(self._cache) > 1 and sum(levels[0].nbytes for levels in self._cache.values()) > CACHE_BYTES:
                del self._cache[next(iter(self._cache))]
                self._full = True
        return self._cache[index]


def shrunk(pixels: Pixels, factor: float) -> Pixels:
    width, height = (max(1, round(side * factor)) for side in pixels.shape[1::-1])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _prepared(example: Example, headroom: float) -> Pixels:
    """The picture with whatever is unfinished or ignored painted out, so that it counts neither way."""
    picture = imagery.open_picture(example.image).loaded()
    pixels = picture.shrunk(min(1, example.scale * headroom))
    if not example.image.done_areas and not len(example.ignored):
        return pixels
    factor = np.divide(pixels.shape[1::-1], example.size)
    shown = np.full(pixels.shape[:2], not example.image.done_areas, dtype=np.uint8)
    for shapes, value in ((Shapes.boxes(example.image.done_areas, ""), 1), (example.ignored, 0), (example.objects, 1)):
        for part in (part for geometry in shapes.geometry for part in polygons.rings(geometry)):
            cv2.fillPoly(shown, [(ring * factor).round().astype(np.int32) for ring in part], value)
    return np.where(shown[..., None], pixels, np.array(GREY, np.uint8))
