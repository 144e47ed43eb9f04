"""Every measure of how well one shape fits another, for any pairing of boxes, rotated boxes and polygons."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from labelstudio_lite.compare import gaussians
from labelstudio_lite.errors import Error
from labelstudio_lite.geometry import overlap as regions
from labelstudio_lite.geometry.arrays import Bools, Floats, Objects
from labelstudio_lite.labels import Kind, Shapes

_SQUARE = 0.9  # with a shorter side of this share of the longer, a box has no clear long edge


class Pairs:
    """Two tables of equal length, row against row, with what several measures share.

    The window makes one for each step of a drag, so it spends few calls on a single pair.
    """

    def __init__(self, a: Shapes, b: Shapes, iou: Floats | None = None) -> None:
        """`iou` replaces the exact one, where a protocol has its own way to measure it."""
        self.a, self.b, self._iou = a, b, iou
        finest = np.maximum(a.kind, b.kind)
        kinds = set(finest.tolist())
        self.upright: Bools = finest == Kind.BOX.value
        self._any_upright, self._all_upright = Kind.BOX in kinds, kinds == {Kind.BOX}
        self._drawn = Kind.POLYGON in kinds
        self._by_shapely = self._drawn or len(finest) < 8  # it starts sooner than numpy
        self._corners = np.concatenate([a.corners, b.corners], axis=1)

    @cached_property
    def iou(self) -> Floats:
        return regions.share(*self._shared_and_union) if self._iou is None else self._iou

    @cached_property
    def boxes(self) -> tuple[Floats, Floats]:
        return self.a.xywha, self.b.xywha

    @cached_property
    def bounds(self) -> Floats:
        """The upright rectangle around both."""
        return np.concatenate([self._corners.min(axis=1), self._corners.max(axis=1)], axis=1)

    @cached_property
    def enclosing(self) -> Objects:
        """The rectangle around two upright boxes, and otherwise the convex hull."""
        if self._drawn:
            result = shapely.convex_hull(
                shapely.geometrycollections(np.column_stack([self.a.geometry, self.b.geometry]))
            )
        else:
            result = shapely.convex_hull(shapely.linestrings(self._corners))
        if self._any_upright:
            result[self.upright] = shapely.box(*self.bounds[self.upright].T)
        return result

    @cached_property
    def intersection(self) -> Objects:
        return shapely.intersection(self._geometries[:, 0], self._geometries[:, 1])

    @cached_property
    def gap_penalty(self) -> Floats:
        """The share of `enclosing` that neither shape covers."""
        if self._all_upright:
            whole = (self.bounds[:, 2:] - self.bounds[:, :2]).prod(axis=1)
        else:
            whole = shapely.area(self.enclosing)
        return regions.share(whole - self._shared_and_union[1], whole)

    @cached_property
    def centre_penalty(self) -> Floats:
        """The squared distance between the centres, over the squared diagonal of `bounds`."""
        if self._drawn:
            apart = np.nan_to_num(shapely.distance(*shapely.centroid(self._geometries).T)) ** 2
        else:
            apart = ((self.boxes[0][:, :2] - self.boxes[1][:, :2]) ** 2).sum(axis=1)
        return regions.share(apart, ((self.bounds[:, 2:] - self.bounds[:, :2]) ** 2).sum(axis=1))

    @cached_property
    def _geometries(self) -> Objects:
        """(N, 2)."""
        if self._drawn:
            return regions.as_geometries(np.column_stack([self.a.geometry, self.b.geometry]))
        return regions.as_geometries(self._corners.reshape(-1, 2, 4, 2))

    @cached_property
    def _shared_and_union(self) -> tuple[Floats, Floats]:
        a, b = self.a, self.b
        if self._all_upright:
            shared, areas = regions.box_intersection_area(a.bounds, b.bounds), a.area + b.area
        elif self._by_shapely:
            shared, areas = shapely.area(self.intersection), shapely.area(self._geometries).sum(axis=1)
        else:
            shared = regions.intersection_area(a.corners, b.corners)
            areas = regions.area(a.corners) + regions.area(b.corners)
        return shared, areas - shared


def _giou(pairs: Pairs) -> Floats:
    return pairs.iou - pairs.gap_penalty


def _diou(pairs: Pairs) -> Floats:
    return pairs.iou - pairs.centre_penalty


def _ciou(pairs: Pairs) -> Floats:
    a, b = (np.arctan2(box[:, 2], box[:, 3]) for box in pairs.boxes)
    # A rotated box can name either side its width, so there the aspect is long side over short.
    a, b = (np.where(pairs.upright, aspect, np.maximum(aspect, np.pi / 2 - aspect)) for aspect in (a, b))
    v = (2 / np.pi * (a - b)) ** 2
    return _diou(pairs) - v * regions.share(v, 1 - pairs.iou + v)


def angle_between(a: Floats, b: Floats) -> Floats:
    """The degrees that turn the long edge of each xywha in `a` onto that of `b`, the short way round.

    Where either box is nearly square, any edge may meet any other, so the result lies within ±45°.
    """
    turn = b[:, 4] - a[:, 4] + 90 * ((a[:, 2] < a[:, 3]) != (b[:, 2] < b[:, 3]))
    square = [np.minimum(box[:, 2], box[:, 3]) >= _SQUARE * np.maximum(box[:, 2], box[:, 3]) for box in (a, b)]
    half = np.where(square[0] | square[1], 45, 90)
    return (turn + half) % (2 * half) - half


class Measure(NamedTuple):
    title: str
    of: Callable[[Pairs], Floats]
    pattern: str = "{:.3f}"


MEASURES = {
    "iou": Measure("IoU", lambda pairs: pairs.iou),
    "giou": Measure("GIoU", _giou),
    "diou": Measure("DIoU", _diou),
    "ciou": Measure("CIoU", _ciou),
    "gwd": Measure("GWD", lambda pairs: gaussians.gwd(*pairs.boxes), "{:.1f} px"),
    "kld": Measure("KLD", lambda pairs: gaussians.kld(*pairs.boxes), "{:.3g}"),
    "kfiou": Measure("KFIoU", lambda pairs: gaussians.kfiou(*pairs.boxes)),
    "angle": Measure("Angle", lambda pairs: np.abs(angle_between(*pairs.boxes)), "{:.1f}°"),
}


def overlap(a: Shapes, b: Shapes, measure: str = "iou", *, matrix: bool = False) -> Floats:
    """One of `iou`, `giou`, `diou`, `ciou`, `gwd`, `kld`, `kfiou` and `angle`, for each row of `a` against that of `b`.

    A table of one row is measured against every row of the other. With `matrix`, every row meets every row, and the
    result is `len(a)` by `len(b)`.
    """
    if measure.lower() not in MEASURES:
        raise Error(f"The measure must be one of {', '.join(MEASURES)}, not {measure!r}.")
    if not matrix and len(a) != len(b) and 1 not in (len(a), len(b)):
        raise Error(f"Cannot measure {len(a)} shapes row by row against {len(b)}. For all pairs, pass matrix=True.")
    rows = np.arange(len(a))
    i, j = np.broadcast_arrays(rows[:, None] if matrix else rows, np.arange(len(b)))
    result, block = np.empty(i.size), 65_536
    for start in range(0, i.size, block):
        part = slice(start, start + block)
        result[part] = MEASURES[measure.lower()].of(Pairs(a[i.flat[part]], b[j.flat[part]]))
    return result.reshape(i.shape)
