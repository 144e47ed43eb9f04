"""Which shapes stand for the objects on the ground, when they are counted or listed."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Dataset, Flag
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows import sources
from labelstudio_lite.workflows.project import Project, review
from labelstudio_lite.workflows.project.finished import noting_left_out
from labelstudio_lite.workflows.project.opening import absolute, project_file
from labelstudio_lite.workflows.sources import PathArg, Source


def with_outside(source: Source, **options: Any) -> Dataset:
    """As `sources.load`, but a picture that has done areas keeps the labels outside them too."""
    finished = sources.load(source, **options)
    if isinstance(source, Dataset) or not finished.layer_id or not any(image.done_areas for image in finished.images):
        return finished
    options["unfinished"] = True
    everything, names = sources.load(source, **options), {image.name for image in finished.images}
    dataset = everything.keep_images([image.name in names for image in everything.images])
    dataset = dataset.replace(images=finished.images)
    if outside := len(dataset.shapes) - len(finished.shapes):
        dataset = dataset.noting(f"This includes {counted(outside, 'object')} outside the done areas.")
    return noting_left_out(dataset, len(everything.images) - len(names), len(everything.shapes) - len(dataset.shapes))


def likely(dataset: Dataset, source: Source, min_score: float | None) -> Dataset:
    """The predictions from `min_score` up. In a project's run that defaults to its threshold, and verdicts prevail."""
    if min_score is not None and not 0 <= min_score <= 1:
        raise Error(f"The least score must be from 0 to 1, not {min_score}.")
    shapes = dataset.shapes
    if dataset.layer_id and not isinstance(source, Dataset) and not np.isnan(shapes.score).all():
        with _opened(source) as project:
            details, statuses = project.layers[dataset.layer_id].details, project.statuses(dataset.layer_id).copy()
        min_score = details.get("threshold") if min_score is None else min_score
        if partial := [i.name for i in dataset.images if "model" in details and not statuses[i.name].done]:
            dataset = dataset.noting(f"The model has gone over only a part of {examples(partial)}.")
    rejected = shapes.has(Flag.REJECTED)
    faint = ~review.above(shapes, -np.inf if min_score is None else min_score) & ~shapes.has(review.REVIEWED)
    if rejected.any():
        dataset = dataset.noting(f"Left out {counted(rejected.sum(), 'rejected suggestion')}.")
    if faint.any():
        dataset = dataset.noting(f"Left out {counted(faint.sum(), 'prediction')} with a score under {min_score:g}.")
    return dataset.keep_shapes(~rejected & ~faint) if rejected.any() or faint.any() else dataset


def _opened(source: Project | PathArg) -> AbstractContextManager[Project]:
    if isinstance(source, Project):
        return nullcontext(source)
    file = project_file(absolute(source))
    assert file
    return Project(file)
