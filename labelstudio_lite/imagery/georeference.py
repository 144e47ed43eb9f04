"""Where a raster lies on the Earth: upright pixels to WGS 84 longitude and latitude, and back."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.imagery.gdal import driver_of, open_raster
from labelstudio_lite.imagery.headers import Header, read_header, upright_transform

Crs = Any
"""A rasterio CRS, or `EPSG:` and a code. Its points are always east, then north."""
LONLAT = "EPSG:4326"


@dataclass(frozen=True, eq=False)
class Georeference:
    size: tuple[int, int]
    matrix: Floats
    offset: Floats
    """A pixel `p` lies at `p @ matrix + offset` in the raster's own system."""
    crs: Crs
    """None if it names none."""

    @property
    def lack(self) -> str:
        """Why it gives no longitude and latitude, or empty."""
        if not self.crs:
            return "its georeference names no coordinate system"
        if not (self.crs.is_geographic or self.crs.is_projected):
            return "its coordinate system is a local one"
        corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.size
        return "" if np.isfinite(self.to_lonlat(corners)).all() else "its coordinates do not fit its coordinate system"

    @property
    def name(self) -> str:
        """Of the coordinate system, such as `WGS 84 / UTM zone 17N`."""
        return self.crs.to_wkt().split('"')[1].replace("_", " ") if self.crs else ""

    def to_lonlat(self, pixels: Floats) -> Floats:
        """(N, 2) points. Longitudes run on past ±180°, so that a picture across that line stays in one piece."""
        points = reprojected(np.vstack([np.divide(self.size, 2), pixels]) @ self.matrix + self.offset, self.crs, LONLAT)
        points[:, 0] = near(points[:, 0], near(points[0, 0], 0))
        return points[1:]

    def to_pixels(self, lonlat: Floats) -> Floats:
        """(N, 2) points."""
        own = reprojected(lonlat, LONLAT, self.crs)
        # A datum shift is undone only to some millimetres, which can be a good part of a pixel. This takes that out.
        if not np.allclose(reprojected(own[:1], self.crs, LONLAT), lonlat[:1], rtol=0, atol=1e-12):
            own += own - reprojected(reprojected(own, self.crs, LONLAT), LONLAT, self.crs)
        if self.crs.is_geographic:
            own[:, 0] = near(own[:, 0], (np.divide(self.size, 2) @ self.matrix + self.offset)[0])
        return (own - self.offset) @ np.linalg.inv(self.matrix)


def near(longitudes: Any, middle: Any) -> Any:
    """The same meridians, named within 180° of `middle`."""
    return longitudes - 360 * np.round((longitudes - middle) / 360)


def reprojected(points: Floats, source: Crs, target: Crs) -> Floats:
    """(N, 2) points in another system, or NaN if any has no place in it."""
    from rasterio import Env, warp
    from rasterio._err import CPLE_BaseError

    result = np.full(points.shape, np.nan)
    known = np.isfinite(points).all(axis=1)
    with Env(), suppress(CPLE_BaseError, ValueError, SystemError):  # the last is raised where GDAL gives no reason
        result[known] = np.transpose(warp.transform(source, target, *points[known].T.tolist()))
    result[~np.isfinite(result).all(axis=1) | ((target == LONLAT) & (np.abs(result[:, 1]) > 90.001))] = np.nan
    return result


def read_georeference(path: Path) -> Georeference | None:
    """From a GeoTIFF's tags, or from a world file, `.prj` or `.aux.xml` beside any picture."""
    tiff = driver_of(path) == "GTiff"
    if not tiff and not _beside(path, f"{path.suffix}.aux.xml", ".wld", *_world_suffixes(path.suffix)):
        return None  # without the time that it takes to import rasterio
    with open_raster(path, sidecars=True) as raster:
        transform, crs, size = raster.transform, raster.crs, (raster.width, raster.height)
    if transform.is_identity or transform.is_degenerate or not np.isfinite(transform).all():
        return None
    header = Header(size) if tiff else read_header(path)
    turn, shift = upright_transform(header)
    matrix = turn.T @ np.array([[transform.a, transform.d], [transform.b, transform.e]])
    return Georeference(header.size, matrix, (transform.c, transform.f) - shift @ matrix, crs or _projection(path))


def _world_suffixes(suffix: str) -> tuple[str, str]:
    return f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w"


def _beside(path: Path, *suffixes: str) -> Path | None:
    names = (path.stem + spelt for suffix in suffixes for spelt in (suffix, suffix.lower(), suffix.upper()))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _projection(path: Path) -> Crs | None:
    """GIS programs write a `.prj` with a world file, but GDAL does not look for it."""
    from rasterio import CRS, Env

    if not (file := _beside(path, ".prj")):
        return None
    try:
        with Env(), file.open(encoding="utf-8-sig", errors="replace") as text:
            return CRS.from_wkt(text.read(100_000).strip())
    except (OSError, ValueError):
        raise InputError(file, "the .prj file holds no coordinate system in WKT") from None
