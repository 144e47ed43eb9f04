"""Drawing a rectangle of the picture with its shapes: what goes into a tile."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen

from labelstudio_lite.geometry.arrays import Bools, Floats, Ints
from labelstudio_lite.gui import theme
from labelstudio_lite.gui.canvas import names
from labelstudio_lite.gui.canvas.paths import CLOSED, lines_path, path_of, polygons_path
from labelstudio_lite.gui.canvas.pictures import Picture, pixels_of
from labelstudio_lite.gui.canvas.styles import DASHES, HIDDEN, Look, Stroke, Styled
from labelstudio_lite.labels import Kind
from labelstudio_lite.labels.shapes import REGION

PAD = 6
"""Device pixels by which a line can reach past its shape."""
BOLD_FROM = 22
"""Lines are thin where the typical shape is fewer widget pixels across than this."""
HEADING_FROM = 30
DOT_UNDER = 3
"""A shape that is fewer device pixels across than this is drawn as a dot."""
CROWD = 30_000


@dataclass
class Scene:
    picture: Picture | None = None
    size: tuple[int, int] = (1, 1)
    layers: dict[int, Styled] = field(default_factory=dict)
    look: Look = field(default_factory=Look)
    ratio: float = 1.0
    typical_size: float = np.inf
    """Fixed while tiles are cached, so that they all have lines of one width."""

    def paint_picture(self, painter: QPainter, rect: QRect, zoom: float, *, smooth: bool = True) -> None:
        painter.fillRect(rect, QColor(theme.colors["canvas"]))
        if self.picture:
            self.picture.paint(painter, rect, zoom, smooth=smooth)
        else:
            painter.fillRect(QRectF(0, 0, self.size[0] * zoom, self.size[1] * zoom), QColor("#33373e"))

    def render(self, rect: QRect, zoom: float) -> QImage:
        """`rect` is in device pixels from the picture's origin."""
        image = QImage(rect.size(), QImage.Format.Format_RGB32)
        with QPainter(image) as painter:
            painter.translate(-rect.topLeft())
            self.paint_picture(painter, rect, zoom)
        self._adjust(image, rect, zoom)
        padded = rect.adjusted(-PAD, -PAD, PAD, PAD)
        area = np.array([padded.left(), padded.top(), padded.right() + 1, padded.bottom() + 1]) / zoom
        found = [(layer, layer.shapes.within(area) & (layer.color != HIDDEN)) for layer in self.layers.values()]
        near: list[tuple[Styled, Ints]] = [(layer, np.flatnonzero(rows)) for layer, rows in found if rows.any()]
        with QPainter(image) as painter:
            painter.translate(-rect.topLeft())
            for layer, rows in near:
                self._fill(painter, layer, rows, zoom)
            if near:
                self._outline(painter, near, padded, zoom)
            if self.look.names:
                names.paint_names(painter, list(self.layers.values()), area, zoom, self.ratio)
        return image

    def _adjust(self, image: QImage, rect: QRect, zoom: float) -> None:
        """Brightness and contrast."""
        if self.picture and (self.look.brightness or self.look.contrast):
            import cv2

            tones = (np.arange(256) / 255) ** 2 ** (-self.look.brightness / 60)
            table = (255 * ((tones - 0.5) * 2 ** (self.look.contrast / 60) + 0.5).clip(0, 1)).astype(np.uint8)
            inside = QRect(0, 0, round(self.size[0] * zoom), round(self.size[1] * zoom)) & rect
            if not inside.isEmpty():
                inside.translate(-rect.topLeft())
                part = pixels_of(image)[inside.top() : inside.bottom() + 1, inside.left() : inside.right() + 1]
                part[:] = cv2.LUT(part, table)
                part[..., 3] = 255

    def _fill(self, painter: QPainter, layer: Styled, rows: Ints, zoom: float) -> None:
        if len(ignored := rows[layer.shapes.flags[rows] & int(REGION) != 0]):
            hatch = QBrush(QColor(220, 224, 230, 150), Qt.BrushStyle.BDiagPattern)
            painter.fillPath(path_of(layer.shapes[ignored], zoom, for_fill=True), hatch)
        for color, _, group in _groups(layer, rows) if self.look.fill else ():
            color.setAlphaF(self.look.fill / 100)
            painter.fillPath(path_of(layer.shapes[rows[group]], zoom, for_fill=True), color)

    def _outline(self, painter: QPainter, near: list[tuple[Styled, Ints]], rect: QRect, zoom: float) -> None:
        """Qt draws one-pixel lines several times faster than wider ones, so we draw those and stamp them repeatedly."""
        bold = self.typical_size * zoom / self.ratio >= BOLD_FROM
        width = max(1, round((2 if bold else 1) * self.ratio - 0.01))
        lines = QImage(rect.size(), QImage.Format.Format_ARGB32_Premultiplied)
        lines.fill(0)
        with QPainter(lines) as pen:
            pen.setRenderHint(QPainter.RenderHint.Antialiasing)
            pen.translate(-rect.left() - (width - 1) / 2, -rect.top() - (width - 1) / 2)
            for layer, everything in near:
                tiny = layer.shapes.extent[everything] * zoom < DOT_UNDER
                if tiny.any():
                    _paint_dots(lines, rect, layer, everything[tiny], zoom)
                rows = everything[~tiny]
                shapes, kind = layer.shapes, layer.shapes.kind[rows]
                corners, drawn = shapes.corners.take(rows, axis=0) * zoom, kind == Kind.POLYGON
                boxes = self._with_heading(corners, kind) if bold else corners.take(CLOSED, axis=1)
                for color, stroke, group in _groups(layer, rows):
                    ink = thin_pen(color, stroke, width / 2 if width > 1 else 0.6)
                    if (chosen := group & ~drawn).any():
                        pen.strokePath(lines_path(boxes.compress(chosen, axis=0)), ink)
                    if (chosen := group & drawn).any():
                        pen.strokePath(polygons_path(shapes.outline[rows[chosen]], zoom, 0), ink)
        for x in range(width):
            for y in range(width):
                painter.drawImage(rect.topLeft() + QPoint(x, y), lines)

    def _with_heading(self, corners: Floats, kind: Ints) -> Floats:
        """Each outline as one line. On a rotated box it ends with a short mark inwards from the middle of the front."""
        a, b, c, d = corners.view(np.complex128)[..., 0].T
        length, nose = np.abs(b - a), (b + c) / 2
        marked = (kind == Kind.ROTATED) & (length >= HEADING_FROM * self.ratio)
        mark = nose - (b - a) * marked * np.minimum(0.12, 10 * self.ratio / np.maximum(length, 1))
        return np.column_stack([nose, c, d, a, b, nose, mark]).view(np.float64).reshape(-1, 7, 2)


