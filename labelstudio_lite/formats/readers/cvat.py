"""CVAT's XML, for images and for video."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import shapely

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats import runs
from labelstudio_lite.formats.label_set import Part, split_of
from labelstudio_lite.formats.parsing import BadRow, Sample, line_of, numbers, read_xml, text_of
from labelstudio_lite.formats.reading import Reading, declared_size
from labelstudio_lite.formats.rows import UNNAMED, ellipse, polygon_of
from labelstudio_lite.labels import Dataset, Flag, LabelClass


def fits(sample: Sample) -> dict[str, float]:
    return {"cvat": bool(re.search(r"<annotations[\s>/]", sample.head, re.IGNORECASE))}


def read(job: Reading) -> Dataset:
    classes: dict[str, LabelClass] = {}

    def read_file(part: Part, file: Path) -> None:
        root = read_xml(file)
        if root.tag != "annotations":
            raise InputError(file, f"CVAT's XML starts with <annotations>, and this with <{root.tag}>")
        for entry in root.iterfind("meta//labels/label"):
            name, color = text_of(entry, "name"), text_of(entry, "color")
            if name and not text_of(entry, "parent") and text_of(entry, "type") != "tag":
                classes.setdefault(name, LabelClass(name, color if re.fullmatch("#[0-9a-fA-F]{6}", color) else ""))
        entries = root.findall("image")
        for index, entry in enumerate(entries):
            job.progress(index, len(entries), "Reading labels")
            size = declared_size(entry.get("width"), entry.get("height"))
            name = entry.get("name") or _frame_name(entry.get("id", ""))
            subset = entry.get("subset", "")
            image = job.add_image(part, name, size, subset=subset, split=split_of(subset))
            for element in entry:
                with job.row(file, line_of(element)):
                    _read_shape(job, image, element, element.get("label", ""), {})
        _read_tracks(job, part, file, root)

    job.each_file(read_file)
    return job.finish(classes=classes.values())


def _frame_name(number: str) -> str:
    return f"frame_{number.zfill(6)}"


def _read_tracks(job: Reading, part: Part, file: Path, root: Element) -> None:
    size = declared_size(text_of(root, "meta//original_size/width"), text_of(root, "meta//original_size/height"))
    shown = [(track, element) for track in root.iterfind("track") for element in track if element.get("outside") != "1"]
    names = sorted({_frame_name(element.get("frame", "")) for _, element in shown})
    frames = {name: job.add_image(part, name, size) for name in names}
    for track, element in shown:
        with job.row(file, line_of(element)):
            image = frames[_frame_name(element.get("frame", ""))]
            _read_shape(job, image, element, track.get("label", ""), {"track_id": track.get("id")})


def _read_shape(job: Reading, image: int, element: Element, label: str, attributes: dict[str, Any]) -> None:
    def values(*names: str) -> list[float]:
        if missing := [name for name in names if name not in element.attrib]:
            raise BadRow(f"<{element.tag}> has no {missing[0]}")
        return numbers(element.get(name) for name in names)

    attributes |= {entry.get("name", ""): entry.text or "" for entry in element.iterfind("attribute")}
    more: dict[str, Any] = {"flags": Flag.OCCLUDED * (element.get("occluded") == "1"), "attributes": attributes}
    angle = numbers([element.get("rotation") or 0])[0]
    match element.tag:
        case "box" if angle:
            left, top, right, bottom = values("xtl", "ytl", "xbr", "ybr")
            xywha = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, angle]
            job.table.turned(image, label, xywha, **more)
        case "box":
            job.table.box(image, label, values("xtl", "ytl", "xbr", "ybr"), **more)
        case "polygon":
            job.table.polygon(image, label, polygon_of(numbers(re.split("[,;]", element.get("points", "")))), **more)
        case "ellipse":
            x, y, across, down = values("cx", "cy", "rx", "ry")
            job.table.polygon(image, label, ellipse(x, y, across, down, angle), **more)
        case "mask":
            left, top, width, height = values("left", "top", "width", "height")
            counts = numbers(element.get("rle", "").split(","))
            outline = runs.outline(counts, int(width), int(height), by_column=False)
            job.table.polygon(image, label, shapely.transform(outline, lambda points: points + (left, top)), **more)
        case "tag":
            job.remark("Tags of whole images were not read in", job.images[image].name)
        case other:
            job.unheld.append((other, label.strip() or UNNAMED))
