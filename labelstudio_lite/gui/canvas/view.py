"""Which part of the picture is where on the screen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QRect

from labelstudio_lite.geometry.arrays import Floats

MAX_ZOOM = 64
FIT_MARGIN = 8


@dataclass(frozen=True)
class View:
    """`zoom`, `x` and `y` are in device pixels. `x` and `y` are whole, which keeps tiles sharp at any display scale.

    All else is in the widget's own pixels.
    """

    zoom: float = 1.0
    x: int = 0
    y: int = 0
    width: int = 1
    height: int = 1
    ratio: float = 1.0
    """Device pixels to one of the widget's."""

    @property
    def scale(self) -> float:
        """Widget pixels to one image pixel."""
        return self.zoom / self.ratio

    @property
    def visible(self) -> Floats:
        """Left, top, right, bottom, in the image."""
        return self.to_image([(0, 0), (self.width, self.height)]).ravel()

    @property
    def centre(self) -> Floats:
        return self.to_image((self.width / 2, self.height / 2))

    def to_widget(self, points: ArrayLike) -> Floats:
        return (np.multiply(points, self.zoom) + (self.x, self.y)) / self.ratio

    def to_image(self, points: ArrayLike) -> Floats:
        return (np.multiply(points, self.ratio) - (self.x, self.y)) / self.zoom

    def rect_around(self, bounds: Floats, margin: float) -> QRect:
        """The part of the widget that holds these (N, 4) bounds or (N, 2) points."""
        if not len(bounds):
            return QRect()
        points = self.to_widget(np.reshape(bounds, (-1, 2)))
        left, top = (points.min(axis=0) - margin).clip(-1, 1e5)
        right, bottom = (points.max(axis=0) + margin).clip(-1, 1e5)
        return QRect(int(left), int(top), int(right - left) + 2, int(bottom - top) + 2)

    def fit_zoom(self, size: tuple[int, int]) -> float:
        room = np.maximum((self.width - 2 * FIT_MARGIN, self.height - 2 * FIT_MARGIN), 16)
        return float(min((room * self.ratio / size).min(), MAX_ZOOM))

    def placing(self, point: ArrayLike, at: ArrayLike | None = None, zoom: float | None = None) -> Self:
        """With a point of the image at a place in the widget, by default its middle."""
        zoom = zoom or self.zoom
        place = (self.width / 2, self.height / 2) if at is None else at
        x, y = np.multiply(place, self.ratio) - np.multiply(point, zoom)
        return replace(self, zoom=float(zoom), x=round(x), y=round(y))

    def keeping(self, size: tuple[int, int]) -> Self:
        """Moved back if the picture would all but leave the widget."""
        keep, room = 48 * self.ratio, np.multiply((self.width, self.height), self.ratio)
        x, y = np.minimum(np.maximum((self.x, self.y), keep - np.multiply(size, self.zoom)), room - keep)
        return replace(self, x=round(x), y=round(y))
