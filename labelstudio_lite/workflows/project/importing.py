"""Bringing a dataset into a project, as one edit that can be previewed and undone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from labelstudio_lite import imagery
from labelstudio_lite.compare.alignment import with_true_classes
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Dataset, ImageRecord, Shapes, place_images, with_class_names
from labelstudio_lite.labels.edits import Change, ClassChange, Edit, ImageChange, LayerChange, ShapeChange, StatusChange
from labelstudio_lite.labels.layers import LABELS, Layer, Stage, Status, new_ids
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.project import Project

_SAME = 0.1
"""The pixels by which a shape may have moved through a file's rounding."""

MOSAIC_PIXELS = 25_000_000


@dataclass(frozen=True)
class ImportPlan:
    edit: Edit
    layer: Layer
    images: int
    added: int
    removed: int
    """Shapes that are replaced."""
    duplicates: int
    """Shapes that the layer has already, and that are not added again."""
    new_classes: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def summary(self) -> str:
        parts = [
            f"{counted(self.added, 'object')} on {counted(self.images, 'image')} into the layer “{self.layer.name}”"
        ]
        parts += [f"in place of {self.removed:,}"] * bool(self.removed)
        parts += [f"leaving out {self.duplicates:,} that it has already"] * bool(self.duplicates)
        return ", ".join(parts)


@dataclass(frozen=True)
class _Merged(ImageRecord):
    stage: Stage = Stage.IMPORTED


def with_statuses(dataset: Dataset, origin: Project) -> Dataset:
    """A dataset of another project, whose images stay as finished or unfinished as they are there."""
    statuses = origin.statuses(dataset.layer_id)
    images = (
        replace(_Merged(**vars(image), stage=statuses[image.name].stage), done_areas=statuses[image.name].areas)
        for image in dataset.images
    )
    return dataset.replace(images=tuple(images), shapes=dataset.shapes.replace(run=0))


def has_scores(dataset: Dataset) -> bool:
    return bool(len(dataset.shapes)) and not np.isnan(dataset.shapes.score).all()


def layer_name(project: Project, source: Path) -> str:
    """`predict2` for `runs/detect/predict2/labels`, and `b/results` for `b/results.json` if `results` is taken."""
    source = source.parent if source.name.lower() == "labels" else source
    name = source.name if source.is_dir() else source.stem
    return f"{source.parent.name}/{name}" if project.find_layer(name) else name


def target_layer(project: Project, dataset: Dataset, name: str | None, source_name: str) -> Layer:
    """The layer called `name`, made if need be. By default predictions get a new one, and labels the person's."""
    if name is None and not has_scores(dataset):
        return project.layers[LABELS]
    if name is not None and (existing := project.find_layer(name)):
        return existing
    return plans.new_layer(project, name or source_name, "predictions" if has_scores(dataset) else "truth")


def plan_import(project: Project, dataset: Dataset, layer: Layer, *, replace_shapes: bool = False) -> ImportPlan:
    """`replace_shapes` first empties the layer on the images that the dataset describes."""
    predictions = layer.role == "predictions"
    dataset = _on_project_images(project, dataset)
    if predictions and dataset.unnamed_classes:
        true = [project.layers[LABELS], *(each for each in project.layers.values() if each.role == "truth")][-1]
        dataset = with_true_classes(project.dataset(true.id, unfinished=True).as_imported(), dataset)
    dataset = with_class_names(dataset, project.classes)
    shapes = dataset.shapes
    ids = new_ids(len(shapes))[np.argsort(np.argsort(shapes.id, kind="stable"))]  # file order decides ties in scoring
    dataset = dataset.replace(shapes=shapes.replace(id=ids, score=shapes.score if predictions else np.nan))

    added_classes = plans.new_classes(
        project, (replace(c, source_id=None) if predictions else c for c in dataset.classes)
    )
    changes: list[Change] = [*added_classes, *([] if predictions else _class_ids(project, dataset))]
    details: dict[str, Any] = {"format": dataset.format} | project.layers.get(layer.id, layer).details
    if stated := {image.name: image.gsd for image in dataset.images if image.gsd}:
        details["gsd"] = details.get("gsd", {}) | stated
    layer = replace(layer, details=details)
    if layer != project.layers.get(layer.id):
        changes.append(LayerChange(project.layers.get(layer.id), layer))
    statuses, counts, added, removed = project.statuses(layer.id), project.counts(layer.id), 0, 0
    for image, new in dataset:
        old = project.shapes(image.name, layer.id) if counts.get(image.name) else plans.NONE
        old, new = (old, new) if replace_shapes else (plans.NONE, _not_in(new, old))
        added, removed = added + len(new), removed + len(old)
        changes += _image_change(project, image, keep_ids=not predictions)
        before = statuses.get(image.name)
        partial = dataset.format == "geojson" and not predictions and _may_be_partial(before, image)
        if (status := _status(before, image, partial)) != before:
            changes.append(StatusChange(layer.id, image.name, before, status))
        if partial and not (status.done or status.areas):
            dataset = dataset.noting(f"{image.name} is not marked done. Mark it, or the areas that are fully labelled.")
        if len(old) or len(new):
            changes.append(ShapeChange(layer.id, image.name, old, new))
    names = tuple(change.after.name for change in added_classes if change.after)
    edit, duplicates = Edit("Import", tuple(changes)), len(shapes) - added
    return ImportPlan(edit, layer, len(dataset.images), added, removed, duplicates, names, dataset.notes)


