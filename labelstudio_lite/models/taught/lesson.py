"""What the data says about how to learn it: classes, shapes, scales, anchors and which way up pictures may be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry import boxes, cutting
from labelstudio_lite.geometry.arrays import Bools, Floats
from labelstudio_lite.labels import Dataset, Flag, ImageRecord, Kind, ShapeName, Shapes
from labelstudio_lite.labels.shapes import REGION
from labelstudio_lite.models.scale import MAX_SCALE, MIN_SCALE, PROBE_STEP, lengths, scale_for
from labelstudio_lite.models.taught.spec import COMPACT, FORMAT_VERSION, Spec

WORKING_LENGTH, OUTLINED_LENGTH = 34.0, 52.0
"""Pictures are resized until the usual object is this long: enough to recognise or outline it, and no more."""
SMALLEST_CLASS, LARGEST_CLASS = 20.0, 130.0
"""Where classes differ in size, the scale shifts to keep the common ones between these lengths."""
MAX_ANCHORS, ANCHOR_MISFIT = 3, 0.3


@dataclass(frozen=True)
class Example:
    image: ImageRecord
    objects: Shapes
    ignored: Shapes
    scale: float
    weight: float
    """How often it is drawn. Each source has the same total."""
    turnable: bool
    """Seen from above, so that it looks as natural at any angle."""

    @property
    def size(self) -> tuple[int, int]:
        assert self.image.size
        return self.image.size


@dataclass(frozen=True)
class Lesson:
    spec: Spec
    examples: tuple[Example, ...]
    class_weights: Floats
    """How much more often an object of each class is drawn. Rare classes get more."""
    upright: Bools
    """Which classes get upright boxes: those drawn so, and outlines without a long axis."""

    @property
    def jitter(self) -> float:
        """How far crops stray from their picture's scale, as a logarithm. Varied data makes a more tolerant model."""
        least, _, greatest = self.spec.scales
        return float(np.clip(0.3 * np.log(greatest / least), 0.35, 0.75))


def plan(sources: Sequence[Dataset]) -> Lesson:
    """A lesson for the compact network, by a model that has learnt nothing before."""
    taught = [source.keep_shapes(learnable(source.shapes)) for source in sources]
    everything = Shapes.concat(source.shapes for source in taught)
    if not len(everything):
        raise Error("There are no labelled objects to learn from. Label every object in a picture, and mark it done.")
    used = set(everything.label.tolist())
    classes = [name for name in dict.fromkeys(n for source in sources for n in source.class_names) if name in used]
    label, described = everything.label_index(classes), everything.xywha
    members = [label == index for index in range(len(classes))]
    shapes = _shapes(everything, described, members)
    sizes = _sizes([source.shapes for source in taught], members, "polygon" in shapes)
    by_name = dict(zip(classes, sizes, strict=True))
    class_weights = np.bincount(label).astype(np.float64) ** -0.4
    examples = []
    for source, kept in zip(sources, taught, strict=True):
        usual, turnable = scale_for(kept.shapes or everything, by_name), not _stands_upright(kept)
        drawn = np.bincount(kept.image_index, class_weights[kept.shapes.label_index(classes)], len(kept.images))
        weights = np.sqrt(drawn + class_weights.min())
        for (image, table), (_, objects), weight in zip(source, kept, weights / weights.sum(), strict=True):
            scale = scale_for(objects, by_name) if len(objects) else usual
            ignored = table[table.has(REGION)]
            examples.append(Example(image, objects, ignored, scale, weight, turnable))
    resolutions = [each.image.gsd / each.scale for each in examples if each.image.gsd and len(each.objects)]
    scales, searched = _moderated(np.array([example.scale for example in examples]))
    examples = [replace(example, scale=scale) for example, scale in zip(examples, scales.tolist(), strict=True)]
    sides = described[:, 2:4] * np.repeat(scales, [len(example.objects) for example in examples])[:, None]
    if set(shapes) != {"box"}:
        sides = -np.sort(-sides)
    elif examples[0].turnable:
        sides = np.vstack([sides, sides[:, ::-1]])
    spec = Spec(
        version=FORMAT_VERSION,
        architecture=COMPACT,
        classes=tuple(classes),
        shapes=shapes,
        sizes=sizes,
        anchors=anchors(sides),
        scales=searched,
        threshold=0.5,
        trims=_stop_at_edges(examples),
        learnt=(),
        resolution=float(np.median(resolutions)) if resolutions else None,
        bands=tuple({choice.kind: choice for each in examples[::-1] for choice in each.image.bands}.values()),
    )
    elongation = np.abs(np.log(described[:, 2] / described[:, 3]))
    rounded = np.array([np.median(elongation[rows]) < np.log(1.4) for rows in members]) & np.equal(shapes, "polygon")
    return Lesson(spec, tuple(examples), class_weights, rounded | np.equal(shapes, "box"))


