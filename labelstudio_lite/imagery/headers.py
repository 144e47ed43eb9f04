"""What a picture's file says before it is decoded."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.imagery import gdal

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is too low for aerial pictures, and large ones never reach it

WHOLE_BYTES = 320_000_000
"""A picture that would take more memory than this is read in windows."""
WHOLE_BYTES_WITH_OVERVIEWS = 48_000_000
DEEP_SUFFIXES = (".png", ".tif", ".tiff")
"""Of the files that can have bands to choose."""
# Naming the decoders keeps a file with a false extension away from those that start other programs.
_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
_EXIF_ORIENTATION = 0x0112
_TURNS = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, ((-1, 0), (0, 1))),
    3: (Image.Transpose.ROTATE_180, ((-1, 0), (0, -1))),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, ((1, 0), (0, -1))),
    5: (Image.Transpose.TRANSPOSE, ((0, 1), (1, 0))),
    6: (Image.Transpose.ROTATE_270, ((0, 1), (-1, 0))),
    7: (Image.Transpose.TRANSVERSE, ((0, -1), (-1, 0))),
    8: (Image.Transpose.ROTATE_90, ((0, -1), (1, 0))),
}


@dataclass(frozen=True)
class Header:
    stored_size: tuple[int, int]
    orientation: int = 1
    """The EXIF orientation: 1 means that the file is stored upright."""
    bands: int = 0
    """0 for an ordinary photo, whose colours leave nothing to choose."""
    dtype: str = "uint8"
    overviews: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height."""
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size

    @property
    def kind(self) -> str:
        """What a choice of `Bands` goes by."""
        return f"{self.bands} × {self.dtype}" if self.bands else ""

    @property
    def large(self) -> bool:
        size = self.stored_size[0] * self.stored_size[1] * 3 * np.dtype(self.dtype).itemsize
        return size > (WHOLE_BYTES_WITH_OVERVIEWS if self.overviews else WHOLE_BYTES)

    def upright(self, stored: Image.Image) -> Image.Image:
        return stored.transpose(_TURNS[self.orientation][0]) if self.orientation > 1 else stored


def read_header(path: Path) -> Header:
    if gdal.driver_of(path) == "GTiff":
        with gdal.open_raster(path) as raster:
            return _raster_header(path, raster)
    with opened_photo(path) as photo:
        orientation = 1
        if "exif" in photo.info:  # without the check, Pillow decodes a whole PNG in search of the tag
            with suppress(IndexError, SyntaxError, struct.error):  # a tag that cannot be read leaves the pixels good
                orientation = photo.getexif().get(_EXIF_ORIENTATION, 1)
        orientation = orientation if orientation in _TURNS else 1
        layout = str(photo.tile[0].args) if photo.format == "PNG" and photo.tile else ""
        if layout.endswith(";16B"):
            return Header(photo.size, orientation, len(layout.partition(";")[0]), "uint16")
        return Header(photo.size, orientation)


def upright_transform(header: Header) -> tuple[Floats, Floats]:
    """The matrix and offset that take points of the stored picture to the upright one, for `Shapes.transformed`."""
    matrix = np.array(_TURNS[header.orientation][1], dtype=np.float64) if header.orientation > 1 else np.eye(2)
    return matrix, np.maximum(0, -(header.stored_size @ matrix))


@contextmanager
def opened_photo(path: Path) -> Iterator[ImageFile.ImageFile]:
    warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about broken maker notes
    with gdal.naming(path), path.open("rb") as file:
        try:
            yield Image.open(file, formats=_PHOTO_FORMATS)
        except UnidentifiedImageError:
            raise InputError(path, gdal.NO_PICTURE) from None


def _raster_header(path: Path, raster: gdal.Raster) -> Header:
    if raster.dtypes[0].startswith("complex"):
        raise InputError(path, "its values are complex numbers; convert them to amplitudes first")
    overviews = bool(raster.overviews(1)) or gdal.overviews_beside(path).is_file()
    return Header((raster.width, raster.height), 1, raster.count, raster.dtypes[0], overviews)
