"""On the canvas: the clicks that made the selected shape, and those that wait for an answer."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelstudio_lite.editing.tools.assisted import AssistedTool
from labelstudio_lite.gui.canvas.overlays import DONE, HALO
from labelstudio_lite.gui.canvas.view import View
from labelstudio_lite.gui.model.assist import Assistant
from labelstudio_lite.models.sam.prompts import Prompt

RADIUS = 5
OUTSIDE = QColor("#ff5c5c")


class Marks:
    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant

    def region(self, view: View) -> QRect:
        return view.rect_around(np.array([prompt.bounds for prompt in self._waiting() + self._made()]), RADIUS + 4)

    def paint(self, painter: QPainter, view: View) -> None:
        session = self._assistant.session
        color = session.canvas.color_of(session.desk.label)
        for prompt in self._waiting():
            left, top, right, bottom = view.to_widget(prompt.bounds.reshape(2, 2)).ravel().tolist()
            for pen in (
                QPen(QColor(0, 0, 0, 200), 4),
                QPen(color, 2, Qt.PenStyle.DotLine if prompt.box else Qt.PenStyle.SolidLine),
            ):
                painter.setPen(pen)
                if prompt.box:
                    painter.drawRect(QRectF(QPointF(left, top), QPointF(right, bottom)))
                else:
                    painter.drawEllipse(QPointF(left, top), RADIUS, RADIUS)
        for x, y, inside in (click for prompt in self._made() for click in prompt.clicks):
            x, y = view.to_widget((x, y)).tolist()
            painter.setPen(QPen(HALO, 1))
            painter.setBrush(DONE if inside else OUTSIDE)
            painter.drawEllipse(QPointF(x, y), RADIUS, RADIUS)
            painter.setPen(QPen(QColor("black"), 1.2))
            painter.drawLines([QLineF(x - 2.5, y, x + 2.5, y), *[QLineF(x, y - 2.5, x, y + 2.5)] * inside])

    def _waiting(self) -> list[Prompt]:
        image = self._assistant.session.image
        here = (each for each in self._assistant.requests if each.subject.image == image and not each.withdrawn)
        return [Prompt((each.click,) if each.click else (), each.box) for each in here]

    def _made(self) -> list[Prompt]:
        """A lone click is not shown: it would hide a small object."""
        session = self._assistant.session
        if not isinstance(session.tool, AssistedTool) or len(session.desk.selection.ids) != 1:
            return []
        prompt = self._assistant.prompt_of(session.desk.selected)
        return [prompt] if prompt and len(prompt.clicks) + bool(prompt.box) > 1 else []
