"""A picture too large for memory: an overview at once, and sharp blocks of what is in view as they are read."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from itertools import product

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.gui.canvas.pictures import Picture, reduction, to_qimage
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.labels.layers import Area

SIDE = 512
KEPT = 160
"""Blocks of 1 MB each: enough for a 4K screen."""
GUTTER = 1
"""Each block has this much of its neighbours, so that smoothing leaves no seams."""

Key = tuple[int, int, int]
"""Reduction, column, row."""


class Blocks(Picture):
    def __init__(self, mosaic: Mosaic, room: tuple[float, float], reader: Executor) -> None:
        super().__init__(mosaic.size, {})
        self.mosaic, self._reader, self._factor = mosaic, reader, reduction(min(np.divide(room, mosaic.size)))
        self.arrived: Callable[[Floats, InputError | None], object] = lambda bounds, fault: None
        """Called on the reader's thread with the bounds to draw again."""
        self.wanted: Callable[[int, Floats], bool] = lambda factor, bounds: True
        """Whether a block that was asked for is still of use."""
        self._blocks: dict[Key, QImage | None] = {}
        self._pending: set[Key] = set()
        self.read_overview()

    def read_overview(self) -> None:
        self.levels = {self._factor: self._cut((0, 0, *self.size), self.mosaic.size_at(1 / self._factor))}

    def is_sharp_at(self, zoom: float) -> bool:
        return self.mosaic.ready and (super().is_sharp_at(zoom) or not self._pending)

    def paint(self, painter: QPainter, rect: QRect, zoom: float, *, smooth: bool = True) -> None:
        factor = reduction(zoom)
        if factor >= self._factor or not self.mosaic.reads_quickly(factor):
            super().paint(painter, rect, zoom, smooth=smooth)
            return
        span = SIDE * factor * zoom
        first = np.maximum(0, (rect.left() // span, rect.top() // span)).astype(int)
        last = np.minimum((rect.right() + 1, rect.bottom() + 1), np.multiply(self.size, zoom) - 1e-6) // span
        for row, column in product(range(first[1], int(last[1]) + 1), range(first[0], int(last[0]) + 1)):
            key = factor, column, row
            left, top, right, bottom = np.rint(self._bounds(key) * zoom).astype(int).tolist()
            painter.save()
            painter.setClipRect(QRect(QPoint(left, top), QPoint(right - 1, bottom - 1)), Qt.ClipOperation.IntersectClip)
            if not self._paint_block(painter, key, zoom, smooth and zoom < 6):
                self._ask(key)
                coarser = ((factor << up, column >> up, row >> up) for up in (1, 2))
                if not any(self._paint_block(painter, other, zoom, smooth) for other in coarser):
                    super().paint(painter, rect, zoom, smooth=smooth)
            painter.restore()

    def crop(self, area: Area, zoom: float) -> Pixels:
        """Read at once, since a tool is waiting for it."""
        return self.mosaic.padded(area, (round((area[2] - area[0]) * zoom), round((area[3] - area[1]) * zoom)))

    def _paint_block(self, painter: QPainter, key: Key, zoom: float, smooth: bool) -> bool:
        if (block := self._blocks.get(key)) is None:
            return False
        self._blocks[key] = self._blocks.pop(key)  # the longest unused go first
        left, top, right, bottom = (self._bounds(key, GUTTER) * zoom).tolist()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        painter.drawImage(QRectF(left, top, right - left, bottom - top), block)
        return True

    def _bounds(self, key: Key, gutter: int = 0) -> Floats:
        factor, column, row = key
        edges = np.array([column, row, column + 1, row + 1]) * SIDE + (-gutter, -gutter, gutter, gutter)
        return (edges * float(factor)).clip(0, self.size * 2)

    def _ask(self, key: Key) -> None:
        if key not in self._pending and key not in self._blocks:
            for old in list(self._blocks)[:-KEPT]:
                del self._blocks[old]
            self._pending.add(key)
            with suppress(RuntimeError):  # the window is closing
                self._reader.submit(self._read, key)

    def _read(self, key: Key) -> None:
        area, fault = self._bounds(key, GUTTER), None
        if self.wanted(key[0], area):
            width, height = np.ceil((area[2:] - area[:2]) / key[0]).astype(int).tolist()
            try:
                self._blocks[key] = self._cut(area.tolist(), (width, height))
            except InputError as error:
                self._blocks[key], fault = None, error
        self._pending.discard(key)
        self.arrived(self._bounds(key), fault)

    def _cut(self, area: Area | list[float], size: tuple[int, int]) -> QImage:
        return to_qimage(Image.fromarray(self.mosaic.cut(area, size)))
