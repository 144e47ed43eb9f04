"""How the images and classes of two sources find each other: by name, and by number only where there are no names."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence

from labelstudio_lite.errors import Error
from labelstudio_lite.labels.classes import LabelClass
from labelstudio_lite.labels.dataset import Dataset, ImageRecord, without_suffix


def place_images(dataset: Dataset, targets: Sequence[ImageRecord]) -> list[int | None]:
    """For each of the dataset's images, its place in `targets`."""
    names, known = [image.name for image in dataset.images], [target.name for target in targets]
    by_id = {str(target.source_id): index for index, target in enumerate(targets) if target.source_id is not None}
    places = [by_id.get(str(image.source_id)) if dataset.unnamed_images else None for image in dataset.images]
    if None not in places:
        return places
    # Ultralytics gives `000123.jpg` the id 123, whatever its id in the ground truth.
    stems = {stem for target in targets if (stem := target.stem).isdecimal()}
    padded = {stem.lstrip("0") or "0": stem for stem in stems}
    if len(padded) == len(stems) and not any(name in stems and name not in padded for name in names):
        names = [padded.get(name, name) for name in names]
    if all(place is None for place in places):
        return pair_images(names, known)
    return pair_images(names, known) if stems.issuperset(names) else places


def with_class_names(
    dataset: Dataset, targets: Sequence[LabelClass], mapping: Mapping[str, str] | None = None
) -> Dataset:
    """The dataset with each class named as its counterpart in `targets`. `mapping` overrides; the rest stay."""
    mapping = mapping or {}
    names = [name for name in dataset.class_names if name not in mapping]
    found = pair_names(names, (target.name for target in targets)) | class_numbers(dataset, targets) | dict(mapping)
    classes: dict[str, LabelClass] = {}
    for entry in dataset.classes:
        name = found.get(entry.name, entry.name)
        classes.setdefault(name, dataclasses.replace(entry, name=name))
    changed = {old: new for old, new in found.items() if old != new}
    shapes = dataset.shapes.renamed(changed) if changed else dataset.shapes
    return dataset.replace(shapes=shapes, classes=tuple(classes.values()), unnamed_classes="")


def class_numbers(dataset: Dataset, targets: Sequence[LabelClass]) -> dict[str, str]:
    """The usual reading of a dataset that has only numbers for its classes."""
    if dataset.unnamed_classes == "position":
        return numbered_from(0, targets) | {target.name: target.name for target in targets}
    if not dataset.unnamed_classes:
        return {}
    ids = {str(target.source_id): target.name for target in targets if target.source_id is not None}
    # Without ids of their own, the targets are numbered as a COCO export would number them.
    return ids or numbered_from(0 if "0" in dataset.class_names else 1, targets)


def numbered_from(first: int, classes: Sequence[LabelClass]) -> dict[str, str]:
    return {str(number): entry.name for number, entry in enumerate(classes, first)}


def pair_names(names: Iterable[str], targets: Iterable[str]) -> dict[str, str]:
    """Each name's counterpart: the same text, or else the only one that differs just by case, spaces, `-` and `_`.

    Names without a counterpart are left out. Two names never share one, so distinct classes stay distinct.
    """
    given, exact = dict.fromkeys(names), dict.fromkeys(targets)
    sources = _by_key(name for name in given if name not in exact)
    free = _by_key(target for target in exact if target not in given)
    loose = {group[0]: free[key][0] for key, group in sources.items() if len(group) == 1 == len(free.get(key, ()))}
    return {name: name for name in given if name in exact} | loose


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(re.sub(r"[\s_-]", "", name).casefold(), []).append(name)
    return groups


def pair_images(names: Sequence[str], targets: Sequence[str]) -> list[int | None]:
    """Each name's place in `targets`: by relative path, by the end of the path, then by a stem that only one has."""
    exact = {target: index for index, target in enumerate(targets)}
    paired = [exact.get(name) for name in names]
    if None not in paired:
        return paired
    by_ending: dict[str, list[int]] = {}
    for index, target in enumerate(targets):
        for ending in _endings(target):
            by_ending.setdefault(ending, []).append(index)
    taken = {index: targets[index] for index in paired if index is not None}
    for place, name in enumerate(names):
        if paired[place] is None and (found := next(filter(None, map(by_ending.get, _endings(name))), None)):
            if len(found) > 1:
                raise Error(f"The image name {name} is ambiguous: it fits {targets[found[0]]} and {targets[found[1]]}.")
            if taken.get(found[0]) == targets[found[0]]:
                continue  # that image has its own entry, so this is another one
            if (rival := taken.setdefault(found[0], name)) != name:
                raise Error(f"The image name {targets[found[0]]} is ambiguous: it fits {rival} and {name}.")
            paired[place] = found[0]
    return paired


def _endings(name: str) -> Iterable[str]:
    """From most to least telling: `a/b.jpg`, `a/b`, `b.jpg`, `b`."""
    parts = name.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return dict.fromkeys(ending for tail in tails for ending in (tail, without_suffix(tail)))
