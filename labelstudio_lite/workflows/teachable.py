"""A source made fit to learn from: its pictures checked, and large ones cut into pieces that fit in memory."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.imagery import ground
from labelstudio_lite.labels import Dataset, ImageRecord, Shapes
from labelstudio_lite.labels.shapes import REGION
from labelstudio_lite.models.scale import lengths
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.sources import Source, load_done

NOTHING_DONE = (
    "Nothing is marked done yet. Label every object in one picture, or in an area of it, and mark that done: "
    "whatever is left unlabelled there is learnt as background."
)
PIECE_SIDE, PIECE_OBJECTS = 2048, 60
"""A piece's side is at most this many pixels or usual objects, whichever is longer."""
_THREADS = 4
_TASK = "Checking the pictures"


def teachable(source: Source, checksums: dict[Path | None, str], progress: Progress) -> Dataset:
    """The source, less the images whose pictures are missing, damaged or changed, and the objects outside theirs."""
    dataset = load_done(source, progress)
    if not dataset.images:
        raise Error(NOTHING_DONE)
    images, faults, large = [], [], set()
    pool = ThreadPoolExecutor(_THREADS)
    try:
        coming = [pool.submit(_checked_if_small, image) for image in dataset.images]
        for done, (image, future) in enumerate(zip(dataset.images, coming, strict=True)):
            progress(done, len(dataset.images), _TASK)
            try:
                small = future.result()
                checked, checksum = small or _checked(image, progress)
            except InputError as error:
                images.append(ImageRecord(image.name))
                faults.append(str(error))
                continue
            images.append(checked)
            checksums[checked.file] = checksum
            if not small:
                large.add(checked.file)
    finally:
        pool.shutdown(cancel_futures=True)
    usable = [image.file is not None for image in images]
    if faults and not any(usable):
        raise Error(f"Training needs the pictures as well as their labels, and none can be used. {faults[0]}")
    dataset = dataset.sized([image.size for image in images]).replace(images=tuple(images))
    dataset = dataset.keep_images(usable)
    if faults:
        more = f" (and {counted(len(faults) - 1, 'more picture')})" * (len(faults) > 1)
        dataset = dataset.noting(f"Left out {faults[0]}{more}")
    bounds, sizes = dataset.shapes.bounds, np.array([image.size for image in dataset.images])[dataset.image_index]
    outside = np.asarray(((bounds[:, 2:] < 0) | (bounds[:, :2] > sizes)).any(axis=1))
    if outside.any():
        note = f"Left out {counted(outside.sum(), 'object')} lying wholly outside the pictures."
        dataset = dataset.keep_shapes(~outside).noting(note)
    if not large:
        return dataset
    cut = Dataset.from_images(
        piece for pair in dataset for piece in (_pieces(*pair) if pair[0].file in large else [pair])
    )
    return dataset.replace(images=cut.images, shapes=cut.shapes, image_index=cut.image_index)


def _checked_if_small(image: ImageRecord) -> tuple[ImageRecord, str] | None:
    return None if imagery.is_large(image) else _checked(image, silent)


def _checked(image: ImageRecord, progress: Progress) -> tuple[ImageRecord, str]:
    """With its real path, size and ground resolution, and then its checksum."""
    picture = imagery.open_picture(image, progress)
    picture.overview(64)  # which finds a damaged photo
    assert image.file
    if image.size and image.size != picture.size:
        cause = "it has {}×{} pixels, but its labels were made for {}×{}".format(*picture.size, *image.size)
        raise InputError(image.file, cause)
    checked = replace(image, file=image.file.resolve(), size=picture.size, gsd=ground.resolution(image))
    return checked, _checksum(image.file, progress)


def _checksum(file: Path, progress: Progress) -> str:
    digest, size = hashlib.sha256(), file.stat().st_size
    with file.open("rb") as stream:
        while block := stream.read(1 << 26):
            digest.update(block)
            if stream.tell() < size:
                progress(stream.tell(), size, _TASK)
    return digest.hexdigest()[:16]


def _pieces(image: ImageRecord, shapes: Shapes) -> Iterator[tuple[ImageRecord, Shapes]]:
    """The finished ground in cells, each with the objects centred in it and a margin that shows them whole."""
    assert image.size
    regions = shapes.has(REGION)
    usual, margin = np.quantile(lengths(shapes[~regions]), (0.5, 0.99)) if not regions.all() else (0, 0)
    for area in image.done_areas or [(0, 0, *image.size)]:
        low, high = np.clip(area, 0, image.size * 2).reshape(2, 2)
        counts = np.ceil((high - low) / max(PIECE_SIDE, PIECE_OBJECTS * usual)).astype(int)
        spans = (pairwise(np.linspace(*ends).tolist()) for ends in zip(low, high, counts + 1, strict=True))
        for (x0, x1), (y0, y1) in product(*spans):
            reach = np.array([x0 - margin, y0 - margin, x1 + margin + 1, y1 + margin + 1])
            left, top, right, bottom = reach.clip(0, image.size * 2).astype(int).tolist()
            near = shapes[shapes.within((x0, y0, x1, y1))]
            near = near[near.centred_in([(x0, y0, x1, y1)]) | near.has(REGION)]
            piece = replace(
                image,
                name=f"{image.name} at {x0:.0f}, {y0:.0f}",
                size=(right - left, bottom - top),
                window=(left, top, right, bottom),
                done_areas=((x0 - left, y0 - top, x1 - left, y1 - top),),
            )
            yield piece, near.transformed(offset=(-left, -top))
