"""A model's run as a layer of an open project."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.edits import Change, Edit, ShapeChange, StatusChange
from labelstudio_lite.labels.layers import Layer, Status
from labelstudio_lite.models import catalog, running
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Region, Settings
from labelstudio_lite.models.running import Found, Recipe
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.workflows.project import Project, plans, review


@dataclass
class Run:
    layer: Layer
    info: ModelInfo
    resumed: int
    """Pictures that the layer had finished before."""
    finished: int = 0
    likely: int = 0
    """New suggestions at or above the model's own threshold."""
    notes: list[str] = field(default_factory=list)


def prelabel(
    project: Project,
    images: Sequence[str],
    recipe: Recipe,
    worker: Worker,
    region: Region | None = None,
    progress: Progress = silent,
) -> Run:
    """Add a model's suggestions by the picture, or by the strip of a large one.

    The same model and settings go on in the same layer, from where they stopped.
    """
    info = running.describe(worker, recipe.choice, progress)
    layer = _layer(project, recipe, info)
    statuses = project.statuses(layer.id) if layer.id in project.layers else {}
    waiting = [name for name in images if region or not (name in statuses and statuses[name].done)]
    run, records = Run(layer, info, len(images) - len(waiting)), []
    for name in waiting:
        progress(0, 0, "Listing the pictures")
        records.append(project.record(name))
    stored = layer.id in project.layers
    begun = None if region else {name: status.areas[0][3] for name, status in statuses.items() if status.areas}
    with closing(running.detect_images(worker, recipe, records, region, progress, begun)) as results:
        for found in results:
            if stored and layer.id not in project.layers:
                break  # the person has deleted the layer
            run.notes += filter(None, [found.note])
            if found.shapes is not None:
                project.apply(_results(project, layer, found, region), undoable=False)
                stored, run.finished = True, run.finished + found.last
                run.likely += int((found.shapes.score >= info.threshold).sum())
    return run


def doubt(scores: Floats, threshold: float) -> Floats:
    """How unsure each detection is: 1 at the threshold, and 0 at a score of 0 or 1, or with no score.

    It is squared, so that a mass of faint detections does not outweigh a few close calls.
    """
    return np.nan_to_num(np.interp(scores, (0, threshold, 1), (0, 1, 0))) ** 2


def least_sure_first(project: Project, run: Layer, progress: Progress = silent) -> list[str]:
    """The images by their detections' summed `doubt`, then those that the run has not seen, then the finished."""
    finished = {name for name, status in project.statuses().copy().items() if status.done}
    seen = [name for name in project.statuses(run.id).copy() if name not in finished]
    rank, threshold = dict.fromkeys(finished, 2.0), run.details.get("threshold", 0.5)
    for done, name in enumerate(seen):
        progress(done, len(seen), "")
        rank[name] = -doubt(project.store.scores(run.id, name), threshold).sum()
    return sorted(project.images, key=lambda name: rank.get(name, 1))


def _layer(project: Project, recipe: Recipe, info: ModelInfo) -> Layer:
    details = _details(recipe, info, project.bands)
    # Another device finds the same things, so a run that ran out of memory can be finished on the CPU.
    same = (layer for layer in reversed(project.layers.values()) if layer.details | {"device": info.device} == details)
    name = catalog.title(recipe.choice.name).removesuffix(".safetensors")
    return next(same, None) or plans.new_layer(project, name, "predictions", details)


def _details(recipe: Recipe, info: ModelInfo, bands: Sequence[Bands]) -> dict[str, Any]:
    """The model, and each setting that was not left to it."""
    details: dict[str, Any] = {"model": recipe.choice.name, "architecture": info.architecture, "device": info.device}
    if written := catalog.version_of(recipe.choice.name)[1]:
        details["written"] = datetime.fromtimestamp(written / 1e9, UTC)
    details |= {"threshold": info.threshold, "min_score": recipe.settings.min_score}
    for given, usual in (
        (replace(recipe.choice, device="auto"), ModelChoice(recipe.choice.name)),
        (recipe.settings, Settings()),
    ):
        details |= {name: value for name, value in vars(given).items() if value != getattr(usual, name)}
    details |= {name: value for name, value in (("classes", recipe.classes), ("bands", bands)) if value}
    return msgspec.json.decode(msgspec.json.encode(details))  # as it comes back from the project file


def _results(project: Project, layer: Layer, found: Found, region: Region | None) -> Edit:
    """Suggestions that have had a verdict stay, as do those outside the region or the strip."""
    assert found.shapes is not None and found.image.size
    image, (top, bottom) = found.image.name, found.rows
    old = project.shapes(image, layer.id)
    stale = old.centred_in([region or (-math.inf, top or -math.inf, math.inf, bottom)]) & ~old.has(review.REVIEWED)
    # Strips have been merged with each other already, and overlapping objects at their edges are no repeats.
    kept = old[~stale & (old.has(review.REVIEWED) | bool(region))]
    edit = plans.run_results(project, layer, image, found.shapes[~review.already_labelled(found.shapes, kept)])
    changes: list[Change] = []
    for change in edit.changes:
        if isinstance(change, ShapeChange):
            changes.append(replace(change, before=old[stale]))
        elif isinstance(change, StatusChange) and region:  # a part does not finish the picture
            changes.append(replace(change, after=change.before or Status()))
        elif isinstance(change, StatusChange) and not found.last:
            changes.append(replace(change, after=Status(areas=((0, 0, found.image.size[0], bottom),))))
        else:
            changes.append(change)
    return replace(edit, changes=tuple(changes))
