"""The layers of a project, and how far each has got on each image."""

import time
from dataclasses import dataclass, field
from enum import IntEnum
from threading import Lock
from typing import Any, Literal

import numpy as np

from labelstudio_lite.geometry.arrays import Ints

LABELS = 1
"""The id of the person's own layer, which every project has."""
CARRIED = 2
"""The id of the suggestions that were carried from one image to the next. They are no model's run."""

Role = Literal["labels", "truth", "predictions"]
Area = tuple[float, float, float, float]


@dataclass(frozen=True)
class Layer:
    id: int
    """Later layers have higher ids."""
    name: str
    role: Role
    details: dict[str, Any] = field(default_factory=dict)
    """JSON values that say where it came from: an import's `format`, a run's model and settings."""


class Stage(IntEnum):
    STARTED = 0
    DONE = 1
    IMPORTED = 2
    """As good as done, but nobody has used the mark in this project to say so."""


@dataclass(frozen=True)
class Status:
    """One image in one layer. An image that a layer has never touched has no status."""

    stage: Stage = Stage.STARTED
    areas: tuple[Area, ...] = ()
    """Rectangles (left, top, right, bottom) that are done, although the image as a whole may not be."""

    @property
    def done(self) -> bool:
        return self.stage != Stage.STARTED


_lock = Lock()
_next_id = 0


def new_ids(count: int) -> Ints:
    """Rising ids for shapes and layers. They follow the clock, so that two processes need not agree on them."""
    global _next_id
    with _lock:
        first = max(_next_id, time.time_ns())
        _next_id = first + count
    return np.arange(first, first + count, dtype=np.int64)
