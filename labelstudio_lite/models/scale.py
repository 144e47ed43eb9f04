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


def search(
    info: ModelInfo, look: Callable[[float, bool], Shapes], resolution: float | None = None
) -> tuple[float, Shapes]:
    """The scale that suits a picture, and what it shows. `look(scale, glance)` detects, in a sample if `glance`.

    The picture's `resolution` gives the scale at once, if the model knows its own. What is found there can still
    overrule it, since a photo's is only an estimate.
    """
    greatest = info.scales[2]
    expected = resolution / info.resolution if resolution and info.resolution else 0
    if MIN_SCALE <= expected <= MAX_SCALE:
        chosen, greatest, shapes = expected, max(greatest, expected), look(expected, False)
        if _doubtful(shapes, info) and _differ(other := _probed(info, look, CONVINCING) or chosen, chosen):
            tried = [(chosen, shapes), (other, look(other, False))]
            chosen, shapes = max(tried, key=lambda pair: _evidence(pair[1], info))
    else:
        shapes = look(chosen := _probed(info, look, 0) or info.scales[1], False)
    if len(sure := _sure(shapes, info)) >= 3 and _differ(
        better := min(scale_for(sure, info.sizes), greatest * 1.5), chosen
    ):
        tried = [(chosen, shapes), (better, look(better, False))]
        chosen, shapes = max(tried, key=lambda pair: _sure(pair[1], info).score.sum())
    return chosen, shapes


def _probed(info: ModelInfo, look: Callable[[float, bool], Shapes], needed: float) -> float | None:
    """Glances go from coarse to fine, each costing several times the last, until one is convincing."""
    least, usual, greatest = info.scales
    count = math.ceil(math.log(greatest / least) / math.log(PROBE_STEP))
    # The middles of equal steps, so that every scale in the range is near one.
    probes = np.geomspace(least, greatest, 2 * count + 1)[1::2].tolist()
    if count <= 1:  # the usual scale is all that there is to try, which needs a glance only to overrule another
        probes = [usual] if needed else []
    chosen, best = None, needed
    for probe in probes:
        if (evidence := _evidence(shapes := look(probe, True), info)) > best:
            chosen, best = scale_for(_sure(shapes, info), info.sizes), evidence
            if evidence > CONVINCING and chosen < probe * PROBE_STEP**0.75:
                break
    return chosen and min(chosen, greatest * 1.25)


def _differ(one: float, other: float) -> bool:
    return not 1 / TOLERATED < one / other < TOLERATED


def _doubtful(shapes: Shapes, info: ModelInfo) -> bool:
    """Over much ground, the false alarms at a wrong scale add up to evidence too, but few of them are very sure."""
    return _evidence(shapes, info) < CONVINCING or bool(_sure(shapes, info).score.mean() < (1 + info.threshold) / 2)


def _evidence(shapes: Shapes, info: ModelInfo) -> float:
    return float(np.square(_sure(shapes, info).score - info.threshold).sum())


def _sure(shapes: Shapes, info: ModelInfo) -> Shapes:
    return shapes[shapes.score > info.threshold]
