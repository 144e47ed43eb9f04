"""Detecting on one picture of any size: choose its scale, cut it into tiles, and merge what they show."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import cv2
import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Ints, Pixels
from labelstudio_lite.imagery.pictures import InMemory, Picture
from labelstudio_lite.labels import Kind, Origin, Shapes
from labelstudio_lite.models import merging, scale
from labelstudio_lite.models.detector import MAX_TILE, Detector, ModelInfo, Region, Request, Settings
from labelstudio_lite.models.views import View, moved, run, run_whole
from labelstudio_lite.progress import Progress, silent

MAX_TILES = 200_000
GLANCE_TILE, GLANCE_TILES, GLANCE_CANDIDATES = 448, 6, 400
SAMPLED_PIXELS = 100_000_000
"""A larger picture is gone over only once, so its scale is settled on samples."""
Strip = tuple[Shapes, float]
"""The objects down to some y, which for the last strip is infinite."""


def detect(
    detector: Detector,
    picture: Picture | Pixels,
    settings: Settings | None = None,
    region: Region | None = None,
    progress: Progress = silent,
    resolution: float | None = None,
) -> Shapes:
    """The objects in a picture, or those whose centres are in a `region` of it, best first.

    `resolution` is the metres of ground to a pixel, if known.
    """
    [(shapes, _)] = strips(detector, picture, settings or Settings(), region, progress, resolution)
    return shapes


def strips(
    detector: Detector,
    picture: Picture | Pixels,
    settings: Settings,
    region: Region | None = None,
    progress: Progress = silent,
    resolution: float | None = None,
    top: float | None = None,
) -> Iterator[Strip]:
    """As `detect`. With `top`, a large picture is done from that y down, and comes in strips as they are finished."""
    picture, info = picture.loaded() if isinstance(picture, Picture) else InMemory(picture), detector.info
    # The search for a scale needs the likely objects, however few of them are wanted.
    least = min(settings.min_score, info.threshold) if info.sizes else settings.min_score
    request = Request(least, masks=settings.shape != "box")
    origin = np.zeros(2, dtype=int)
    if region:
        margin = 0.15 * max(region[2] - region[0], region[3] - region[1])  # so that objects on its edge are whole
        corners = (np.reshape(region, (2, 2)) + np.array([[-margin], [margin]])).clip(0, picture.size).round()
        x0, y0, x1, y1 = corners.astype(int).ravel().tolist()
        picture, origin = picture.part((x0, y0, x1, y1)), np.array([x0, y0])
    large = math.prod(picture.size) > SAMPLED_PIXELS

    def tiled(factor: float) -> Iterator[Strip]:
        return _tiled(detector, picture, factor, settings, request, progress, top if large and not region else None)

    def look(factor: float, glance: bool) -> Shapes:
        if glance or large:
            return _glance(detector, View(picture, factor), GLANCE_TILES * (4 if large else 1), progress)
        return next(tiled(factor))[0]

    found: Iterable[Strip]
    if not min(picture.size):
        found = [(Shapes.empty(), math.inf)]
    elif settings.scale:
        found = tiled(settings.scale)
    elif info.sizes:
        factor, shapes = scale.search(info, look, resolution)
        found = tiled(factor) if large else [(shapes, math.inf)]
    elif settings.tile == 0 or (settings.tile is None and _fits(info, picture)):
        progress(0, 1, "")
        found = [(run_whole(detector, picture, request), math.inf)]
    else:
        found = tiled(1)
    for shapes, bottom in found:
        kept = moved(shapes[shapes.score >= settings.min_score], (1, 1), origin)
        kept = kept[kept.centred_in([region])] if region else kept
        kept = kept[np.argsort(-kept.score, kind="stable")]
        if settings.shape or not info.shape_by_class:
            kept = kept.as_kind(Kind.named(settings.shape or info.shape))
        yield kept.replace(id=np.arange(len(kept)), origin=Origin.PREDICTED), bottom


def windows(size: tuple[int, int], tile: int, overlap: float, fitted: bool, most: float = MAX_TILES) -> Ints:
    """(N, 4) tiles of one size, spread evenly. With `fitted` they are only as large as the overlap needs."""
    shared, edges = int(tile * overlap), []
    for length in size:
        count = max(1, math.ceil((length - shared) / (tile - shared)))
        side = math.ceil((length + (count - 1) * shared) / count) if fitted else min(tile, length)
        edges.append(np.linspace(0, length - side, count).round().astype(int)[:, None] + [0, side])
    if len(edges[0]) * len(edges[1]) > most:
        raise Error(
            f"These settings cut the picture into over {MAX_TILES:,} tiles. Choose larger tiles or a lower scale."
        )
    across, down = np.broadcast_arrays(edges[0][None], edges[1][:, None])
    return np.stack([across, down], axis=-1).reshape(-1, 4)


def _fits(info: ModelInfo, picture: Picture) -> bool:
    """Whether the model's own resize would lose no detail."""
    return min(picture.size) <= info.tile and max(picture.size) <= (info.longest_side or info.tile)


