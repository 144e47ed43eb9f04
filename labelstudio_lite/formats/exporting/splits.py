"""Seeded splits into train, val and test."""

import dataclasses
import hashlib
import re
from collections import Counter

import numpy as np

from labelstudio_lite.formats.exporting.naming import plain_name
from labelstudio_lite.formats.exporting.options import Options
from labelstudio_lite.formats.label_set import SPLITS
from labelstudio_lite.imagery.video import origin
from labelstudio_lite.labels import Dataset
from labelstudio_lite.wording import examples

_COPY = re.compile(r"\.rf\.\w+(\.\w+)?$")
"""What tells apart Roboflow's augmented copies of one picture, which must stay on one side."""


def with_split(dataset: Dataset, shares: tuple[float, ...], options: Options) -> Dataset:
    """Every image in a split. Where the source is already divided, only images that it left out are assigned."""
    divided = len({image.split for image in dataset.images} - {""}) > 1 and not options.resplit
    free = [index for index, image in enumerate(dataset.images) if not (divided and image.split)]
    if divided:
        dataset = noting_shared_videos(dataset.noting("The source's own split was kept; --resplit draws a new one."))
    wanted = by_split(shares)
    names = [dataset.images[index].name for index in free]
    videos = [source and source.video for source in (origin(image.file) for image in dataset.images)]
    free_videos = [videos[index] for index in free]
    folders = _joined([plain_name(name).rpartition("/")[0] for name in names], free_videos)
    enough = len(set(folders)) >= len(wanted)
    by_folder = options.split_by == "folder" or (options.split_by == "auto" and enough)
    groups = folders if by_folder else _joined([_COPY.sub("", name) for name in names], free_videos)
    # The side that the source gave to some frames of a video goes for the rest of them.
    sides = {
        video: image.split
        for video, image in zip(videos, dataset.images, strict=True)
        if divided and video and image.split
    }
    settled = {group: sides[video] for video, group in zip(free_videos, groups, strict=True) if video in sides}
    chosen = settled | _assign(Counter(group for group in groups if group not in settled), wanted, options.seed)
    images = list(dataset.images)
    for index, group in zip(free, groups, strict=True):
        images[index] = dataclasses.replace(images[index], split=chosen[group])
    if free and len(wanted) > 1:
        ratio = "/".join(f"{share:g}" for share in shares)
        note = f"Split {ratio} by {'folder' if by_folder else 'image'}, with seed {options.seed}."
        note += " The frames of each video stay on one side." if any(videos) else ""
        missing = [name for name in wanted if name not in {image.split for image in images}]
        if missing:
            few = "videos" if any(videos) else "folders" if by_folder else "images"
            note += f" There are too few {few} for {' and '.join(missing)}."
        if missing and any(videos):
            note += " Add another video: a score on frames of the one that was learnt from says nothing about new ones."
        dataset = dataset.noting(note)
    return dataset.replace(images=tuple(images))


def by_split(shares: tuple[float, ...]) -> dict[str, float]:
    """The splits that get a share."""
    return {name: share for name, share in zip(SPLITS, shares, strict=False) if share}


def noting_shared_videos(dataset: Dataset) -> Dataset:
    """A source's own split is kept, even where it divides a video."""
    sides: dict[str, set[str]] = {}
    names = {}
    for image in dataset.images:
        if image.split and (source := origin(image.file)):
            sides.setdefault(source.video, set()).add(image.split)
            names[source.video] = source.name
    if shared := [names[video] for video, splits in sides.items() if len(splits) > 1]:
        return dataset.noting(
            f"The source's split has frames of {examples(shared)} on several sides; --resplit mends that."
        )
    return dataset


def _joined(groups: list[str], videos: list[str | None]) -> list[str]:
    """The groups, with those that share a video made one."""
    leaders: dict[str, str] = {}

    def leader(group: str) -> str:
        while group in leaders:
            group = leaders[group]
        return group

    for group, video in zip(groups, videos, strict=True):
        if video and (own := leader(group)) != (other := leader(f"/{video}")):
            leaders[own] = other
    return list(map(leader, groups))


def _assign(sizes: Counter[str], shares: dict[str, float], seed: int) -> dict[str, str]:
    """Groups are ordered by a hash of their names, so that adding images moves few others to another side."""
    order = sorted(sizes, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest())
    chosen = _cut(order, sizes, shares)
    counts = Counter({split: sum(sizes[name] for name in chosen if chosen[name] == split) for split in shares})
    if counts[max(shares, key=shares.__getitem__)] < max(counts.values()):  # one long flight has landed in val
        return _cut(sorted(order, key=sizes.__getitem__, reverse=True), sizes, shares)
    return chosen


def _cut(order: list[str], sizes: Counter[str], shares: dict[str, float]) -> dict[str, str]:
    filled = np.cumsum([0, *(sizes[name] for name in order)])
    targets = np.cumsum(list(shares.values())) / sum(shares.values()) * filled[-1]
    result: dict[str, str] = {}
    for place, (split, target) in enumerate(zip(shares, targets, strict=True)):
        start, later = len(result), len(shares) - place - 1
        stop = max(start + 1, min(int(np.abs(filled - target).argmin()), len(order) - later))
        result |= dict.fromkeys(order[start:stop], split)
    return result
