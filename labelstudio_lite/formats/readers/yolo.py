"""YOLO: a class number, then a centre and a size, four corners or a polygon, as fractions or in pixels."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import shapely

from labelstudio_lite.formats import manifests
from labelstudio_lite.formats.label_set import Part
from labelstudio_lite.formats.parsing import MAX_COORDINATE, BadRow, Sample, is_number, numbers, read_bytes
from labelstudio_lite.formats.reading import Reading
from labelstudio_lite.formats.rows import with_outlines
from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.labels import Dataset, LabelClass, Shapes

_LARGEST_FRACTION = 2
"""A corner may lie outside the picture, but a number beyond this is in pixels."""
_MANY_CLASSES = 100
_TASKS = {"obb": "yolo-obb", "segment": "yolo-seg"}
_NUMBERS = msgspec.json.Decoder(list[tuple[Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)], ...]])
Piece = tuple[Floats, Ints, Ints]
"""A file's numbers, and each row's number of columns and line."""


def fits(sample: Sample) -> dict[str, float]:
    rows = [row for row in sample.rows if row[0].removesuffix(".0").isdecimal() or row[0] == "-1" or "e+0" in row[0]]
    whole = [list(map(float, row)) for row in rows if len(row) >= 5 and all(map(is_number, row))]
    share = sample.share(True for _ in whole)
    if sample.share(row[0] >= _MANY_CLASSES and max(row[1:]) > _LARGEST_FRACTION for row in whole) > 0.5:
        return {}  # pixels from the first column on: some other format, with its class elsewhere
    # In the place where YOLO labels belong, even a broken row is one, so that the message can name it.
    return {"yolo": share or 0.3 * bool(rows and ("labels" in sample.path.parts[-3:] or len(rows[0]) >= 4))}


class _Rows:
    """All rows of a label set in one array, since their number of columns varies."""

    def __init__(self, job: Reading) -> None:
        self.job = job
        self.files: list[Path] = []
        self._pieces: list[Piece] = [_piece([], np.arange(0))]
        job.each_file(self._read)
        self.image = np.repeat(np.arange(len(self.files)), [len(piece[1]) for piece in self._pieces[1:]])
        self.values, self.width, self.line = map(np.concatenate, zip(*self._pieces, strict=True))
        self.start = np.cumsum(self.width) - self.width
        del self._pieces

    def _read(self, part: Part, file: Path) -> None:
        if piece := _plain_rows(read_bytes(file)) or self._checked_rows(part, file):
            self.job.add_image_of(part, file)
            self.files.append(file)
            self._pieces.append(piece)

    def _checked_rows(self, part: Part, file: Path) -> Piece | None:
        if (rows := self.job.rows(part, file)) is None:
            return None
        good = {}
        for line, fields in rows:
            try:
                good[line] = numbers(fields)
            except BadRow as error:
                self.job.bad(file, str(error), line)
        return _piece(list(good.values()), np.array(list(good), np.intp))

    def column(self, index: int | Ints) -> Floats:
        return self.values[self.start + index]

    def reject(self, bad: Bools, cause: str, shown: Floats | Ints | None = None) -> None:
        """`cause` may have a `{}` for the row's entry of `shown`."""
        for row in np.flatnonzero(bad):
            text = cause if shown is None else cause.replace("{}", f"{shown[row]:g}", 1)
            self.job.bad(self.files[self.image[row]], text, int(self.line[row]))
        if bad.any():
            self.image, self.width, self.line, self.start = (
                column[~bad] for column in (self.image, self.width, self.line, self.start)
            )


def _plain_rows(data: bytes) -> Piece | None:
    """Rows of numbers and single spaces are nearly JSON, which msgspec reads several times faster than Python can."""
    if data.translate(None, b"0123456789.-+e \r\n"):
        return None
    text = data.rstrip().replace(b"\r\n", b"\n").replace(b" \n", b"\n").replace(b" ", b",").replace(b"\n", b"],[")
    try:
        rows = _NUMBERS.decode(b"[[%s]]" % text)
    except msgspec.DecodeError:
        return None
    return _piece(rows, np.arange(1, len(rows) + 1)) if all(rows) else None


def _piece(rows: Sequence[Sequence[float]], lines: Ints) -> Piece:
    return np.fromiter(chain.from_iterable(rows), np.float64), np.fromiter(map(len, rows), np.intp), lines


def read(job: Reading) -> Dataset:
    rows, manifest = _Rows(job), job.manifest
    task = manifest.task if manifest else ""
    format = _TASKS.get(task, "yolo") if job.format == "yolo" else job.format
    rows.reject(
        rows.width < 5, "a row needs a class number and four or more numbers, and this has {} in all", rows.width
    )
    if task == "pose":
        job.notes.append("Keypoints cannot be held yet, so only the boxes were read.")
        rows.width[:] = 5
    names = _class_names(rows, manifest)
    tail = _tail(rows, format)
    if job.format == "yolo" and len(rows.width) and (rows.width == 5 + tail).all():
        format = "yolo"
    elif format == "yolo" and len(rows.width):
        format = "yolo-obb" if (rows.width == 9 + tail).all() else "yolo-seg"
    if format == "yolo-obb":
        rows.reject(rows.width != 9 + tail, f"a rotated box has {9 + tail} columns, and this row has {{}}", rows.width)
    boxed = rows.width == 5 + tail
    rows.reject(boxed & (np.minimum(rows.column(3), rows.column(4)) < 0), "the width or the height is negative")
    in_pixels = _in_pixels(rows, tail)
    sizes = np.array([(1, 1) if in_pixels else image.size or (1, 1) for image in job.images]).reshape(-1, 2)
    shapes = _shapes(rows, names, tail, sizes[rows.image], rotated=format == "yolo-obb")
    _apply_lists(job, manifest)
    unnamed = not (manifest and manifest.names)
    if unnamed:
        job.notes.append("No data.yaml or classes.txt names the classes, so they are named by their numbers.")
    if in_pixels:
        job.notes.append("The rows are in pixels, not in fractions of the picture.")
    return job.finish(
        format,
        map(LabelClass, names),
        (shapes, rows.image),
        normalised=not in_pixels and any(image.size is None for image in job.images),
        unnamed_classes="position" if unnamed else "",
    )


