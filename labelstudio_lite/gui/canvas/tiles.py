"""The scene, cached in squares at the exact zoom, so that most frames only copy pixels."""

import time
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QImage, QPainter, QRegion

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui.canvas.scene import Scene
from labelstudio_lite.gui.canvas.view import View

SIDE = 384
PATCHES = 12
"""Up to this many changed shapes are patched into their tiles at once. More are left to `work`."""

Key = tuple[int, int]


class Tiles:
    def __init__(self, scene: Scene) -> None:
        self._scene, self._zoom = scene, 0.0
        self._tiles: dict[Key, QImage] = {}
        self._stale: set[Key] = set()
        self._backdrop: tuple[float, dict[Key, QImage]] | None = None
        """The tiles of an earlier zoom, which stand in, stretched, until the new ones are ready."""

    def clear(self) -> None:
        self._tiles, self._stale, self._backdrop = {}, set(), None

    def outdate_all(self) -> None:
        """They stay on screen until they are drawn again."""
        self._stale = set(self._tiles)

    def outdate(self, bounds: Floats, margin: tuple[float, float], *, patch: bool = True) -> None:
        """Draw again around these (N, 4) bounds. `margin` is in device pixels."""
        boxes = (bounds * self._zoom + (-margin[0], -margin[1], *margin)).clip(-1e8, 1e8).astype(int)
        for key, tile in self._tiles.items():
            rect = _rect(key)
            touching = boxes[
                (boxes[:, 0] <= rect.right()) & (boxes[:, 2] >= rect.left())
                & (boxes[:, 1] <= rect.bottom()) & (boxes[:, 3] >= rect.top())
            ]  # fmt: skip
            if not len(touching) or key in self._stale:
                continue
            if not patch or len(boxes) > PATCHES or (boxes[:, 2:] - boxes[:, :2]).max() > 2 * SIDE:
                self._stale.add(key)
                continue
            part = rect & QRect(
                QPoint(*touching[:, :2].min(axis=0).tolist()), QPoint(*touching[:, 2:].max(axis=0).tolist())
            )
            with QPainter(tile) as painter:
                painter.drawImage(part.topLeft() - rect.topLeft(), self._scene.render(part, self._zoom))

    def paint(self, painter: QPainter, view: View, exposed: QRect) -> None:
        """The painter and `exposed` are in device pixels from the picture's origin."""
        self._follow(view)
        missing = QRegion()
        for key in _keys(exposed):
            if key not in self._tiles and self._backdrop:
                missing += _rect(key) & exposed
                continue
            if key not in self._tiles:
                self._render(key)
            painter.drawImage(_rect(key).topLeft(), self._tiles[key])
        if self._backdrop and not missing.isEmpty():
            self._paint_backdrop(painter, missing, *self._backdrop)

    def is_sharp(self, view: View) -> bool:
        return view.zoom == self._zoom and not any(self._due(_visible(view)))

    def work(self, view: View, seconds: float) -> tuple[bool, bool]:
        """Draw due tiles from the middle outwards, then those just out of view.

        Returns whether anything in view changed, and whether there is more to do.
        """
        self._follow(view)
        visible, deadline = _visible(view), time.perf_counter() + seconds
        around = visible.adjusted(-SIDE // 2, -SIDE // 2, SIDE // 2, SIDE // 2)
        for key in self._tiles.keys() - set(_keys(around.adjusted(-SIDE // 2, -SIDE // 2, SIDE // 2, SIDE // 2))):
            del self._tiles[key]
        due = sorted(self._due(visible), key=lambda key: (_rect(key).center() - visible.center()).manhattanLength())
        for key in due:
            self._render(key)
            if time.perf_counter() > deadline:
                break
        if due:
            return True, True
        self._backdrop = None
        if spare := next(self._due(around), None):
            self._render(spare)
        return False, spare is not None

    def _due(self, rect: QRect) -> Iterator[Key]:
        return (key for key in _keys(rect) if key not in self._tiles or key in self._stale)

    def _follow(self, view: View) -> None:
        if view.zoom != self._zoom:
            if self._tiles and not self._backdrop:
                self._backdrop = (self._zoom, self._tiles)
            self._zoom, self._tiles, self._stale = view.zoom, {}, set()

    def _render(self, key: Key) -> None:
        self._tiles[key] = self._scene.render(_rect(key), self._zoom)
        self._stale.discard(key)

    def _paint_backdrop(self, painter: QPainter, missing: QRegion, zoom: float, tiles: dict[Key, QImage]) -> None:
        painter.save()
        painter.setClipRegion(missing)
        for key, tile in tiles.items():
            left, top, right, bottom = np.rint(np.multiply([*key, key[0] + 1, key[1] + 1], SIDE * self._zoom / zoom))
            target = QRect(int(left), int(top), int(right - left), int(bottom - top))
            if missing.intersects(target):
                painter.drawImage(target, tile)
                missing = missing.subtracted(target)
        if not missing.isEmpty():
            painter.setClipRegion(missing)
            self._scene.paint_picture(painter, missing.boundingRect(), self._zoom, smooth=False)
        painter.restore()


def _visible(view: View) -> QRect:
    return QRect(-view.x, -view.y, int(np.ceil(view.width * view.ratio)), int(np.ceil(view.height * view.ratio)))


def _rect(key: Key) -> QRect:
    return QRect(key[0] * SIDE, key[1] * SIDE, SIDE, SIDE)


def _keys(rect: QRect) -> Iterator[Key]:
    for y in range(rect.top() // SIDE, rect.bottom() // SIDE + 1):
        for x in range(rect.left() // SIDE, rect.right() // SIDE + 1):
            yield x, y
