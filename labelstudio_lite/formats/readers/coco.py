"""COCO instances and results lists, and the near misses that other tools write."""

import os
import re
from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats import runs
from labelstudio_lite.formats.label_set import Part, split_of
from labelstudio_lite.formats.parsing import MAX_COORDINATE, BadRow, Sample, line_at, numbers, read_bytes, read_json
from labelstudio_lite.formats.reading import Reading, declared_size
from labelstudio_lite.formats.rows import UNNAMED, polygon_of, with_outlines
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Bools, Floats, Geometry, Ints
from labelstudio_lite.labels import Dataset, Flag, Kind, LabelClass, Shapes

FLAG_NAMES = {
    "difficult": Flag.DIFFICULT,
    "occluded": Flag.OCCLUDED,
    "truncated": Flag.TRUNCATED,
    "ignore": Flag.IGNORE,
}
_ABSENT = -1e300
"""Stands for a number that a file leaves out, since NaN is a fault that must be told apart from that."""
_NO_BOX = (_ABSENT,) * 4
_NOTHING = msgspec.Raw(b"[]")
Id = int | str


class _Image(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    filename: str | None = None
    coco_url: str | None = None
    width: Any = None
    height: Any = None
    split: Any = None


class _Category(msgspec.Struct):
    id: Id
    name: str | int | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, ...] | None = None
    segmentation: msgspec.Raw = _NOTHING
    area: float | None = _ABSENT
    score: float | None = _ABSENT
    iscrowd: bool | None = False
    attributes: Any = None
    category_name: str | None = None
    file_name: str | None = None
    num_keypoints: int | None = None


class _File(msgspec.Struct):
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: msgspec.Raw = _NOTHING
    annotation: msgspec.Raw = _NOTHING


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[float]


_SEGMENTATION = msgspec.json.Decoder(_Rle | list[list[float] | float] | None, strict=False)


def fits(sample: Sample) -> dict[str, float]:
    head = sample.head.strip()
    if head.startswith("["):
        return {"coco-results": '"image_id"' in head or not head.strip("[] \r\n")}
    return {"coco": bool(re.search(r'"(images|annotations?|categories)"\s*:\s*\[\s*[{\]]', head))}


def read(job: Reading) -> Dataset:
    classes: dict[str, LabelClass] = {}
    tables: list[tuple[Shapes, Ints]] = [job.table.build()]
    details: dict[str, Any] = {"format": "coco"}

    def read_file(part: Part, file: Path) -> None:
        data = read_bytes(file)
        listed = bool(re.match(rb"\s*\[", data))
        content = _File(annotations=read_json(file, msgspec.Raw, data)) if listed else read_json(file, _File, data)
        raw = content.annotation if content.annotations is _NOTHING else content.annotations
        if raw is _NOTHING and content.images is None:
            raise InputError(file, "it has neither `images` nor `annotations`")
        entries = _Entries(job, file, data, raw)
        names = _class_names(content, entries.rows)
        for key, name in names.items():
            classes.setdefault(name, LabelClass(name, source_id=key if isinstance(key, int) else None))
        if content.categories is None and not any(row.category_name for row in entries.rows[:1]):
            details["unnamed_classes"] = "source_id"
        if content.images is None:
            details.update(format="coco-results", unnamed_images=not any(row.file_name for row in entries.rows[:1]))
        places = _add_images(job, part, file, content, entries.rows)
        tables.append(entries.table(places, names, results=content.images is None))

    job.each_file(read_file)
    table = Shapes.concat(shapes for shapes, _ in tables), np.concatenate([images for _, images in tables])
    return job.finish(classes=classes.values(), table=table, **details)


def _class_names(content: _File, rows: list[_Annotation]) -> dict[Id, str]:
    if content.categories is None:
        given = {row.category_id: row.category_name for row in rows}
        return {key: given[key] or str(key) for key in sorted(given, key=lambda key: (isinstance(key, str), key))}
    names: dict[Id, str] = {}
    taken = set()
    for entry in content.categories:
        name = ("" if entry.name is None else str(entry.name).strip()) or UNNAMED
        key = int(entry.id) if isinstance(entry.id, str) and re.fullmatch(r"[0-9]{1,18}", entry.id) else entry.id
        names.setdefault(key, f"{name} {key}" if name in taken else name)
        taken.add(name)
    used = {str(key) for key in set(map(attrgetter("category_id"), rows))}
    for key, name in list(names.items()):  # Roboflow lists an unused parent, often under its child's name
        plain = name.removesuffix(f" {key}")
        twin = next((other for other in names if names[other] == plain), key) if plain != name else key
        if twin != key and str(twin) not in used:
            del names[twin]
            names[key] = plain
    return names