def _class_names(rows: _Rows, manifest: manifests.Manifest | None) -> list[str]:
    number = rows.column(0)
    rows.reject((number < 0) | (number % 1 != 0), "{} is not a class number", number)
    number = rows.column(0)
    if not manifest or not manifest.names:
        rows.reject(
            number >= manifests.MAX_CLASSES, f"class {{}} is over the limit of {manifests.MAX_CLASSES:,}", number
        )
        return [str(index) for index in range(int(rows.column(0).max(initial=-1)) + 1)]
    names = manifest.names
    rows.reject(number >= len(names), f"class {{}} is not among the {len(names)} of {manifest.path}", number)
    # Two numbers of one name stay two classes, or every later number would shift.
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"{name} {index}".strip() for index, name in enumerate(names)]


def _tail(rows: _Rows, format: str) -> int:
    """How many columns follow the coordinates: none, a confidence, or that and a track id. Most rows decide."""
    last, before = rows.column(rows.width - 1), rows.column(rows.width - 2)
    tracked = (rows.width >= 7) & (rows.width % 2 == 1) & (last % 1 == 0) & (last >= 1) & (before <= 1)
    if (
        len(last)
        and tracked.all()
        and (last.max() > 1 or (format == "yolo" and len(last) > 1 and rows.width.max() == 7))
    ):
        return 2
    tail = int((rows.width % 2 == 0).mean() > 0.5) if len(last) else 0
    others = "end in a confidence" if tail else "have a class and pairs of numbers"
    rows.reject(rows.width % 2 == tail, f"{{}} columns do not fit: the other rows {others}", rows.width)
    if tail:
        last = rows.column(rows.width - 1)
        cause = "the last column, {}, is no confidence from 0 to 1 (`name score left top width height` is --from plain)"
        rows.reject((last < 0) | (last > 1), cause, last)
    return tail


def _in_pixels(rows: _Rows, tail: int) -> bool:
    if not len(rows.start):
        return False
    edges = np.column_stack([rows.start + 1, rows.start + rows.width - tail]).ravel()
    largest = np.maximum.reduceat(np.abs(np.append(rows.values, 0)), edges)[::2]
    large = largest > _LARGEST_FRACTION
    if large.mean() > 0.5:
        rows.reject(largest <= 1, "this row is in fractions of the picture, and the others are in pixels")
        return True
    rows.reject(large, "{} is far outside the picture: the other rows are in fractions of it", largest)
    return False


def _shapes(rows: _Rows, names: list[str], tail: int, scale: Ints, *, rotated: bool) -> Shapes:
    labels = np.array(names, dtype=object)[rows.column(0).astype(np.intp)]
    columns = {"score": rows.column(rows.width - tail) if tail else np.nan}
    if tail == 2:
        columns["attributes"] = np.array([{"track_id": int(track)} for track in rows.column(rows.width - 1)])
    if rotated:
        corners = rows.values[rows.start[:, None] + np.arange(1, 9)].reshape(-1, 4, 2)
        return Shapes.rotated(corners * scale[:, None], labels, **columns)
    centre, half = (
        np.column_stack([rows.column(1), rows.column(2)]),
        np.column_stack([rows.column(3), rows.column(4)]) / 2,
    )
    shapes = Shapes.boxes(np.hstack([(centre - half) * scale, (centre + half) * scale]), labels, **columns)
    drawn = np.flatnonzero(rows.width > 5 + tail)
    if not len(drawn):
        return shapes
    counts = (rows.width[drawn] - 1 - tail) // 2
    owner = np.repeat(np.arange(len(drawn)), counts)
    places = rows.start[drawn][owner] + 1 + 2 * (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner])
    points = np.column_stack([rows.values[places], rows.values[places + 1]]) * scale[drawn][owner]
    outline = np.full(len(shapes), None)
    outline[drawn] = shapely.polygons(shapely.linearrings(points, indices=owner))
    return with_outlines(shapes, outline)


def _apply_lists(job: Reading, manifest: manifests.Manifest | None) -> None:
    """Give each image the split of the image list that names it."""
    lists = [(split, member) for split, member in (manifest.members if manifest else ()) if member.is_file()]
    splits = {picture: split for split, member in reversed(lists) for picture in manifests.listed_pictures(member)}
    for index, image in enumerate(job.images if splits else ()):
        if image.file in splits:
            job.images[index] = dataclasses.replace(image, split=splits[image.file])
