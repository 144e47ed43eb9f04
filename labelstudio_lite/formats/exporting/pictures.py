"""Putting an export's pictures in place, upright."""

import io
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from PIL import Image

from labelstudio_lite import imagery
from labelstudio_lite.errors import InputError
from labelstudio_lite.formats.exporting.job import Writing, joined
from labelstudio_lite.imagery.headers import DEEP_SUFFIXES
from labelstudio_lite.imagery.jpeg import quick_header
from labelstudio_lite.imagery.stretching import choice_for
from labelstudio_lite.imagery.video import Origin, origin
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.wording import counted, examples

TRAINABLE_SIDE = 10_000
"""More than any camera's frame."""


def write_pictures(job: Writing) -> None:
    """Images whose picture turns out to be damaged leave the export."""
    images = job.dataset.images
    # The tiles of one picture follow each other.
    opened = lru_cache(1)(
        lambda file, bands: imagery.open_picture(ImageRecord("", file=file, bands=bands), job.progress)
    )
    frame_of = lru_cache(1)(origin)
    faults: dict[Path | None, str] = {}
    blank = [False] * len(images)
    for index, image in enumerate(images):
        if not image.file or image.file in faults:
            continue
        job.progress(index, len(images), "Writing pictures")
        name = joined(job.picture_folder(image.split), image.name)
        try:
            if image.window or quick_header(image.file).orientation > 1:  # some trainers ignore the tag
                picture = opened(image.file, image.bands)
                pixels = picture.cut(image.window or (0, 0, *picture.size))
                if job.options.tile and len(job.dataset.shapes_of(index)) == 0 and picture.is_blank(pixels):
                    blank[index] = True
                else:
                    job.output.write(name, encoded(Image.fromarray(pixels), name, frame_of(image.file)))
            else:
                job.output.copy(name, image.file, link=job.options.pictures == "link" and _safe_to_link(image.file))
        except InputError as error:
            faults[image.file] = str(error)
    job.account.notes += faults.values()
    if any(blank):
        job.dataset = job.dataset.keep_images([not empty for empty in blank])
        job.account.notes.append(f"Left out {counted(sum(blank), 'tile')} of no-data.")
    job.skip_images([image.file in faults for image in job.dataset.images], "the picture cannot be read")
    if huge := [image.name for image in job.dataset.images if max(image.size or (0,)) > TRAINABLE_SIDE]:
        advice = "A trainer would shrink such a picture until its objects vanish, so cut it into tiles (--tile 1024)."
        job.account.notes.append(f"Over {TRAINABLE_SIDE:,} pixels long: {examples(huge)}. {advice}")
    if missing := [image.name for image in images if not image.file]:
        found = f"No picture was found for {counted(len(missing), 'image')} ({examples(missing)})"
        job.account.notes.append(f"{found}, so only their labels were written. --images names their folder.")


def make_plain(job: Writing, *, always: bool) -> None:
    """Pictures whose bands have been chosen go as they are shown. With `always`, so do all deep ones.

    Ultralytics drops a tiny or many-banded picture, stops at one of floats, and sees one of 16 bits nearly blank.
    """
    tiny = [always and image.size is not None and min(image.size) < 10 for image in job.dataset.images]
    job.skip_images(tiny, "the picture is under 10 pixels a side, which the trainer refuses")
    images, stretched = list(job.dataset.images), []
    for index, image in enumerate(images):
        if image.size and not image.window and (always or image.bands) and _is_converted(image, always):
            images[index] = replace(image, name=f"{without_suffix(image.name)}.png", window=(0, 0, *image.size))
            stretched.append(image.name)
    if stretched:
        job.dataset = job.dataset.replace(images=tuple(images))
        job.account.notes.append(f"Written as 8-bit PNG, as the window shows them: {examples(stretched)}.")


def _is_converted(image: ImageRecord, always: bool) -> bool:
    if not image.file or image.file.suffix.lower() not in DEEP_SUFFIXES:
        return False
    try:
        header = imagery.read_header(image.file)
    except InputError:
        return False
    chosen = choice_for(header, image.bands) is not None
    if not always:
        return chosen and not header.large
    return chosen or header.dtype != "uint8" or header.bands not in (0, 1, 3)


def encoded(picture: Image.Image, name: str, frame: Origin | None = None) -> bytes:
    """A part of a video's `frame` stays one, so that a later split keeps it with the others."""
    buffer = io.BytesIO()
    match name.rpartition(".")[2].lower():
        case "jpg" | "jpeg":
            picture.save(buffer, "JPEG", quality=95, subsampling=0, exif=frame.exif() if frame else b"")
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
