"""What is drawn afresh on every frame: hover, selection, handles, the tool's preview, crosshair and minimap."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QRegion

from labelstudio_lite.editing.handles import STALK
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui import theme
from labelstudio_lite.gui.canvas import names
from labelstudio_lite.gui.canvas.paths import lines_path, path_of
from labelstudio_lite.gui.canvas.styles import WHITE
from labelstudio_lite.gui.canvas.view import View
from labelstudio_lite.labels import Kind, Shapes

if TYPE_CHECKING:
    from labelstudio_lite.gui.canvas.canvas import Canvas

LIVE_MOST = 200
"""A larger selection is drawn into the tiles instead."""
HALO = QColor(0, 0, 0, 130)
DONE = QColor("#3ddc84")
TAG_WIDTH = 260


class Overlay(Protocol):
    """Both work in the widget's pixels."""

    def region(self, view: View) -> QRegion | QRect:
        """All that `paint` would touch now. Only that, and what it touched last, is repainted."""

    def paint(self, painter: QPainter, view: View) -> None: ...


def widget_path(shapes: Shapes, view: View) -> QPainterPath:
    return path_of(shapes, view.scale, view.to_widget((0, 0)), for_fill=len(shapes) <= LIVE_MOST)


def stroke(painter: QPainter, path: QPainterPath, color: QColor, width: float = 1.6) -> None:
    """With a dark edge, so that it shows on any ground. Many lines are drawn thin, which is far quicker."""
    if path.elementCount() > 1200:
        painter.strokePath(path, QPen(color, 0))
        return
    painter.strokePath(path, QPen(HALO, width + 1.6, j=Qt.PenJoinStyle.RoundJoin))
    painter.strokePath(path, QPen(color, width, j=Qt.PenJoinStyle.RoundJoin))


