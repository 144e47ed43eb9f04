"""Deciding which pictures a model learns from, and which it is scored on."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from labelstudio_lite.compare.protocols import choose_protocol
from labelstudio_lite.compare.regions import left_out
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Bools
from labelstudio_lite.imagery.video import origin
from labelstudio_lite.labels import Dataset, LabelClass, with_class_names
from labelstudio_lite.models.taught.lesson import learnable
from labelstudio_lite.models.taught.spec import Spec
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows.sources import Source
from labelstudio_lite.workflows.teachable import teachable

SHARE, MOST = 0.08, 30
"""How many pictures are set aside where nobody has chosen any: this share, but at least one and at most this many."""
UNRECORDED = "unrecorded"
"""Stands among a model's checksums for the pictures of a forerunner that did not record them."""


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
        datasets.append(with_class_names(teachable(source, checksums, progress), list(known.values())))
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
    """Hold out a few pictures, if they can be spared: first those that the `earlier` model did, never any it learnt.

    The frames of a video, and the pieces of a large picture, stay together.
    """
    learnt, before = learnt_by(earlier), set(earlier.set_aside if earlier else ())
    group_of = {file: (frame.video if (frame := origin(file)) else key) for file, key in material.checksums.items()}
    objects, members, total = defaultdict[str, Counter[str]](Counter), defaultdict[str, list[str]](list), Counter[str]()
    for image, shapes in (pair for dataset in material.taught for pair in dataset):
        members[group_of[image.file]].append(material.checksums[image.file])
        for counter in (objects[group_of[image.file]], total):
            counter.update(shapes.label[learnable(shapes)].tolist())
    unseen = {key: len(keys) for key, keys in members.items() if learnt.isdisjoint(keys) and objects[key]}
    again = {key for key in unseen if before.intersection(members[key])}
    # At least half of the new pictures are learnt from, since they are the reason to teach.
    spare = (sum(unseen.values()) + sum(unseen[key] for key in again)) // 2
    wanted = min(max(1, round(SHARE * sum(map(len, members.values())))), MOST)

    def order(key: str) -> tuple[bool, float, str]:
        """Last come the pictures that hold much of some class."""
        return key not in again, max(0.2, *(count / total[name] for name, count in objects[key].items())), key

    left, chosen, held = total.copy(), set[str](), 0
    for key in sorted(unseen, key=order):
        enough_left = all(5 * (left[name] - count) >= total[name] for name, count in objects[key].items())
        if held < wanted and held + unseen[key] <= spare and enough_left:
            left.subtract(objects[key])
            chosen.add(key)
            held += unseen[key]
    pairs = [(dataset, [group_of[image.file] in chosen for image in dataset.images]) for dataset in material.taught]
    taught = [dataset.keep_images([not mark for mark in marks]) for dataset, marks in pairs if not all(marks)]
    return Material(taught, _joined([dataset.keep_images(marks) for dataset, marks in pairs]), material.checksums)


def _val_part(dataset: Dataset) -> Dataset:
    return dataset.keep_images([image.split == "val" for image in dataset.images])


def _joined(parts: Sequence[Dataset]) -> Dataset | None:
    """Two sources may use one name for different pictures, so each is named by its whole path."""
    pairs = {f"{image.file}{image.window or ''}": (image, shapes) for part in parts for image, shapes in part}
    named = [(dataclasses.replace(image, name=name), shapes) for name, (image, shapes) in pairs.items()]
    return Dataset.from_images(named) if named else None
