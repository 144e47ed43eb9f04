"""What a dataset holds, and where it is likely to be wrong."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely

from labelstudio_lite.formats.reading import unheld_of
from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Bools, Floats
from labelstudio_lite.imagery.ground import ground_of
from labelstudio_lite.labels import Dataset, Kind
from labelstudio_lite.labels.shapes import KIND_NAMES
from labelstudio_lite.progress import Progress

DUPLICATE_IOU = 0.95
OUTSIDE_SHARE = 0.5
"""Objects at the edge rightly stick out of the picture. It is a mistake once most of one does."""
SIZE_EDGES = (0, 4, 8, 16, 32, 64, 128, 256, 512)
ANGLE_EDGES = tuple(range(-90, 90, 15))


@dataclass(frozen=True)
class Mistake:
    kind: str
    """`duplicate`, `empty`, `self-crossing`, `outside the picture` or `no picture`."""
    image: str
    label: str = ""
    shape: int | None = None
    """The shape's id, unless the mistake is the whole image's."""
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Summary:
    format: str
    images: int
    objects: int
    """Every entry of the files, with those in `not_held`."""
    per_class: dict[str, int]
    area_m2: dict[str, float]
    """The sum of each class's areas on the ground, if metres are known for every picture that has objects."""
    area_estimated: bool
    shapes: dict[str, int]
    not_held: dict[str, int]
    """Entries that have no shape of their own here, such as points and lines."""
    pictures: int
    """Images whose picture was found."""
    empty_images: int
    splits: dict[str, int]
    sizes: dict[str, int]
    """Objects by the square root of their area, in pixels."""
    angles: dict[str, int]
    """Rotated boxes by the angle of their long edge, in degrees clockwise."""
    mistakes: list[Mistake]
    notes: tuple[str, ...]


def survey(dataset: Dataset, progress: Progress) -> Summary:
    shapes, unheld = dataset.shapes, unheld_of(dataset)
    progress(0, 0, "Checking the labels")
    in_pixels = np.array([not dataset.normalised or bool(image.size) for image in dataset.images], bool)
    measured = in_pixels[dataset.image_index]
    xywha = shapes[measured & (shapes.kind == Kind.ROTATED)].xywha
    angles = ((xywha[:, 4] + 90 * (xywha[:, 2] < xywha[:, 3])).round(6) + 90) % 180 - 90
    size_names = [f"{low}–{high}" for low, high in pairwise(SIZE_EDGES)] + [f"{SIZE_EDGES[-1]}+"]
    areas, estimated = _areas(dataset, progress)
    return Summary(
        format=dataset.format,
        images=len(dataset.images),
        objects=len(shapes) + len(unheld),
        per_class=dict(Counter(dataset.per_class()) + Counter(label for _, label in unheld)),
        area_m2=areas,
        area_estimated=estimated,
        shapes={name: count for kind, name in KIND_NAMES.items() if (count := int((shapes.kind == kind).sum()))},
        not_held=dict(Counter(kind for kind, _ in unheld)),
        pictures=sum(image.file is not None for image in dataset.images),
        empty_images=int((np.diff(dataset.offsets) == 0).sum()),
        splits=dict(Counter(image.split for image in dataset.images if image.split)),
        sizes=_histogram(np.sqrt(shapes.area[measured]), SIZE_EDGES, size_names),
        angles=_histogram(angles, ANGLE_EDGES, [f"{low}° to {low + 15}°" for low in ANGLE_EDGES]),
        mistakes=list(_mistakes(dataset, progress)),
        notes=dataset.notes,
    )


def _areas(dataset: Dataset, progress: Progress) -> tuple[dict[str, float], bool]:
    areas, estimated = np.zeros(len(dataset.shapes)), False
    for index in np.flatnonzero(np.diff(dataset.offsets)).tolist():
        progress(index, len(dataset.images), "Measuring on the ground")
        if not (image := dataset.images[index]).size and dataset.normalised:
            return {}, False
        if not (ground := ground_of(image)).surface:
            return {}, False
        areas[dataset.offsets[index] : dataset.offsets[index + 1]] = ground.surface.areas(dataset.shapes_of(index))
        estimated |= ground.estimated
    sums = np.bincount(dataset.shapes.label_index(dataset.class_names), np.nan_to_num(areas), len(dataset.classes))
    return {name: float(sums[dataset.class_names.index(name)]) for name in dataset.per_class()}, estimated


