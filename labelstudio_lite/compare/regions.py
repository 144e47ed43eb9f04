"""Shapes that are left out for where they lie: in an ignored region, or outside the finished areas of an image."""

import numpy as np
import shapely

from labelstudio_lite.compare.protocols import Protocol
from labelstudio_lite.geometry import overlap
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints, Objects
from labelstudio_lite.labels import Dataset, Flag, Kind, Shapes


def left_out(dataset: Dataset, truth: Dataset, protocol: Protocol) -> Bools:
    """Which shapes are at least half inside the truth's ignored regions, or centred outside its done areas."""
    result = dataset.shapes.has(Flag.IGNORE)
    if (marked := truth.shapes.has(Flag.IGNORE)).any():
        on_pixels = protocol.pixel_regions and protocol.shape == "box" and not truth.normalised
        regions = _region_pixels(truth, marked) if on_pixels else truth.shapes[marked]
        shapes = _object_pixels(dataset.shapes) if on_pixels else dataset.shapes
        result |= _part_inside(shapes, dataset.image_index, regions, truth.image_index[marked]) >= 0.5
    for index, image in enumerate(truth.images):
        if image.done_areas:
            rows = slice(dataset.offsets[index], dataset.offsets[index + 1])
            result[rows] |= ~dataset.shapes[rows].centred_in(image.done_areas)
    return result


def _part_inside(shapes: Shapes, image: Ints, regions: Shapes, region_image: Ints) -> Floats:
    """The share of each shape that lies in the union of its image's regions. Both come image after image."""
    rows = np.unique(overlap.candidate_pairs(shapes.bounds, regions.bounds, image, region_image)[0])
    images, starts = np.unique(region_image, return_index=True)
    unions: Objects = np.empty(len(images), dtype=object)
    unions[:] = [shapely.union_all(group) for group in np.split(overlap.as_geometries(regions.geometry), starts[1:])]
    near, covers = shapes[rows].geometry, unions[images.searchsorted(image[rows])]
    result = np.zeros(len(shapes))
    result[rows] = overlap.share(overlap.intersection_area(near, covers), overlap.area(near))
    return result


def _whole_pixels(shapes: Shapes) -> Floats:
    """VisDrone's toolkit rounds left, top, width and height, and raises each to 1."""
    corner = np.maximum(1, np.floor(shapes.bounds[:, :2] + 0.5))
    sides = np.maximum(1, np.floor(shapes.bounds[:, 2:] - shapes.bounds[:, :2] + 0.5))
    return np.hstack([corner, corner + sides])


def _object_pixels(shapes: Shapes) -> Shapes:
    return Shapes.boxes(_whole_pixels(shapes), "")


def _region_pixels(truth: Dataset, marked: Bools) -> Shapes:
    """The toolkit paints a region from its first pixel to its last, both included, and stops at the picture's edge."""
    regions = truth.shapes[marked]
    if (regions.kind != Kind.BOX).any():
        return regions
    sizes = np.array([truth.images[index].size or (np.inf, np.inf) for index in truth.image_index[marked]])
    return Shapes.boxes(np.minimum(_whole_pixels(regions) - np.array([1, 1, 0, 0]), np.tile(sizes, 2)), "")
