"""From a file to upright 8-bit RGB."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats, Pixels

MAX_PIXELS = 500_000_000
Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is too low for aerial pictures; ours is checked before decoding

# Naming the decoders keeps a file with a false extension away from those that start other programs.
_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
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

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height."""
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size


def read_header(path: Path) -> Header:
    """A picture's size and orientation, without decoding it."""
    with _opened(path) as source:
        return _header(source)


def load(path: Path, reduce: int = 1) -> Pixels:
    """The upright picture as (height, width, 3) RGB. Deeper pixels are stretched to 8 bits."""
    return np.asarray(load_image(path, reduce)[0])


def load_image(path: Path, reduce: int = 1) -> tuple[Image.Image, Header]:
    """As `load`, as a Pillow image. With `reduce`, a JPEG may come up to that many times smaller, and sooner."""
    with _opened(path) as source:
        header = _header(source)
        width, height = header.stored_size
        if width * height > MAX_PIXELS:
            raise InputError(path, f"{width}×{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
        if not isinstance(source, Image.Image):
            return Image.fromarray(_raster_pixels(source)), header
        source.draft("RGB", (max(1, width // reduce), max(1, height // reduce)))
        source.decodermaxblock = 1 << 24  # type: ignore[attr-defined]  # after each block, Pillow waits for the GIL
        source.load()
        image = source
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(_stretch(np.ma.asarray(np.asarray(image))))
        if image.mode != "RGB":
            image = image.convert("RGB")
        return image.transpose(_TURNS[header.orientation][0]) if header.orientation > 1 else image, header


def upright_transform(header: Header) -> tuple[Floats, Floats]:
    """The matrix and offset that take points of the stored picture to the upright one, for `Shapes.transformed`."""
    matrix = np.array(_TURNS[header.orientation][1], dtype=np.float64) if header.orientation > 1 else np.eye(2)
    return matrix, np.maximum(0, -(header.stored_size @ matrix))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """A Pillow image, or for a TIFF a rasterio dataset. Whatever goes wrong while it is open names the file."""
    try:
        with path.open("rb") as file:
            if file.read(4) not in _TIFF_SIGNATURES:
                warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # about broken maker notes
                yield Image.open(file, formats=_PHOTO_FORMATS)
                return
        import rasterio

        warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, driver="GTiff") as raster:
            yield raster
    except UnidentifiedImageError:
        raise InputError(path, "not a JPEG, PNG, TIFF, WebP or BMP picture, or its start is damaged") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(path, getattr(error, "strerror", None) or f"the picture is damaged ({error})") from error


def _header(source: Any) -> Header:
    orientation = 1
    # Without the check, Pillow decodes a whole PNG in search of a tag.
    if isinstance(source, Image.Image) and "exif" in source.info:
        with suppress(IndexError, SyntaxError, struct.error):  # a tag that cannot be read leaves the pixels good
            orientation = source.getexif().get(_EXIF_ORIENTATION, 1)
    return Header((source.width, source.height), orientation if orientation in _TURNS else 1)


def _raster_pixels(raster: Any) -> Pixels:
    if raster.colorinterp[0].name == "palette":
        colours = raster.colormap(1)
        return np.array([colours[index][:3] for index in range(len(colours))], dtype=np.uint8)[raster.read(1)]
    bands = [1, 2, 3] if raster.count >= 3 else [1]
    if raster.dtypes[0] == "uint8":
        planes = [raster.read(band) for band in bands]
    else:
        planes = [_stretch(raster.read(band, masked=True)) for band in bands]
    return np.dstack(planes * (3 // len(planes)))


def _stretch(band: "np.ma.MaskedArray[Any, Any]") -> Pixels:
    """Spread the middle 99% of the values over 8 bits. No-data is black."""
    values: NDArray[np.float32] = np.ma.filled(band.astype(np.float32), np.nan)
    sample = values.ravel()[:: max(1, values.size // 1_000_000) | 1]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, (0.5, 99.5)) if len(sample) else (0, 1)
    if high <= low:
        low, high = sample.min(), max(sample.max(), sample.min() + 1)
    return np.nan_to_num((values - float(low)) * (255 / float(high - low))).clip(0, 255).round().astype(np.uint8)
