"""Class names above the shapes that have room for them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QGuiApplication, QImage, QPainter

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui.canvas.styles import HIDDEN, Styled
from labelstudio_lite.labels import Flag, Shapes
from labelstudio_lite.labels.shapes import REGION

# In the widget's pixels.
HEIGHT, MAX_WIDTH = 15, 120
LEAST_SHAPE, OVERHANG = 44, 12
MOST_NEAR = 400
"""Where more large shapes than this crowd one tile, none has room."""


def describe(shapes: Shapes, row: int) -> str:
    text, score, flags = shapes.label[row], shapes.score[row], Flag(int(shapes.flags[row]))
    marks = [str(flag.name).lower() for flag in flags & (Flag.DIFFICULT | REGION)]
    return " · ".join([text if np.isnan(score) else f"{text} {score:.2f}", *marks])


@lru_cache(maxsize=1024)
def tag(text: str, color: int, ratio: float, max_width: int = MAX_WIDTH) -> QImage:
    """In device pixels."""
    font = QFont(QGuiApplication.font())
    font.setPixelSize(round(11 * ratio))
    metrics = QFontMetricsF(font)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, (max_width - 8) * ratio)
    width = round(metrics.horizontalAdvance(text) + 7 * ratio)
    image = QImage(width, round(HEIGHT * ratio), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(14, 16, 20, 190))
        painter.drawRoundedRect(QRectF(image.rect()), 3 * ratio, 3 * ratio)
        painter.setFont(font)
        ink = QColor.fromRgba(color)
        painter.setPen(ink if ink.lightness() > 110 else ink.lighter(170))
        painter.drawText(image.rect(), Qt.AlignmentFlag.AlignCenter, text)
    return image


def may_change(layers: Sequence[Styled], bounds: Floats, scale: float) -> bool:
    """Whether any shape among or near these (N, 4) bounds is large enough for a name."""
    reach = np.array([MAX_WIDTH, 2 * HEIGHT]) / scale
    area = np.r_[bounds[:, :2].min(axis=0) - reach, bounds[:, 2:].max(axis=0) + reach]
    least = LEAST_SHAPE / scale
    if (bounds[:, 2:] - bounds[:, :2]).max() >= least:
        return True
    return any((layer.shapes.within(area) & (layer.shapes.extent >= least)).any() for layer in layers)


def paint_names(painter: QPainter, layers: Sequence[Styled], area: Floats, zoom: float, ratio: float) -> None:
    """A name has room if it is about as narrow as its shape and covers no other, except one that surrounds its own.

    That depends only on a shape's neighbours, so separate tiles agree.
    """
    overhang, height = OVERHANG * ratio / zoom, (HEIGHT + 2) * ratio / zoom
    for level, layer in enumerate(layers):
        if not (large := layer.shapes.extent >= LEAST_SHAPE * ratio / zoom).any():
            continue
        rows = np.flatnonzero(large & layer.shapes.within(area + (-overhang, 0, overhang, height)))
        bounds = layer.shapes.bounds[rows] * zoom
        large = (bounds[:, 1] >= area[1] * zoom) & (layer.color[rows] != HIDDEN)
        if not 0 < large.sum() <= MOST_NEAR:
            continue
        rows, bounds = rows[large], bounds[large]
        around = (
            bounds[:, 0].min() / zoom - overhang,
            area[1] - height,
            bounds[:, 2].max() / zoom + overhang,
            area[3] + height,
        )
        near = [other.shapes.bounds[other.shapes.within(around)] * zoom for other in layers]
        for higher in near[level + 1 :]:
            higher[:, 1] -= 2  # where two layers mark one object, only the upper one's name has room
        others = np.concatenate(near)
        middle, bottom = (bounds[:, 0] + bounds[:, 2]) / 2, bounds[:, 1] - 1
        top = bottom - HEIGHT * ratio
        # For each shape, how far it is from the middle of its name to the nearest shape in the name's way.
        name, other = np.nonzero((others[:, 1] < bottom[:, None]) & (others[:, 3] > top[:, None]))
        in_way = (others[other, 1] > top[name]) | (others[other, 3] < bounds[name, 3])
        name, other = name[in_way], other[in_way]
        room = bounds[:, 2] - bounds[:, 0] + 2 * OVERHANG * ratio
        np.minimum.at(room, name, 2 * np.maximum(others[other, 0] - middle[name], middle[name] - others[other, 2]))
        for index in np.flatnonzero(room > 16 * ratio):
            image = tag(describe(layer.shapes, rows[index]), int(layer.color[rows[index]]), ratio)
            if image.width() <= room[index]:
                painter.drawImage(round(middle[index] - image.width() / 2), round(top[index]), image)
