"""Asking SAM from outside the worker."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry import polygons
from labelstudio_lite.geometry.arrays import Objects
from labelstudio_lite.labels import ImageRecord, Kind, Shapes
from labelstudio_lite.labels.layers import Area
from labelstudio_lite.models import catalog
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.sam.prompts import Prompt, in_turn
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
JOBS = "labelstudio_lite.models.sam.jobs"
LEAST_SPAN = 0.5
"""An outline that spans less of its box than this, across or down, is only a part of the object."""


class Segmenter:
    """One SAM 2 model in a worker of its own, so that a click never waits for a detector."""

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL, device: str = "auto") -> None:
        name = Path(model).expanduser()
        if (name / "config.json").is_file():
            name = name.absolute()
        elif not catalog.is_hub_name(name):
            raise InputError(model, f"this is neither a model’s folder nor a name such as {DEFAULT_MODEL}")
        self.choice, self.worker = ModelChoice(name.as_posix(), device), Worker()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.worker.close()

    def load(self, progress: Progress = silent) -> str:
        """Download it if need be, and name its device."""
        [device] = self.worker.run(f"{JOBS}:load", progress, choice=self.choice)
        return str(device)

    def look_ahead(
        self, image: ImageRecord | None, view: Area, pointer: tuple[float, float], progress: Progress = silent
    ) -> tuple[int, int]:
        """Have the view encoded in the background. Returns at once, with how many windows are done, of how many."""
        job = {"choice": self.choice, "image": image and image.anchored(), "view": view, "pointer": pointer}
        [(done, total)] = self.worker.run(f"{JOBS}:look_ahead", progress, **job)
        return done, total

    def outline(
        self, image: ImageRecord, prompts: Sequence[Prompt], view: Area | None = None, progress: Progress = silent
    ) -> Objects:
        """A polygon for each prompt, which is empty where nothing was found. `view` sets how closely SAM looks."""
        job = {"choice": self.choice, "image": image.anchored(), "asked": prompts, "view": view}
        return polygons.as_array(list(self.worker.run(f"{JOBS}:outline", progress, **job)))

    def tighten(
        self, image: ImageRecord, shapes: Shapes, kind: Kind, view: Area | None = None, progress: Progress = silent
    ) -> Shapes:
        """Those shapes in which an object was found, in their order, each fitted to it."""
        shapes = shapes[shapes.area > 0]
        if not len(shapes):
            return shapes
        order = in_turn(shapes.bounds)
        prompts = [Prompt(box=tuple(bounds)) for bounds in shapes.bounds[order].tolist()]
        found = self.outline(image, prompts, view, progress)[np.argsort(order)]
        found = shapely.intersection(found, polygons.repaired(shapes.geometry))
        found = shapely.buffer(found, 0)  # without stray lines
        spans, boxes = (each[:, 2:] - each[:, :2] for each in (shapely.bounds(found), shapes.bounds))
        whole = np.flatnonzero((spans >= LEAST_SPAN * boxes).all(axis=1))
        return fitted(shapes[whole], found[whole], kind)


def fitted(shapes: Shapes, outlines: Objects, kind: Kind) -> Shapes:
    """The same objects as the tightest shapes of `kind` around their outlines. A rotated box keeps its heading."""
    if not len(shapes):
        return shapes
    new = Shapes.polygons(outlines, "").as_kind(kind)
    corners = new.corners.copy()
    if kind == Kind.ROTATED:
        for row in np.flatnonzero(shapes.kind == Kind.ROTATED):
            turn = shapes[row].xywha[0, 4] - new[row].xywha[0, 4]
            corners[row] = np.roll(corners[row], -round(turn / 90), axis=0)
    return shapes.replace(kind=kind, corners=corners, outline=new.outline)