def thin_pen(color: QColor, stroke: Stroke, stretch: float) -> QPen:
    pen = QPen(color, 0)
    if DASHES[stroke]:
        pen.setDashPattern([max(1, round(length * stretch)) for length in DASHES[stroke]])
    return pen


def _paint_dots(image: QImage, rect: QRect, layer: Styled, rows: Ints, zoom: float) -> None:
    """A few must stand out, and a crowd must not hide the picture."""
    side = 1 if len(layer.shapes) > CROWD else 2
    left, top, right, bottom = layer.shapes.bounds[rows].T * (zoom / 2)
    x, y = np.floor(left + right).astype(int) - rect.left(), np.floor(top + bottom).astype(int) - rect.top()
    inside = (x >= 0) & (y >= 0) & (x + side <= rect.width()) & (y + side <= rect.height())
    pixels, colors = pixels_of(image).view("<u4")[..., 0], layer.color[rows[inside]] | 0xFF000000
    for down, across in np.ndindex(side, side):
        pixels[y[inside] + down, x[inside] + across] = colors


def _groups(layer: Styled, rows: Ints) -> Iterator[tuple[QColor, Stroke, Bools]]:
    """Which of the rows each pen draws."""
    keys = layer.color[rows].astype(np.int64) << 8 | layer.stroke[rows]
    for key in sorted(set(keys.tolist())):
        yield QColor.fromRgba(key >> 8), Stroke(key & 255), keys == key
