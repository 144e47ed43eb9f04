"""Over the selected pair: its intersection, its enclosing shape, and a card with every measure."""

import time

import shapely
from PySide6.QtCore import QObject, QPoint, QPointF, QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QFont, QGuiApplication, QImage, QPainter, QPen, QPolygonF, QRegion

from labelstudio_lite.compare.looks import LOOKS
from labelstudio_lite.compare.measures import MEASURES
from labelstudio_lite.geometry.arrays import Geometry
from labelstudio_lite.gui.canvas.overlays import widget_path
from labelstudio_lite.gui.canvas.view import View
from labelstudio_lite.gui.compare import pairing
from labelstudio_lite.gui.compare.live import Live, Matched
from labelstudio_lite.gui.compare.pairing import Focus
from labelstudio_lite.labels import Shapes

LEADING = ("iou", "giou")
"""These follow every step of a drag. The small print follows at most every `SMALL_PRINT_SECONDS`."""
SMALL_PRINT_SECONDS = 0.1
WIDTH, PAD, TITLE, LINE, GAP = 216, 9, 38, 16, 30
_BACKGROUND, _INK, _QUIET = QColor(14, 16, 20, 228), QColor("#f2f4f7"), QColor("#a3aab5")


class PairOverlay(QObject):
    def __init__(self, live: Live) -> None:
        super().__init__(live)
        self._live, self._session = live, live.session
        self.focus: Focus | None = None
        self.values: dict[str, str] = {}
        """The measures on the card, by name."""
        self._seen: tuple[object, ...] = (None, None, None)
        self._here: Matched | None = None
        self._small_print_at, self._card = 0.0, QImage()
        self._placed: tuple[Focus, View, QRect, QRect] | None = None
        self._catch_up = QTimer(self, singleShot=True, interval=round(1000 * SMALL_PRINT_SECONDS))
        self._catch_up.timeout.connect(self._look_again)
        self._large = _font(14, bold=True)
        live.analysed.connect(self._look_again)

    def region(self, view: View) -> QRegion:
        self._follow()
        if not self.focus:
            return QRegion()
        around, card = self._place(self.focus, view)
        return QRegion(around) + card

    def paint(self, painter: QPainter, view: View) -> None:
        if not self._session.tool.preview:  # in a drag, `region` has just been asked
            self._follow()
        if not (focus := self.focus) or not (around := self._place(focus, view)[0]).intersects(_widget(view)):
            return
        color, card = QColor(LOOKS[focus.status].color), self._place(focus, view)[1]
        if focus.pairs:
            shared, fill = focus.pairs.intersection[0], QColor(color.red(), color.green(), color.blue(), 90)
            if isinstance(shared, shapely.Polygon) and not shapely.get_num_interior_rings(shared):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(fill)
                painter.drawPolygon(_polygon(shared, view))
            else:
                parts = shapely.get_parts(shared)
                painter.fillPath(widget_path(Shapes.polygons(parts[shapely.area(parts) > 0], ""), view), fill)
            if around.width() > 24:
                painter.setPen(QPen(_INK, 0, Qt.PenStyle.DashLine))
                painter.drawPolyline(_polygon(focus.pairs.enclosing[0], view))
        if self._card.isNull() or self._card.devicePixelRatio() != view.ratio:
            self._card = self._drawn_card(focus, card, view.ratio)
        painter.drawImage(card.topLeft(), self._card)
        painter.setFont(self._large)
        painter.setPen(_INK)
        for index, name in enumerate(LEADING if focus.pairs else ()):
            painter.drawText(card.topLeft() + QPoint(_left(index) + 38, TITLE + 15), self.values[name])

    def _look_again(self) -> None:
        self._seen = (None, None, None)
        self._session.canvas.update_live()

    def _follow(self) -> None:
        """Measure again if the selection, the preview or the shapes have changed."""
        desk, preview, live = self._session.desk, self._session.tool.preview, self._live
        # During a drag nothing else changes, so asking for the comparison can wait.
        here = self._here if preview and self._seen[0] else live.here()
        seen = preview, desk.selection.ids.tobytes() if len(desk.selection.ids) == 1 else b"", here and here.comparison
        if seen[0] is self._seen[0] and seen[1] == self._seen[1] and seen[2] is self._seen[2]:
            return
        self._seen, self._here, old = seen, here, self.focus
        shape = preview.after if preview else desk.selected if seen[1] else Shapes.empty()
        if not here or len(shape) != 1:
            self.focus, self.values = None, {}
        elif preview:
            partner = old.partner if old and (old.shape.id[0] == shape.id[0] or not len(preview.before)) else None
            self._show(pairing.moving(live, here, preview.layer, shape, partner), hurried=True)
        else:
            self._show(pairing.at_rest(live, here, desk.selection.layer, shape), hurried=False)

    def _show(self, focus: Focus, *, hurried: bool) -> None:
        old, self.focus, now = self.focus, focus, time.monotonic()
        alike = old and old.title == focus.title and old.partner is focus.partner
        names: tuple[str, ...] = LEADING
        if hurried and alike and now < self._small_print_at + SMALL_PRINT_SECONDS:
            self._catch_up.start()
        else:
            names, self._small_print_at, self._card = tuple(MEASURES), now, QImage()
        if focus.pairs:
            self.values |= {name: MEASURES[name].pattern.format(MEASURES[name].of(focus.pairs)[0]) for name in names}
        else:
            self.values = {}

    def _place(self, focus: Focus, view: View) -> tuple[QRect, QRect]:
        """Where the pair is, and the card: to its right if there is room, and always inside the widget."""
        if not (self._placed and self._placed[0] is focus and self._placed[1] is view):
            left, top, right, bottom = (focus.pairs.bounds if focus.pairs else focus.shape.bounds)[0].tolist()
            x, y, scale = view.x / view.ratio, view.y / view.ratio, view.scale
            pair = QRectF(left * scale + x, top * scale + y, (right - left) * scale, (bottom - top) * scale)
            around = (pair.adjusted(-2, -2, 2, 2) & QRectF(_widget(view).adjusted(-9, -9, 9, 9))).toAlignedRect()
            height = TITLE + (24 + LINE * ((len(MEASURES) - len(LEADING) + 1) // 2) + 5 if focus.pairs else 2)
            card_x = around.right() + GAP if around.right() + GAP + WIDTH < view.width else around.left() - GAP - WIDTH
            card_y = min(around.center().y() - height // 2, view.height - height - 4)
            self._placed = focus, view, around, QRect(max(4, card_x), max(4, card_y), WIDTH, height)
        return self._placed[2:]

    def _drawn_card(self, focus: Focus, rect: QRect, ratio: float) -> QImage:
        """All of the card but the leading figures."""
        image = QImage(rect.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(ratio)
        image.fill(0)
        sides = (focus.shape, focus.partner) if focus.is_truth else (focus.partner, focus.shape)
        classes = " as ".join(dict.fromkeys(side.label[0] for side in sides if side))  # as the gallery words it
        if focus.partner and focus.pairs and not focus.pairs.iou[0]:
            classes = f"{focus.shape.label[0]}; the nearest is {focus.partner.label[0]}"
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_BACKGROUND)
            painter.drawRoundedRect(QRectF(0, 0, rect.width(), rect.height()), 6, 6)
            painter.setFont(_font(12, bold=True))
            painter.setPen(QColor(LOOKS[focus.status].color))
            painter.drawText(PAD, 17, focus.title)
            painter.setFont(_font(11))
            painter.setPen(_QUIET)
            if focus.score is not None:
                painter.drawText(QRect(0, 6, WIDTH - PAD, 14), Qt.AlignmentFlag.AlignRight, f"score {focus.score:.2f}")
            painter.drawText(
                PAD, 32, painter.fontMetrics().elidedText(classes, Qt.TextElideMode.ElideMiddle, WIDTH - 2 * PAD)
            )
            for index, name in enumerate(self.values):
                baseline = TITLE + 15 + (index > 1) * 3 + LINE * (index // 2)
                painter.setPen(_QUIET)
                painter.drawText(_left(index), baseline, MEASURES[name].title)
                if name not in LEADING:
                    painter.setPen(_INK)
                    painter.drawText(_left(index) + 38, baseline, self.values[name])
        return image


def _left(index: int) -> int:
    return PAD + index % 2 * (WIDTH - PAD) // 2


def _widget(view: View) -> QRect:
    return QRect(0, 0, view.width, view.height)


def _polygon(geometry: Geometry, view: View) -> QPolygonF:
    scale, left, top = view.scale, view.x / view.ratio, view.y / view.ratio
    return QPolygonF(
        [QPointF(x * scale + left, y * scale + top) for x, y in shapely.get_coordinates(geometry).tolist()]
    )


def _font(pixels: int, *, bold: bool = False) -> QFont:
    font = QFont(QGuiApplication.font())
    font.setPixelSize(pixels)
    font.setBold(bold)
    return font