def _tiled(
    detector: Detector,
    picture: Picture,
    factor: float,
    settings: Settings,
    request: Request,
    progress: Progress,
    top: float | None,
) -> Iterator[Strip]:
    """A strip for each row of tiles below `top`, or without it one for the whole picture."""
    info, view = detector.info, View(picture, factor)
    tile = info.tile if settings.tile is None else settings.tile or min(max(view.size), MAX_TILE)
    overlap = info.overlap if settings.overlap is None else settings.overlap
    places = windows(view.size, tile, overlap, fitted=settings.tile is None and not info.fixed_tile)
    overview = None
    # A model that knows objects at one size would only be misled by a smaller picture.
    if len(places) > 1 and not info.sizes:
        distant = View(picture, tile / max(picture.size))
        [overview] = run(detector, distant, np.array([[0, 0, *distant.size]]), request, silent)
        overview = moved(overview, view.factor / distant.factor, np.zeros(2))
        overview = overview[(overview.bounds[:, 2:] - overview.bounds[:, :2]).max(axis=1) > max(overlap, 0.2) * tile]
    rows, zoom = np.unique(places[:, 1::2], axis=0), view.factor[1]
    seams = [] if top is None else [y for y in ((rows[1:, 0] + rows[:-1, 1]) / 2 / zoom).tolist() if y > top]
    found: dict[int, Shapes] = {}
    for upper, lower in pairwise([top or -math.inf, *seams, math.inf]):
        # With the tiles round it, so that an object on its edge is merged just as in the next strip.
        near = np.flatnonzero((places[:, 3] > upper * zoom - tile / 2) & (places[:, 1] < lower * zoom + tile / 2))
        new = [index for index in near.tolist() if index not in found]

        def report(done: float, _: float, text: str, first: int = near[-1] + 1 - len(new)) -> None:
            progress(first + done, len(places), text)

        found |= zip(new, run(detector, view, places[new], request, report), strict=True)
        found = {index: found[index] for index in near.tolist()}
        shapes = merging.merge(
            [*found.values()], places[near].astype(float), view.size, not info.one_class_each, overview
        )
        shapes = moved(shapes, 1 / view.factor, np.zeros(2))
        middle = shapes.corners[..., 1].mean(axis=1)
        yield shapes[~(middle < upper) & ~(middle >= lower)], lower


def _glance(detector: Detector, view: View, count: int, progress: Progress) -> Shapes:
    """Detections in the most detailed parts of the picture only, where all of it would take long."""
    places = windows(view.size, GLANCE_TILE, 0, fitted=True, most=math.inf)
    if len(places) > GLANCE_CANDIDATES:
        places = np.random.default_rng(0).choice(places, GLANCE_CANDIDATES, replace=False)
    if len(places) > count:
        detail = [np.abs(cv2.Laplacian(view.sample(place)[..., 1], cv2.CV_16S)).mean() for place in places]
        places = places[np.argsort(detail)[-count:]]
    found = run(detector, view, places, Request(detector.info.threshold), lambda *_: progress(0, 1, ""))
    return moved(Shapes.concat(found), 1 / view.factor, np.zeros(2))
