"""Cutting images into tiles, and half-labelled ones down to their finished areas."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import shapely

from labelstudio_lite.errors import Error
from labelstudio_lite.formats.exporting.options import Account, Options
from labelstudio_lite.formats.exporting.splits import by_split
from labelstudio_lite.formats.rows import with_outlines
from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints, Objects
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, Shapes
from labelstudio_lite.labels.dataset import Window, without_suffix
from labelstudio_lite.labels.shapes import REGION
from labelstudio_lite.progress import Progress

MAX_TILES = 100_000
"""Of one picture."""


def tiled(
    dataset: Dataset, options: Options, account: Account, progress: Progress, shares: tuple[float, ...] = ()
) -> Dataset:
    """With `shares`, each picture's ground is divided among the splits."""
    pieces: list[tuple[ImageRecord, Shapes]] = []
    for index, (image, shapes) in enumerate(dataset):
        progress(index, len(dataset.images), "Cutting labels into tiles")
        parts = _divided(image, shapes, shares) if shares else [image]
        windows = list(islice(((w, part.split) for part in parts for w in _windows(part, options)), MAX_TILES + 1))
        if len(windows) > MAX_TILES:
            raise Error(f"{image.name} would make more than {MAX_TILES:,} tiles; choose larger ones, or less overlap.")
        if image.size is None or windows == [((0, 0, *image.size), image.split)]:
            pieces.append((image, shapes))
            continue
        seen = np.zeros(len(shapes), bool)
        # A photo's tiles are JPEG again. PNG holds everything else without loss.
        suffix = ".jpg" if image.name.lower().endswith((".jpg", ".jpeg")) else ".png"
        for window, split in windows:
            left, top, right, bottom = window
            near = np.flatnonzero(shapes.within(window))
            kept, table = _cut(shapes[near], window, options.min_visible, account)
            seen[near[kept]] = True
            name = f"{without_suffix(image.name)}__{left}_{top}{suffix}"
            size = right - left, bottom - top
            tile = replace(image, name=name, size=size, split=split, source_id=None, done_areas=(), window=window)
            pieces.append((tile, table.transformed(offset=(-left, -top))))
        where = "the finished areas" if image.done_areas else "any tile"
        account.skipped[f"less than {options.min_visible:.0%} of it lies in {where}"] += int((~seen).sum())
    if options.tile:
        account.notes.append("Tiles are counted as images, and an object once for each tile that holds it.")
    result = Dataset.from_images(pieces, dataset.classes)
    return dataset.replace(images=result.images, shapes=result.shapes, image_index=result.image_index)


def _divided(image: ImageRecord, shapes: Shapes, shares: tuple[float, ...]) -> Iterator[ImageRecord]:
    """Into bands that hold these shares of the objects. No tile crosses from one into another."""
    assert image.size
    centres = shapes.corners.mean(axis=1)
    axis = int(np.ptp(centres, axis=0).argmax())
    wanted = by_split(shares)
    cuts = np.quantile(centres[:, axis], np.cumsum([*wanted.values()])[:-1] / sum(shares)).round()
    for split, (low, high) in zip(wanted, pairwise([0, *cuts, image.size[axis]]), strict=True):
        areas = np.array(image.done_areas or [(0, 0, *image.size)], float)
        areas[:, axis::2] = areas[:, axis::2].clip(low, high)
        yield replace(image, split=split, done_areas=tuple(map(tuple, areas.tolist())))


def _windows(image: ImageRecord, options: Options) -> Iterator[Window]:
    width, height = image.size or (0, 0)
    for area in image.done_areas or [(0, 0, width, height)]:
        left, top = max(0, math.ceil(area[0])), max(0, math.ceil(area[1]))
        right, bottom = min(width, math.floor(area[2])), min(height, math.floor(area[3]))
        for y0, y1 in _spans(top, bottom, options):
            yield from ((x0, y0, x1, y1) for x0, x1 in _spans(left, right, options))


def _spans(start: int, stop: int, options: Options) -> Iterable[tuple[int, int]]:
    """The last tile is moved back to end at the edge, so that all have the full size."""
    size = options.tile
    if not size or stop - start <= size:
        return [(start, stop)] if stop > start else []
    step = size - (size // 5 if options.overlap is None else options.overlap)
    return ((first, first + size) for first in chain(range(start, stop - size, step), [stop - size]))


def _cut(shapes: Shapes, window: Window, min_visible: float, account: Account) -> tuple[Bools, Shapes]:
    bounds = shapes.bounds
    kept = np.asarray(((bounds[:, :2] >= window[:2]) & (bounds[:, 2:] <= window[2:])).all(axis=1))
    crossing = np.flatnonzero(~kept)
    edge = shapes[crossing]
    visible = cutting.inside(edge.geometry, window)
    area = shapely.area(visible)
    # An object larger than the tile is judged by how much of the tile it fills. A region counts however little shows.
    needed = min_visible * np.minimum(edge.area, (window[2] - window[0]) * (window[3] - window[1]))
    enough = (area > 0) & ((area >= needed - 1e-9) | edge.has(REGION))
    kept[crossing[enough]] = True
    account.clipped["cut at the edge of a tile"] += int(enough.sum())
    return kept, cut_down(shapes, crossing[enough], visible[enough])[kept]


def cut_down(shapes: Shapes, rows: Ints, visible: Objects) -> Shapes:
    """The table with some rows reduced to their visible part. Each keeps its kind, and a rotated box its heading."""
    if not len(rows):
        return shapes
    corners: Floats = shapes.corners.copy()
    outline, stated, flags = shapes.outline.copy(), shapes.stated.copy(), shapes.flags.copy()
    stated[rows] = np.nan
    flags[rows] |= np.uint8(Flag.TRUNCATED)
    for row, part in zip(rows, visible, strict=True):
        if shapes.kind[row] == Kind.POLYGON:
            outline[row] = part
        elif shapes.kind[row] == Kind.ROTATED:
            corners[row] = cutting.refitted(corners[row], part)
        else:
            corners[row] = boxes.corners_from_xyxy(part.bounds)[0]
    return with_outlines(shapes.replace(corners=corners, stated=stated, flags=flags), outline)
