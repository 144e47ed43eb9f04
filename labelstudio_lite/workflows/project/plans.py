"""Complete edits for what a person or a model does. Each function only plans: `Project.apply` carries it out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import LabelClass, Origin, Shapes, pair_names
from labelstudio_lite.labels.colors import unused_color
from labelstudio_lite.labels.edits import (
    Change,
    ClassChange,
    ClassOrderChange,
    Edit,
    ImageChange,
    LayerChange,
    ShapeChange,
    StatusChange,
)
from labelstudio_lite.labels.layers import LABELS, Area, Layer, Role, Stage, Status, new_ids
from labelstudio_lite.workflows.project.project import Project

NONE = Shapes.empty()


def change_shapes(project: Project, title: str, shape_changes: Sequence[ShapeChange]) -> Edit:
    """With all that follows from it: new classes are added, and an untouched image becomes one in progress."""
    labels = dict.fromkeys(label for change in shape_changes for label in change.after.label.tolist())
    changes: list[Change] = [*new_classes(project, map(LabelClass, labels))]
    for layer, image in dict.fromkeys((change.layer, change.image) for change in shape_changes):
        if image not in project.statuses(layer):
            changes.append(StatusChange(layer, image, None, Status()))
    for image in dict.fromkeys(change.image for change in shape_changes):
        changes += remember_size(project, image)
    return Edit(title, (*changes, *shape_changes))


def remember_size(project: Project, image: str) -> list[ImageChange]:
    """So that the labels can still be shown and exported if the picture goes missing."""
    stored = project.stored_record(image)
    if stored and stored.size:
        return []
    return [ImageChange(stored, replace(project.record(image), file=None))]


def mark(project: Project, image: str, *, done: bool | None = None, areas: Sequence[Area] | None = None) -> Edit:
    """Set whether an image is done, or which areas of it are."""
    before = project.statuses().get(image)
    after = before or Status()
    if done is not None:
        after = replace(after, stage=Stage.DONE if done else Stage.STARTED)
    if areas is not None:
        after = replace(after, areas=tuple(areas))
    title = "Mark area" if done is None else "Mark done" if done else "Mark in progress"
    changes: tuple[Change, ...] = (*remember_size(project, image), StatusChange(LABELS, image, before, after))
    return Edit(title, () if after == before else changes)


def new_classes(project: Project, classes: Iterable[LabelClass]) -> list[ClassChange]:
    """Add those that the project lacks, each with a colour of its own."""
    names, colors = set(project.class_names), {entry.color for entry in project.classes}
    ids = {entry.source_id for entry in project.classes}
    changes = []
    for entry in classes:
        if entry.name not in names:
            source_id = None if entry.source_id in ids else entry.source_id
            added = replace(entry, color=entry.color or unused_color(colors), source_id=source_id)
            changes.append(ClassChange(None, added))
            names.add(added.name)
            colors.add(added.color)
    return changes


def add_class(project: Project, name: str) -> Edit:
    return Edit("Add class", tuple(new_classes(project, [LabelClass(name)])))


def change_class(project: Project, name: str, /, **values: Any) -> Edit:
    """Set a class's `name`, `color`, `hidden` or `locked`."""
    before = project.classes[project.class_names.index(name)]
    after = replace(before, **values)
    if after.name != name and after.name in project.class_names:
        raise Error(f"There is already a class “{after.name}”. Merge the two instead.")
    return Edit("Change class", () if after == before else (ClassChange(before, after),))


def reorder_classes(project: Project, names: Sequence[str]) -> Edit:
    return Edit("Reorder classes", (ClassOrderChange(tuple(project.class_names), tuple(names)),))


def remove_class(project: Project, name: str, *, into: str | None = None) -> Edit:
    """Its shapes, in every layer, go to the class `into` or else are deleted."""
    changes: list[Change] = []
    for layer in project.layers:
        for image in project.store.images_with(layer, name):
            shapes = project.shapes(image, layer)
            shapes = shapes[shapes.label == name]
            changes.append(ShapeChange(layer, image, shapes, NONE if into is None else shapes.replace(label=into)))
    # Moving it to the end first lets an undo put it back in its place.
    changes += reorder_classes(project, sorted(project.class_names, key=name.__eq__)).changes
    changes.append(ClassChange(project.classes[project.class_names.index(name)], None))
    return Edit("Delete class" if into is None else "Merge classes", tuple(changes))


def new_layer(project: Project, name: str, role: Role, details: dict[str, Any] | None = None) -> Layer:
    """A layer to add with a `LayerChange`. A number is put after a name that is taken."""
    taken = {layer.name.casefold() for layer in project.layers.values()}
    names = (name if number == 1 else f"{name} {number}" for number in range(1, len(taken) + 2))
    free = next(name for name in names if name.casefold() not in taken)
    return Layer(max(int(new_ids(1)[0]), max(project.layers) + 1), free, role, details or {})


def rename_layer(project: Project, layer: int, name: str) -> Edit:
    if any(other.name.casefold() == name.casefold() for other in project.layers.values() if other.id != layer):
        raise Error(f"There is already a layer “{name}”.")
    return Edit("Rename layer", (LayerChange(project.layers[layer], replace(project.layers[layer], name=name)),))


def remove_layer(project: Project, layer: int) -> Edit:
    if layer == LABELS:
        raise Error("Your own labels layer cannot be deleted.")
    changes: list[Change] = []
    for image, status in project.statuses(layer).items():
        changes += (
            ShapeChange(layer, image, project.shapes(image, layer), NONE),
            StatusChange(layer, image, status, None),
        )
    return Edit("Delete layer", (*changes, LayerChange(project.layers[layer], None)))


def run_results(project: Project, run: Layer, image: str, shapes: Shapes) -> Edit:
    """A model's shapes for one image, in place of any that the run had there. The first results add the layer."""
    shapes = shapes.renamed(pair_names(set(shapes.label.tolist()), project.class_names))
    shapes = shapes.replace(id=new_ids(len(shapes)), origin=Origin.PREDICTED)
    by_count = np.unique(shapes.label.astype(str), return_counts=True)
    classes = (LabelClass(str(name)) for name in by_count[0][np.argsort(-by_count[1], kind="stable")])
    changes: tuple[Change, ...] = (
        *([] if run.id in project.layers else [LayerChange(None, run)]),
        *new_classes(project, classes),
        *remember_size(project, image),
        StatusChange(run.id, image, project.statuses(run.id).get(image), Status(Stage.DONE)),
        ShapeChange(run.id, image, project.shapes(image, run.id), shapes),
    )
    return Edit("Pre-label", changes)
