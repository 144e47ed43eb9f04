"""Putting an export's pictures in place, upright."""

import io
from functools import lru_cache
from pathlib import Path

from PIL import Image

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.exporting.job import Writing, joined
from labelstudio_lite.formats.exporting.tiles import Tile
from labelstudio_lite.imagery.jpeg import quick_header
from labelstudio_lite.imagery.loading import load_image
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.wording import counted, examples

_TIFF_BITS = 258


def write_pictures(job: Writing) -> None:
    """Images whose picture turns out to be damaged leave the export."""
    images = job.dataset.images
    decoded = lru_cache(maxsize=1)(lambda file: load_image(file)[0])  # the tiles of one picture follow each other
    faults: dict[Path | None, str] = {}
    for index, image in enumerate(images):
        if not image.file or image.file in faults:
            continue
        job.progress(index, len(images), "Writing pictures")
        name = joined(job.picture_folder(image.split), image.name)
        try:
            if isinstance(image, Tile):
                job.output.write(name, encoded(decoded(image.file).crop(image.window), name))
            elif quick_header(image.file).orientation > 1:  # some trainers ignore the tag
                job.output.write(name, encoded(decoded(image.file), name))
            else:
                job.output.copy(name, image.file, link=job.options.pictures == "link" and _safe_to_link(image.file))
        except InputError as error:
            faults[image.file] = str(error)
    job.account.notes += faults.values()
    job.skip_images([image.file in faults for image in images], "the picture cannot be read")
    if missing := [image.name for image in images if not image.file]:
        found = f"No picture was found for {counted(len(missing), 'image')} ({examples(missing)})"
        job.account.notes.append(f"{found}, so only their labels were written. --images names their folder.")


def make_plain(job: Writing) -> None:
    """Ultralytics drops a tiny or many-banded picture, stops at one of floats, and sees one of 16 bits nearly blank."""
    tiny = [image.size is not None and min(image.size) < 10 for image in job.dataset.images]
    job.skip_images(tiny, "the picture is under 10 pixels a side, which the trainer refuses")
    images, stretched = list(job.dataset.images), []
    for index, image in enumerate(images):
        if image.file and image.size and not isinstance(image, Tile) and _is_deep(image.file):
            name = f"{without_suffix(image.name)}.png"
            images[index] = Tile(name, image.size, image.file, image.split, window=(0, 0, *image.size))
            stretched.append(image.name)
    if stretched:
        job.dataset = job.dataset.replace(images=tuple(images))
        job.account.notes.append(f"Written as 8-bit PNG, as the window shows them: {examples(stretched)}.")


def _is_deep(file: Path) -> bool:
    if file.suffix.lower() not in (".png", ".tif", ".tiff"):
        return False
    try:
        with Image.open(file, formats=("PNG", "TIFF", "JPEG")) as picture:
            bits = getattr(picture, "tag_v2", {}).get(_TIFF_BITS, (8,))
            return picture.mode.startswith(("I", "F")) or max(bits) > 8
    except OSError:  # Pillow does not know TIFFs of many bands
        return True


def encoded(picture: Image.Image, name: str) -> bytes:
    """Without the source's EXIF data, whose orientation would turn the picture again."""
    buffer = io.BytesIO()
    picture.info = {}
    match name.rpartition(".")[2].lower():
        case "jpg" | "jpeg":
            picture.save(buffer, "JPEG", quality=95, subsampling=0)
        case "webp":
            picture.save(buffer, "WEBP", lossless=True)
        case _:
            picture.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def _safe_to_link(file: Path) -> bool:
    """Ultralytics rewrites a JPEG that does not end in its end marker, and through a link that is the original."""
    with file.open("rb") as stream:
        start = stream.read(2)
        stream.seek(-2, io.SEEK_END)
        return start != b"\xff\xd8" or stream.read() == b"\xff\xd9"
