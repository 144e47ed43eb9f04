"""One immutable table for labels, predictions and ground truth alike."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag
from functools import cached_property
from itertools import repeat
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from labelstudio_lite.geometry import boxes, polygons
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints, Objects

ShapeName = Literal["box", "rotated", "polygon"]


class Kind(IntEnum):
    BOX = 0
    ROTATED = 1
    POLYGON = 2

    @classmethod
    def named(cls, name: ShapeName) -> Kind:
        return cls[name.upper()]


KIND_NAMES = {Kind.BOX: "box", Kind.ROTATED: "rotated box", Kind.POLYGON: "polygon"}


class Flag(IntFlag):
    DIFFICULT = 1
    IGNORE = 2
    """A region in which nothing counts, whatever its class."""
    OCCLUDED = 4
    TRUNCATED = 8
    CROWD = 16
    ACCEPTED = 32
    """On a prediction: a person has taken it into their labels."""
    REJECTED = 64


REGION = Flag.IGNORE | Flag.CROWD
"""A shape with either marks ground, and is no single object."""


class Origin(IntEnum):
    IMPORTED = 0
    DRAWN = 1
    PREDICTED = 2
    ACCEPTED = 3
    CORRECTED = 4
    """Accepted from a run, then changed."""


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """Columns of equal length that slice like an array: `shapes[shapes.score > 0.5]`.

    Build one with `boxes`, `rotated` or `polygons`, which take any other column as a keyword: one value for all
    rows, or one for each.
    """

    id: Ints
    """Unique within an image of a layer. Rising ids are the order of the file, or of drawing."""
    kind: Ints
    label: Objects
    """The class name."""
    corners: Floats
    """(N, 4, 2). A box's own corners; for a polygon, those of its bounding box."""
    outline: Objects
    """A polygon's shapely geometry, exactly as it was drawn or read; None for boxes."""
    score: Floats
    """NaN where there is none."""
    flags: Ints
    origin: Ints
    run: Ints
    """The id of the layer that a shape was accepted from, or 0."""
    stated: Floats
    """(N, 5). The left, top, width, height and area that a COCO file stated, or NaN. Its scores depend on them."""
    attributes: Objects
    """A dict of whatever else a file said about the shape, or None."""

    @classmethod
    def boxes(cls, xyxy: ArrayLike, label: str | Sequence[str] | Objects, **columns: Any) -> Shapes:
        """Upright boxes from (N, 4) rows of left, top, right, bottom."""
        return cls._build(Kind.BOX, boxes.corners_from_xyxy(xyxy), label=label, **columns)

    @classmethod
    def rotated(cls, corners: ArrayLike, label: str | Sequence[str] | Objects, **columns: Any) -> Shapes:
        """Rotated boxes from (N, 4, 2) corners, which keep their order."""
        return cls._build(Kind.ROTATED, np.array(corners, dtype=np.float64).reshape(-1, 4, 2), label=label, **columns)

    @classmethod
    def polygons(cls, geometries: object, label: str | Sequence[str] | Objects, **columns: Any) -> Shapes:
        """Polygons from shapely polygons or multi-polygons."""
        outline = polygons.as_array(geometries)
        corners = boxes.corners_from_xyxy(np.nan_to_num(shapely.bounds(outline)))
        return cls._build(Kind.POLYGON, corners, label=label, outline=outline, **columns)

    @classmethod
    def empty(cls) -> Shapes:
        return _EMPTY

    @classmethod
    def concat(cls, tables: Iterable[Shapes]) -> Shapes:
        filled = [table for table in tables if len(table)]
        if len(filled) < 2:
            return filled[0] if filled else _EMPTY
        return cls(*(np.concatenate([getattr(table, name) for table in filled]) for name in _COLUMNS))

    @classmethod
    def _build(cls, kind: Kind, corners: Floats, /, **columns: Any) -> Shapes:
        count = len(corners)
        columns = _DEFAULTS | {"id": np.arange(count), "kind": kind, "corners": corners} | columns
        return cls(**{name: _column(name, value, count) for name, value in columns.items()})

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: int | np.integer[Any] | slice | Sequence[int] | Ints | Bools) -> Shapes:
        """Always a table, even for one row."""
        if isinstance(rows, slice):
            return Shapes(*(getattr(self, name)[rows] for name in _COLUMNS))
        index = np.atleast_1d(rows)
        if index.dtype == bool and len(index) != len(self):
            raise IndexError(f"a mask of {len(index)} rows for {len(self)} shapes")
        index = index.nonzero()[0] if index.dtype == bool else index.astype(np.intp, copy=False)
        return Shapes(*(_take(getattr(self, name), index) for name in _COLUMNS))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shapes) and all(_equal(name, self, other) for name in _COLUMNS)

    def __repr__(self) -> str:
        return f"<{len(self)} Shapes of {sorted(set(self.label))}>"

    def replace(self, **columns: Any) -> Shapes:
        """A copy with other values in some columns. New geometry drops what a file stated about the old."""
        if "corners" in columns:
            columns.setdefault("stated", np.nan)
        changed = {name: _column(name, value, len(self)) for name, value in columns.items()}
        return Shapes(**{name: getattr(self, name) for name in _COLUMNS} | changed)

    def with_rows(self, rows: Ints, new: Shapes) -> Shapes:
        """A copy with other values in some rows. It shares each column that stays the same, so that is soon told."""
        old, columns = self[rows], {name: getattr(self, name) for name in _COLUMNS}
        for name in _COLUMNS:
            if not _equal(name, old, new):
                columns[name] = _patched(columns[name], rows, getattr(new, name))
        result = Shapes(**columns)
        result.__dict__["_sides"] = sides = _patched(self._sides, (slice(None), rows), new._sides)
        result.__dict__["bounds"] = sides.T
        return result

    @cached_property
    def bounds(self) -> Floats:
        """(N, 4) left, top, right, bottom."""
        return boxes.xyxy_from_corners(self.corners)

    @cached_property
    def _sides(self) -> Floats:
        """`bounds` laid out for scanning."""
        return np.ascontiguousarray(self.bounds.T)

    @cached_property
    def extent(self) -> Floats:
        """The longer side of each row's bounds."""
        left, top, right, bottom = self._sides
        return np.maximum(right - left, bottom - top)

    @cached_property
    def geometry(self) -> Objects:
        """Every row as a shapely geometry, as drawn."""
        result, boxed = self.outline.copy(), self.kind != Kind.POLYGON
        result[boxed] = shapely.polygons(self.corners[boxed])
        return result

    @property
    def regions(self) -> Floats | Objects:
        """What to measure overlap on: the corners, which is far quicker, unless there are polygons."""
        return self.geometry if (self.kind == Kind.POLYGON).any() else self.corners

    @cached_property
    def area(self) -> Floats:
        result, drawn = np.abs(boxes.signed_area(self.corners)), self.kind == Kind.POLYGON
        if drawn.any():
            result[drawn] = shapely.area(polygons.repaired(self.outline[drawn]))
        return result

    @property
    def xywha(self) -> Floats:
        """(N, 5) centre x, centre y, width, height and degrees clockwise; for a polygon, of its tightest rectangle."""
        return boxes.xywha_from_corners(self.as_kind(Kind.ROTATED).corners)

    def has(self, flags: Flag) -> Bools:
        """Which rows carry any of `flags`."""
        return (self.flags & int(flags)) != 0

    def label_index(self, names: Sequence[str]) -> Ints:
        """Each row's position in `names`, or -1."""
        position = {name: index for index, name in enumerate(names)}
        return np.fromiter(map(position.get, self.label.tolist(), repeat(-1)), np.intp, len(self))

    def renamed(self, names: dict[str, str]) -> Shapes:
        labels = self.label.tolist()
        return self.replace(label=list(map(names.get, labels, labels)))

    def within(self, xyxy: Sequence[float] | Floats) -> Bools:
        """Which rows have bounds that touch the rectangle."""
        left, top, right, bottom = self._sides
        return (left <= xyxy[2]) & (right >= xyxy[0]) & (top <= xyxy[3]) & (bottom >= xyxy[1])

    def centred_in(self, areas: ArrayLike) -> Bools:
        """Which rows have their centre in any of the (K, 4) rectangles."""
        centres, rectangles = self.corners.mean(axis=1)[:, None], np.reshape(areas, (-1, 4))
        return np.asarray(((centres >= rectangles[:, :2]) & (centres <= rectangles[:, 2:])).all(axis=2).any(axis=1))

    def rows_of(self, ids: Ints) -> Ints:
        """In a table that is in order of id, the rows of those ids that it has."""
        rows = np.searchsorted(self.id, ids).clip(max=len(self) - 1)
        return np.sort(rows[self.id[rows] == ids]) if len(self) else rows[:0]

    def by_id(self) -> Shapes:
        return self[np.argsort(self.id, kind="stable")] if (np.diff(self.id) < 0).any() else self

    def as_kind(self, kind: Kind) -> Shapes:
        """Every row as the tightest shape of one kind that encloses it."""
        same = self.kind == kind
        if same.all():
            return self
        corners = boxes.corners_from_xyxy(self.bounds)
        if kind == Kind.ROTATED:
            corners, drawn = self.corners.copy(), self.kind == Kind.POLYGON
            if drawn.any():
                corners[drawn] = polygons.enclosing_rectangles(self.outline[drawn])
        outline = self.geometry if kind == Kind.POLYGON else None
        return self.replace(
            kind=kind, corners=corners, outline=outline, stated=np.where(same[:, None], self.stated, np.nan)
        )

    def transformed(self, matrix: ArrayLike = ((1, 0), (0, 1)), offset: ArrayLike = (0, 0)) -> Shapes:
        """Every point `p` moved to `p @ matrix + offset`. An upright box that ends up tilted becomes a rotated box."""
        linear, shift = np.asarray(matrix, dtype=np.float64), np.asarray(offset, dtype=np.float64)
        corners, outline, kind = self.corners @ linear + shift, self.outline, self.kind
        if np.linalg.det(linear) < 0:
            corners = corners[:, ::-1]  # a mirror image keeps its heading and stays clockwise
        if np.abs(linear).min(axis=1).max() > 1e-12:
            kind = np.maximum(kind, Kind.ROTATED)
        if (upright := kind == Kind.BOX).any():
            corners[upright] = boxes.corners_from_xyxy(boxes.xyxy_from_corners(corners[upright]))
        if (drawn := kind == Kind.POLYGON).any():
            outline = shapely.transform(outline, lambda points: points @ linear + shift)
            corners[drawn] = boxes.corners_from_xyxy(np.nan_to_num(shapely.bounds(outline[drawn])))
        return self.replace(kind=kind, corners=corners, outline=outline)


