"""Which of an image's shapes are shown, and in how much room."""

from contextlib import suppress

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import Shapes
from labelstudio_lite.workflows.project import Project, review


class Filters:
    """The same object comes back while nothing has changed, which spares the canvas its work."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[Shapes, object, Shapes]] = {}

    def passing(self, project: Project, image: str, layer: int, min_score: float, *, reviewed: bool) -> Shapes:
        """Without hidden classes, and of a run without low scores or, unless asked for, the `reviewed`."""
        shapes, hidden = project.shapes(image, layer), project.hidden_classes
        is_run = project.layers[layer].role == "predictions"
        key = (hidden, is_run and min_score, reviewed)
        last = self._last.get(layer)
        if not (last and last[0] is shapes and last[1] == key):
            keep = shapes.label_index(hidden) < 0 if hidden else np.ones(len(shapes), dtype=bool)
            if is_run:
                keep &= review.above(shapes, min_score) & (reviewed | ~shapes.has(review.REVIEWED))
            self._last[layer] = last = (shapes, key, shapes if keep.all() else shapes[keep])
        return last[2]


def extent(project: Project, image: str) -> tuple[int, int]:
    """Room for the labels of an image whose size nobody knows."""
    right, bottom = 640.0, 480.0
    with suppress(Error):
        for layer in project.layers:
            bounds = project.shapes(image, layer).bounds
            right, bottom = bounds[:, 2].max(initial=right), bounds[:, 3].max(initial=bottom)
    return int(right) + 1, int(bottom) + 1
