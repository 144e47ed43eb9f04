"""Keeping a dataset to the work that is marked done."""

from dataclasses import replace

import numpy as np

from labelstudio_lite.labels import Dataset
from labelstudio_lite.labels.layers import Status
from labelstudio_lite.wording import counted


def within_done_areas(dataset: Dataset, statuses: dict[str, Status]) -> Dataset:
    """On an image that is only partly done, keep the shapes whose centres lie in a done area."""
    images, keep = list(dataset.images), np.ones(len(dataset.shapes), dtype=bool)
    for index, image in enumerate(images):
        if not statuses[image.name].done:
            images[index] = replace(image, done_areas=statuses[image.name].areas)
            rows = slice(dataset.offsets[index], dataset.offsets[index + 1])
            keep[rows] = dataset.shapes[rows].centred_in(statuses[image.name].areas)
    return dataset.replace(images=tuple(images)).keep_shapes(keep)


def noting_left_out(dataset: Dataset, images: int, objects: int, *, remedy: bool = True) -> Dataset:
    if not objects:
        return dataset
    what = f"{counted(images, 'image')} and " * bool(images) + counted(objects, "object")
    advice = " Mark them done, or include unfinished work (--unfinished)." * remedy
    return dataset.noting(f"Left out as not marked done: {what}.{advice}")
