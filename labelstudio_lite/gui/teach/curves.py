"""Plots against the time budget, cheap enough to redraw while training."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from labelstudio_lite.gui import theme
from labelstudio_lite.gui.widgets import LEFT, RIGHT
from labelstudio_lite.models.taught.reports import Score, Step

POINTS = 150
KEPT_COLOR = "#35b36b"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


class Curve(QWidget):
    def __init__(self, title: str, tip: str) -> None:
        super().__init__(toolTip=tip)
        self.title, self.figure = title, ""
        self.points: list[tuple[float, float]] = []
        """Seconds and value."""
        self.kept: tuple[float, float] | None = None
        self._budget, self._top = 1.0, 1
        self.setFixedHeight(72 + 2 * self.fontMetrics().height())

    def show_losses(self, steps: Sequence[Step], budget: float) -> None:
        """Each point is the mean over the last twentieth of all steps, since single ones are mostly noise."""
        steps = [step for step in steps[:: len(steps) // 5000 + 1] if np.isfinite(step.loss)]
        ends = np.unique(np.linspace(1, len(steps), min(POINTS, len(steps))).round().astype(int))
        starts, sums = (ends - len(steps) // 20 - 1).clip(0), np.cumsum([0, *(step.loss for step in steps)])
        means = (sums[ends] - sums[starts]) / (ends - starts)
        self.points = [(steps[end - 1].seconds, mean) for end, mean in zip(ends, means.tolist(), strict=True)]
        self.figure = f"{means[-1]:.2f}" if steps else ""
        # The first steps are far above the rest, which they would flatten.
        self._budget, self._top = budget, max(1, int(np.ceil(np.quantile(means, 0.95)))) if steps else 1
        self.update()

    def show_scores(self, scores: Sequence[Score], budget: float) -> None:
        self.points, self._budget = [(score.seconds, score.ap50) for score in scores], budget
        self.kept = next(((score.seconds, score.ap50) for score in reversed(scores) if score.kept), None)
        self.figure = f"{self.kept[1]:.2f} kept" if self.kept else ""
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colors, metrics = {name: QColor(color) for name, color in theme.colors.items()}, self.fontMetrics()
        text, margin = metrics.height(), metrics.horizontalAdvance("00") + 5
        heading = QRectF(0, 0, self.width(), text)
        frame = QRectF(margin, text + 6, self.width() - margin - 1, self.height() - 2 * text - 6)
        inner = frame.adjusted(5, 5, -5, -5)

        def place(seconds: float, value: float) -> QPointF:
            across, up = min(1, seconds / self._budget), value / self._top
            return QPointF(inner.left() + across * inner.width(), inner.bottom() - up * inner.height())

        with QPainter(self) as painter:
            painter.setPen(colors["text"])
            painter.drawText(heading, LEFT, self.title)
            painter.drawText(heading, RIGHT, self.figure)
            painter.setPen(colors["line"])
            painter.setBrush(colors["base"])
            painter.drawRect(frame)
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            painter.setPen(colors["muted"])
            for value in (0, self._top):
                painter.drawText(QRectF(0, place(0, value).y() - text / 2, margin - 5, text), RIGHT, str(value))
            for side, seconds in ((LEFT, 0), (RIGHT, self._budget)):
                painter.drawText(QRectF(frame.left(), frame.bottom() + 1, frame.width(), text), side, clock(seconds))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.kept:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(KEPT_COLOR))
                painter.drawEllipse(QPointF(self.width() - metrics.horizontalAdvance(self.figure) - 9, text / 2), 4, 4)
            painter.setClipRect(frame)
            painter.setPen(QPen(colors["accent"], 1.6))
            painter.drawPolyline([place(*point) for point in self.points])
            if self.kept:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.drawEllipse(place(*self.kept), 4, 4)
