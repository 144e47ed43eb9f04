"""COCO instances and results lists, and the near misses that other tools write."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.label_set import Part, split_of
from labelstudio_lite.formats.parsing import SAMPLE_BYTES, Sample, read_bytes, read_json
from labelstudio_lite.formats.readers.coco_annotations import Annotations, Id
from labelstudio_lite.formats.reading import Reading, declared_size
from labelstudio_lite.formats.rows import UNNAMED
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.labels import Dataset, LabelClass, Shapes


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


class _File(msgspec.Struct):
    images: list[_Image] | None = None
    categories: list[_Category] | None = None
    annotations: list[msgspec.Raw] | None = None
    annotation: list[msgspec.Raw] | None = None


def fits(sample: Sample) -> dict[str, float]:
    head = sample.head.strip()
    if head.startswith("["):
        return {"coco-results": '"image_id"' in head or not head.strip("[] \r\n")}
    # Categories alone are a class list, such as Label Studio's notes.json, unless they fill the whole sample.
    lists = "images|annotations?" + "|categories" * (len(head) > SAMPLE_BYTES // 4)
    return {"coco": bool(re.search(rf'"({lists})"\s*:\s*\[\s*[{{\]]', head))}


def read(job: Reading) -> Dataset:
    classes: dict[str, LabelClass] = {}
    tables: list[tuple[Shapes, Ints]] = [job.table.build()]
    details: dict[str, Any] = {"format": "coco"}

    def read_file(part: Part, file: Path) -> None:
        data = read_bytes(file)
        content = read_json(file, _File | list[msgspec.Raw], data)
        content = _File(annotations=content) if isinstance(content, list) else content
        if content.annotations is None and content.annotation is None and content.images is None:
            raise InputError(file, "it has neither `images` nor `annotations`")
        rows = Annotations(job, file, data, content.annotations or content.annotation or [])
        del data
        names = _class_names(content, rows)
        for key, name in names.items():
            classes.setdefault(name, LabelClass(name, source_id=key if isinstance(key, int) else None))
        if content.categories is None and not any(rows.classes.names.values()):
            details["unnamed_classes"] = "source_id"
        if results := content.images is None:
            details.update(format="coco-results", unnamed_images=not any(rows.images.names.values()))
        images = [_Image(*pair) for pair in rows.images.names.items()] if content.images is None else content.images
        tables.append(rows.table(_add_images(job, part, file, images), names, results=results))

    job.each_file(read_file)
    table = Shapes.concat(shapes for shapes, _ in tables), np.concatenate([images for _, images in tables])
    return job.finish(classes=classes.values(), table=table, **details)


def _class_names(content: _File, rows: Annotations) -> dict[Id, str]:
    if content.categories is None:
        given = rows.classes.names
        keys = sorted(given, key=lambda key: (isinstance(key, str), key))
        return {key: (given[key] or "").strip() or str(key) for key in keys}
    names: dict[Id, str] = {}
    first: dict[str, Id] = {}
    for entry in content.categories:
        name = ("" if entry.name is None else str(entry.name).strip()) or UNNAMED
        key = int(entry.id) if isinstance(entry.id, str) and re.fullmatch(r"[0-9]{1,18}", entry.id) else entry.id
        if key not in names:
            names[key] = name if first.setdefault(name, key) == key else f"{name} {key}"
    used = set(map(str, rows.classes.names))
    for key, name in list(names.items()):  # Roboflow lists an unused parent, often under its child's name
        plain = name.removesuffix(f" {key}")
        twin = first.get(plain, key) if plain != name else key
        if twin != key and str(twin) not in used and twin in names:
            del names[twin]
            names[key], first[plain] = plain, key
    return names


def _add_images(job: Reading, part: Part, file: Path, images: list[_Image]) -> dict[Id, int]:
    written = [image.file_name or image.filename or (image.coco_url or "").rpartition("/")[2] for image in images]
    written = [name.replace("\\", "/") for name in written]
    # Absolute paths come from another machine. Only the part in which they differ names an image.
    rooted = all(re.match(r"/|[A-Za-z]+:/", name) for name in written)
    shared = os.path.commonprefix(written).rfind("/") + 1 if rooted else 0  # noqa: RUF071
    subset = file.stem.removeprefix("instances_") if file.stem.startswith("instances_") else ""
    places: dict[Id, int] = {}
    for index, (image, name) in enumerate(zip(images, written, strict=True)):
        if not index % 200:
            job.progress(index, len(images), "Finding pictures")
        if image.id in places:
            job.bad(file, f"two images have the id {image.id}")
            continue
        size = declared_size(image.width, image.height)
        split = split_of(image.split) if isinstance(image.split, str) else ""
        name = name or str(image.id)
        places[image.id] = job.add_image(part, name, size, shared, subset, source_id=image.id, split=split)
    return places