def _on_project_images(project: Project, dataset: Dataset) -> Dataset:
    """With each image named, and sized, as the project's. Those that it lacks keep their labels as missing images."""
    names = _project_names(project, dataset)
    unknown = [image.name for image, name in zip(dataset.images, names, strict=True) if name is None]
    if unknown and len(unknown) == len(names) and project.pictures:
        raise Error(f"None of the labelled images ({examples(unknown)}) is in {project.folder}.")
    records = [project.record(name) if name else None for name in names]
    dataset = dataset.sized([record.size if record else None for record in records])
    tables, images, resized = [], [], []
    for (image, shapes), record in zip(dataset, records, strict=True):
        if record and record.file and record.size and image.size != record.size:
            header = imagery.read_header(record.file)
            if image.size == header.stored_size:
                shapes = shapes.transformed(*imagery.upright_transform(header))
            else:
                resized.append(record.name)
        tables.append(shapes)
        images.append(replace(image, name=record.name, size=record.size or image.size) if record else image)
    dataset = dataset.replace(images=tuple(images), shapes=Shapes.concat(tables))
    usable = [
        not (dataset.normalised and image.size is None) and not (dataset.unnamed_images and name is None)
        for image, name in zip(images, names, strict=True)
    ]
    if usable and not any(usable):
        raise Error("These labels cannot be placed without their pictures, or the ground truth that they refer to.")
    notes = {
        "The labels state another size than the picture has, and may not fit": resized,
        "Left out, since the labels cannot be placed without the picture": [
            image.name for image, ok in zip(images, usable, strict=True) if not ok
        ],
        "The labels are kept, but the folder has no picture for": [
            image.name for image, name, ok in zip(images, names, usable, strict=True) if ok and name is None
        ],
    }
    said = (f"{what}: {examples(found)}." for what, found in notes.items() if found)
    return dataset.keep_images(usable).noting(*said)


def _project_names(project: Project, dataset: Dataset) -> list[str | None]:
    """Where the dataset's picture is the project's own file, no name is needed to pair them."""
    known = set(project.images)
    names = [_relative(image.file, project.folder) for image in dataset.images]
    names = [name if name in known else None for name in names]
    rest = [name is None for name in names]
    if any(rest):
        free = known.difference(names)
        targets = [project.stored_record(name) or ImageRecord(name) for name in project.images if name in free]
        places = iter(place_images(dataset.keep_images(rest), targets))
        for index in np.flatnonzero(rest):
            place = next(places)
            names[index] = None if place is None else targets[place].name
    return names


def _relative(file: Path | None, folder: Path) -> str | None:
    return file.relative_to(folder).as_posix() if file and file.is_relative_to(folder) else None


def _not_in(new: Shapes, old: Shapes) -> Shapes:
    """Importing twice, merging parts that began from the same labels, or a trip through a GIS doubles nothing."""

    def keys(shapes: Shapes) -> list[tuple[str, bytes, float]]:
        corners = map(np.ndarray.tobytes, shapes.corners.round(2) + 0.0)
        return list(zip(shapes.label.tolist(), corners, shapes.area.round(1).tolist(), strict=True))

    if not len(old):
        return new
    # Exact copies go first, since a pile of them would pair with each other in squared numbers.
    present = {key: row for row, key in enumerate(keys(old))}
    new, old = new[np.array([key not in present for key in keys(new)], dtype=bool)], old[list(present.values())]
    starts = shapely.STRtree(shapely.points(old.corners[:, 0]))
    a, b = starts.query(shapely.points(new.corners[:, 0]), "dwithin", 2 * _SAME)
    same = (new.label[a] == old.label[b]) & (np.abs(new.corners[a] - old.corners[b]) <= _SAME).all(axis=(1, 2))
    same &= np.abs(new.area[a] - old.area[b]) <= 2 * _SAME * np.ptp(new.corners[a], axis=1).sum(axis=1)
    return new[~np.isin(np.arange(len(new)), a[same])]


def _class_ids(project: Project, dataset: Dataset) -> list[ClassChange]:
    """Classes that the project had already take their COCO ids too."""
    ids, taken = {c.name: c.source_id for c in dataset.classes}, {c.source_id for c in project.classes} | {None}
    return [
        ClassChange(entry, replace(entry, source_id=ids[entry.name]))
        for entry in project.classes
        if entry.source_id is None and ids.get(entry.name) not in taken
    ]


def _image_change(project: Project, image: ImageRecord, *, keep_ids: bool) -> list[ImageChange]:
    before = project.stored_record(image.name)
    after = replace(before or ImageRecord(image.name), size=image.size)
    if keep_ids:
        source_id = after.source_id if image.source_id is None else image.source_id
        after = replace(after, split=image.split or after.split, source_id=source_id)
    return [] if after == before else [ImageChange(before, after)]


def _may_be_partial(before: Status | None, image: ImageRecord) -> bool:
    """A map layer does not say how much of an orthomosaic has been gone over."""
    return bool(before and before.areas) or math.prod(image.size or (0,)) > MOSAIC_PIXELS


def _status(before: Status | None, image: ImageRecord, partial: bool) -> Status:
    before, unfinished = before or Status(), partial or image.done_areas
    stage = image.stage if isinstance(image, _Merged) else Stage.STARTED if unfinished else Stage.IMPORTED
    areas = tuple(dict.fromkeys(before.areas + image.done_areas))
    return replace(before, stage=before.stage if before.done else stage, areas=areas)
