"""Pascal VOC. A rotated box has roLabelImg's `robndbox`, and for other readers a `bndbox` that encloses it."""

import math
import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from labelstudio_lite.formats.exporting.job import Writing, short
from labelstudio_lite.formats.readers.voc import FLAG_TAGS
from labelstudio_lite.geometry import boxes
from labelstudio_lite.labels import Flag, Kind
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.labels.shapes import REGION

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(job: Writing) -> None:
    shapes = job.dataset.shapes
    xywha = boxes.xywha_from_corners(shapes.corners)
    skewed = np.abs(boxes.corners_from_xywha(xywha) - shapes.corners).max(axis=(1, 2), initial=0) > 0.01
    job.account.converted["corners to a centre, a size and an angle, which changes them"] += int(skewed.sum())
    regions = shapes.has(REGION)
    job.account.converted["crowd or ignored region marked difficult"] += int(regions.sum())
    flags = shapes.flags | regions * int(Flag.DIFFICULT)
    for image, rows in job.each_image():
        root = Element("annotation")
        _add(root, folder="JPEGImages", filename=image.name)
        if image.size:
            _add(SubElement(root, "size"), width=image.size[0], height=image.size[1], depth=3)
        for row in range(rows.start, rows.stop):
            entry, rotated = SubElement(root, "object"), shapes.kind[row] == Kind.ROTATED
            _add(entry, type="robndbox" if rotated else "bndbox", name=shapes.label[row], pose="Unspecified")
            _add(entry, **{tag: int(bool(int(flags[row]) & flag)) for tag, flag in FLAG_TAGS.items()})
            if not math.isnan(shapes.score[row]):
                _add(entry, score=float(shapes.score[row]))
            left, top, right, bottom = map(short, shapes.bounds[row].tolist())
            _add(SubElement(entry, "bndbox"), xmin=left, ymin=top, xmax=right, ymax=bottom)
            if rotated:
                x, y, width, height = map(short, xywha[row, :4].tolist())
                angle = f"{math.radians(xywha[row, 4] % 360):.8f}"
                _add(SubElement(entry, "robndbox"), cx=x, cy=y, w=width, h=height, angle=angle)
        indent(root)
        job.output.write(f"Annotations/{without_suffix(image.name)}.xml", tostring(root, "unicode") + "\n")
    for split in filter(None, job.splits):
        members = (without_suffix(image.name) for image in job.dataset.images if image.split == split)
        job.output.write(f"ImageSets/Main/{split}.txt", "".join(f"{name}\n" for name in members))
    job.write_class_list(job.dataset.class_names)


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = _NOT_IN_XML.sub(" ", str(value))
