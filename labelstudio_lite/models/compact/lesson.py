"""What the data says about how to learn it: classes, kind of box, and the scale of each picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, Shapes
from labelstudio_lite.models.compact.spec import FORMAT_VERSION, Spec
from labelstudio_lite.models.scale import MAX_SCALE, MIN_SCALE, lengths, scale_for

WORKING_LENGTH = 34.0
"""Pictures are resized until the usual object is this long: enough to recognise it, and no more to compute."""


@dataclass(frozen=True)
class Example:
    image: ImageRecord
    objects: Shapes
    ignored: Shapes
    scale: float
    weight: float
    """How often it is drawn. Each source has the same total."""


@dataclass(frozen=True)
class Lesson:
    spec: Spec
    examples: tuple[Example, ...]
    class_weights: Floats
    """How much more often an object of each class is drawn. Rare classes get more."""

    @property
    def jitter(self) -> float:
        """How far crops stray from their picture's scale, as a logarithm. Varied data makes a more tolerant model."""
        least, _, greatest = self.spec.scales
        return float(np.clip(0.3 * np.log(greatest / least), 0.35, 0.75))


@dataclass(frozen=True)
class Step:
    """What training reports after each batch."""

    number: int
    seconds: float
    loss: float


def plan(sources: Sequence[Dataset]) -> Lesson:
    objects = [_learnable(source.shapes) for source in sources]
    everything = Shapes.concat(objects)
    if not len(everything):
        raise Error("There are no labelled objects to learn from. Label every object in a picture, and mark it done.")
    used = set(everything.label.tolist())
    classes = [
        name for name in dict.fromkeys(name for source in sources for name in source.class_names) if name in used
    ]
    label = everything.label_index(classes)
    working = np.concatenate([lengths(o) * WORKING_LENGTH / np.median(lengths(o)) for o in objects if len(o)])
    sizes = [float(np.median(working[label == index]).clip(4, 400).round(1)) for index in range(len(classes))]
    by_name = dict(zip(classes, sizes, strict=True))
    examples = []
    for source, shapes in zip(sources, objects, strict=True):
        usual = scale_for(shapes if len(shapes) else everything, by_name)
        own = [_learnable(table) for _, table in source]
        weights = np.sqrt([len(table) + 1 for table in own])
        for (image, table), kept, weight in zip(source, own, weights / weights.sum(), strict=True):
            scale = scale_for(kept, by_name) if len(kept) else usual
            examples.append(Example(image, kept, table[table.has(Flag.IGNORE | Flag.CROWD)], scale, weight))
    scales = np.clip([example.scale for example in examples], MIN_SCALE, MAX_SCALE)
    least, middle, greatest = np.quantile(scales, (0.005, 0.5, 0.995)).round(3).tolist()
    tilted = np.abs((everything.xywha[:, 4] + 45) % 90 - 45) > 1
    spec = Spec(
        version=FORMAT_VERSION,
        architecture="compact-rcnn-resnet18",
        classes=tuple(classes),
        shape="rotated" if tilted.mean() > 0.1 else "box",
        sizes=tuple(sizes),
        anchor=round(0.7 * WORKING_LENGTH, 1),
        scales=(least, middle, greatest),
        threshold=0.5,
    )
    return Lesson(spec, tuple(examples), np.bincount(label).astype(np.float64) ** -0.4)


def _learnable(shapes: Shapes) -> Shapes:
    boxes = shapes[~shapes.has(Flag.IGNORE | Flag.CROWD | Flag.REJECTED)].as_kind(Kind.ROTATED)
    return boxes[boxes.xywha[:, 2:4].min(axis=1) > 0]
