"""Putting predictions onto the images and classes of the ground truth, and saying what did not fit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, pair_names, place_images, with_class_names
from labelstudio_lite.wording import counted, examples


def align(
    truth: Dataset, predictions: Dataset, classes: Mapping[str, str] | None = None
) -> tuple[Dataset, Dataset, list[str]]:
    """Both datasets on the truth's images, in the same units and with the same class names, and notes on that.

    `classes` renames predicted classes. Every image and class of the truth stays, whether predicted or not.
    """
    if not truth.images:
        raise Error("The ground truth has no images to score.")
    places = place_images(predictions, truth.images)
    if predictions.images and all(place is None for place in places):
        theirs, ours = (examples([image.name for image in side.images]) for side in (predictions, truth))
        raise Error(f"No image pairs up: the predictions are for {theirs}, and the ground truth is for {ours}.")
    truth, predictions, notes = _same_units(truth, predictions, places)
    index = np.array([-1 if place is None else place for place in places], dtype=np.intp)[predictions.image_index]
    if (unknown := index < 0).any():
        names = [predictions.images[image].name for image in np.unique(predictions.image_index[unknown])]
        notes.append(
            f"Not scored: {counted(unknown.sum(), 'prediction')} on {counted(len(names), 'image')} "
            f"that the ground truth lacks ({examples(names)})."
        )
        predictions, index = predictions.keep_shapes(~unknown), index[~unknown]
    covered = set(places)
    if absent := [image.name for place, image in enumerate(truth.images) if place not in covered]:
        notes.append(
            f"No predictions for {len(absent):,} of {counted(len(truth.images), 'image')} ({examples(absent)}): "
            "the objects there count as misses."
        )
    truth, predictions = _same_classes(truth, predictions, classes or {}, notes)
    aligned = Dataset.from_table(truth.images, predictions.classes, predictions.shapes, index)
    details = {"format": predictions.format, "layer_id": predictions.layer_id, "normalised": truth.normalised}
    return truth, aligned.replace(**details), notes


def _same_units(truth: Dataset, predictions: Dataset, places: list[int | None]) -> tuple[Dataset, Dataset, list[str]]:
    """Each side learns the sizes and pictures that only the other knows."""
    theirs = {place: image for place, image in zip(places, predictions.images, strict=True) if place is not None}
    fractions = truth.normalised, predictions.normalised
    if any(fractions):
        predictions = predictions.sized([None if place is None else truth.images[place].size for place in places])
    truth = truth.sized([theirs[place].size if place in theirs else None for place in range(len(truth.images))])
    truth = truth.replace(images=tuple(_with_file(image, theirs.get(at)) for at, image in enumerate(truth.images)))
    notes = []
    resized = [truth.images[at].name for at, image in theirs.items() if image.size not in (None, truth.images[at].size)]
    if resized:
        notes.append(
            f"The two sides state different sizes for {counted(len(resized), 'image')} ({examples(resized)}). "
            "Coordinates are compared as they stand."
        )
    if fractions[0] != fractions[1]:
        found = {places[image] for image in np.unique(predictions.image_index)} - {None}
        needed = found & set(np.unique(truth.image_index).tolist())
        if unsized := [image.name for place, image in enumerate(truth.images) if place in needed and not image.size]:
            raise Error(
                f"One side is in pixels and the other in fractions of the picture, whose size is unknown "
                f"({examples(unsized)}). Say where the pictures are with --images."
            )
    return truth, predictions, notes


def _with_file(image: ImageRecord, other: ImageRecord | None) -> ImageRecord:
    if image.file or not other or not other.file:
        return image
    return replace(image, file=other.file)


def _same_classes(
    truth: Dataset, predictions: Dataset, mapping: Mapping[str, str], notes: list[str]
) -> tuple[Dataset, Dataset]:
    if truth.unnamed_classes and not predictions.unnamed_classes and not mapping:
        named = with_class_names(truth, predictions.classes)
        if named.class_names != truth.class_names and not set(truth.class_names) & set(predictions.class_names):
            pairs = zip(truth.class_names, named.class_names, strict=False)
            notes.append(
                "The ground truth has only numbers for its classes, which were read in the predictions' order: "
                f"{examples([f'{number}={name}' for number, name in pairs])}."
            )
            truth = named
    ids = {entry.source_id for entry in truth.classes} - {None}
    if predictions.unnamed_classes == "source_id" and "0" in predictions.class_names and 0 not in ids and not mapping:
        if ids:
            notes.append(
                "The predictions use class id 0, which the ground truth lacks. If their ids count from 0, every class "
                f"is paired wrongly: pair them with --map 0={truth.class_names[0]} and so on."
            )
        else:
            predictions = predictions.replace(unnamed_classes="position")
    sources = pair_names(mapping, predictions.class_names)
    targets = {name: pair_names([name], truth.class_names).get(name) for name in mapping.values()}
    for source, target in mapping.items():
        if not targets[target]:
            raise Error(
                f"Cannot map {source} to {target}: the ground truth's classes are {examples(truth.class_names)}."
            )
        if source not in sources:
            notes.append(f"The mapping {source}={target} was not used: no predicted class is called {source}.")
    renames = {sources[source]: targets[target] or target for source, target in mapping.items() if source in sources}
    if truth.unnamed_classes and truth.unnamed_classes == predictions.unnamed_classes:
        predictions = predictions.replace(unnamed_classes="")  # the same number is the same class
    predictions = with_class_names(predictions, truth.classes, renames)

    used, known = Counter(predictions.shapes.label.tolist()), set(truth.class_names)
    if unknown := {name: count for name, count in used.most_common() if name not in known}:
        if len(unknown) == len(used):
            raise Error(
                f"No class pairs up: the predictions have {examples(list(used))}, and the ground truth has "
                f"{examples(truth.class_names)}. Pair them with --map PREDICTED=TRUE."
            )
        notes.append(
            f"Not scored: {counted(sum(unknown.values()), 'prediction')} of classes that the ground truth lacks "
            f"({examples(list(unknown))}). --map PREDICTED=TRUE pairs them."
        )
    present = dict.fromkeys(truth.shapes.label[~truth.shapes.has(Flag.IGNORE | Flag.DIFFICULT | Flag.CROWD)].tolist())
    if used and (absent := [name for name in present if name not in used]):
        notes.append(
            f"No predictions for {counted(len(absent), 'class')} ({examples(absent)}): those objects count as misses."
        )
    labelled = set(truth.shapes.label.tolist())
    if spare := {name: count for name, count in used.most_common() if name in known and name not in labelled}:
        notes.append(
            f"False positives without an AP: {counted(sum(spare.values()), 'prediction')} of classes that have "
            f"no true object ({examples(list(spare))})."
        )
    return truth, predictions
