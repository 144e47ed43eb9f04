"""Each object as a picture of its own, in a folder for its class. A rotated box is turned level."""

import numpy as np
from PIL import Image

from labelstudio_lite import imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.exporting.job import Writing, joined
from labelstudio_lite.formats.exporting.naming import class_names, file_names, safe_part
from labelstudio_lite.formats.exporting.pictures import encoded
from labelstudio_lite.geometry import boxes
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Kind
from labelstudio_lite.labels.dataset import without_suffix


def write(job: Writing) -> None:
    if not any(image.file for image in job.dataset.images):
        raise Error("Crops need the pictures, and none was found. Name their folder with --images.")
    job.skip_images([image.file is None for image in job.dataset.images], "the picture was not found")
    dataset, shapes = job.dataset, job.dataset.shapes
    folders = class_names(dataset.class_names, safe_part, job.account.notes)
    flat = [image.name.replace("/", "_") for image in dataset.images]
    stems = map(without_suffix, file_names(flat, [""] * len(flat), by_stem=True))
    missed = np.ones(len(shapes), bool)
    for index, ((image, rows), stem) in enumerate(zip(job.each_image(), stems, strict=True)):
        if not image.file or rows.start == rows.stop:
            continue
        suffix = "jpg" if image.file.suffix.lower() in (".jpg", ".jpeg") else "png"
        try:
            picture = imagery.open_picture(image, job.progress)
            for row in range(rows.start, rows.stop):
                job.progress(index + (row - rows.start) / (rows.stop - rows.start), len(flat), "Cutting out objects")
                if crop := _crop(picture, shapes.corners[row], shapes.bounds[row], shapes.kind[row] == Kind.ROTATED):
                    name = joined(image.split, folders[shapes.label[row]], f"{stem}_{row - rows.start + 1}.{suffix}")
                    job.output.write(name, encoded(crop, name))
                    missed[row] = False
        except InputError as error:
            job.account.notes.append(str(error))
    job.skip(missed, "it covers no pixel of a picture that can be read")


def _crop(picture: imagery.Picture, corners: Floats, bounds: Floats, rotated: bool) -> Image.Image | None:
    left, top, right, bottom = np.rint(bounds).clip(0, picture.size * 2).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    width, height = boxes.xywha_from_corners(corners[None])[0, 2:4]
    if not rotated or max(width, height) > 2 * max(picture.size):
        return Image.fromarray(picture.cut((left, top, right, bottom)))
    around = np.add((left, top, right, bottom), (-3, -3, 3, 3)).clip(0)
    part, corners = Image.fromarray(picture.cut(around)), corners - around[:2]
    # Pillow wants the corners anticlockwise. Taking them so from either winding keeps the crop from being mirrored.
    quad = corners[[0, 3, 2, 1] if boxes.signed_area(corners[None])[0] >= 0 else [3, 0, 1, 2]].ravel().tolist()
    size = max(1, round(width)), max(1, round(height))
    return part.transform(size, Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
