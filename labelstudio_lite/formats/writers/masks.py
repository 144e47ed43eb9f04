"""PNG masks: a number for each class, or for each object, or COCO's panoptic colours. Small objects lie on top."""

import math
from typing import Any

import numpy as np
import shapely
from hotcoco import mask as rle
from numpy.typing import NDArray
from PIL import Image

from labelstudio_lite.errors import Error
from labelstudio_lite.formats.exporting.job import Writing, joined
from labelstudio_lite.formats.exporting.pictures import encoded
from labelstudio_lite.formats.writers.coco import ascii_json, category_ids, image_entries, image_ids
from labelstudio_lite.geometry import cutting
from labelstudio_lite.geometry.masks import rasterise
from labelstudio_lite.imagery.mosaics import MAX_CUT_PIXELS
from labelstudio_lite.labels import Flag, ImageRecord, Shapes
from labelstudio_lite.labels.dataset import without_suffix


def write(job: Writing) -> None:
    if job.format == "masks-instance":
        job.skip(job.dataset.shapes.has(Flag.IGNORE), "ignored region, which the format cannot mark")
    dataset, panoptic = job.dataset, job.format == "coco-panoptic"
    # The highest value of a semantic mask marks what is not to be learnt or scored.
    depth = np.uint8 if len(dataset.classes) < 255 else np.uint16
    numbers = np.array(category_ids(dataset) if panoptic else range(1, len(dataset.classes) + 1), np.int64)
    classes, ids = numbers[dataset.shapes.label_index(dataset.class_names)], image_ids(dataset)
    unseen, entries = np.zeros(len(dataset.shapes), bool), []
    for index, (image, rows) in enumerate(job.each_image()):
        job.progress(index, len(ids), "Drawing masks")
        shapes = dataset.shapes[rows]
        objects = _paint(image, shapes)
        # In parts, since counting takes eight bytes for each pixel.
        parts = np.array_split(objects.ravel(), 1 + objects.size // 10**7)
        areas = np.sum([np.bincount(part, minlength=len(shapes) + 1)[1:] for part in parts], axis=0)
        unseen[rows], ignored = areas == 0, shapes.has(Flag.IGNORE)
        name = f"{without_suffix(image.name)}.png"
        pixels: NDArray[Any]
        if job.format == "masks":
            pixels = np.append(0, np.where(ignored, np.iinfo(depth).max, classes[rows])).astype(depth)[objects]
        elif panoptic:  # id = red + 256 green + 256² blue, and 0 is void
            values = np.append(0, np.arange(1, len(shapes) + 1) * ~ignored)
            pixels = np.column_stack([values & 255, values >> 8 & 255, values >> 16]).astype(np.uint8)[objects]
        elif len(shapes) > 65535:
            raise Error(f"{image.name} has more objects than the 65,535 of a 16-bit mask; export it in tiles.")
        else:
            pixels = objects.astype(np.uint16)
        job.output.write(joined("masks", image.split, name), encoded(Image.fromarray(pixels), name))
        shown = [] if job.format == "masks" else np.flatnonzero((areas > 0) & ~ignored).tolist()
        segments = [_segment(objects, shapes, row, int(classes[rows][row]), int(areas[row])) for row in shown]
        entries.append({"image_id": ids[index], "file_name": name, "segments_info": segments})
    if job.format == "masks":
        job.write_class_list(["_background_", *dataset.class_names])
    else:
        _write_index(job, entries, numbers.tolist())
    job.skip(unseen, "no pixel of it shows: it is too thin, outside the picture, or covered")


def _reach(bounds: Any, width: int, height: int) -> tuple[int, int, int, int]:
    left, top = (
        min(max(0, math.floor(value)), limit) for value, limit in zip(bounds[:2], (width, height), strict=True)
    )
    return left, top, min(width, max(left, math.ceil(bounds[2]))), min(height, max(top, math.ceil(bounds[3])))


def _paint(image: ImageRecord, shapes: Shapes) -> NDArray[Any]:
    """Each pixel's row of `shapes` plus one, or 0."""
    width, height = image.size or (1, 1)
    if width * height > MAX_CUT_PIXELS:
        raise Error(f"{image.name} is too large for one mask ({width}×{height}); export it in tiles.")
    objects = np.zeros((height, width), np.min_scalar_type(len(shapes)))
    for row in np.lexsort((-shapes.area, ~shapes.has(Flag.IGNORE))):
        left, top, right, bottom = _reach(shapes.bounds[row], width, height)
        if right > left and bottom > top:
            drawn = shapes.geometry[[row]]
            if np.abs(shapes.bounds[row]).max() > 2 * max(width, height):  # rasterising walks every edge
                drawn = cutting.inside(drawn, (-1, -1, width + 1, height + 1))
            local = shapely.transform(drawn[0], lambda points, corner=np.array([left, top]): points - corner)  # noqa: B008
            objects[top:bottom, left:right][rle.decode(rasterise(local, right - left, bottom - top)) > 0] = row + 1
    return objects


def _segment(objects: NDArray[Any], shapes: Shapes, row: int, category: int, area: int) -> dict[str, Any]:
    left, top, right, bottom = _reach(shapes.bounds[row], objects.shape[1], objects.shape[0])
    own = objects[top:bottom, left:right] == row + 1
    xs, ys = np.flatnonzero(own.any(axis=0)).tolist(), np.flatnonzero(own.any(axis=1)).tolist()
    box = [left + xs[0], top + ys[0], xs[-1] - xs[0] + 1, ys[-1] - ys[0] + 1]
    crowd = int(bool(int(shapes.flags[row]) & Flag.CROWD))
    return {"id": row + 1, "category_id": category, "area": area, "bbox": box, "iscrowd": crowd}


def _write_index(job: Writing, entries: list[dict[str, Any]], numbers: list[int]) -> None:
    """Which class each object's number stands for, in the form of COCO's panoptic JSON."""
    dataset = job.dataset
    images = image_entries(dataset, [entry["image_id"] for entry in entries])
    classes = [{"id": key, "name": name, "isthing": 1} for key, name in zip(numbers, dataset.class_names, strict=True)]
    stem = "panoptic" if job.format == "coco-panoptic" else "objects"
    for split in job.splits:
        chosen = [index for index, image in enumerate(dataset.images) if image.split == split]
        content = {
            "images": [images[i] for i in chosen],
            "annotations": [entries[i] for i in chosen],
            "categories": classes,
        }
        job.output.write(f"{stem}_{split}.json" if split else f"{stem}.json", ascii_json(content))
