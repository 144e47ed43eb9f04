"""Counts and rates for the image and the dataset, which is also the canvas's legend."""

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from labelstudio_lite.compare.comparison import Counts, Status
from labelstudio_lite.compare.looks import LOOKS
from labelstudio_lite.gui import theme
from labelstudio_lite.gui.compare.colouring import pen

_HEADS = ("Match", "False", "Miss", "Prec.", "Recall", "F1")
_KEYED = (Status.MATCH, Status.FALSE_POSITIVE, Status.MISS)
_KEY_HEIGHT = 11


class Tally(QWidget):
    """Painted by hand, so that a slider step costs no layout."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, Counts | None] = {}
        self.setFixedHeight(3 * (self.fontMetrics().height() + 2) + _KEY_HEIGHT)
        self.setToolTip(
            "Matches, false positives and misses, each under its line on the canvas; precision, recall and F1."
        )

    def show_counts(self, image: Counts | None, dataset: Counts | None) -> None:
        self.rows = {"Image": image, "All": dataset}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line, first = self.fontMetrics().height() + 2, self.fontMetrics().horizontalAdvance("Image")
        width, right = (self.width() - first) / len(_HEADS), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for column, status in enumerate(_KEYED):
                key = QRectF(first + (column + 1) * width - 34, 0, 34, _KEY_HEIGHT - 1)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor("#30343b"))
                painter.drawRoundedRect(key, 3, 3)
                painter.setPen(pen(LOOKS[status], 2))
                painter.drawLine(QLineF(key.left() + 5, key.center().y(), key.right() - 4, key.center().y()))
            rows = [("", _HEADS), *((name, _texts(counts)) for name, counts in self.rows.items())]
            for index, (name, texts) in enumerate(rows):
                top = _KEY_HEIGHT + index * line
                painter.setPen(QColor(theme.colors["muted"]))
                painter.drawText(QRectF(0, top, first + 2, line), Qt.AlignmentFlag.AlignVCenter, name)
                painter.setPen(QColor(theme.colors["text" if index else "muted"]))
                for column, text in enumerate(texts):
                    painter.drawText(QRectF(first + column * width, top, width, line), right, text)


def _texts(counts: Counts | None) -> tuple[str, ...]:
    if counts is None:
        return ("–",) * len(_HEADS)
    whole = (f"{count // 1000}k" if count >= 100_000 else str(count) for count in vars(counts).values())
    return (*whole, *(f"{rate:.3f}" for rate in (counts.precision, counts.recall, counts.f1)))
