"""The rules by which benchmarks score, and which of them suit a pair of datasets."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Bools, Floats
from labelstudio_lite.labels import Dataset, Flag, Kind, ShapeName
from labelstudio_lite.labels.shapes import REGION

ProtocolName = Literal["coco", "dota", "voc", "visdrone"]
Interpolation = Literal["101", "11", "all"]

# Made as pycocotools makes them: 0.6 and 0.6000000000000001 would not score alike.
_TEN_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
_SHAPES: tuple[ShapeName, ...] = ("box", "rotated", "polygon")
SHAPE_TITLES = {"box": "bounding boxes", "rotated": "rotated boxes", "polygon": "polygons"}


@dataclass(frozen=True)
class Protocol:
    name: str
    thresholds: tuple[float, ...]
    """AP is the mean over these IoU thresholds."""
    interpolation: Interpolation
    shape: ShapeName = "box"
    max_dets: int | None = None
    official_cap: int | None = None
    """The `max_dets` of the benchmark's own script."""
    cap_per_class: bool = True
    strict: bool = False
    """IoU must be above the threshold, not just reach it."""
    second_choice: bool = True
    """A prediction whose best object is taken may have its next best. Otherwise it is a duplicate."""
    ignored: Flag = Flag.CROWD
    """Truth that counts neither way, and absorbs any number of predictions."""
    crowds: Flag = Flag.CROWD
    """Ignored truth whose overlap is divided by the prediction's area, not by the union."""
    inclusive_pixels: bool = False
    """A box's right and bottom are pixels inside it, so its width and height gain 1."""
    truncated_truth: bool = False
    rasterised: bool = False
    """Polygons are compared as pixel masks."""
    pixel_regions: bool = False
    """Ignored regions are measured on whole pixels, as VisDrone's toolkit does."""
    unscored_classes: tuple[str, ...] = ()
    weighted_by_images: bool = False
    """In the mean, a class weighs as much as the number of images that hold it."""

    def __str__(self) -> str:
        low, high = self.thresholds[0], self.thresholds[-1]
        parts = [
            self.name,
            "masks" if self.rasterised and self.shape == "polygon" else SHAPE_TITLES[self.shape],
            f"IoU {low:g}" if low == high else f"IoU {low:.2f}:{high:.2f}",
            f"{self.interpolation}-point AP",
        ]
        if self.max_dets:
            parts.append(f"at most {self.max_dets} detections an image{' and class' * self.cap_per_class}")
        return ", ".join(parts)

    def passes(self, overlap: Floats, threshold: float) -> Bools:
        threshold = min(threshold, 1 - 1e-10)  # at a threshold of 1, rounding must not fail identical shapes
        return overlap > threshold if self.strict else overlap >= threshold


_VOC = Protocol("voc", (0.5,), "all", second_choice=False, ignored=Flag.CROWD | Flag.DIFFICULT, inclusive_pixels=True)
PROTOCOLS = {
    "coco": Protocol("coco", _TEN_THRESHOLDS, "101", official_cap=100, rasterised=True),
    "dota": replace(_VOC, name="dota", interpolation="11", strict=True, truncated_truth=True),
    "voc": _VOC,
    "visdrone": Protocol(
        "visdrone",
        _TEN_THRESHOLDS,
        "all",
        official_cap=500,
        cap_per_class=False,
        ignored=Flag.CROWD | Flag.DIFFICULT,
        crowds=Flag.CROWD | Flag.DIFFICULT,
        pixel_regions=True,
        unscored_classes=("others", "ignored-region"),
        weighted_by_images=True,
    ),
}


def choose_protocol(
    truth: Dataset,
    predictions: Dataset,
    name: str | None = None,
    shape: ShapeName | None = None,
    iou: float | None = None,
    max_dets: int | None = None,
    interpolation: Interpolation | None = None,
) -> Protocol:
    """The rules that were asked for, with whatever was left open chosen to suit the data."""
    for what, value, allowed in (
        ("protocol", name, tuple(PROTOCOLS)),
        ("shape", shape, _SHAPES),
        ("interpolation", interpolation, ("101", "11", "all")),
    ):
        if value is not None and value not in allowed:
            raise Error(f"The {what} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
    if iou is not None and not 0 < iou <= 1:
        raise Error(f"The IoU threshold must be above 0 and at most 1, not {iou:g}.")
    if max_dets is not None and max_dets < 1:
        raise Error(f"The cap on detections must be at least 1, not {max_dets}.")
    base = PROTOCOLS[name or _suitable_name(truth, predictions)]
    return replace(
        base,
        shape=shape or _suitable_shape(truth, predictions),
        thresholds=base.thresholds if iou is None else (iou,),
        interpolation=interpolation or base.interpolation,
        max_dets=max_dets,
        rasterised=base.rasterised and not truth.normalised,
    )


def kinds_in(dataset: Dataset) -> set[Kind]:
    counts = np.bincount(dataset.shapes.kind[~dataset.shapes.has(REGION)])
    return {Kind(kind) for kind in np.flatnonzero(counts).tolist()}


def _suitable_name(truth: Dataset, predictions: Dataset) -> str:
    if (family := _family(truth)) in PROTOCOLS:
        return family
    # Marks that only some protocols honour.
    if "ignored-region" in truth.shapes.label[truth.shapes.has(Flag.IGNORE)]:
        return "visdrone"
    if truth.shapes.has(Flag.DIFFICULT).any():
        if "others" in truth.shapes.label[truth.shapes.has(Flag.DIFFICULT)]:
            return "visdrone"
        return "dota" if Kind.ROTATED in kinds_in(truth) else "voc"
    return "dota" if predictions.format.startswith("dota-task") else "coco"


def _suitable_shape(truth: Dataset, predictions: Dataset) -> ShapeName:
    """The finest kind that both sides have."""
    kinds = [found for found in map(kinds_in, (truth, predictions)) if found]
    if _family(truth) == _family(predictions) == "coco":
        return "rotated" if kinds and all(Kind.ROTATED in found for found in kinds) else "box"
    return _SHAPES[min(map(max, kinds), default=Kind.BOX)]


def _family(dataset: Dataset) -> str:
    return dataset.format.partition("-")[0]
