"""The JSON of LabelMe and of X-AnyLabeling, one file an image."""

import base64
import io
import math
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from PIL import Image

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats import runs
from labelstudio_lite.formats.label_set import Part
from labelstudio_lite.formats.parsing import BadRow, Sample, numbers, read_json
from labelstudio_lite.formats.reading import JOINED, Reading, declared_size
from labelstudio_lite.formats.rows import UNNAMED, ellipse, polygon_of
from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.labels import Dataset, Flag

FLAG_NAMES = {flag.name.lower(): flag for flag in Flag if flag.name and flag <= Flag.CROWD}
_MAX_CORNERS = 100_000
"""Of a mask. A PNG of 1 kB can hold a million, which would take minutes to join."""


class _File(msgspec.Struct, rename="camel"):
    shapes: list[Any] | None = None
    image_path: str | None = None
    image_width: Any = None
    image_height: Any = None
    image_data: msgspec.Raw = msgspec.Raw(b"null")


class _Shape(msgspec.Struct):
    points: list[tuple[Any, Any]]
    label: str | int | None = None
    shape_type: str | None = None
    group_id: int | str | None = None
    description: str | None = None
    flags: dict[str, Any] | None = None
    attributes: dict[str, Any] | None = None
    score: Any = None
    difficult: bool | None = None
    mask: str | None = None


def fits(sample: Sample) -> dict[str, float]:
    return {"labelme": 2 * bool(re.search(r'"shapes"\s*:\s*\[|"image(Path|Data)"\s*:', sample.head))}


def read(job: Reading) -> Dataset:
    def read_file(part: Part, file: Path) -> None:
        content = read_json(file, _File | list[msgspec.Raw])
        if isinstance(content, list) or (content.shapes is None and content.image_path is None):
            job.remark("No labels were found in", file.name)
            return
        if content.shapes is None:
            raise InputError(file, "it has no list of `shapes`")
        size = declared_size(content.image_width, content.image_height)
        image = job.add_image_of(part, file, content.image_path or "", size)
        if not job.images[image].file and len(content.image_data) > len("null"):
            job.remark("The picture must be a file of its own; its copy in `imageData` is not used:", file.name)
        polygons: dict[object, tuple[str, list[Geometry], dict[str, Any]]] = {}
        for index, entry in enumerate(content.shapes):
            with job.row(file, what=f"shape {index + 1}"):
                try:
                    shape = msgspec.convert(entry, _Shape, strict=False)
                except msgspec.ValidationError as error:
                    raise BadRow(error) from None
                label, more = "" if shape.label is None else str(shape.label), _details(shape)
                if (outline := _read_shape(job, image, label, shape, more)) is not None:
                    key = index if shape.group_id is None else (label, shape.group_id)
                    polygons.setdefault(key, (label, [], more))[1].append(outline)
                    if shape.group_id is None:
                        job.table.polygon(image, label, polygons.pop(key)[1][0], **more)
        # Polygons of one class and one group are the visible parts of one object.
        for label, parts, more in polygons.values():
            outline = parts[0] if len(parts) == 1 else shapely.multipolygons(shapely.get_parts(parts))
            job.table.polygon(image, label, outline, **more)
            job.unheld += [(JOINED, label.strip() or UNNAMED)] * (len(parts) - 1)

    job.each_file(read_file)
    return job.finish()


def _details(shape: _Shape) -> dict[str, Any]:
    ticked = shape.flags or {}
    flags: int = sum(flag for name, flag in FLAG_NAMES.items() if ticked.get(name))
    flags |= Flag.DIFFICULT * bool(shape.difficult) | Flag.IGNORE * (shape.label == "__ignore__")
    attributes = {name: value for name, value in ticked.items() if name not in FLAG_NAMES} | (shape.attributes or {})
    attributes |= {
        name: value for name in ("group_id", "description") if (value := getattr(shape, name)) not in (None, "")
    }
    score = None if shape.score is None else numbers([shape.score])[0]
    return {"flags": flags, "score": score, "attributes": attributes}


def _read_shape(job: Reading, image: int, label: str, shape: _Shape, more: dict[str, Any]) -> Geometry | None:
    """Add a box, or give an outline that may yet be joined to others."""
    kind = (shape.shape_type or "polygon").strip().lower()
    points = numbers(value for point in shape.points for value in point)
    match kind, len(shape.points):
        case "rectangle", 2 | 4:
            xs, ys = points[0::2], points[1::2]
            job.table.box(image, label, [min(xs), min(ys), max(xs), max(ys)], **more)
        case "rotation" | "oriented_rectangle" | "quadrilateral", 4:
            job.table.rotated(image, label, points, **more)
        case "polygon", _:
            return polygon_of(points)
        case "circle", 2:
            radius = math.dist(points[:2], points[2:])
            return ellipse(points[0], points[1], radius, radius)
        case "mask", 2:
            return _mask_outline(shape.mask or "", (int(points[0]), int(points[1])))
        case "rectangle" | "rotation" | "oriented_rectangle" | "quadrilateral" | "circle" | "mask", count:
            raise BadRow(f"a {kind} cannot have {count} points")
        case _:
            job.unheld.append((kind, label.strip() or UNNAMED))
    return None


def _mask_outline(encoded: str, origin: tuple[int, int]) -> Geometry:
    from labelstudio_lite.geometry.masks import trace

    try:
        mask = Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"])
        pixels = np.asarray(mask.convert("L")) if mask.width * mask.height <= runs.MAX_CELLS else None
    except (OSError, ValueError, SyntaxError):
        raise BadRow("the mask is not a PNG picture") from None
    if pixels is None:
        raise BadRow(f"the mask has more than {runs.MAX_CELLS // 10**6} million pixels")
    if np.count_nonzero(np.diff(np.diff((pixels != 0).view(np.int8)), axis=0)) > _MAX_CORNERS:
        raise BadRow(f"the mask is too speckled to outline: it has more than {_MAX_CORNERS:,} corners")
    return trace(pixels, origin)
