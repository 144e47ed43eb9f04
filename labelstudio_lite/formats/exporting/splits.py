"""Seeded splits into train, val and test."""

import dataclasses
import hashlib
import re
from collections import Counter

import numpy as np

from labelstudio_lite.formats.exporting.naming import plain_name
from labelstudio_lite.formats.exporting.options import Options
from labelstudio_lite.formats.label_set import SPLITS
from labelstudio_lite.labels import Dataset

_COPY = re.compile(r"\.rf\.\w+(\.\w+)?$")
"""What tells apart Roboflow's augmented copies of one picture, which must stay on one side."""


def with_split(dataset: Dataset, shares: tuple[float, ...], options: Options) -> Dataset:
    """Every image in a split. Where the source is already divided, only images that it left out are assigned."""
    divided = len({image.split for image in dataset.images} - {""}) > 1 and not options.resplit
    free = [index for index, image in enumerate(dataset.images) if not (divided and image.split)]
    if divided:
        dataset = dataset.noting("The source's own split was kept; --resplit draws a new one.")
    wanted = {name: share for name, share in zip(SPLITS, shares, strict=False) if share}
    names = [dataset.images[index].name for index in free]
    folders = [plain_name(name).rpartition("/")[0] for name in names]
    enough = len(set(folders)) >= len(wanted)
    by_folder = options.split_by == "folder" or (options.split_by == "auto" and enough)
    groups = folders if by_folder else [_COPY.sub("", name) for name in names]
    chosen = _assign(Counter(groups), wanted, options.seed)
    images = list(dataset.images)
    for index, group in zip(free, groups, strict=True):
        images[index] = dataclasses.replace(images[index], split=chosen[group])
    if free and len(wanted) > 1:
        ratio = "/".join(f"{share:g}" for share in shares)
        note = f"Split {ratio} by {'folder' if by_folder else 'image'}, with seed {options.seed}."
        missing = [name for name in wanted if name not in {image.split for image in images}]
        dataset = dataset.noting(note + (f" There are too few for {' and '.join(missing)}." if missing else ""))
    return dataset.replace(images=tuple(images))


def _assign(sizes: Counter[str], shares: dict[str, float], seed: int) -> dict[str, str]:
    """Groups are ordered by a hash of their names, so that adding images moves few others to another side."""
    order = sorted(sizes, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())
    filled = np.cumsum([0, *(sizes[name] for name in order)])
    targets = np.cumsum(list(shares.values())) / sum(shares.values()) * filled[-1]
    result: dict[str, str] = {}
    for place, (split, target) in enumerate(zip(shares, targets, strict=True)):
        start, later = len(result), len(shares) - place - 1
        stop = max(start + 1, min(int(np.abs(filled - target).argmin()), len(order) - later))
        result |= dict.fromkeys(order[start:stop], split)
    return result
