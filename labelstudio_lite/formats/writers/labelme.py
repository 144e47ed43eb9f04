"""LabelMe's JSON, beside each picture. The parts of one object share a `group_id`."""

import math
from itertools import count
from typing import Any

import msgspec
import shapely

from labelstudio_lite.formats.exporting.job import Writing, has_holes, joined, rounded
from labelstudio_lite.formats.readers.labelme import FLAG_NAMES
from labelstudio_lite.geometry import cutting
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Kind, Shapes
from labelstudio_lite.labels.dataset import without_suffix

_TYPES = {Kind.BOX: "rectangle", Kind.ROTATED: "oriented_rectangle", Kind.POLYGON: "polygon"}


def write(job: Writing) -> None:
    job.account.converted["holes joined to the outline"] += int(has_holes(job.dataset.shapes).sum())
    for image, rows in job.each_image():
        width, height = image.size or (None, None)
        content: dict[str, Any] = {
            "version": "5.0.0",
            "flags": {},
            "shapes": _entries(job.dataset.shapes[rows]),
            "imagePath": image.name.rpartition("/")[2],
            "imageData": None,
            "imageHeight": height,
            "imageWidth": width,
        }
        name = joined(image.split, f"{without_suffix(image.name)}.json")
        job.output.write(name, msgspec.json.format(msgspec.json.encode(content)))
    job.write_class_list(job.dataset.class_names)


def _entries(shapes: Shapes) -> list[dict[str, Any]]:
    given = {str(extra.get("group_id")) for extra in shapes.attributes if extra}
    free = (number for number in count() if str(number) not in given)
    joining = set()
    entries = []
    for row, label in enumerate(shapes.label):
        extra, outlines = dict(shapes.attributes[row] or {}), _outlines(shapes, row)
        group = extra.pop("group_id", None)
        if shapes.kind[row] == Kind.POLYGON:
            # A copy of a grouped polygon must not be read as another part of its original.
            group = next(free) if (label, group) in joining or (group is None and len(outlines) > 1) else group
            joining |= set() if group is None else {(label, group)}
        entry = {
            "group_id": group,
            "description": extra.pop("description", ""),
            "shape_type": _TYPES[Kind(shapes.kind[row])],
            "flags": {name: True for name, flag in FLAG_NAMES.items() if int(shapes.flags[row]) & flag},
        }
        entry |= {"attributes": extra} if extra else {}
        entry |= {} if math.isnan(shapes.score[row]) else {"score": float(shapes.score[row])}
        entries += [{"label": label, "points": rounded(points).tolist()} | entry for points in outlines]
    return entries


def _outlines(shapes: Shapes, row: int) -> list[Floats]:
    if shapes.kind[row] == Kind.POLYGON:
        return [cutting.bridged(part) for part in shapely.get_parts(shapes.outline[row])]
    return [shapes.corners[row, :: 2 if shapes.kind[row] == Kind.BOX else 1]]