class ToolOverlay:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas

    def region(self, view: View) -> QRegion:
        tool = self._canvas.session.tool
        region = QRegion(view.rect_around(self._marked(view).bounds, STALK + 12))
        if tool.guide is not None:
            region += view.rect_around(tool.guide, 8)
        if tool.hover:
            rect = view.rect_around(tool.hover.shape.bounds, 4)
            region += rect
            region += QRect(
                rect.center().x() - TAG_WIDTH // 2, rect.top() - names.HEIGHT - 4, TAG_WIDTH, names.HEIGHT + 8
            )
        return region

    def paint(self, painter: QPainter, view: View) -> None:
        session = self._canvas.session
        tool, white = session.tool, QColor("white")
        for left, top, right, bottom in session.desk.done_areas:
            painter.setPen(QPen(DONE, 1.5))
            rect = QRectF(_point(view, (left, top)), _point(view, (right, bottom)))
            painter.drawRect(rect)
            self._tag(painter, view, "done", DONE.rgba(), QPointF(rect.left() + 22, rect.top() + names.HEIGHT + 4))
        if tool.hover:
            shape, path = tool.hover.shape, widget_path(tool.hover.shape, view)
            painter.fillPath(path, QColor(255, 255, 255, 36))
            stroke(painter, path, self._canvas.color_of(shape.label[0]).lighter(125))
            left, top, right, _ = shape.bounds[0]
            self._tag(painter, view, names.describe(shape, 0), WHITE, _point(view, ((left + right) / 2, top)))
        if len(marked := self._marked(view)):
            path, color = widget_path(marked, view), self._canvas.color_of(marked.label[0])
            if 1 < len(marked) <= LIVE_MOST:
                painter.fillPath(path, QColor(255, 255, 255, 50))
            stroke(painter, path, color if tool.preview and not len(tool.preview.before) else white)
            if len(marked) == 1 and marked.kind[0] == Kind.ROTATED:
                self._heading(painter, view.to_widget(marked.corners[0]), color)
        if tool.guide is not None:
            color = self._canvas.color_of(session.desk.label) if tool.draws else white
            stroke(painter, lines_path(view.to_widget(tool.guide)[None]), color, 1.3)
            if tool.draws:
                self._grips(painter, view.to_widget(tool.guide[:1]), 4, color)
        self._handles(painter, view)

    def _marked(self, view: View) -> Shapes:
        session = self._canvas.session
        if session.tool.preview:
            shapes = session.tool.preview.after
        else:
            shapes = session.desk.selected if len(session.desk.selection.ids) <= LIVE_MOST else Shapes.empty()
        return shapes if len(shapes) < 2 else shapes[shapes.within(view.visible)]

    def _handles(self, painter: QPainter, view: View) -> None:
        if not (handles := self._canvas.session.tool.handles()):
            return
        color = self._canvas.color_of(handles.shape.label[0])
        if handles.stalk is not None:
            stalk = view.to_widget(handles.stalk)
            stroke(painter, lines_path(stalk[None]), QColor("white"), 1)
            self._grips(painter, stalk[1:], 4.5, QColor("white"))
        points = view.to_widget(handles.points)
        if not handles.sides and len(points):  # of vertices that crowd together, show one
            points = points[np.sort(np.unique(points // 9 @ (1, 1e6), return_index=True)[1])]
        self._grips(
            painter, points[((points > -5) & (points < (view.width + 5, view.height + 5))).all(axis=1)], 3.2, color
        )

    def _grips(self, painter: QPainter, points: Floats, radius: float, color: QColor) -> None:
        painter.setPen(QPen(QColor(0, 0, 0, 210), 1))
        painter.setBrush(color)
        for x, y in points.tolist():
            painter.drawEllipse(QPointF(x, y), radius, radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _heading(self, painter: QPainter, corners: Floats, color: QColor) -> None:
        """The front edge in the class's colour, and an arrowhead ahead of it."""
        nose, along = corners[1:3].mean(axis=0), corners[1] - corners[0]
        along = along / max(np.hypot(*along), 1e-9)
        across = np.array([-along[1], along[0]])
        stroke(painter, lines_path(corners[None, 1:3]), color)
        stroke(
            painter, lines_path((nose + np.outer((9, 14, 9), along) + np.outer((4, 0, -4), across))[None]), color, 1.3
        )

    def _tag(self, painter: QPainter, view: View, text: str, color: int, above: QPointF) -> None:
        image = names.tag(text, color, view.ratio, TAG_WIDTH - 8)
        width = image.width() / view.ratio
        painter.drawImage(
            QRectF(round(above.x() - width / 2), round(above.y()) - names.HEIGHT - 3, width, names.HEIGHT), image
        )


class Crosshair:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas

    def region(self, view: View) -> QRegion:
        if not (at := self._place()):
            return QRegion()
        return QRegion(int(at.x()) - 2, 0, 5, view.height) + QRegion(0, int(at.y()) - 2, view.width, 5)

    def paint(self, painter: QPainter, view: View) -> None:
        if at := self._place():
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            for shift, color in ((1, QColor(0, 0, 0, 70)), (0, QColor(255, 255, 255, 130))):
                x, y = at.x() + shift / view.ratio, at.y() + shift / view.ratio
                painter.setPen(QPen(color, 0))
                painter.drawLines([QLineF(x, 0, x, view.height), QLineF(0, y, view.width, y)])

    def _place(self) -> QPointF | None:
        canvas = self._canvas
        return canvas.input.position if canvas.scene.look.crosshair and canvas.session.tool.draws else None


class Minimap:
    """Shown while part of the picture is out of view. A click or drag on it moves the view."""

    SIDE, MARGIN = 150, 10

    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas

    def rect(self, view: View) -> QRect:
        scene = self._canvas.scene
        if not (scene.look.minimap and scene.picture) or view.zoom < 1.25 * view.fit_zoom(scene.size):
            return QRect()
        width, height = (max(2, round(side * self.SIDE / max(scene.size))) for side in scene.size)
        return QRect(view.width - width - self.MARGIN, view.height - height - self.MARGIN, width, height)

    def to_image(self, view: View, at: QPointF) -> Floats:
        rect = self.rect(view)
        return np.array([at.x() - rect.left(), at.y() - rect.top()]) * max(self._canvas.scene.size) / self.SIDE

    def region(self, view: View) -> QRegion:
        return QRegion()  # it changes only with the view, which repaints everything

    def paint(self, painter: QPainter, view: View) -> None:
        rect, picture = self.rect(view), self._canvas.scene.picture
        if rect.isEmpty() or not picture:
            return
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.fillRect(rect.adjusted(-2, -2, 2, 2), QColor(theme.colors["window"]))
        painter.drawImage(rect, picture.level(self.SIDE * view.ratio / max(picture.size))[1])
        left, top, right, bottom = view.visible * self.SIDE / max(picture.size)
        shown = QRectF(QPointF(left, top), QPointF(right, bottom)).translated(rect.topLeft()) & QRectF(rect)
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.drawRect(shown)


def _point(view: View, point: tuple[float, float]) -> QPointF:
    return QPointF(*view.to_widget(point).tolist())
