"""What the worker is asked to do with SAM."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.labels.layers import Area
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.errors import OutOfMemory
from labelstudio_lite.models.sam import prompts, tracing
from labelstudio_lite.models.sam.encodings import Encodings, Key, Picture
from labelstudio_lite.models.sam.network import Logits, Network
from labelstudio_lite.models.sam.prompts import Prompt
from labelstudio_lite.progress import Progress

EDGE = 1 / 200
"""An outline this near to its window's edge, as a share of the side, goes on behind it."""

_loaded: dict[ModelChoice, Encodings] = {}
_latest: dict[tuple[Key, Prompt], Logits] = {}


def load(choice: ModelChoice, progress: Progress) -> Iterator[str]:
    """The device."""
    yield _encodings(choice, progress).network.runner.device_name


def look_ahead(
    choice: ModelChoice, image: ImageRecord | None, view: Area, pointer: tuple[float, float], progress: Progress
) -> Iterator[tuple[int, int]]:
    """Start on the windows in view, and tell at once how many are encoded, of how many. Without an image, stop."""
    keys = []
    if image:
        picture = Picture.at(image)
        keys = [(picture, window) for window in prompts.windows_in(view, pointer, picture.size)]
    yield len(keys) - _encodings(choice, progress).look_ahead(keys), len(keys)


def outline(
    choice: ModelChoice, image: ImageRecord, asked: Sequence[Prompt], view: Area | None, progress: Progress
) -> Iterator[Geometry]:
    picture, encodings = Picture.at(image), _encodings(choice, progress)
    for index, prompt in enumerate(asked):
        try:
            yield _outline(encodings, picture, prompt, view, lambda *_, at=index: progress(at, len(asked), ""))
        except MemoryError:
            raise OutOfMemory(f"{encodings.network.runner.device_name} has too little memory for SAM.") from None


def _encodings(choice: ModelChoice, progress: Progress) -> Encodings:
    if choice not in _loaded:
        _loaded[choice] = Encodings(Network(Path(choice.name), choice, progress))
    return _loaded[choice]


def _outline(encodings: Encodings, picture: Picture, prompt: Prompt, view: Area | None, progress: Progress) -> Geometry:
    size, bounds = picture.size, prompt.bounds.clip(0, picture.size * 2)
    side = prompts.side_for_view(view, size)
    earlier = Prompt(prompt.clicks[:-1], prompt.box)
    while True:
        # Without a view nobody is waiting, and the result should not depend on what was asked before.
        window = prompts.window_for(bounds, side, size, encodings.encoded(picture) if view else ())
        encoding = encodings.get(key := (picture, window), progress)
        with encodings.paused():
            logits = encodings.network.decode(encoding, window, prompt, _latest.get((key, earlier)) if view else None)
            found = tracing.trace(logits, window, prompt, size)
        if prompt.box or found.is_empty or window.room_around(np.array(found.bounds), size) > EDGE * window.side:
            break
        # The object is cut off, so ask again in a window that has room on that side.
        bounds = np.hstack([np.minimum(bounds[:2], found.bounds[:2]), np.maximum(bounds[2:], found.bounds[2:])])
    _latest.clear()
    _latest[key, prompt] = logits
    return found