def _histogram(values: Floats, edges: tuple[int, ...], names: list[str]) -> dict[str, int]:
    counts = np.bincount(np.searchsorted(edges, values, side="right") - 1, minlength=len(edges))
    return dict(zip(names, counts.tolist(), strict=True)) if len(values) else {}


def _mistakes(dataset: Dataset, progress: Progress) -> Iterator[Mistake]:
    shapes = dataset.shapes
    checks = {"duplicate": _duplicates, "empty": _empty, "self-crossing": _crossing, "outside the picture": _outside}
    for step, (kind, check) in enumerate(checks.items()):
        progress(step, len(checks), "Checking the labels")
        for row in np.flatnonzero(check(dataset)):
            image = dataset.images[dataset.image_index[row]]
            yield Mistake(kind, image.name, shapes.label[row], int(shapes.id[row]), tuple(shapes.bounds[row].tolist()))
    if any(image.file for image in dataset.images):  # labels that come without any pictures are no mistake
        yield from (Mistake("no picture", image.name) for image in dataset.images if not image.file)


def _duplicates(dataset: Dataset) -> Bools:
    """Each shape that repeats an earlier one of its image and class."""
    shapes = dataset.shapes
    found = np.zeros(len(shapes), bool)
    if not len(shapes):
        return found
    group = dataset.image_index * len(dataset.classes) + shapes.label_index(dataset.class_names)
    # Exact copies are taken out first, since a pile of them would pair with each other in squared numbers.
    keys = np.column_stack([group, shapes.corners.reshape(-1, 8), shapes.area])
    rows = np.sort(np.unique(keys.view(f"V{keys.shape[1] * 8}").ravel(), return_index=True)[1])
    found[:] = True
    found[rows] = False
    # Near copies have near centres, so small boxes around the centres find them among few pairs.
    bounds = shapes.bounds[rows]
    centre, reach = (bounds[:, :2] + bounds[:, 2:]) / 2, (bounds[:, 2:] - bounds[:, :2]) * (1 - DUPLICATE_IOU) / 2
    cores, group = np.hstack([centre - reach, centre + reach]), np.unique(group[rows], return_inverse=True)[1]
    first, second = overlap.candidate_pairs(cores, cores, group, group)
    earlier, later = shapes[rows[first[first < second]]], rows[second[first < second]]
    found[later[overlap.iou(earlier.geometry, shapes[later].geometry) >= DUPLICATE_IOU]] = True
    return found


def _empty(dataset: Dataset) -> Bools:
    flat = dataset.shapes.area == 0
    # The two halves of a box with crossed corners cancel out.
    flat[flat] = overlap.area(dataset.shapes[flat].geometry) == 0
    return flat


def _crossing(dataset: Dataset) -> Bools:
    shapes = dataset.shapes
    rows = np.flatnonzero((shapes.kind != Kind.BOX) & ~_empty(dataset))
    # Parts of one object may overlap, so each is judged alone.
    parts, owner = shapely.get_parts(shapes[rows].geometry, return_index=True)
    invalid = np.flatnonzero(~shapely.is_valid(parts))
    # An outline that only touches itself, as one with a bridged hole does, still encloses the area that it should.
    signed, true = shapely.area(parts[invalid]), overlap.area(parts[invalid])
    return np.isin(np.arange(len(shapes)), rows[owner[invalid[~np.isclose(signed, true, rtol=1e-9, atol=0)]]])


def _outside(dataset: Dataset) -> Bools:
    unknown = (1, 1) if dataset.normalised else (np.inf, np.inf)
    sizes = np.array([image.size or unknown for image in dataset.images], float).reshape(-1, 2)[dataset.image_index]
    bounds = dataset.shapes.bounds
    found = np.asarray(((bounds[:, :2] < 0) | (bounds[:, 2:] > sizes)).any(axis=1))
    drawn = dataset.shapes[found].geometry
    frames = shapely.box(0, 0, *np.minimum(sizes[found], 1e10).T)
    found[found] = overlap.intersection_area(drawn, frames) < OUTSIDE_SHARE * overlap.area(drawn)
    return found