_COLUMNS = tuple(field.name for field in fields(Shapes))
_DEFAULTS: dict[str, Any] = {
    "outline": None,
    "score": np.nan,
    "flags": 0,
    "origin": Origin.IMPORTED,
    "run": 0,
    "stated": np.nan,
    "attributes": None,
}
_TYPES: dict[str, type] = {
    **dict.fromkeys(("id", "run"), np.int64),
    **dict.fromkeys(("kind", "flags", "origin"), np.uint8),
    **dict.fromkeys(("corners", "score", "stated"), np.float64),
    **dict.fromkeys(("label", "outline", "attributes"), object),
}
_ROW_SHAPES = {"corners": (4, 2), "stated": (5,)}


def _column(name: str, value: Any, count: int) -> NDArray[Any]:
    """A read-only column. One value for all rows is stored once."""
    return np.broadcast_to(np.asarray(value, dtype=_TYPES[name]), (count, *_ROW_SHAPES.get(name, ())))


def _equal(name: str, one: Shapes, other: Shapes) -> bool:
    return np.array_equal(getattr(one, name), getattr(other, name), equal_nan=name in ("score", "stated"))


def _patched(column: NDArray[Any], place: Any, values: NDArray[Any]) -> NDArray[Any]:
    result = np.array(column, order="C")
    result[place] = values
    result.flags.writeable = False
    return result


def _take(column: NDArray[Any], index: Ints) -> NDArray[Any]:
    if column.strides[0] == 0 and len(index) <= len(column):
        return column[: len(index)]  # one value for all rows stays stored once
    return column.take(index, axis=0) if column.flags.c_contiguous else column[index]


_EMPTY = Shapes.boxes([], "")
