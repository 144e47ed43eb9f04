"""A COCO file's annotations as columns. They are decoded a batch at a time, which saves most of the memory."""

from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from labelstudio_lite.formats import runs
from labelstudio_lite.formats.parsing import MAX_COORDINATE, BadRow, line_at, numbers
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.formats.rows import with_outlines
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.labels import Flag, Kind, Shapes

FLAG_NAMES = {
    "difficult": Flag.DIFFICULT,
    "occluded": Flag.OCCLUDED,
    "truncated": Flag.TRUNCATED,
    "ignore": Flag.IGNORE,
}
Id = int | str
_BATCH = 2000
_ABSENT = -1e300
"""Stands for a number that a file leaves out, since NaN is a fault that must be told apart from that."""
_NO_BOX = (_ABSENT,) * 4
_NOT_FINITE = "is not of finite numbers within ±10⁹"


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[float]


class _Row(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    segmentation: _Rle | tuple[tuple[float, ...] | float, ...] | None = None
    area: float | None = None
    score: float | None = None
    iscrowd: bool | float | None = None
    attributes: Any = None
    category_name: str | None = None
    file_name: str | None = None
    num_keypoints: int | None = None
    poly: tuple[float, ...] | None = None
    """The four corners, in Ultralytics' results for rotated boxes."""


_ROWS, _ROW = msgspec.json.Decoder(list[_Row], strict=False), msgspec.json.Decoder(_Row, strict=False)
_UNREAD = _Row("\0", "\0")
"""Holds the place of an entry that is skipped."""


class _Ids:
    """A column of ids, numbered in the order in which they first appear."""

    def __init__(self, field: str, name_field: str, count: int) -> None:
        self.field, self._name_field, self.column = field, name_field, np.empty(count, np.int32)
        self.numbers: dict[Id, int] = {}
        self.names: dict[Id, str | None] = {}
        """What a results list may give beside each id."""

    def add(self, start: int, rows: list[_Row]) -> None:
        keys = list(map(attrgetter(self.field), rows))
        for key, row in dict(zip(keys, rows, strict=True)).items():
            self.numbers.setdefault(key, len(self.numbers))
            if row is not _UNREAD:
                self.names[key] = getattr(row, self._name_field)
        self.column[start : start + len(rows)] = np.fromiter(map(self.numbers.__getitem__, keys), np.int32, len(keys))


class Annotations:
    def __init__(self, job: Reading, file: Path, data: bytes, entries: list[msgspec.Raw]) -> None:
        self._job, self._file, self._data, self._entries, count = job, file, data, entries, len(entries)
        self.images, self.classes = _Ids("image_id", "file_name", count), _Ids("category_id", "category_name", count)
        self._good, self._stated, self._score = np.ones(count, bool), np.empty((count, 5)), np.empty(count)
        self._corners, self._outline = np.empty((count, 4, 2)), np.full(count, None)
        self._flags = np.zeros(count, np.uint8)
        self._attributes: dict[int, dict[str, Any]] = {}
        keypoints = False
        for start in range(0, count, _BATCH):
            job.progress(start, count, "Reading labels")
            rows = self._decode(start)
            for row in filter(attrgetter("poly"), rows):
                row.segmentation, row.attributes = row.poly, {"shape": "rotated"}
            self.images.add(start, rows)
            self.classes.add(start, rows)
            self._read_numbers(start, rows)
            self._read_outlines(start, rows)
            self._attributes |= {at: row.attributes for at, row in enumerate(rows, start) if row.attributes}
            keypoints = keypoints or any(map(attrgetter("num_keypoints"), rows))
        if keypoints:
            job.remark("Keypoints cannot be held yet, and were not read in", file.name)

    def table(self, images: dict[Id, int], names: dict[Id, str], *, results: bool) -> tuple[Shapes, Ints]:
        image = self._look_up(self.images, images)
        number = self._look_up(self.classes, {key: index for index, key in enumerate(names)})
        xywh, good = self._stated[:, :4], self._good
        nowhere = np.isnan(xywh[:, 0])
        nowhere[nowhere] = shapely.is_missing(self._outline[nowhere])
        self._reject(0, nowhere, lambda _: "it has neither a bbox nor a segmentation")
        if results:  # pycocotools takes a result's area from its box, whatever the file says
            self._stated[:, 4] = xywh[:, 2] * xywh[:, 3]
        columns = self._apply_attributes() | {"score": self._score, "flags": self._flags, "stated": self._stated}
        self._data = b""  # no fault is left to find, and the next step needs the memory
        self._entries.clear()
        label = np.array([*names.values(), ""], object)[number]
        shapes = with_outlines(Shapes.rotated(self._corners, label).replace(**columns), self._outline)
        return (shapes, image) if good.all() else (shapes[good], image[good])

    def _decode(self, start: int) -> list[_Row]:
        entries = self._entries[start : start + _BATCH]
        try:
            return _ROWS.decode(b"[%s]" % b",".join(entries))
        except (msgspec.DecodeError, UnicodeDecodeError):
            rows = [_UNREAD] * len(entries)
            for index, entry in enumerate(entries):
                try:
                    rows[index] = _ROW.decode(entry)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    self._drop(start + index, str(error))
            return rows

    def _read_numbers(self, start: int, rows: list[_Row]) -> None:
        batch, given = slice(start, start + _BATCH), [row.bbox or _NO_BOX for row in rows]
        if set(map(len, given)) != {4}:
            odd = np.array([len(box) != 4 for box in given])
            self._reject(start, odd, lambda _: "its bbox is not four numbers: left, top, width and height")
            given = [box if len(box) == 4 else _NO_BOX for box in given]
        xywh = np.fromiter(chain.from_iterable(given), np.float64, 4 * len(given)).reshape(-1, 4)
        absent = xywh[:, 0] == _ABSENT
        wild = ~(np.abs(xywh) <= MAX_COORDINATE).all(axis=1) & ~absent
        self._reject(start, wild, lambda index: f"its bbox {xywh[index].tolist()} {_NOT_FINITE}")
        negative = (np.minimum(xywh[:, 2], xywh[:, 3]) < 0) & ~absent
        self._reject(start, negative, lambda _: "its bbox has a negative width or height")
        xywh[absent | wild] = np.nan
        self._stated[batch, :4] = xywh
        xywh[absent | wild] = 0
        xywh[:, 2:] += xywh[:, :2]
        self._corners[batch] = boxes.corners_from_xyxy(xywh)
        self._stated[batch, 4] = self._optional(start, "area", [row.area for row in rows])
        self._score[batch] = self._optional(start, "score", [row.score for row in rows])
        if any(crowds := [row.iscrowd for row in rows]):
            self._flags[batch] = np.array(crowds, bool) * int(Flag.CROWD)

    def _optional(self, start: int, name: str, values: list[float | None]) -> Floats | float:
        if values[0] is None and values.count(None) == len(values):
            return np.nan
        column = np.array(values, np.float64)
        if not (finite := np.isfinite(column)).all():
            given = np.array([value is not None for value in values])
            self._reject(start, given & ~finite, lambda index: f"its {name} is {values[index]}")
        return column

    def _read_outlines(self, start: int, rows: list[_Row]) -> None:
        rings: list[Any] = []
        owners: list[int] = []
        for place, given in [(at, row.segmentation) for at, row in enumerate(rows, start) if row.segmentation]:
            try:
                if isinstance(given, _Rle):
                    counts = runs.unpack(given.counts) if isinstance(given.counts, str) else given.counts
                    self._outline[place] = runs.outline(counts, given.size[1], given.size[0], by_column=True)
                    continue
                for ring in given if isinstance(given[0], tuple) else [given]:
                    if not isinstance(ring, tuple) or len(ring) % 2 or (ring is given and tuple in map(type, ring)):
                        raise BadRow("its segmentation is not lists of x, y pairs")
                    if len(ring) > 4:  # COCO itself has stray parts of one or two points, which cover no pixel
                        rings.append(ring)
                        owners.append(place)
            except BadRow as error:
                self._drop(place, str(error))
        if rings:
            self._add_polygons(rings, np.array(owners))

    def _add_polygons(self, rings: list[tuple[float, ...]], owners: Ints) -> None:
        points = np.fromiter(chain.from_iterable(rings), np.float64).reshape(-1, 2)
        ring = np.repeat(np.arange(len(rings)), np.fromiter(map(len, rings), np.intp) // 2)
        wild = ~(np.abs(points) <= MAX_COORDINATE)
        for place in np.unique(owners[ring[wild.nonzero()[0]]]).tolist():
            self._drop(place, f"its segmentation {_NOT_FINITE}")
        points[wild] = 0
        parts = shapely.polygons(shapely.linearrings(points, indices=ring))
        self._outline[owners] = parts
        places, group, counts = np.unique(owners, return_inverse=True, return_counts=True)
        if (several := counts[group] > 1).any():
            indices = np.unique(group[several], return_inverse=True)[1]
            self._outline[places[counts > 1]] = shapely.multipolygons(parts[several], indices=indices)

    def _apply_attributes(self) -> dict[str, Any]:
        """Flags and rotation are taken out of `attributes`. The rest is kept."""
        corners = self._corners
        kind, kept = np.zeros(len(corners), np.uint8), np.full(len(corners), None)
        for place, extra in self._attributes.items():
            if not isinstance(extra, dict):
                continue
            flags = sum(flag for name, flag in FLAG_NAMES.items() if extra.pop(name, None) in (True, "true"))
            # `iscrowd` is how COCO is told to ignore a region.
            self._flags[place] = flags if flags & Flag.IGNORE else flags | self._flags[place]
            shape, (left, top, width, height) = self._outline[place], self._stated[place, :4]
            try:
                angle = numbers([extra.pop("rotation", None) or 0])[0]
            except BadRow as error:
                self._drop(place, f"its rotation: {error}")
                continue
            if extra.pop("shape", None) == "rotated" and shapely.get_num_coordinates(shape) == 5:
                kind[place], corners[place] = Kind.ROTATED, shapely.get_coordinates(shape)[:4]
                self._outline[place] = None
            elif shape is None and angle:  # CVAT's way: the bbox is the box before it was turned
                corners[place] = boxes.corners_from_xywha([left + width / 2, top + height / 2, width, height, angle])
                kind[place], self._stated[place, :4] = Kind.ROTATED, np.nan
            kept[place] = extra or None
        return {"kind": kind, "attributes": kept if self._attributes else None}

    def _look_up(self, ids: _Ids, table: dict[Id, int]) -> Ints:
        """Some tools write an id as a number in one list and as text in the other."""
        as_text, keys = {str(key): place for key, place in table.items()}, list(ids.numbers)
        places = np.array([table.get(key, as_text.get(str(key), -1)) for key in keys], np.intp)[ids.column]
        self._reject(0, places < 0, lambda at: f"its {ids.field}, {keys[ids.column[at]]}, is not listed in the file")
        return places

    def _reject(self, start: int, bad: Bools, cause: Callable[[int], str]) -> None:
        for index in np.flatnonzero(bad).tolist():
            self._drop(start + index, cause(index))

    def _drop(self, place: int, cause: str) -> None:
        if self._good[place]:
            self._good[place] = False
            # Finding the line goes through the file, so it is done only for a fault that ends the reading.
            entry = bytes(self._entries[place]).partition(b'"NaN"')[0]
            offset = -1 if self._job.skip_bad else self._data.find(entry)
            line = line_at(self._data, offset) if offset >= 0 else None
            self._job.bad(self._file, f"annotation {place + 1}: {cause}", line)
