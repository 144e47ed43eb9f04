"""A picture ready for the screen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QImage, QPainter

from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.imagery import Header
from labelstudio_lite.imagery.loading import decoded
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.layers import Area

_STRIP_PIXELS = 60_000


def pixels_of(image: QImage) -> Pixels:
    """A 32-bit image's own memory, as (height, width, 4) in the order blue, green, red, alpha."""
    return np.frombuffer(image.bits(), np.uint8).reshape(image.height(), image.width(), 4)


def to_qimage(source: Image.Image) -> QImage:
    """Strip by strip, which needs no third copy of a large picture and lets the window's thread run in between."""
    image = QImage(source.width, source.height, QImage.Format.Format_RGB32)
    target, rows = pixels_of(image).view("<u4")[..., 0], max(1, _STRIP_PIXELS // source.width)
    for top in range(0, source.height, rows):
        strip = source.crop((0, top, source.width, min(top + rows, source.height))).tobytes("raw", "BGRX")
        np.bitwise_or(np.frombuffer(strip, "<u4").reshape(-1, source.width), 0xFF000000, out=target[top : top + rows])
    return image


@dataclass(eq=False)
class Picture:
    size: tuple[int, int]
    levels: dict[int, QImage]
    """By how many times they are reduced: powers of two. Coarser ones are added as they are needed."""

    @staticmethod
    def read(file: Path, header: Header, bands: Sequence[Bands], room: tuple[float, float] | None) -> Picture:
        """As coarse as will do to fill `room`, or without one in full."""
        wanted = 1 if room is None else reduction(min(np.divide(room, header.size)))
        source = decoded(file, header, wanted, bands)
        factor = 1 << round(np.log2(max(header.size) / max(source.size)))
        levels = {factor: to_qimage(source)}
        if wanted > factor:
            levels[wanted] = to_qimage(source.reduce(wanted // factor))
        return Picture(header.size, levels)

    def is_sharp_at(self, zoom: float) -> bool:
        return min(self.levels) <= reduction(zoom)

    def level(self, zoom: float) -> tuple[int, QImage]:
        """The coarsest that is sharp at this zoom, or else the finest."""
        levels = self.levels  # another thread may replace them
        factor = max(reduction(zoom), min(levels))
        if factor not in levels:
            finer = levels[max(known for known in levels if known < factor)]
            width, height = (-(-side // factor) for side in self.size)
            levels[factor] = finer.scaled(width, height, mode=Qt.TransformationMode.SmoothTransformation)
        return factor, levels[factor]

    def paint(self, painter: QPainter, rect: QRect, zoom: float, *, smooth: bool = True) -> None:
        """At least `rect`, with the picture's origin at the painter's."""
        factor, image = self.level(zoom)
        # Far in, square pixels show exactly where an edge lies.
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth and (zoom < 6 or factor > 1))
        painter.save()
        painter.scale(zoom * self.size[0] / image.width(), zoom * self.size[1] / image.height())
        painter.drawImage(QPointF(), image)
        painter.restore()

    def crop(self, area: Area, zoom: float) -> Pixels:
        """A rectangle as RGB."""
        image = QImage(round((area[2] - area[0]) * zoom), round((area[3] - area[1]) * zoom), QImage.Format.Format_RGB32)
        image.fill(0xFF000000)
        with QPainter(image) as painter:
            painter.translate(-area[0] * zoom, -area[1] * zoom)
            self.paint(painter, QRect(), zoom)
        return pixels_of(image)[..., 2::-1].copy()


def reduction(zoom: float) -> int:
    """The largest power of two by which a picture can be reduced and still have a pixel for each on the screen."""
    return 1 << max(0, int(1 / zoom).bit_length() - 1)
