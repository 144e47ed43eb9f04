"""Opening a picture with GDAL, which must never follow it to another file or to the network."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labelstudio_lite.errors import InputError

os.environ["PROJ_NETWORK"] = "OFF"  # or PROJ might fetch the grid of a datum; it reads this once, at first use
os.environ["JPEGMEM"] = "2000M"  # a progressive JPEG is decoded whole, for which GDAL would allow only 500 MB

Raster = Any
"""A rasterio dataset."""

NO_PICTURE = "not a JPEG, PNG, TIFF, WebP or BMP picture, or its start is damaged"
VRT = "this is a GDAL VRT, which only points at other files; convert it to a GeoTIFF"
_DRIVERS = {
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "GTiff"),
    b"\x89PNG": "PNG",
    b"\xff\xd8": "JPEG",
    b"RIFF": "WEBP",
    b"BM": "BMP",
}
_CACHE_BYTES = 64 << 20


def driver_of(path: Path) -> str:
    """By the file's first bytes. Anything else, such as a VRT under a picture's name, is refused."""
    with naming(path), path.open("rb") as file:
        start = file.read(256)
    if driver := _DRIVERS.get(start[:4]) or _DRIVERS.get(start[:2]):
        return driver
    if b"<VRTDataset" in start:
        raise InputError(path, VRT)
    raise InputError(path, NO_PICTURE)


def open_raster(path: Path, *, sidecars: bool = False, **options: object) -> Raster:
    """With `sidecars`, a world file or `.aux.xml` can give the georeference.

    Read no pixels or masks then: for those GDAL would open a `.ovr` or `.msk` beside it with any of its drivers.
    """
    import rasterio

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    rasterio.env.set_gdal_config("GDAL_CACHEMAX", _CACHE_BYTES)  # it would take a twentieth of all memory
    driver = driver_of(path)
    with naming(path), rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE" if sidecars else "EMPTY_DIR"):
        raster = rasterio.open(path.absolute(), driver=driver, **options)
        raster.tags(ns="xml:XMP")  # GDAL looks for sidecars on first need, which must fall within this setting
        if not sidecars and any(key.upper() == "OVERVIEW_FILE" for key in raster.tags(ns="OVERVIEWS")):
            raster.close()
            raise InputError(path, "its overviews point at another file, which is not followed")
        return raster


def overviews_beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.ovr")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a picture names the file."""
    try:
        yield
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or f"the picture is damaged ({error.__cause__ or error})"
        if "Backing store" in cause:
            cause = "a progressive JPEG of this size would take over 2 GB to decode; convert it to a GeoTIFF"
        raise InputError(path, cause) from error
