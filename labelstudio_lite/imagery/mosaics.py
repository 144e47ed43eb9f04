"""A picture that is read in windows through GDAL: an orthomosaic, or any raster whose bands need a choice."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.imagery import pyramids, stretching
from labelstudio_lite.imagery.headers import Header, upright_transform
from labelstudio_lite.imagery.levels import Level, Planes, own_levels
from labelstudio_lite.imagery.pictures import Picture, Size, needed, resized
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.dataset import Window
from labelstudio_lite.progress import Progress, silent

MAX_PIXELS, MAX_SIDE, MAX_BANDS = 50 * 10**9, 500_000, 1000
MAX_CUT_PIXELS = 500_000_000
_PATCHES, _PATCH_SIDE = 16, 128


class Mosaic(Picture):
    """Until it is `ready`, what would be slow to read comes from a coarse sketch that `prepare` fills in."""

    def __init__(self, path: Path, header: Header, choices: Sequence[Bands] = ()) -> None:
        (width, height), self.size = header.stored_size, header.size
        if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE or header.bands > MAX_BANDS:
            limit = f"{MAX_PIXELS // 10**9} gigapixels, {MAX_SIDE:,} a side and {MAX_BANDS:,} bands"
            raise InputError(path, f"{width}×{height} pixels in {header.bands or 3} bands is over the limit of {limit}")
        self.path, self.header, self.choice = path, header, stretching.choice_for(header, choices)
        self._levels = own_levels(path) if header.large else [Level(path)]
        self._full = full = self._levels[0]
        self.shown, self.band_names = stretching.shown_bands(full, self.choice), stretching.band_names(full)
        self._stretched = full.dtype != "uint8" or bool(self.choice and self.choice.limits)
        if self._stretched or header.large or full.blank is not None:  # a large one's collar is often not declared
            self.blank = int(full.blank or 0) if not self._stretched and full.blank in range(256) else 0
        self.ready = not header.large or (full.tiled and _is_pyramid(self._levels)) or self._use(pyramids.cached(full))
        if not self.ready:
            self._levels = self._levels if full.raster.driver == "GTiff" else []
            self._sketch_step = math.ceil(max(full.size) / pyramids.COARSEST_SIDE)
            rows, columns = (-(-side // self._sketch_step) for side in full.size[::-1])
            self._sketch, self._sketched = np.zeros((len(self.shown), rows, columns), full.dtype), 0

    def prepare(self, progress: Progress = silent) -> None:
        """Build the pyramid, if the file brings none and the cache has none."""
        if not self.ready:
            self.ready = self._use(pyramids.build(Level(self.path), progress, self._add_to_sketch))

    def reads_quickly(self, reduction: float) -> bool:
        """Whether cuts at this scale come from the picture, and not from the sketch."""
        return self._level(reduction) is not None

    @property
    def limits(self) -> Floats | None:
        """For each band shown, the values that are black and white. None if they are shown as they are."""
        if not self._stretched:
            return None
        if self.choice and self.choice.limits:
            return np.array([self.choice.limits] * len(self.shown), float)
        if not self.ready:
            return stretching.limits_of([self._sketch[:, : self._sketched : 4, ::4]], self._full.blank)
        return self._measured_limits

    @cached_property
    def _measured_limits(self) -> Floats:
        """Overviews are averages, whose range is narrower. So some patches of the picture itself count too."""
        coarse = next((level for level in self._levels[::-1] if max(level.size) >= 500), self._levels[0])
        samples, blank = [coarse.read((0, 0, *coarse.size), self.shown)], self._full.blank
        if self.header.large and len(filled := np.argwhere(np.isfinite(samples[0][0]) & (samples[0][0] != blank))):
            side = np.minimum(_PATCH_SIDE, self._full.size)
            places = filled[np.random.default_rng(0).integers(len(filled), size=_PATCHES), ::-1] * coarse.step
            corners = (places // side * side).clip(0, self._full.size - side).astype(int)
            patches = [self._levels[0].read((*low.tolist(), *(low + side).tolist()), self.shown) for low in corners]
            samples.append(np.concatenate(patches, axis=1))
        return stretching.limits_of(samples, blank)

    def _cut(self, area: Floats, size: Size) -> Pixels:
        if size[0] * size[1] > MAX_CUT_PIXELS:
            limit = f"{MAX_CUT_PIXELS // 10**6} megapixels"
            raise InputError(self.path, f"{size[0]}×{size[1]} pixels at once is over the limit of {limit}; use tiles")
        self._full.check_unchanged()
        if self.header.orientation == 1:
            return self._cut_stored(area, size)
        matrix, offset = upright_transform(self.header)
        stored = np.sort((area.reshape(2, 2) - offset) @ matrix.T, axis=0).ravel()
        pixels = self._cut_stored(stored, size[::-1] if self.header.orientation >= 5 else size)
        return np.asarray(self.header.upright(Image.fromarray(pixels)))

    def _cut_stored(self, area: Floats, size: Size) -> Pixels:
        if level := self._level(((area[2:] - area[:2]) / size).max()):
            area = area / (level.step * 2)
            window = needed(area, size, level.size)
            planes = level.read(window, self.shown)
        else:
            area = area / self._sketch_step
            window = needed(area, size, (self._sketch.shape[2], self._sketch.shape[1]))
            planes = self._sketch[:, window[1] : window[3], window[0] : window[2]]
        return resized(stretching.as_rgb(planes, self.limits, self._full.blank), area - window[:2] * 2, size)

    def _level(self, reduction: float) -> Level | None:
        sharp = (level for level in self._levels[::-1] if min(level.step) <= max(1, reduction) * 1.01)
        level = next(sharp, None)
        return level if level and (self.ready or reduction < 3 * level.step[0]) else None

    def _use(self, built: list[Level]) -> bool:
        if built:
            self._levels = built if built[0].step == (1, 1) else [self._full, *built]
        return bool(built)

    def _add_to_sketch(self, window: Window, planes: Planes) -> None:
        step = self._sketch_step
        part = planes[:, -window[1] % step :: step, -window[0] % step :: step][np.subtract(self.shown, 1)]
        left, top = -(-window[0] // step), -(-window[1] // step)
        self._sketch[:, top : top + part.shape[1], left : left + part.shape[2]] = part
        self._sketched = top + part.shape[1] if window[2] == self._full.size[0] else self._sketched


def _is_pyramid(levels: list[Level]) -> bool:
    """Whether every zoom finds a level that is quick to read."""
    steps = np.array([level.step[0] for level in levels])
    return max(levels[-1].size) <= 2 * pyramids.COARSEST_SIDE and bool((steps[1:] < 4.1 * steps[:-1]).all())
