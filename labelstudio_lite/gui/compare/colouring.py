"""Matches, false positives and misses, in colour and line style."""

from functools import cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPen

from labelstudio_lite.compare.comparison import Status
from labelstudio_lite.compare.looks import FOUND_TRUTH, LOOKS, Look
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.gui.canvas.styles import DASHES, HIDDEN, Stroke, Styled, argb
from labelstudio_lite.gui.compare.live import Live, Matched

_FAINT = 0x70FFFFFF  # truth that was found needs no attention


class Stylist:
    def __init__(self, live: Live) -> None:
        self._live = live
        self._last: dict[int, tuple[Matched, Styled]] = {}

    def __call__(self, layer: int, styled: Styled) -> Styled:
        choice, shapes = self._live.choice, styled.shapes
        if layer not in (choice.truth, choice.run) or not len(shapes) or not (here := self._live.here()):
            return styled
        last = self._last.get(layer)
        if not (last and last[0] is here and last[1].shapes is shapes):
            truth = layer == choice.truth
            ids = (here.comparison.truth if truth else here.comparison.predictions).shapes.id
            status = here.outcome.truth_status if truth else here.outcome.prediction_status
            if len(ids) != len(shapes):
                status = status[ids.searchsorted(shapes.id)]
            color, stroke = _palette(truth)
            self._last[layer] = last = here, Styled(shapes, color[status], stroke[status])
        return last[1]


def pen(look: Look, width: float) -> QPen:
    result = QPen(QColor(look.color), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
    if dashes := DASHES[Stroke[look.line.upper()]]:
        result.setDashPattern([dashes[0] / 2 - 0.4, dashes[1] / 2 + 0.4])  # in widths, less the round caps
    return result


@cache
def _palette(truth: bool) -> tuple[Ints, Ints]:
    color, stroke = np.full(len(Status), HIDDEN, np.int64), np.zeros(len(Status), np.int64)
    for status, look in LOOKS.items():
        color[status], stroke[status] = argb(look.color), Stroke[look.line.upper()]
    if truth:
        color[Status.MATCH] = argb(FOUND_TRUTH.color) & _FAINT
    return color, stroke
