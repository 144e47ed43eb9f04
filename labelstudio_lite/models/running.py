"""Running a model over many pictures from outside the worker, whatever happens to the worker."""

import math
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.labels import ImageRecord, LabelClass, Shapes, pair_names
from labelstudio_lite.models import catalog, merging
from labelstudio_lite.models.detector import ModelChoice, ModelInfo, Region, Settings
from labelstudio_lite.models.errors import WorkerDied
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent

JOBS = "labelstudio_lite.models.jobs"
MAX_DEATHS = 4
"""In a row. More than this is no one picture's fault."""


@dataclass(frozen=True)
class Recipe:
    """All that decides what a run finds."""

    choice: ModelChoice = field(default_factory=ModelChoice)
    settings: Settings = field(default_factory=Settings)
    classes: Mapping[str, str] = field(default_factory=dict)
    """A new name for some of the model's classes. An empty one leaves the class out."""


@dataclass(frozen=True)
class Found:
    image: ImageRecord
    shapes: Shapes | None
    """None if the picture was skipped."""
    note: str = ""
    rows: tuple[float, float] = (0, math.inf)
    """The top and bottom of the strip of the picture that this is for."""

    @property
    def last(self) -> bool:
        return self.rows[1] == math.inf

    def after(self, above: "Found | None") -> "Found":
        """Joined to what was found above this strip."""
        if above is None or above.shapes is None or self.shapes is None or not self.rows[0]:
            return self
        return Found(self.image, Shapes.concat([above.shapes, self.shapes]), self.note or above.note, (0, self.rows[1]))


def machine(worker: Worker, progress: Progress = silent) -> dict[str, str]:
    """The worker's `torch` and `torchvision` versions, and its best `device` and `precision`."""
    [facts] = worker.run(f"{JOBS}:machine", progress)
    return facts


def describe(worker: Worker, choice: ModelChoice, progress: Progress = silent) -> ModelInfo:
    """Load a model, downloading it if need be."""
    return _load(worker, "describe", choice, progress)


def preview(worker: Worker, choice: ModelChoice, progress: Progress = silent) -> ModelInfo | str:
    """Load a model. If that would mean a download, only name the device that it would run on."""
    return _load(worker, "preview", choice, progress)


def _load(worker: Worker, job: str, choice: ModelChoice, progress: Progress) -> Any:
    catalog.locate(choice.name)  # a mistyped name is refused without waiting for torch
    for field_name in catalog.CORRECTIONS:
        if getattr(choice, field_name) and field_name not in catalog.correctable(choice.name):
            raise InputError(choice.name, f"the {field_name.replace('_', ' ')} of this kind of model cannot be changed")
    try:
        [info] = worker.run(f"{JOBS}:{job}", progress, choice=choice)
    except WorkerDied as error:
        raise InputError(choice.name, f"while it was being loaded, {error}") from error
    return info


def class_map(info: ModelInfo, wanted: Mapping[str, str], only: Sequence[str] = ()) -> dict[str, str]:
    """`Recipe.classes` from names as a person types them. With `only`, all other classes are left out."""
    names = [entry.name for entry in info.classes]
    paired = pair_names(wanted, names) | pair_names(only, names)
    if unknown := [name for name in [*wanted, *only] if name not in paired]:
        raise Error(f"The model has no class “{unknown[0]}”. It has: {', '.join(names)}.")
    kept = {paired[name] for name in [*only, *wanted]} if only else set(names)
    return {name: "" for name in names if name not in kept} | {paired[old]: new for old, new in wanted.items()}


def mapped_classes(info: ModelInfo, classes: Mapping[str, str]) -> list[LabelClass]:
    renamed = (replace(entry, name=classes.get(entry.name, entry.name)) for entry in info.classes)
    return list({entry.name: entry for entry in renamed if entry.name}.values())


def detect_images(
    worker: Worker,
    recipe: Recipe,
    images: Sequence[ImageRecord],
    region: Region | None = None,
    progress: Progress = silent,
    begun: Mapping[str, float] | None = None,
) -> Generator[Found]:
    """What is found in each picture, as it is finished. A picture that kills the worker twice is skipped.

    With `begun`, a large picture comes in strips, from the y that it gives for the picture's name or else from the top.
    """
    yield from (Found(image, None, f"{image.name}: the picture was not found") for image in images if not image.file)
    waiting, deaths = deque(image for image in images if image.file), 0
    tops = dict(begun or {})

    def report(done: float, total: float, text: str) -> None:
        share = done / total if total and not text else 0
        progress(len(images) - len(waiting) + share, len(images), text or (waiting[0].name if waiting else ""))

    while waiting:
        # After a death the suspect runs alone, since the next picture was being decoded at the same time.
        suspected, batch = deaths % 2, list(waiting)
        sent = [image.anchored() for image in batch[: 1 if suspected else None]]
        job = {"choice": recipe.choice, "settings": recipe.settings, "images": sent, "region": region}
        try:
            with closing(worker.run(f"{JOBS}:detect", report, begun=None if begun is None else tops, **job)) as results:
                for result in results:
                    image = waiting[0]
                    note, deaths = f"{image.file}: the model process ended here, and was restarted" * (deaths % 2), 0
                    if isinstance(result, InputError):
                        yield Found(waiting.popleft(), None, str(result))
                        continue
                    size, shapes, bottom = result
                    rows, tops[image.name] = (tops.get(image.name, 0), bottom), bottom
                    found = Found(replace(image, size=size), _renamed(shapes, recipe.classes), note, rows)
                    if found.last:
                        waiting.popleft()
                    yield found
        except WorkerDied as error:
            deaths += 1
            if waiting and deaths > MAX_DEATHS:
                raise InputError(waiting[0].name, f"{error}, as it did on the pictures before") from error
            if waiting and deaths % 2 == 0:
                yield Found(image := waiting.popleft(), None, f"{image.file}: {error}")


def _renamed(shapes: Shapes, classes: Mapping[str, str]) -> Shapes:
    if not classes:
        return shapes
    before, shapes = len(set(shapes.label)), shapes.renamed(dict(classes))
    names = list(set(shapes.label))
    if len(names) < before:  # one object may have been found under two classes that are now the same
        shapes = shapes[np.sort(merging.suppress(shapes, 0.7, shapes.label_index(names)))]
    return shapes[shapes.label != ""]
