"""One resolution of a raster, read in windows, with all kinds of no-data made one value."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelstudio_lite.errors import InputError
from labelstudio_lite.imagery import gdal
from labelstudio_lite.labels.dataset import Window

Planes = NDArray[Any]
"""(bands, height, width), in the file's own type."""


class Replaced(InputError):
    """The file is no longer the one that was opened."""


class Level:
    """Safe to read from any thread."""

    def __init__(self, path: Path, step: tuple[float, float] = (1, 1), like: "Level | None" = None, **options: Any):
        """`step` is how many of the picture's pixels one of these covers. An overview is `like` its picture."""
        self.path, self.step, self._lock = path, step, Lock()
        with gdal.naming(path):
            self.stamp, self.real_path = _stamp(path), path.resolve()
        self.raster = raster = gdal.open_raster(path, **options)
        self.size: tuple[int, int] = raster.width, raster.height
        self.roles: list[str] = like.roles if like else _roles(path, raster)
        self._colours: Planes | None = like._colours if like else None
        if self.roles[0] == "palette" and not like:
            table = raster.colormap(1)
            self._colours = np.zeros((3, np.iinfo(raster.dtypes[0]).max + 1), np.uint8)
            self._colours[:, list(table)] = np.transpose([np.multiply(c[:3], c[3] > 0) for c in table.values()])
        self.count: int = raster.count if self._colours is None else 3
        self.dtype: str = raster.dtypes[0] if self._colours is None else "uint8"
        flags = {flag.name for flag in raster.mask_flag_enums[0]}
        self._masked = "per_dataset" in flags and "alpha" not in flags
        self._alpha = self.roles.index("alpha") + 1 if "alpha" in self.roles[1:] else 0
        self.blank: float | None = like.blank if like else raster.nodata if self._colours is None else None
        """The value that stands for no-data, beside NaN."""
        if self.blank is None and (self._masked or self._alpha):
            self.blank = np.nan if self.dtype.startswith("float") else 0

    @property
    def tiled(self) -> bool:
        """Whether a window can be read without decoding all that is beside or above it."""
        return self.raster.driver == "GTiff" and max(self.raster.block_shapes[0]) <= 4096

    def check_unchanged(self) -> None:
        """A file that is only gone can still be read."""
        with suppress(OSError):
            if _stamp(self.path) != self.stamp:
                raise Replaced(self.path, "the file was changed while it was being read")

    def read(self, window: Window, bands: Sequence[int] | None = None) -> Planes:
        """`bands` count from 1."""
        spans, wanted = (window[1::2], window[::2]), list(bands or range(1, self.count + 1))
        with self._lock, gdal.naming(self.path):
            if self._colours is not None:
                return self._colours[np.subtract(wanted, 1)].take(self.raster.read(1, window=spans), axis=1)
            extra = [self._alpha] if self._alpha and self._alpha not in wanted else []
            planes = self.raster.read(wanted + extra, window=spans)
            mask = self.raster.read_masks(1, window=spans) if self._masked else None
        if self._alpha:
            mask = planes[(wanted + extra).index(self._alpha)]
        if mask is not None and self.blank is not None:
            np.copyto(planes, self.blank, casting="unsafe", where=mask == 0)
        return planes[: len(wanted)]


def own_levels(path: Path) -> list[Level]:
    """The picture and the overviews that it brings, inside it or in a `.ovr` file, from fine to coarse."""
    full = Level(path)
    if full.raster.driver != "GTiff":
        return [full]
    levels = _overviews(full, full)
    beside = gdal.overviews_beside(path)
    # Overviews that are older than their picture, or lack its mask, would show something else.
    if not levels and not full._masked and beside.is_file() and beside.stat().st_mtime >= path.stat().st_mtime - 60:
        with suppress(InputError):  # a pyramid of our own will do instead
            first = Level(beside, like=full)
            if (first.raster.driver, first.raster.dtypes) == ("GTiff", full.raster.dtypes):
                levels = [first, *_overviews(first, full)]
    for level in levels:
        level.step = full.size[0] / level.size[0], full.size[1] / level.size[1]
    return sorted([full, *levels], key=lambda level: level.step)


def _stamp(path: Path) -> str:
    facts = path.stat()
    return f"{facts.st_size}:{facts.st_mtime_ns}"


def _roles(path: Path, raster: gdal.Raster) -> list[str]:
    """Many programs call any fourth band alpha. A true one is nearly all clear or opaque, as near infrared is not."""
    roles = [role.name for role in raster.colorinterp]
    if raster.driver == "GTiff" and roles[3:] == ["alpha"]:
        corners = (np.outer((0.25, 0.5, 0.75), raster.shape)).astype(int).tolist()
        with gdal.naming(path):
            lines = np.hstack([raster.read(4, window=((y, y + 1), (max(0, x - 128), x + 128))) for y, x in corners])
        if ((lines > 0) & (lines < lines.max())).mean() > 0.5:
            roles[3] = "undefined"
    return roles


def _overviews(file: Level, full: Level) -> list[Level]:
    return [Level(file.path, like=full, overview_level=index) for index in range(len(file.raster.overviews(1)))]
