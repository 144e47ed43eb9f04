"""Choosing how much to shrink or enlarge a picture, so that its objects have the size that a model knows."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Shapes
from labelstudio_lite.models.detector import ModelInfo

MIN_SCALE, MAX_SCALE = 0.01, 4.0
PROBE_STEP = 2.6
"""The range of sizes over which a model still finds most objects."""
TOLERATED = 1.4
CONVINCING = 0.5
"""As much evidence as about four very sure detections."""


def lengths(shapes: Shapes) -> Floats:
    return shapes.xywha[:, 2:4].max(axis=1)


def scale_for(shapes: Shapes, sizes: Mapping[str, float]) -> float:
    """The factor that brings the usual one of these objects to the length that `sizes` gives its class."""
    wanted = np.array([sizes[name] for name in shapes.label])
    return float(np.clip(np.median(wanted / lengths(shapes)), MIN_SCALE, MAX_SCALE))


def search(info: ModelInfo, look: Callable[[float, bool], Shapes]) -> Shapes:
    """Detections at the scale that suits a picture. `look(scale, glance)` detects, in a sample only if `glance`.

    Glances go from coarse to fine, each costing several times the last, until one is convincing.
    """
    least, usual, greatest = info.scales
    count = math.ceil(math.log(greatest / least) / math.log(PROBE_STEP))
    # The middles of equal steps, so that every scale in the range is near one.
    probes = np.geomspace(least, greatest, 2 * count + 1)[1::2].tolist() if count > 1 else []
    chosen, best = usual, 0.0
    for probe in probes:
        sure = _sure(look(probe, True), info)
        if (evidence := float(np.square(sure.score - info.threshold).sum())) > best:
            chosen, best = scale_for(sure, info.sizes), evidence
            if evidence > CONVINCING and chosen < probe * PROBE_STEP**0.75:
                break
    chosen = min(chosen, greatest * 1.25)
    shapes = look(chosen, False)
    if len(sure := _sure(shapes, info)) >= 3:
        better = min(scale_for(sure, info.sizes), greatest * 1.5)
        if not 1 / TOLERATED < better / chosen < TOLERATED:
            return max(shapes, look(better, False), key=lambda found: _sure(found, info).score.sum())
    return shapes


def _sure(shapes: Shapes, info: ModelInfo) -> Shapes:
    return shapes[shapes.score > info.threshold]
