"""COCO instances and results lists. A rotated box is its four corners as a polygon, marked in `attributes`."""

import json
import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
import numpy as np

from labelstudio_lite.formats.exporting.job import Writing, has_holes, joined, rounded
from labelstudio_lite.formats.exporting.naming import plain_name
from labelstudio_lite.formats.readers.coco_annotations import FLAG_NAMES
from labelstudio_lite.geometry import cutting, polygons
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.labels import Dataset, Flag, Kind, Shapes
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.labels.shapes import REGION

_CHUNK = 2000
_MAX_MASK_PIXELS = 2**31
"""pycocotools counts a mask's pixels in 32 bits."""
_MARKED = Flag(sum(FLAG_NAMES.values()))
_ROTATED = {"shape": "rotated"}


class _Annotation(msgspec.Struct, omit_defaults=True, gc=False):
    id: int
    image_id: int | str
    category_id: int
    bbox: list[float]
    area: float
    iscrowd: int
    segmentation: Any = None
    score: float | None = None
    attributes: dict[str, Any] | None = None
    file_name: str | None = None
    category_name: str | None = None


def image_ids(dataset: Dataset) -> list[int | str]:
    """Imported ids are kept. Others follow from the name, so that truth and results exported apart agree."""
    taken: set[int | str] = set()
    result = []
    for image in dataset.images:
        key = image.source_id
        if key is None or key in taken:
            key = zlib.crc32(without_suffix(plain_name(image.name)).encode(errors="replace")) >> 1
            while key in taken:
                key += 1
        taken.add(key)
        result.append(key)
    return result


def category_ids(dataset: Dataset) -> list[int]:
    """Imported ids are kept, and other classes follow the highest, from 1."""
    highest = max((entry.source_id or 0 for entry in dataset.classes), default=0)
    result: dict[int, None] = {}
    for entry in dataset.classes:
        if (key := entry.source_id) is None or key in result:
            key = highest = highest + 1
        result[key] = None
    return list(result)


def image_entries(dataset: Dataset, ids: list[int | str]) -> list[dict[str, Any]]:
    return [
        {"id": key, "file_name": image.name}
        | dict(zip(("width", "height"), image.size or (), strict=False))
        | ({"split": image.split} if image.split else {})
        for key, image in zip(ids, dataset.images, strict=True)
    ]


def ascii_json(value: object) -> bytes:
    """pycocotools reads a file in the system's encoding, which on Windows is not UTF-8."""
    if (data := msgspec.json.encode(value)).isascii():
        return data
    return re.sub(rb"[\x80-\xff]+", lambda letters: json.dumps(letters[0].decode())[1:-1].encode(), data)


def write(job: Writing) -> None:
    dataset, results = job.dataset, job.format == "coco-results"
    ids, categories = image_ids(dataset), category_ids(dataset)
    entries = image_entries(dataset, ids)
    classes = [{"id": key, "name": name} for key, name in zip(categories, dataset.class_names, strict=True)]
    if not results and any(image.size is None for image in dataset.images):
        job.account.notes.append("Some images have no width and height; --images or --image-size gives them.")
    if results and np.isnan(dataset.shapes.score).any():
        job.account.notes.append("Objects without a score were given 1.")
    for split in [""] if job.output.single else job.splits:
        chosen = np.array([split in ("", image.split) for image in dataset.images], bool)
        stem = "results" if results else "instances" if split else "annotations"
        name = joined("annotations" if split else "", f"{stem}_{split}.json" if split else f"{stem}.json")
        with job.output.open(job.output.dest.name if job.output.single else name) as file:
            if not results:
                images = [entries[index] for index in np.flatnonzero(chosen)]
                head = {"info": {}, "licenses": [], "categories": classes, "images": images}
                file.write(ascii_json(head)[:-1] + b',\n"annotations":')
            file.write(b"[")
            for index, chunk in enumerate(
                _annotations(job, np.flatnonzero(chosen[dataset.image_index]), ids, categories)
            ):
                file.write(b"," * bool(index) + ascii_json(chunk)[1:-1])
            file.write(b"]\n" if results else b"]}\n")


def _annotations(job: Writing, rows: Ints, ids: list[int | str], categories: list[int]) -> Iterator[list[_Annotation]]:
    dataset, results, scored = job.dataset, job.format == "coco-results", job.scored
    for start in range(0, len(rows), _CHUNK):
        job.progress(start, len(rows), "Writing labels")
        chosen = rows[start : start + _CHUNK]
        shapes, places = dataset.shapes[chosen], dataset.image_index[chosen].tolist()
        bounds = shapes.bounds
        measured = rounded(np.column_stack([bounds[:, :2], bounds[:, 2:] - bounds[:, :2], shapes.area]))
        stated = np.where(np.isnan(shapes.stated), measured, shapes.stated)
        crowd = shapes.has(REGION)
        chunk = list(
            map(
                _Annotation,
                (chosen + 1).tolist(),
                [ids[place] for place in places],
                np.array(categories)[shapes.label_index(dataset.class_names)].tolist(),
                stated[:, :4].tolist(),
                stated[:, 4].tolist(),
                crowd.astype(int).tolist(),
                [None if results else ()] * len(shapes),
                np.nan_to_num(shapes.score, nan=1.0).tolist() if scored or results else [None] * len(shapes),
            )
        )
        masked = has_holes(shapes) | crowd
        rotated = np.flatnonzero(shapes.kind == Kind.ROTATED)
        for row, corners in zip(rotated.tolist(), shapes.corners[rotated].reshape(-1, 1, 8).tolist(), strict=True):
            chunk[row].segmentation, chunk[row].attributes = corners, _ROTATED
        for row in np.flatnonzero(shapes.kind == Kind.POLYGON).tolist():
            chunk[row].segmentation = _segmentation(job, shapes, row, dataset.images[places[row]].size, masked[row])
        for row in np.flatnonzero(shapes.attributes.astype(bool) | shapes.has(_MARKED)).tolist():
            marks = _marks(int(shapes.flags[row]))
            chunk[row].attributes = (shapes.attributes[row] or {}) | marks | (chunk[row].attributes or {})
        for entry, place, label in zip(chunk, places, shapes.label, strict=True) if results else ():
            entry.file_name = None if dataset.unnamed_images else dataset.images[place].name
            entry.category_name = None if dataset.unnamed_classes else label
        yield chunk


@cache
def _marks(flags: int) -> dict[str, Any]:
    return {name: True for name, flag in FLAG_NAMES.items() if flags & flag}


def _segmentation(job: Writing, shapes: Shapes, row: int, size: tuple[int, int] | None, masked: bool) -> Any:
    outline = shapes.outline[row]
    if size and (masked or outline.is_empty) and size[0] * size[1] < _MAX_MASK_PIXELS:
        from labelstudio_lite.geometry.masks import rasterise

        job.account.converted["polygon with holes to RLE"] += not shapes.flags[row] & REGION
        width, height = size
        if max(map(abs, shapes.bounds[row])) > 2 * max(size):  # rasterising walks every edge, pixel by pixel
            outline = cutting.inside(polygons.as_array(outline), (-1, -1, width + 1, height + 1))[0]
        counts = rasterise(outline, width, height)["counts"]
        return {"size": [height, width], "counts": counts.decode() if isinstance(counts, bytes) else counts}
    if outline.is_empty:
        return [[0] * 6]
    return [rounded(cutting.bridged(part), 6).ravel().tolist() for part in getattr(outline, "geoms", [outline])]
