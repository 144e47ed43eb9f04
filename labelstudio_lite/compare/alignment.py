"""Putting predictions onto the images and classes of the ground truth, and saying what did not fit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from labelstudio_lite.compare.numbering import read_numbers
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, LabelClass, pair_names, place_images, with_class_names
from labelstudio_lite.wording import counted, examples

_MOST_SUGGESTED = 20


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
    index = _image_index(predictions, places)
    if (unknown := index < 0).any():
        names = [predictions.images[image].name for image in np.unique(predictions.image_index[unknown])]
        notes.append(
            f"Not scored: {counted(unknown.sum(), 'prediction')} on {counted(len(names), 'image')} "
            f"that the ground truth lacks ({examples(names)})."
        )
        predictions, index = predictions.keep_shapes(~unknown), index[~unknown]
    notes += _uncovered(truth, places)
    truth, predictions = _same_classes(truth, _on_images_of(truth, predictions, index), classes or {}, notes)
    return truth, predictions, notes


def with_true_classes(truth: Dataset, predictions: Dataset) -> Dataset:
    """Predictions in pixels, with their class numbers read as `align` reads them, for bringing them into a project.

    Where `align` would refuse, only the plain cases are named. The other classes keep their numbers.
    """
    index = _image_index(predictions, place_images(predictions, truth.images))
    numbering = read_numbers(truth, predictions, index)
    if numbering.fits:
        names, notes = numbering.names, numbering.notes + [numbering.doubt] * bool(numbering.contradicted)
    else:
        names, notes = (
            numbering.seen,
            [f"{numbering.doubt} They were named so. Merge any class that is still a number into its own."],
        )
    present = set(predictions.shapes.label.tolist())
    used = tuple(entry for entry in predictions.classes if entry.name in present or not names)
    return with_class_names(predictions.replace(unnamed_classes="", classes=used), (), names).noting(*notes)


def _image_index(predictions: Dataset, places: list[int | None]) -> Ints:
    return np.array([-1 if place is None else place for place in places], dtype=np.intp)[predictions.image_index]


def _on_images_of(truth: Dataset, predictions: Dataset, index: Ints) -> Dataset:
    details = {key: getattr(predictions, key) for key in ("format", "layer_id", "unnamed_classes")}
    return Dataset.from_table(
        truth.images, predictions.classes, predictions.shapes, index, normalised=truth.normalised, **details
    )


def _uncovered(truth: Dataset, places: list[int | None]) -> list[str]:
    covered = set(places) - {None}
    absent = [image for place, image in enumerate(truth.images) if place not in covered]
    if not absent:
        return []
    note = (
        f"No predictions for {len(absent):,} of {counted(len(truth.images), 'image')} "
        f"({examples([image.name for image in absent])}): the objects there count as misses."
    )
    split, *others = {image.split for place, image in enumerate(truth.images) if place in covered} or {""}
    if split and not others and any(image.split != split for image in absent):
        note += f" All predictions are in the {split} split: --split {split} scores that alone."
    return [note]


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
    # Where both sides have only numbers of one kind, the same number is the same class.
    if predictions.unnamed_classes not in ("", truth.unnamed_classes):
        renames = _numbered(truth, predictions, renames, notes)
    predictions = with_class_names(predictions.replace(unnamed_classes=""), truth.classes, renames)

    used, known = Counter(predictions.shapes.label.tolist()), set(truth.class_names)
    if unknown := {name: count for name, count in used.most_common() if name not in known}:
        if len(unknown) == len(used):
            raise Error(
                f"No class pairs up: the predictions have {examples(list(used))}, and the ground truth has "
                f"{examples(truth.class_names)}. Pair them with --map PREDICTED=TRUE."
            )
        notes.append(
            f"False positives without an AP: {counted(sum(unknown.values()), 'prediction')} of classes that the "
            f"ground truth lacks ({examples(list(unknown))}). --map PREDICTED=TRUE pairs them."
        )
        truth = truth.replace(classes=(*truth.classes, *map(LabelClass, unknown)))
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


def _numbered(truth: Dataset, predictions: Dataset, given: dict[str, str], notes: list[str]) -> dict[str, str]:
    """A name for each predicted number. Where no reading fits, only the `given` ones count."""
    numbering = read_numbers(truth, predictions, predictions.image_index)
    if given:
        if not numbering.fits:
            return given
        notes += replace(numbering, names=numbering.names | given).notes
        return numbering.names | given
    if numbering.contradicted:
        pairs = " ".join(f'--map "{number}={name}"' for number, name in numbering.seen.items())
        advice = "Name the model's classes with --pred-names data.yaml"
        advice += f", or pair every one, as in {pairs}" if len(numbering.seen) <= _MOST_SUGGESTED else "."
        if not numbering.fits:
            raise Error(f"{numbering.doubt} {advice}")
        notes.append(f"{numbering.doubt} {advice}")
    notes += numbering.notes
    return numbering.names
