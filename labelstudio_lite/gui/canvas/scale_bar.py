"""A bar of a round length of ground, in the canvas's lower left corner."""

import math

from PySide6.QtCore import QLineF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from labelstudio_lite.gui.canvas.view import View
from labelstudio_lite.gui.ground import GroundWatch

LONGEST = 140
_MARGIN, _PAD = 10, 8
_PLATE = QColor(0, 0, 0, 150)


class ScaleBar:
    def __init__(self, watch: GroundWatch) -> None:
        self._watch = watch
        self._known: tuple[object, object, tuple[str, float] | None] = (None, None, None)

    def region(self, view: View) -> QRect:
        """It changes only with the view or the image, when the whole canvas is painted anyway."""
        return QRect()

    def bar(self, view: View) -> tuple[str, float] | None:
        """Its text and its length on screen, true from left to right in the middle of the view."""
        ground = self._watch.ground
        if self._known[0] is not view or self._known[1] is not ground:
            middle = view.centre.clip(0, ground.place.size if ground.place else None)
            step = ground.surface.steps(*middle)[0] / view.scale if ground.surface else 0
            self._known = view, ground, self._round(step) if step > 0 else None
        return self._known[2]

    def paint(self, painter: QPainter, view: View) -> None:
        if not (bar := self.bar(view)):
            return
        text, length = bar
        height = painter.fontMetrics().height() + 12
        plate = QRectF(_MARGIN, view.height - _MARGIN - height, round(length) + 2 * _PAD, height)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_PLATE)
        painter.drawRoundedRect(plate, 4, 4)
        painter.setPen(QPen(Qt.GlobalColor.white, 1))
        painter.drawText(plate.adjusted(0, 2, 0, 0), Qt.AlignmentFlag.AlignHCenter, text)
        left, y = _MARGIN + _PAD + 0.5, plate.bottom() - 6.5
        right = left + round(length)
        painter.drawLines([QLineF(left, y, right, y), QLineF(left, y, left, y - 4), QLineF(right, y, right, y - 4)])

    def _round(self, step: float) -> tuple[str, float]:
        """`step` is the metres to a pixel of the widget."""
        power = 10.0 ** math.floor(math.log10(step * LONGEST))
        metres = power * max((digit for digit in (2, 5) if digit * power <= step * LONGEST), default=1)
        unit, size = ("km", 1000) if metres >= 1000 else ("m", 1) if metres >= 1 else ("cm", 0.01)
        return f"{self._watch.about}{metres / size:g} {unit}", metres / step