def learnable(shapes: Shapes) -> Bools:
    return ~shapes.has(REGION | Flag.REJECTED) & (shapes.area > 0)


def anchors(sides: Floats) -> tuple[tuple[float, float], ...]:
    """By k-means over the logarithms of (N, 2) sides: as few as describe the boxes well."""
    points = np.log(sides[:: len(sides) // 20_000 + 1].clip(2, 1000)).astype(np.float32)
    centres = points.mean(axis=0, keepdims=True)
    cv2.setRNGSeed(0)
    while (
        len(centres) < MAX_ANCHORS and np.linalg.norm(points[:, None] - centres, axis=2).min(1).mean() > ANCHOR_MISFIT
    ):
        until = cv2.TERM_CRITERIA_MAX_ITER, 30, 0
        centres = cv2.kmeans(points, len(centres) + 1, None, until, 3, cv2.KMEANS_PP_CENTERS)[2]
    return tuple(sorted((round(width, 1), round(height, 1)) for width, height in np.exp(centres).tolist()))


def _shapes(objects: Shapes, described: Floats, members: list[Bools]) -> tuple[ShapeName, ...]:
    """For each class, the finest shape that over a tenth of its objects have.

    Some formats can only store a box as a polygon or as four corners, so what counts is how the shapes look.
    """
    outlined = (objects.kind == Kind.POLYGON) & (objects.area < 0.99 * described[:, 2] * described[:, 3])
    tilted, free = np.abs((described[:, 4] + 45) % 90 - 45) > 1, (objects.kind != Kind.BOX) & ~outlined
    rotated = free & any((tilted & free)[rows].mean() > 0.1 for rows in members)
    return tuple(
        "polygon" if outlined[rows].mean() > 0.1 else "rotated" if rotated[rows].mean() > 0.1 else "box"
        for rows in members
    )


def _sizes(sources: list[Shapes], members: list[Bools], outlined: bool) -> tuple[float, ...]:
    """The length at which the network sees each class."""
    relative = np.concatenate([(own := lengths(shapes)) / np.median(own) for shapes in sources if len(shapes)])
    sizes = np.array([np.median(relative[rows]) for rows in members])
    common = sizes[[rows.mean() >= min(0.1, 0.5 / len(members)) for rows in members]]
    usual = max(OUTLINED_LENGTH if outlined else WORKING_LENGTH, SMALLEST_CLASS / common.min())
    usual = min(usual, max(LARGEST_CLASS / common.max(), 0.6 * WORKING_LENGTH))
    return tuple((usual * sizes).clip(4, 400).round(1).tolist())


def _moderated(scales: Floats) -> tuple[Floats, tuple[float, float, float]]:
    """The scale to train each picture at, and the least, usual and greatest to try on a new one.

    Finding a picture's scale can go wrong. So where pictures differ little, the network learns to cope with half of the
    difference, and starts at the usual scale. Even one picture's model must allow for a flight that climbs and sinks.
    """
    usual = np.median(scales)
    least, greatest = np.quantile(scales, (0.005, 0.995))
    if greatest / least < PROBE_STEP**2:
        scales = np.sqrt(scales * usual)
        least, greatest = np.sqrt(usual * np.sqrt(least * greatest)) * (0.99 * PROBE_STEP) ** np.array([-0.5, 0.5])
    least, usual, greatest = np.clip([least, usual, greatest], MIN_SCALE, MAX_SCALE).round(3).tolist()
    return scales, (least, usual, greatest)


def _stop_at_edges(examples: Sequence[Example]) -> bool:
    """Whether an object that leaves its picture is labelled only up to the edge, rather than guessed whole."""
    touching = whole = 0
    for example in examples:
        bounds = example.objects.bounds
        near = example.objects[np.asarray(((bounds[:, :2] < 2) | (bounds[:, 2:] + 2 > example.size)).any(axis=1))]
        corners = near.corners[near.centred_in([0, 0, *example.size])]
        before, after = np.abs([boxes.signed_area(each) for each in (corners, cutting.trimmed(corners, example.size))])
        touching, whole = touching + len(near), whole + len(near) - (after > 0.85 * before).sum()
    return bool(whole <= 0.1 * touching)


def _stands_upright(source: Dataset) -> bool:
    """Whether a common class is nearly always taller than wide, as people are in a view from the side."""
    extent = np.diff(source.shapes.bounds.reshape(-1, 2, 2), axis=1)[:, 0]
    tall, wide = extent[:, 1] > 1.15 * extent[:, 0], extent[:, 0] > 1.15 * extent[:, 1]
    for name, count in source.per_class().items():
        rows = source.shapes.label == name
        # In a picture or two, things may line up by chance.
        widespread = count >= 0.1 * len(rows) and len(np.unique(source.image_index[rows])) >= 5
        if widespread and tall[rows].mean() > 0.6 and wide[rows].mean() < 0.1:
            return True
    return False
