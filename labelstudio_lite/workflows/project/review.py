"""From a model's suggestions to a person's labels.

A run stays whole, so that it can still be scored. Its shapes are only flagged as accepted or rejected.
"""

from collections.abc import Iterable

import numpy as np

from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.editing.operations import with_flag
from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Bools
from labelstudio_lite.labels import Flag, Kind, Origin, Shapes
from labelstudio_lite.labels.edits import Edit, ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project.plans import NONE, change_shapes
from labelstudio_lite.workflows.project.project import Project

REVIEWED = Flag.ACCEPTED | Flag.REJECTED
SAME_OBJECT_IOU = 0.5
"""A suggestion that overlaps a label of its class this much is already labelled."""
RECLASSED_IOU = 0.8
"""So is one that overlaps a label of any class this much."""


def above(shapes: Shapes, min_score: float) -> Bools:
    """Shapes without a score pass any threshold."""
    return ~(shapes.score < min_score)


def pending(shapes: Shapes, min_score: float) -> Shapes:
    return shapes[above(shapes, min_score) & ~shapes.has(REVIEWED)]


def accept(project: Project, run: int, chosen: Iterable[tuple[str, Shapes]]) -> Edit:
    """Copy each image's chosen suggestions into the labels, except those that are labelled already."""
    changes = []
    for image, shapes in chosen:
        if len(shapes):
            new = shapes[~already_labelled(shapes, project.shapes(image))]
            changes += [_flagged(run, image, shapes, Flag.ACCEPTED), _adopted(run, image, new, Origin.ACCEPTED)]
    return change_shapes(project, "Accept", changes)


def reject(project: Project, run: int, chosen: Iterable[tuple[str, Shapes]]) -> Edit:
    changes = [_flagged(run, image, shapes, Flag.REJECTED) for image, shapes in chosen if len(shapes)]
    return change_shapes(project, "Reject", changes)


def complete(project: Project, image: str, proposal: Proposal) -> Edit:
    """The edit for what a tool proposes. Deleting a suggestion rejects it; changing one accepts it as changed."""
    layer, before, after = proposal.layer, proposal.before, proposal.after
    if project.layers[layer].role != "predictions":
        after = after.replace(origin=np.where(after.origin == Origin.ACCEPTED, Origin.CORRECTED, after.origin))
        return change_shapes(project, proposal.title, [ShapeChange(layer, image, before, after)])
    if not len(after):
        return reject(project, layer, [(image, before)])
    # While two layers are compared, a suggestion can be changed again after it was accepted.
    labels = project.shapes(image)
    earlier = labels[labels.run == layer]
    earlier = earlier[already_labelled(earlier, before[before.has(Flag.ACCEPTED)])]
    adopted = ShapeChange(LABELS, image, earlier, _adopted(layer, image, after, Origin.CORRECTED).after)
    return change_shapes(project, proposal.title, [_flagged(layer, image, before, Flag.ACCEPTED), adopted])


def already_labelled(shapes: Shapes, labels: Shapes) -> Bools:
    labels = labels[~labels.has(Flag.IGNORE)]
    i, j = overlap.candidate_pairs(shapes.bounds, labels.bounds)
    first, second = shapes[i], labels[j]
    upright = (first.kind == Kind.BOX) | (second.kind == Kind.BOX)  # such a box can only be held against another
    iou = np.empty(len(i))
    iou[upright] = overlap.iou(*(side[upright].as_kind(Kind.BOX).corners for side in (first, second)))
    iou[~upright] = overlap.iou(*(side[~upright].regions for side in (first, second)))
    same = iou >= np.where(first.label == second.label, SAME_OBJECT_IOU, RECLASSED_IOU)
    return np.isin(np.arange(len(shapes)), i[same])


def _flagged(run: int, image: str, shapes: Shapes, verdict: Flag) -> ShapeChange:
    return ShapeChange(run, image, shapes, with_flag(with_flag(shapes, REVIEWED, False), verdict, True))


def _adopted(run: int, image: str, shapes: Shapes, origin: Origin) -> ShapeChange:
    own = with_flag(shapes, REVIEWED, False).replace(id=new_ids(len(shapes)), score=np.nan, origin=origin, run=run)
    return ShapeChange(LABELS, image, NONE, own)
