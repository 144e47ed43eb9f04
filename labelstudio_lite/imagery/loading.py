"""From a file to upright 8-bit RGB."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.imagery.headers import Header, opened_photo, read_header
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.imagery.pictures import InMemory, Picture, Size
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.progress import Progress, silent


def open_picture(image: ImageRecord, progress: Progress = silent) -> Picture:
    """The picture as its annotator sees it. A large one is read in windows, once its pyramid has been built."""
    if image.file is None:
        raise InputError(image.name, "the picture was not found")
    header = read_header(image.file)
    picture: Picture
    if header.large:
        picture = Mosaic(image.file, header, image.bands)
        picture.prepare(progress)
    elif header.bands:
        raster = Mosaic(image.file, header, image.bands)
        picture = InMemory(raster.cut((0, 0, *raster.size)), raster.blank)
    else:
        picture = _Photo(image.file, header)
    return picture.part(image.window) if image.window else picture


def is_large(image: ImageRecord) -> bool:
    """Whether opening it may take long, and so belongs on a thread that can report and be stopped."""
    return image.file is not None and read_header(image.file).large


def load(path: Path) -> Pixels:
    """A whole picture as (height, width, 3)."""
    picture = open_picture(ImageRecord(path.name, file=path))
    return picture.cut((0, 0, *picture.size))


def decoded(path: Path, header: Header, reduce: int = 1, choices: Sequence[Bands] = ()) -> Image.Image:
    """A picture that is not large. With `reduce`, a JPEG may come up to that many times smaller, and sooner."""
    if header.bands:
        return Image.fromarray(Mosaic(path, header, choices).cut((0, 0, *header.size)))
    with opened_photo(path) as photo:
        photo.draft("RGB", (max(1, photo.width // reduce), max(1, photo.height // reduce)))
        photo.decodermaxblock = 1 << 24  # after each block, Pillow waits for the GIL
        photo.load()
        return header.upright(photo if photo.mode == "RGB" else photo.convert("RGB"))


class _Photo(Picture):
    """Decoded when it is first cut, since an overview comes much sooner without."""

    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._header, self.size = path, header, header.size

    def overview(self, longest_side: int) -> Pixels:
        image = decoded(self._path, self._header, max(1, max(self.size) // longest_side))
        return InMemory(np.asarray(image)).cut((0, 0, *image.size), self.size_at(min(1, longest_side / max(self.size))))

    def loaded(self) -> InMemory:
        return self._whole

    @cached_property
    def _whole(self) -> InMemory:
        return InMemory(np.asarray(decoded(self._path, self._header)))

    def _cut(self, area: Floats, size: Size) -> Pixels:
        return self._whole.cut(area, size)
