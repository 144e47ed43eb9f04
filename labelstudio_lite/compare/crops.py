"""Small pictures of single findings, for the gallery and the report."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from labelstudio_lite import imagery
from labelstudio_lite.compare.comparison import Comparison, Status
from labelstudio_lite.compare.findings import Findings, Verdict
from labelstudio_lite.compare.looks import FOUND_TRUTH, LOOKS, Look
from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.geometry.polygons import rings
from labelstudio_lite.labels import ImageRecord, Shapes

_CONTEXT = 1.7
_LEAST_SIDE = 24


class Crop(NamedTuple):
    picture: Image.Image | None
    """None where the picture is missing or damaged. The outlines still say much."""
    outlines: list[tuple[Look, Floats]]
    """Closed rings, in the crop's own pixels."""


def crops(comparison: Comparison, findings: Findings, side: int) -> Iterator[tuple[int, Crop]]:
    """Each row with its crop, image by image, so that no picture is decoded twice."""
    for image in np.unique(findings.image):
        picture = _picture(comparison.truth.images[image])
        for row in np.flatnonzero(findings.image == image).tolist():
            drawn = shapes_of(comparison, findings, row)
            bounds = Shapes.concat(shape for _, shape in drawn).bounds
            low, high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
            extent = max(_CONTEXT * (high - low).max(), 1e-6 if comparison.truth.normalised else _LEAST_SIDE)
            origin = (low + high - extent) / 2
            outlines = [
                (look, (ring - origin) * (side / extent))
                for look, shape in drawn
                for part in rings(shape.geometry[0])
                for ring in part
            ]
            yield row, Crop(_cut(picture, origin, extent, side), outlines)


def shapes_of(comparison: Comparison, findings: Findings, row: int) -> list[tuple[Look, Shapes]]:
    """A finding's shapes as they were compared, with the one that it is about last."""
    status, rows = Verdict(findings.verdict[row]).status, slice(row, row + 1)
    drawn = []
    if findings.truth[row] >= 0:
        look = LOOKS[status] if status == Status.MISS else FOUND_TRUTH
        drawn.append((look, comparison.truth_prints.shapes(findings.truth[rows])))
    if findings.prediction[row] >= 0:
        look = LOOKS[Status.MATCH if status == Status.MATCH else Status.FALSE_POSITIVE]
        drawn.append((look, comparison.prediction_prints.shapes(findings.prediction[rows])))
    return drawn[::-1] if status == Status.MISS else drawn


def caption(comparison: Comparison, findings: Findings, row: int) -> tuple[str, str, str]:
    """A finding's verdict, class and figures."""
    verdict, name = Verdict(findings.verdict[row]), comparison.classes[findings.label[row]]
    if verdict == Verdict.WRONG_CLASS:
        name = f"{comparison.truth.shapes.label[findings.truth[row]]} as {name}"
    figures = [] if np.isnan(findings.score[row]) else [f"score {findings.score[row]:.2f}"]
    if verdict == Verdict.WRONG_ANGLE:
        figures.append(f"{findings.angle[row]:.0f}° off")
    elif findings.iou[row]:
        figures.append(f"IoU {findings.iou[row]:.2f}")
    return verdict.text.capitalize(), name, " · ".join(figures)


def _cut(picture: imagery.Picture | None, origin: Floats, extent: float, side: int) -> Image.Image | None:
    with suppress(InputError):
        if picture:
            return Image.fromarray(picture.padded(np.r_[origin, origin + extent], (side, side)))
    return None


def _picture(image: ImageRecord) -> imagery.Picture | None:
    with suppress(InputError):
        return imagery.open_picture(image).loaded()
    return None