def _add_images(job: Reading, part: Part, file: Path, content: _File, rows: list[_Annotation]) -> dict[Id, int]:
    images = content.images
    if images is None:
        images = [_Image(*pair) for pair in dict(map(attrgetter("image_id", "file_name"), rows)).items()]
    written = [image.file_name or image.filename or (image.coco_url or "").rpartition("/")[2] for image in images]
    written = [name.replace("\\", "/") for name in written]
    # Absolute paths come from another machine. Only the part in which they differ names an image.
    rooted = all(re.match(r"/|[A-Za-z]+:/", name) for name in written)
    shared = os.path.commonprefix(written).rfind("/") + 1 if rooted else 0  # noqa: RUF071
    places: dict[Id, int] = {}
    for index, (image, name) in enumerate(zip(images, written, strict=True)):
        if not index % 200:
            job.progress(index, len(images), "Finding pictures")
        if image.id in places:
            job.bad(file, f"two images have the id {image.id}")
            continue
        size, split = (
            declared_size(image.width, image.height),
            split_of(image.split) if isinstance(image.split, str) else "",
        )
        places[image.id] = job.add_image(part, name or str(image.id), size, shared, source_id=image.id, split=split)
    return places


class _Entries:
    """A file's annotations, checked and converted a column at a time."""

    def __init__(self, job: Reading, file: Path, data: bytes, raw: msgspec.Raw) -> None:
        self.job, self.file, self.data, self.raw = job, file, data, raw
        self.rows: list[_Annotation] = []
        self._places: list[int] = []
        """Each row's place in the file, if any entry was skipped."""
        try:
            self.rows = msgspec.json.decode(raw, type=list[_Annotation], strict=False)
        except (msgspec.ValidationError, UnicodeDecodeError):
            for index, entry in enumerate(read_json(file, list[msgspec.Raw], bytes(raw))):
                try:
                    self.rows.append(msgspec.json.decode(entry, type=_Annotation, strict=False))
                    self._places.append(index)
                except (msgspec.ValidationError, UnicodeDecodeError) as error:
                    self._bad(index, str(error))
        self.good = np.ones(len(self.rows), bool)

    def _bad(self, place: int, cause: str) -> None:
        line = None
        if not self.job.skip_bad:  # finding the line reads the file again
            entry = bytes(msgspec.json.decode(self.raw, type=list[msgspec.Raw])[place])
            offset = self.data.find(entry.partition(b'"NaN"')[0])
            line = line_at(self.data, offset) if offset >= 0 else None
        self.job.bad(self.file, f"annotation {place + 1}: {cause}", line)

    def _reject(self, bad: Bools, cause: Callable[[_Annotation], str]) -> None:
        for row in np.flatnonzero(bad & self.good).tolist():
            self._drop(row, cause(self.rows[row]))

    def _drop(self, row: int, cause: str) -> None:
        self._bad(self._places[row] if self._places else row, cause)
        self.good[row] = False

    def _look_up(self, name: str, table: dict[Id, int]) -> Ints:
        """Some tools write an id as a number in one list and as text in the other."""
        keys = list(map(attrgetter(name), self.rows))
        as_text = {str(key): place for key, place in table.items()}
        found = {key: table.get(key, as_text.get(str(key), -1)) for key in set(keys)}
        places = np.fromiter(map(found.__getitem__, keys), np.intp, len(keys))
        self._reject(places < 0, lambda row: f"its {name}, {getattr(row, name)}, is not listed in the file")
        return places

    def _numbers(self, name: str) -> Floats:
        values = [_ABSENT if value is None else value for value in map(attrgetter(name), self.rows)]
        column = np.array(values, np.float64)
        self._reject(~np.isfinite(column), lambda row: f"its {name} is {getattr(row, name)}")
        return np.where(column == _ABSENT, np.nan, column)

    def _boxes(self) -> Floats:
        given = [row.bbox or _NO_BOX for row in self.rows]
        odd = np.fromiter(map(len, given), np.intp, len(given)) != 4
        self._reject(odd, lambda row: f"its bbox has {len(row.bbox or ())} numbers, not left, top, width and height")
        for row in np.flatnonzero(odd):
            given[row] = _NO_BOX
        xywh = np.fromiter(chain.from_iterable(given), np.float64, 4 * len(given)).reshape(-1, 4)
        absent = xywh[:, 0] == _ABSENT
        wild = ~(np.abs(xywh) <= MAX_COORDINATE).all(axis=1) & ~absent
        self._reject(wild, lambda row: f"its bbox {list(row.bbox or ())} is not of finite numbers within ±10⁹")
        self._reject((xywh[:, 2:] < 0).any(axis=1) & ~absent, lambda _: "its bbox has a negative width or height")
        xywh[absent | wild] = np.nan
        return xywh

    def table(self, images: dict[Id, int], names: dict[Id, str], *, results: bool) -> tuple[Shapes, Ints]:
        rows = self.rows
        image = self._look_up("image_id", images)
        label = np.array([*names.values(), ""], object)[
            self._look_up("category_id", {k: i for i, k in enumerate(names)})
        ]
        xywh, area, score = self._boxes(), self._numbers("area"), self._numbers("score")
        if results:  # pycocotools takes a result's area from its box, whatever the file says
            area = xywh[:, 2] * xywh[:, 3]
        corners = boxes.corners_from_xyxy(np.nan_to_num(np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])))
        flags = np.array([row.iscrowd for row in rows], bool) * np.uint8(Flag.CROWD)
        kind, outline, attributes = np.zeros(len(rows), np.uint8), np.full(len(rows), None), np.full(len(rows), None)
        placed = ~np.isnan(xywh[:, 0])
        for index in [i for i, row in enumerate(rows) if len(row.segmentation) > 2 or row.attributes]:
            if not index % 500:
                self.job.progress(index, len(rows), "Reading outlines")
            extra = dict(given) if isinstance(given := rows[index].attributes, dict) else {}
            flags[index] |= sum(flag for name, flag in FLAG_NAMES.items() if extra.pop(name, None) in (True, "true"))
            try:
                shape = _outline(rows[index].segmentation) if self.good[index] else None
                angle = numbers([extra.pop("rotation", None) or 0])[0]
            except BadRow as error:
                self._drop(index, str(error))
                continue
            if extra.pop("shape", None) == "rotated" and shapely.get_num_coordinates(shape) == 5:
                kind[index], corners[index] = Kind.ROTATED, shapely.get_coordinates(shape)[:4]
            elif shape is None and angle:  # CVAT's way: the bbox is the box before it was turned
                left, top, width, height = xywh[index]
                corners[index] = boxes.corners_from_xywha([left + width / 2, top + height / 2, width, height, angle])
                kind[index], xywh[index] = Kind.ROTATED, np.nan
            else:
                outline[index] = shape
            placed[index] |= shape is not None
            attributes[index] = extra or None
        self._reject(~placed, lambda _: "it has neither a bbox nor a segmentation")
        if any(map(attrgetter("num_keypoints"), rows)):
            self.job.remark("Keypoints cannot be held yet, and were not read in", self.file.name)
        rows.clear()
        flags[flags & Flag.IGNORE > 0] &= ~np.uint8(Flag.CROWD)  # `iscrowd` is how COCO is told to ignore a region
        columns = {"kind": kind, "score": score, "flags": flags, "attributes": attributes}
        shapes = with_outlines(
            Shapes.rotated(corners, label).replace(stated=np.column_stack([xywh, area]), **columns), outline
        )
        return (shapes, image) if self.good.all() else (shapes[self.good], image[self.good])


def _outline(raw: msgspec.Raw) -> Geometry | None:
    try:
        given = _SEGMENTATION.decode(raw)
    except msgspec.ValidationError as error:
        raise BadRow(f"its segmentation is damaged: {error}") from None
    if isinstance(given, _Rle):
        counts = runs.unpack(given.counts) if isinstance(given.counts, str) else given.counts
        return runs.outline(counts, given.size[1], given.size[0], by_column=True)
    rings = [given] if given and not isinstance(given[0], list) else given or []
    # COCO itself has stray parts of one or two points, which cover no pixel.
    parts = [polygon_of(numbers(ring)) for ring in rings if isinstance(ring, list) and len(ring) not in (0, 2, 4)]
    return shapely.multipolygons(parts) if len(parts) > 1 else parts[0] if parts else None
