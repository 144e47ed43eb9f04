"""Pascal VOC, with roLabelImg's `robndbox`: a centre, a size and radians clockwise."""

import dataclasses
import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from labelstudio_lite.formats.label_set import SPLITS, Part
from labelstudio_lite.formats.parsing import BadRow, Sample, line_of, numbers, read_text, read_xml, text_of
from labelstudio_lite.formats.reading import Reading, declared_size
from labelstudio_lite.formats.rows import polygon_of
from labelstudio_lite.labels import Dataset, Flag
from labelstudio_lite.labels.dataset import without_suffix

FLAG_TAGS = {"truncated": Flag.TRUNCATED, "occluded": Flag.OCCLUDED, "difficult": Flag.DIFFICULT}


def fits(sample: Sample) -> dict[str, float]:
    root = re.search(r"<(?:\w+:)?(\w+)[\s>/]", sample.head)
    return {"voc": bool(root and root[1].lower() == "annotation")}


def read(job: Reading) -> Dataset:
    def read_file(part: Part, file: Path) -> None:
        root = read_xml(file)
        if root.tag != "annotation":
            job.remark("No labels were found in", file.name)
            return
        size = declared_size(text_of(root, "size/width"), text_of(root, "size/height"))
        image = job.add_image_of(part, file, text_of(root, "filename"), size)
        for element in root.iterfind("object"):
            with job.row(file, line_of(element)):
                _read_object(job, image, element)

    job.each_file(read_file)
    _apply_image_sets(job)
    return job.finish()


def _read_object(job: Reading, image: int, element: Element) -> None:
    def values(box: Element, *tags: str) -> list[float]:
        if missing := [tag for tag in tags if not text_of(box, tag)]:
            raise BadRow(f"<{box.tag}> has no <{missing[0]}>")
        return numbers(text_of(box, tag) for tag in tags)

    label = text_of(element, "name")
    flags = sum(flag for tag, flag in FLAG_TAGS.items() if text_of(element, tag).lower() in ("1", "1.0", "true", "yes"))
    given = text_of(element, "score") or text_of(element, "confidence")
    attributes = {text_of(entry, "name"): text_of(entry, "value") for entry in element.iterfind("attributes/attribute")}
    more = {"flags": flags, "score": numbers([given])[0] if given else None, "attributes": attributes}
    if (box := element.find("robndbox")) is not None:
        *xywh, angle = values(box, "cx", "cy", "w", "h", "angle")
        job.table.turned(image, label, [*xywh, math.degrees(angle)], **more)
    elif (box := element.find("polygon")) is not None and box.find("x1") is not None:  # Roboflow's outlines
        job.table.polygon(image, label, polygon_of(numbers(entry.text for entry in box)), **more)
    elif (box := element.find("bndbox")) is not None:
        left, top, right, bottom = values(box, "xmin", "ymin", "xmax", "ymax")
        if angle := numbers([attributes.pop("rotation", 0)])[0]:  # CVAT's VOC export
            xywha = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle]
            job.table.turned(image, label, xywha, **more)
        else:
            job.table.box(image, label, [left, top, right, bottom], **more)
    else:
        raise BadRow("the object has neither <bndbox> nor <robndbox>")


def _apply_image_sets(job: Reading) -> None:
    folder = job.labels.home / "ImageSets" / "Main"
    lists = [(split, path) for split in SPLITS if (path := folder / f"{split}.txt").is_file()]
    splits = {line.strip(): split for split, path in reversed(lists) for line in read_text(path).splitlines()}
    for index, image in enumerate(job.images):
        if split := splits.get(without_suffix(image.name)):
            job.images[index] = dataclasses.replace(image, split=split)
