"""Halves, quarters and so on of a large picture that brings none, kept in a cache of bounded size."""

import hashlib
import math
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

from labelstudio_lite import locks, paths
from labelstudio_lite.errors import InputError
from labelstudio_lite.imagery.levels import Level, Planes
from labelstudio_lite.labels.dataset import Window
from labelstudio_lite.progress import Progress

CACHE_BYTES = 20 * 10**9
"""The pyramids that were used longest ago make room. One that is larger than this is kept alone."""
COARSEST_SIDE = 2048
_TILE, _ROWS, _CHUNK_BYTES = 256, 512, 1 << 25
_TASK = "Building overviews"


def cached(source: Level) -> list[Level]:
    """From fine to coarse, or none if they have not been built."""
    files = _files(source)
    if not all(file.is_file() for file in files.values()):
        return []
    with suppress(OSError):
        os.utime(_folder(source))
    return [Level(file, (step, step)) for step, file in files.items()]


def build(source: Level, progress: Progress, seen: Callable[[Window, Planes], object]) -> list[Level]:
    """They hold all bands in their own type, so that another choice of bands needs no new ones.

    `seen` is given each part of the picture as it is read.
    """
    folder, files = _folder(source), _files(source)
    with _locked(folder, progress):
        if levels := cached(source):
            return levels
        sizes = {step: _size(source, step) for step in files}
        _make_room(source, sum(map(math.prod, sizes.values())) * source.count * np.dtype(source.dtype).itemsize)
        folder.mkdir(exist_ok=True)
        level, done = source, 0
        total = sum(math.prod(_size(source, step // 2)) for step in files if step > 1)
        try:
            for step in (step for step in files if step > 1):
                with ExitStack() as stack:
                    steps = [1, 2] if step == 2 and 1 in files else [step]
                    writers = [stack.enter_context(_writing(files[each], sizes[each], source)) for each in steps]
                    for window, planes in stack.enter_context(_chunks(level)):
                        if level is source:
                            seen(window, planes)
                        if len(writers) == 2:
                            writers[0](window[0], window[1], planes)
                        writers[-1](window[0] // 2, window[1] // 2, _halved(planes, source.blank))
                        progress(done := done + planes[0].size, total, _TASK)
                level = Level(files[step])
        except BaseException:
            del level  # Windows deletes no open file
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return cached(source)


def _folder(source: Level) -> Path:
    identity = os.fsencode(f"{source.real_path}:{source.stamp}")
    return paths.cache_dir() / "pyramids" / hashlib.sha256(identity).hexdigest()[:32]


def _files(source: Level) -> dict[int, Path]:
    """By how many times each is reduced. A picture that has no tiles is also copied in full."""
    steps = [2] if source.tiled else [1, 2]
    while max(source.size) / steps[-1] > COARSEST_SIDE:
        steps.append(2 * steps[-1])
    return {step: _folder(source) / f"{step}.tif" for step in steps}


def _size(source: Level, step: int) -> tuple[int, int]:
    return -(-source.size[0] // step), -(-source.size[1] // step)


@contextmanager
def _locked(folder: Path, progress: Progress) -> Iterator[None]:
    """The window and a model may want the same pyramid. The second waits for the first."""
    while not (lock := locks.take(folder.with_suffix(".lock"), seconds=0.2)):
        progress(0, 0, _TASK)
    try:
        yield
    finally:
        lock.release()


def _make_room(source: Level, needed: int) -> None:
    own = _folder(source)
    others = sorted((f for f in own.parent.iterdir() if f.is_dir() and f != own), key=lambda f: f.stat().st_mtime)
    sizes = [sum(file.stat().st_size for file in folder.iterdir()) for folder in others]
    while others and (sum(sizes) + needed > CACHE_BYTES or needed > shutil.disk_usage(own.parent).free):
        shutil.rmtree(others.pop(0), ignore_errors=True)
        sizes.pop(0)
    if needed > (free := shutil.disk_usage(own.parent).free):
        cause = f"its overviews need {needed / 1e9:,.1f} GB in {own.parent}, where {free / 1e9:,.1f} GB are free"
        raise InputError(source.path, f"{cause}; make room, or save it as a tiled GeoTIFF with overviews")


@contextmanager
def _writing(file: Path, size: tuple[int, int], source: Level) -> Iterator[Callable[[int, int, Planes], None]]:
    """Uncompressed, since that is by far the quickest to write and read. The file gets its name once it is whole."""
    import rasterio

    layout = {
        "tiled": True,
        "blockxsize": _TILE,
        "blockysize": _TILE,
        "interleave": "band",
        "photometric": "minisblack",
    }
    partial = file.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with rasterio.open(partial, "w", "GTiff", *size, source.count, dtype=source.dtype, **layout) as raster:

        def write(left: int, top: int, planes: Planes) -> None:
            raster.write(planes, window=((top, top + planes.shape[1]), (left, left + planes.shape[2])))

        yield write
    partial.replace(file)


@contextmanager
def _chunks(level: Level) -> Iterator[Iterator[tuple[Window, Planes]]]:
    """From the top down, which is the only quick way through a PNG or JPEG. A thread reads one ahead."""
    (width, height), column = level.size, _ROWS * level.count * np.dtype(level.dtype).itemsize
    columns = max(1, _CHUNK_BYTES // (column * _ROWS)) * _ROWS if level.tiled else width
    windows = [
        (left, top, min(left + columns, width), min(top + _ROWS, height))
        for top in range(0, height, _ROWS)
        for left in range(0, width, columns)
    ]

    def each() -> Iterator[tuple[Window, Planes]]:
        coming = reader.submit(level.read, windows[0])
        for index, window in enumerate(windows, 1):
            planes = coming.result()
            if index < len(windows):
                coming = reader.submit(level.read, windows[index])
            yield window, planes

    with ThreadPoolExecutor(1, "pyramid") as reader:
        yield each()


def _halved(planes: Planes, blank: float | None) -> Planes:
    """The means of squares of four. Where no-data is among them, the first of the four."""
    import cv2

    odd = np.mod(planes.shape[1:], 2)
    planes = np.pad(planes, ((0, 0), (0, odd[0]), (0, odd[1])), "edge") if odd.any() else planes
    result = planes[:, ::2, ::2].copy()
    if planes.dtype.name not in ("uint8", "uint16", "int16", "float32", "float64"):
        return result
    for plane, half in zip(planes, result, strict=True):
        mean = cv2.resize(plane, half.shape[::-1], interpolation=cv2.INTER_AREA)
        if blank is None or plane.dtype == np.uint8:  # 8-bit no-data is shown as the colour that it is
            half[:] = mean
        else:
            empty = np.isnan(plane) if np.isnan(blank) else plane == blank
            np.copyto(half, mean, where=~(empty[::2, ::2] | empty[1::2, ::2] | empty[::2, 1::2] | empty[1::2, 1::2]))
    return result
