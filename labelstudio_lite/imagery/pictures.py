"""A picture of any size, from which upright RGB rectangles are cut at any scale."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from PIL import Image

from labelstudio_lite.geometry.arrays import Floats, Ints, Pixels
from labelstudio_lite.labels.dataset import Window

Size = tuple[int, int]
Rectangle = Sequence[float] | Floats | Ints
"""Left, top, right, bottom, within the picture."""


class Picture(ABC):
    size: Size
    blank: int | None = None
    """The grey that no-data is shown as, where there can be any."""

    def cut(self, area: Rectangle, size: Size | None = None) -> Pixels:
        """The area as (height, width, 3), resized to `size` if given. The result must not be changed."""
        corners = np.clip(np.asarray(area, float), 0, self.size * 2)
        width, height = np.maximum(1, np.rint(corners[2:] - corners[:2])).astype(int).tolist()
        return self._cut(corners, size or (width, height))

    def padded(self, area: Rectangle, size: Size) -> Pixels:
        """As `cut`, for an area that may reach beyond the picture, where it is black."""
        origin, end = np.reshape(area, (2, 2))
        result, scale = np.zeros((size[1], size[0], 3), np.uint8), size / (end - origin)
        left, top = low = np.ceil(-origin * scale).clip(0, size).astype(int)
        right, bottom = high = np.floor((self.size - origin) * scale).clip(0, size).astype(int)
        if (high > low).all():
            inside = np.r_[low / scale + origin, high / scale + origin]
            result[top:bottom, left:right] = self.cut(inside, (int(right - left), int(bottom - top)))
        return result

    def overview(self, longest_side: int) -> Pixels:
        """All of it, and no larger than it is."""
        return self.shrunk(min(1, longest_side / max(self.size)))

    def shrunk(self, factor: float) -> Pixels:
        return self.cut((0, 0, *self.size), self.size_at(factor))

    def is_blank(self, pixels: Pixels) -> bool:
        """Whether a cut holds nothing but no-data, which may be black or white without being declared."""
        return self.blank is not None and bool(pixels.min() == pixels.max())

    def loaded(self) -> "Picture":
        """With any decoding of the whole file done now, and its faults raised."""
        return self

    def size_at(self, factor: float) -> Size:
        return max(1, round(self.size[0] * factor)), max(1, round(self.size[1] * factor))

    def part(self, window: Window) -> "Picture":
        return _Part(self, window)

    @abstractmethod
    def _cut(self, area: Floats, size: Size) -> Pixels: ...


class InMemory(Picture):
    def __init__(self, pixels: Pixels, blank: int | None = None) -> None:
        self.pixels, self.blank, self.size = pixels, blank, (pixels.shape[1], pixels.shape[0])

    def shrunk(self, factor: float) -> Pixels:
        import cv2

        return cv2.resize(self.pixels, self.size_at(factor), interpolation=cv2.INTER_AREA)

    def part(self, window: Window) -> "InMemory":
        return InMemory(self.pixels[window[1] : window[3], window[0] : window[2]], self.blank)

    def _cut(self, area: Floats, size: Size) -> Pixels:
        window = needed(area, size, self.size)
        return resized(self.part(window).pixels, area - window[:2] * 2, size)


class _Part(Picture):
    def __init__(self, whole: Picture, window: Window) -> None:
        self._whole, self._origin, self.blank = whole, window[:2], whole.blank
        self.size = window[2] - window[0], window[3] - window[1]

    def _cut(self, area: Floats, size: Size) -> Pixels:
        return self._whole.cut(area + self._origin * 2, size)


def needed(area: Floats, size: Size, bounds: Size) -> Window:
    """The whole pixels that resizing an area looks at."""
    reach = 0 if _is_exact(area, size) else np.maximum(1, (area[2:] - area[:2]) / size)
    low = np.floor(area[:2] - reach + 1e-6).clip(0, np.subtract(bounds, 1))
    left, top, right, bottom = np.r_[low, np.ceil(area[2:] + reach - 1e-6).clip(low + 1, bounds)].astype(int).tolist()
    return left, top, right, bottom


def resized(pixels: Pixels, area: Floats, size: Size) -> Pixels:
    """`area` may lie between pixels, so that neighbouring cuts fit together exactly."""
    if _is_exact(area, size) and pixels.shape[1::-1] == size:
        return pixels
    left, top, right, bottom = area.clip(0, pixels.shape[1::-1] * 2).tolist()
    method = Image.Resampling.HAMMING if right - left > size[0] else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(pixels).resize(size, method, (left, top, right, bottom), reducing_gap=3))


def _is_exact(area: Floats, size: Size) -> bool:
    return bool(np.abs(np.r_[area - area.round(), area[2:] - area[:2] - size]).max() < 1e-6)
