"""Showing a detector parts of a picture at some scale, in batches that fit its memory."""

import cv2
import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Ints, Pixels
from labelstudio_lite.imagery.pictures import InMemory, Picture
from labelstudio_lite.labels import Shapes
from labelstudio_lite.models.detector import MAX_TILE, Detector, Request
from labelstudio_lite.models.errors import OutOfMemory
from labelstudio_lite.progress import Progress

MOSTLY = 0.9


class View:
    """A picture at another scale. What is not shrunk at once is resized tile by tile, which takes no memory."""

    def __init__(self, picture: Picture, factor: float) -> None:
        self.original, self.size = picture, picture.size_at(factor)
        self.factor = np.divide(self.size, picture.size)
        if factor < 1 and isinstance(picture, InMemory):
            picture = InMemory(picture.shrunk(factor), picture.blank)
        self.picture, self._step = picture, np.tile(np.divide(picture.size, self.size), 2)

    def cut(self, window: Ints) -> Pixels:
        width, height = (window[2:] - window[:2]).tolist()
        return self.picture.cut(window * self._step, (width, height))

    def sample(self, window: Ints) -> Pixels:
        """The window in whichever way it is quickest to get."""
        if isinstance(self.original, InMemory):
            return self.original.cut((window / np.tile(self.factor, 2)).astype(int))
        return self.cut(window)


def run(detector: Detector, view: View, places: Ints, request: Request, progress: Progress) -> list[Shapes]:
    """What each place shows. Those that hold only no-data are passed over."""
    found, waiting = [Shapes.empty()] * len(places), dict[int, Pixels]()
    for index, window in enumerate(places):
        progress(index - len(waiting), len(places), "")
        if not view.picture.is_blank(pixels := view.cut(window)):
            waiting[index] = pixels
        if waiting and (len(waiting) >= detector.batch or index == len(places) - 1):
            for done, shapes in zip(waiting, _batch(detector, list(waiting.values()), request), strict=True):
                found[done] = moved(_on_data(shapes, waiting[done], view.picture.blank), (1, 1), places[done, :2])
            waiting.clear()
    return found


def run_whole(detector: Detector, picture: Picture, request: Request) -> Shapes:
    """What the picture shows in one piece, at the model's own resize."""
    whole = View(picture, min(1, MAX_TILE / max(picture.size)))
    pixels = whole.cut(np.array([0, 0, *whole.size]))
    [shapes] = _batch(detector, [pixels], Request(request.min_score, request.masks, own_resize=True))
    return moved(_on_data(shapes, pixels, picture.blank), 1 / whole.factor, np.zeros(2))


def moved(shapes: Shapes, factor: Floats | tuple[float, float], offset: Floats | Ints) -> Shapes:
    """Resized, then shifted. A mask keeps the box that its model stated, on which box AP is measured."""
    if not len(shapes):
        return shapes
    stated = shapes.stated * [*factor, *factor, np.prod(factor)] + [*offset, 0, 0, 0]
    return shapes.transformed(np.diag(factor), offset).replace(stated=stated)


def _on_data(shapes: Shapes, pixels: Pixels, blank: int | None) -> Shapes:
    """Without those that lie mostly on no-data. Its value alone is no proof, since a white car may have it too."""
    if blank is None or not len(shapes) or not (empty := (pixels == blank).all(axis=2)).any():
        return shapes
    sums = cv2.integral(empty.view(np.uint8))
    left, top, right, bottom = np.rint(shapes.bounds).clip(0, pixels.shape[1::-1] * 2).astype(int).T
    covered = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return shapes[covered <= MOSTLY * (right - left) * (bottom - top)]


def _batch(detector: Detector, tiles: list[Pixels], request: Request) -> list[Shapes]:
    results: list[Shapes] = []
    while waiting := tiles[len(results) :][: detector.batch]:
        try:
            results += detector.detect(waiting, request)
        except MemoryError:
            if len(waiting) == 1:
                raise OutOfMemory.on(detector.info.device) from None
            detector.batch = len(waiting) // 2
    return results
