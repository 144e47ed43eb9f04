"""Detecting on one picture of any size: choose its scale, cut it into tiles, and merge what they show."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Floats, Ints, Pixels
from labelstudio_lite.labels import Kind, Origin, Shapes
from labelstudio_lite.models import merging, scale
from labelstudio_lite.models.detector import Detector, ModelInfo, Region, Request, Settings
from labelstudio_lite.models.errors import OutOfMemory
from labelstudio_lite.progress import Progress, silent

MAX_TILES = 50_000
GLANCE_TILE, GLANCE_TILES = 448, 6


def detect(
    detector: Detector,
    pixels: Pixels,
    settings: Settings | None = None,
    region: Region | None = None,
    progress: Progress = silent,
) -> Shapes:
    """The objects in a picture, or those whose centres are in a `region` of it, best first."""
    settings, info = settings or Settings(), detector.info
    # The search for a scale needs the likely objects, however few of them are wanted.
    least = min(settings.min_score, info.threshold) if info.sizes else settings.min_score
    request = Request(least, masks=settings.shape != "box")
    origin = np.zeros(2, dtype=int)
    if region:
        margin = 0.15 * max(region[2] - region[0], region[3] - region[1])  # so that objects on its edge are whole
        origin, end = (np.reshape(region, (2, 2)) + np.array([[-margin], [margin]])).clip(0).round().astype(int)
        pixels = pixels[origin[1] : end[1], origin[0] : end[0]]
    if not pixels.size:
        return Shapes.empty()

    def at(factor: float, glance: bool = False) -> Shapes:
        if glance:
            return _glance(detector, pixels, factor, progress)
        return _tiled(detector, pixels, factor, settings, request, progress)

    if settings.scale:
        shapes = at(settings.scale)
    elif info.sizes:
        shapes = scale.search(info, at)
    elif settings.tile == 0 or (settings.tile is None and _fits(info, pixels)):
        progress(0, 1, "")
        [shapes] = _batch(detector, [pixels], Request(request.min_score, request.masks, own_resize=True))
    else:
        shapes = at(1)
    shapes = moved(shapes[shapes.score >= settings.min_score], (1, 1), origin)
    if region:
        shapes = shapes[shapes.centred_in([region])]
    shapes = shapes[np.argsort(-shapes.score, kind="stable")]
    if settings.shape or not info.shape_by_class:
        shapes = shapes.as_kind(Kind.named(settings.shape or info.shape))
    return shapes.replace(id=np.arange(len(shapes)), origin=Origin.PREDICTED)


def windows(size: tuple[int, int], tile: int, overlap: float, fitted: bool) -> Ints:
    """(N, 4) tiles of one size, spread evenly. With `fitted` they are only as large as the overlap needs."""
    shared, edges = int(tile * overlap), []
    for length in size:
        count = max(1, math.ceil((length - shared) / (tile - shared)))
        side = math.ceil((length + (count - 1) * shared) / count) if fitted else min(tile, length)
        edges.append(np.linspace(0, length - side, count).round().astype(int)[:, None] + [0, side])
    if len(edges[0]) * len(edges[1]) > MAX_TILES:
        raise Error(
            f"These settings cut the picture into over {MAX_TILES:,} tiles. Choose larger tiles or a lower scale."
        )
    return np.array([(left, top, right, bottom) for top, bottom in edges[1] for left, right in edges[0]])


def moved(shapes: Shapes, factor: Floats | tuple[float, float], offset: Floats | Ints) -> Shapes:
    """Resized, then shifted. A mask keeps the box that its model stated, on which box AP is measured."""
    if not len(shapes):
        return shapes
    stated = shapes.stated * [*factor, *factor, np.prod(factor)] + [*offset, 0, 0, 0]
    return shapes.transformed(np.diag(factor), offset).replace(stated=stated)


def _fits(info: ModelInfo, pixels: Pixels) -> bool:
    """Whether the model's own resize would lose no detail."""
    return min(pixels.shape[:2]) <= info.tile and max(pixels.shape[:2]) <= (info.longest_side or info.tile)


def _tiled(
    detector: Detector, pixels: Pixels, factor: float, settings: Settings, request: Request, progress: Progress
) -> Shapes:
    info, view = detector.info, _View(pixels, factor)
    tile = info.tile if settings.tile is None else settings.tile or max(view.size)
    overlap = info.overlap if settings.overlap is None else settings.overlap
    places = windows(view.size, tile, overlap, fitted=settings.tile is None and not info.fixed_tile)
    found = list(_run(detector, view, places, request, progress))
    overview = None
    # A model that knows objects at one size would only be misled by a smaller picture.
    if len(places) > 1 and not info.sizes:
        distant = _View(pixels, tile / max(pixels.shape[:2]))
        [overview] = _batch(detector, [distant.cut(np.array([0, 0, *distant.size]))], request)
        overview = moved(overview, view.factor / distant.factor, np.zeros(2))
        overview = overview[(overview.bounds[:, 2:] - overview.bounds[:, :2]).max(axis=1) > max(overlap, 0.2) * tile]
    shapes = merging.merge(found, places.astype(float), view.size, not info.one_class_each, overview)
    return moved(shapes, 1 / view.factor, np.zeros(2))


def _glance(detector: Detector, pixels: Pixels, factor: float, progress: Progress) -> Shapes:
    """Detections in the most detailed parts of the picture only, where all of it would take long."""
    view = _View(pixels, factor)
    places = windows(view.size, GLANCE_TILE, 0, fitted=True)
    if len(places) > GLANCE_TILES:
        parts = (pixels[top:bottom, left:right, 1] for left, top, right, bottom in (places / factor).astype(int))
        detail = [np.abs(cv2.Laplacian(part, cv2.CV_16S)).mean() for part in parts]
        places = places[np.argsort(detail)[-GLANCE_TILES:]]
    found = _run(detector, view, places, Request(detector.info.threshold), lambda *_: progress(0, 1, ""))
    return moved(Shapes.concat(found), 1 / view.factor, np.zeros(2))


class _View:
    """A picture at another scale. Enlarging is done tile by tile, so that it takes no memory."""

    def __init__(self, pixels: Pixels, factor: float) -> None:
        height, width = pixels.shape[:2]
        self.size = max(1, round(width * factor)), max(1, round(height * factor))
        self.factor = np.divide(self.size, (width, height))
        self.pixels = cv2.resize(pixels, self.size, interpolation=cv2.INTER_AREA) if factor < 1 else pixels

    def cut(self, window: Ints) -> Pixels:
        left, top, right, bottom = window.tolist()
        if self.pixels.shape[1::-1] == self.size:
            return self.pixels[top:bottom, left:right]
        start = (window[:2] + 0.5) / self.factor - 0.5
        low, high = (start - 2).astype(int).clip(0), (window[2:] / self.factor + 3).astype(int)
        source, matrix = self.pixels[low[1] : high[1], low[0] : high[0]], np.c_[np.diag(1 / self.factor), start - low]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            source, matrix, (right - left, bottom - top), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )


def _run(detector: Detector, view: _View, places: Ints, request: Request, progress: Progress) -> Iterator[Shapes]:
    for start in range(0, len(places), step := detector.batch):
        progress(start, len(places), "")
        chosen = places[start : start + step]
        for window, shapes in zip(chosen, _batch(detector, list(map(view.cut, chosen)), request), strict=True):
            yield moved(shapes, (1, 1), window[:2])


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
