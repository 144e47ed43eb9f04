"""Deciding which pictures a model learns from, and which it is scored on."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.compare.protocols import choose_protocol
from labelstudio_lite.compare.regions import left_out
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.geometry.arrays import Bools
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, with_class_names
from labelstudio_lite.models.taught.lesson import learnable
from labelstudio_lite.models.taught.spec import Spec
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows.sources import Source, load_done

SHARE, MOST = 0.08, 30
"""How many pictures are set aside where nobody has chosen any: this share, but at least one and at most this many."""
UNRECORDED = "unrecorded"
"""Stands among a model's checksums for the pictures of a forerunner that did not record them."""
NOTHING_DONE = (
    "Nothing is marked done yet. Label every object in one picture, or in an area of it, and mark that done: "
    "whatever is left unlabelled there is learnt as background."
)


@dataclass(frozen=True)
class Material:
    taught: list[Dataset]
    held_out: Dataset | None
    checksums: dict[Path | None, str]
    """By a picture's content, so that a copy or a new name is still the same picture."""

    def checksums_of(self, *datasets: Dataset) -> set[str]:
        return {self.checksums[image.file] for dataset in datasets for image in dataset.images}

    def recorded_in(self, spec: Spec, earlier: Spec | None) -> Spec:
        """For a model that continues from `earlier`."""
        learnt = tuple(sorted(self.checksums_of(*self.taught) | learnt_by(earlier)))
        aside = tuple(sorted(self.checksums_of(self.held_out))) if self.held_out else ()
        return msgspec.structs.replace(spec, learnt=learnt, set_aside=aside)


def learnt_by(spec: Spec | None) -> set[str]:
    return set() if spec is None else {UNRECORDED} if spec.learnt is None else set(spec.learnt)


def gather(sources: Sequence[Source], val: Source | None, progress: Progress) -> Material:
    """Holds out `val`, or else the sources' own `val` splits if they can be scored on. Every class gets one name."""
    known: dict[str, LabelClass] = {}
    checksums: dict[Path | None, str] = {}
    datasets = []
    for source in [*sources, *([] if val is None else [val])]:
        datasets.append(with_class_names(_with_pictures(source, checksums, progress), list(known.values())))
        known |= {entry.name: entry for entry in datasets[-1].classes}
    if val is None:
        held_out = _joined([_val_part(dataset) for dataset in datasets])
    else:
        whole = datasets.pop()
        held_out = (_joined([_val_part(whole)]) or whole).replace(notes=whole.notes)
    images = [image for dataset in datasets for image in dataset.images if image.split in ("val", "test")]
    barred = {checksums[image.file] for image in (*images, *(held_out.images if held_out else ()))}
    for index, dataset in enumerate(datasets):
        if not all(taught := [checksums[image.file] not in barred for image in dataset.images]):
            note = f"Kept out of training: {counted(taught.count(False), 'validation or test picture')}."
            datasets[index] = dataset.keep_images(taught).noting(note)
    if barred and not any(dataset.images for dataset in datasets):
        raise Error(
            "Every finished picture is for validation or testing, so there is nothing to train on. "
            "Add one that is in neither."
        )
    datasets = [dataset for dataset in datasets if dataset.images]
    classes = {name for dataset in datasets for name in dataset.shapes.label[learnable(dataset.shapes)]}
    if held_out and classes:
        wanted = set(held_out.shapes.label[scorable(held_out)])
        if wanted - classes and wanted & classes:
            held_out = held_out.noting(
                f"Only in the validation pictures, so scoring 0: {examples(sorted(wanted - classes))}."
            )
        elif not wanted & classes:
            lack = f"no object of the classes that are taught ({examples(sorted(classes))})"
            if val is not None:
                raise Error(" ".join([f"The validation pictures have {lack}.", *held_out.notes]))
            held_out, datasets[0] = None, datasets[0].noting(f"The val split is not used, because it has {lack}.")
    return Material(datasets, held_out, checksums)


def scorable(truth: Dataset) -> Bools:
    """Which objects a model is expected to find."""
    return learnable(truth.shapes) & ~left_out(truth, truth, choose_protocol(truth, truth, "coco"))


def set_aside(material: Material, earlier: Spec | None) -> Material:
    """Hold out a few pictures, if they can be spared: first those that the `earlier` model did, never any it learnt."""
    learnt, before = learnt_by(earlier), set(earlier.set_aside if earlier else ())
    pictures = [
        (material.checksums[image.file], Counter(shapes.label[learnable(shapes)].tolist()))
        for dataset in material.taught
        for image, shapes in dataset
    ]
    copies, total = Counter(checksum for checksum, _ in pictures), Counter[str]()
    for _, objects in pictures:
        total.update(objects)
    unseen = {key: objects for key, objects in pictures if key not in learnt and objects and copies[key] == 1}
    again = len(unseen.keys() & before)
    # At least half of the new pictures are learnt from, since they are the reason to teach.
    wanted = min(max(1, round(SHARE * len(pictures))), MOST, again + (len(unseen) - again) // 2)

    def order(key: str) -> tuple[bool, float, str]:
        """Last come the pictures that hold much of some class."""
        return key not in before, max(0.2, *(count / total[name] for name, count in unseen[key].items())), key

    left, chosen = total.copy(), set[str]()
    for key in sorted(unseen, key=order):
        if len(chosen) < wanted and all(5 * (left[name] - count) >= total[name] for name, count in unseen[key].items()):
            left.subtract(unseen[key])
            chosen.add(key)
    marks = [[material.checksums[image.file] in chosen for image in dataset.images] for dataset in material.taught]
    pairs = list(zip(material.taught, marks, strict=True))
    taught = [dataset.keep_images([not mark for mark in held]) for dataset, held in pairs if not all(held)]
    return Material(taught, _joined([dataset.keep_images(held) for dataset, held in pairs]), material.checksums)


def _with_pictures(source: Source, checksums: dict[Path | None, str], progress: Progress) -> Dataset:
    """The source, less the images whose pictures are missing, damaged or changed, and the objects outside theirs."""
    dataset = load_done(source, progress)
    if not dataset.images:
        raise Error(NOTHING_DONE)
    images, faults = [], []
    for done, image in enumerate(dataset.images):
        progress(done, len(dataset.images), "Checking the pictures")
        try:
            if image.file is None:
                raise InputError(image.name, "the picture was not found")
            size = imagery.loading.load_image(image.file, reduce=8)[1].size
            if image.size and image.size != size:
                cause = "it has {}×{} pixels, but its labels were made for {}×{}".format(*size, *image.size)
                raise InputError(image.file, cause)
            with image.file.open("rb") as file:
                checksums[image.file.resolve()] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
            images.append(dataclasses.replace(image, file=image.file.resolve(), size=size))
        except InputError as error:
            images.append(ImageRecord(image.name))
            faults.append(str(error))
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
    return dataset


def _val_part(dataset: Dataset) -> Dataset:
    return dataset.keep_images([image.split == "val" for image in dataset.images])


def _joined(parts: Sequence[Dataset]) -> Dataset | None:
    """Two sources may use one name for different pictures, so each is named by its whole path."""
    pairs = {image.file: (image, shapes) for part in parts for image, shapes in part}
    named = [(dataclasses.replace(image, name=str(file)), shapes) for file, (image, shapes) in pairs.items()]
    return Dataset.from_images(named) if named else None
