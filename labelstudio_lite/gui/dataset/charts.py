"""Small bar charts that follow the theme."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.widgets import LEFT, RIGHT
from labelstudio_lite.wording import counted


class ClassBars(QWidget):
    """A row for each class: its name, a bar in its colour, its count, and its area if known."""

    def __init__(self, color_of: Callable[[str], QColor]) -> None:
        super().__init__()
        self.counts: dict[str, int] = {}
        self.areas: dict[str, str] = {}
        self._color_of = color_of

    def show_counts(self, counts: dict[str, int]) -> None:
        self.counts = dict(sorted(counts.items(), key=lambda item: -item[1]))
        self.setFixedHeight(len(counts) * (self.fontMetrics().height() + 4))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, most = self.fontMetrics(), max(self.counts.values(), default=1)
        step, figures = metrics.height() + 4, metrics.horizontalAdvance(f"{most:,}") + 8
        areas = max((metrics.horizontalAdvance(text) + 12 for text in self.areas.values()), default=0)
        names = min(self.width() * 2 // 5, max(map(metrics.horizontalAdvance, self.counts), default=0) + 10)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, (name, count) in enumerate(self.counts.items()):
                line = QRectF(0, index * step, self.width(), step)
                painter.setPen(QColor(theme.colors["text"]))
                painter.drawText(line, LEFT, metrics.elidedText(name, Qt.TextElideMode.ElideRight, names - 8))
                painter.drawText(line.adjusted(0, 0, -areas, 0), RIGHT, f"{count:,}")
                painter.setPen(QColor(theme.colors["muted"]))
                painter.drawText(line, RIGHT, self.areas.get(name, ""))
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(self._color_of(name))
                length = max(2, (self.width() - names - figures - areas) * count / most)
                painter.drawRoundedRect(QRectF(names, line.center().y() - 4, length, 8), 2, 2)


class Histogram(QWidget):
    """Columns above an axis. `ticks` names the left edge of each, and pointing at one tells its count."""

    def __init__(self, ticks: list[str]) -> None:
        super().__init__()
        self.counts: dict[str, int] = {}
        self._ticks = ticks
        self.setFixedHeight(52 + 2 * self.fontMetrics().height())

    def show_counts(self, counts: dict[str, int]) -> None:
        self.counts = counts
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.counts:
            name, count = list(self.counts.items())[event.x() * len(self.counts) // (self.width() + 1)]
            QToolTip.showText(event.globalPos(), widgets.tooltip(f"{name}: {counted(count, 'object')}"), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        text, most = self.fontMetrics().height(), max(self.counts.values(), default=1)
        step, floor = self.width() / len(self._ticks), self.height() - text - 2
        with QPainter(self) as painter:
            font = painter.font()
            font.setPointSizeF(font.pointSizeF() * 0.85)
            painter.setFont(font)
            painter.setPen(QColor(theme.colors["muted"]))
            painter.fillRect(QRectF(0, floor, self.width(), 1), QColor(theme.colors["line"]))
            highest = next((index for index, count in enumerate(self.counts.values()) if count == most), 0)
            fits = painter.fontMetrics().horizontalAdvance(f"{most:,}") <= step
            for index, (tick, count) in enumerate(zip(self._ticks, self.counts.values(), strict=False)):
                height = count and max(1, (floor - text) * count / most)
                painter.fillRect(QRectF(index * step, floor - height, step - 2, height), QColor(theme.colors["accent"]))
                painter.drawText(QRectF(index * step, floor + 2, 2 * step, text), LEFT, tick)
                if count and (fits or index == highest):
                    width = max(step, painter.fontMetrics().horizontalAdvance(f"{count:,}"))
                    left = min(max(0, (index + 0.5) * step - 1 - width / 2), self.width() - width)
                    above = QRectF(left, floor - height - text, width, text)
                    painter.drawText(above, Qt.AlignmentFlag.AlignCenter, f"{count:,}")
