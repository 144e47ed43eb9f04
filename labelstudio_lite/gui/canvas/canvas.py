"""The widget."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QRegion,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui.canvas import names, styles
from labelstudio_lite.gui.canvas.feed import Feed
from labelstudio_lite.gui.canvas.input import Input
from labelstudio_lite.gui.canvas.overlays import LIVE_MOST, Crosshair, Minimap, Overlay, ToolOverlay
from labelstudio_lite.gui.canvas.scene import PAD, Scene
from labelstudio_lite.gui.canvas.styles import Look, Styled
from labelstudio_lite.gui.canvas.tiles import Tiles
from labelstudio_lite.gui.canvas.view import MAX_ZOOM, View
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels.colors import PALETTE

SLICE_SECONDS = 0.008
"""Tiles are drawn in slices this long, between which input is handled."""


class Canvas(QWidget):
    view_changed = Signal()
    painted = Signal()
    menu_requested = Signal(QPoint)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, session.canvas = session, self
        self.view, self.scene = View(), Scene()
        self.tiles, self.input, self.minimap = Tiles(self.scene), Input(self), Minimap(self)
        self.overlays: list[Overlay] = [Crosshair(self), ToolOverlay(self), self.minimap]
        self.stylist: Callable[[int, Styled], Styled] | None = None
        """Can give a layer's shapes other colours and strokes. Call `restyle` when its answer changes."""
        self.fitted, self.peeking = True, False
        self._defaults: dict[int, tuple[object, Styled]] = {}
        self._live = QRegion()
        self._marked: tuple[object, ...] = ()
        self._work = QTimer(self, singleShot=True, interval=0)
        self._work.timeout.connect(self._draw_tiles)
        self.feed = Feed(self)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(320, 240)
        session.image_changed.connect(self._show_image)
        session.shown_changed.connect(self.restyle)
        session.state_changed.connect(self.update_live)
        session.state_changed.connect(self.input.update_cursor)
        session.pointer_moved.connect(self.update_live)

    def set_view(self, view: View, *, fitted: bool = False) -> None:
        self.view, self.fitted = view.keeping(self.scene.size), fitted
        self.session.desk.scale = self.view.scale
        self.update()
        self.view_changed.emit()

    def fit(self) -> None:
        size = self.scene.size
        self.set_view(self.view.placing(np.divide(size, 2), zoom=self.view.fit_zoom(size)), fitted=True)

    def zoom_by(self, factor: float) -> None:
        """About the pointer, or the middle if the pointer is elsewhere."""
        view, point = self.view, self.input.point
        point = view.centre if point is None else point
        zoom = np.clip(view.zoom * factor, min(view.fit_zoom(self.scene.size) / 4, 1), MAX_ZOOM)
        self.set_view(view.placing(point, view.to_widget(point), zoom))

    def zoom_to(self, bounds: Floats) -> None:
        """Show one object large, with some of its surroundings."""
        view, extent = self.view, np.maximum(bounds[2:] - bounds[:2], 1)
        zoom = np.clip(0.3 * view.fit_zoom((extent[0], extent[1])), view.fit_zoom(self.scene.size), None)
        zoom = min(zoom, max(5 * view.ratio, view.fit_zoom(self.scene.size)))
        steady = 0.7 < zoom / view.zoom < 1.4  # objects of one kind are easier to judge at one zoom
        self.set_view(view.placing((bounds[:2] + bounds[2:]) / 2, zoom=view.zoom if steady else zoom))

    def bring_into_view(self, bounds: Floats) -> None:
        """Move only if none of the (N, 4) bounds can be seen."""
        left, top, right, bottom = self.view.visible
        seen = (bounds[:, 0] < right) & (bounds[:, 2] > left) & (bounds[:, 1] < bottom) & (bounds[:, 3] > top)
        if len(bounds) and not seen.any():
            self.set_view(self.view.placing((bounds[0, :2] + bounds[0, 2:]) / 2))

    def set_look(self, look: Look) -> None:
        self.scene.look = look
        self.restyle()
        self.redraw()

    def peek(self, on: bool = True) -> None:
        """Hide all shapes, until the key is let go."""
        if on != self.peeking:
            self.peeking = on
            self.tiles.clear()
            self.restyle()
            self.update()

    def redraw(self) -> None:
        self.tiles.outdate_all()
        self.update()

    def color_of(self, name: str) -> QColor:
        return QColor(next((c.color for c in self.session.project.classes if c.name == name), PALETTE[0]))

    def restyle(self) -> None:
        """Draw again just those shapes that look different now."""
        scene, ratio = self.scene, self.view.ratio
        old, self._marked = scene.layers, self._marks()
        scene.layers = {} if self.peeking else {id: self._styled(id) for id in self.session.desk.shown}
        changed = [styles.differences(old.get(id), scene.layers.get(id)) for id in old.keys() | scene.layers.keys()]
        if not len(bounds := np.concatenate([np.empty((0, 4)), *changed])):
            self.update_live()
            return
        fullest = max(scene.layers.values(), key=lambda layer: len(layer.shapes), default=None)
        if fullest and not 0.5 < fullest.typical_size / min(scene.typical_size, 1e9) < 2:
            scene.typical_size = fullest.typical_size
            self.redraw()
        named = scene.look.names and names.may_change(list(scene.layers.values()), bounds, self.view.scale)
        margin = (names.MAX_WIDTH, names.HEIGHT + 3) if named else (PAD, PAD)
        self.tiles.outdate(bounds, (margin[0] * ratio, margin[1] * ratio))
        self.update(self.view.rect_around(bounds, max(margin)))
        self.update_live()

    def update_live(self) -> None:
        """Repaint what the overlays cover now, and what they covered."""
        if self._marks() != self._marked:
            self.restyle()
            return
        region = QRegion()
        for overlay in self.overlays:
            region += overlay.region(self.view)
        self.update(region + self._live)
        self._live = region

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.view.ratio != self.devicePixelRatioF():
            self._follow_widget()
        self.feed.before_frame()
        view, exposed = self.view, QRectF(event.rect())
        device = QRectF(exposed.topLeft() * view.ratio, exposed.size() * view.ratio).toAlignedRect()
        with QPainter(self) as painter:
            painter.save()
            painter.scale(1 / view.ratio, 1 / view.ratio)
            painter.translate(view.x, view.y)
            self.tiles.paint(painter, view, device.translated(-view.x, -view.y))
            painter.restore()
            if self.feed.message:
                self._paint_message(painter, self.feed.message)
            for overlay in () if self.peeking else self.overlays:
                painter.save()
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                overlay.paint(painter, view)
                painter.restore()
                if event.rect() == self.rect():  # the view may have moved under the overlays
                    self._live += overlay.region(view)
        self._work.start(1)
        self.painted.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow_widget()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.input.press(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.input.press(event, double=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.input.move(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.input.release(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.input.wheel(event)

    def leaveEvent(self, event: QEvent) -> None:
        self.input.leave()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._hold(space=True)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._hold(space=self.input.space_held and event.key() != Qt.Key.Key_Space)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.input.let_go()
        self._hold(space=False)

    def _paint_message(self, painter: QPainter, text: str) -> None:
        """Over shapes, it keeps to the top edge."""
        room, crowded = self.rect().adjusted(40, 16, -40, -16), any(map(len, self.session.desk.shown.values()))
        place = Qt.AlignmentFlag.AlignTop if crowded else Qt.AlignmentFlag.AlignVCenter
        flags = Qt.AlignmentFlag.AlignHCenter | place | Qt.TextFlag.TextWordWrap
        painter.fillRect(painter.boundingRect(room, flags, text).adjusted(-10, -6, 10, 6), QColor("#33373e"))
        painter.setPen(QColor("#d5d9df"))
        painter.drawText(room, flags, text)

    def _hold(self, *, space: bool) -> None:
        self.input.space_held = space
        self.input.update_cursor()
        self.peek(False)

    def _marks(self) -> tuple[object, ...]:
        """What of the tool's state shows in the tiles: shapes that are being dragged, and a large selection."""
        preview, selection = self.session.tool.preview, self.session.desk.selection
        return (preview and len(preview.before) > 0) or False, selection if len(selection.ids) > LIVE_MOST else None

    def _styled(self, id: int) -> Styled:
        session, look = self.session, self.scene.look
        shapes, key = session.desk.shown[id], (session.project.classes, look.by_instance)
        made_for, styled = self._defaults.get(id, (None, None))
        if not (styled and made_for == key and styled.suits(shapes)):
            role = "labels" if id == session.desk.target else session.project.layers[id].role
            styled = styles.default_style(shapes, role, session.project.classes, look)
        elif styled.shapes is not shapes:
            styled = replace(styled, shapes=shapes)
        self._defaults[id] = key, styled
        if self.stylist:
            styled = self.stylist(id, styled)
        preview, selection = session.tool.preview, session.desk.selection
        if preview and preview.layer == id and len(preview.before):
            return styled.recoloured(preview.before.id, styles.HIDDEN)
        if selection.layer == id and len(selection.ids) > LIVE_MOST:
            return styled.recoloured(selection.ids, styles.WHITE)
        return styled

    def _show_image(self) -> None:
        """The view stays where the next picture is of the same size, as the frames of a flight are."""
        same_size = self.scene.size == self.session.desk.size
        self.scene.size, self.scene.layers, self.scene.typical_size = self.session.desk.size, {}, np.inf
        self.tiles.clear()
        if self.fitted or not same_size:
            self.fit()
        self.feed.show_image()
        self.update()

    def _follow_widget(self) -> None:
        old, self.scene.ratio = self.view, self.devicePixelRatioF()
        self.view = replace(old, width=self.width(), height=self.height(), ratio=self.scene.ratio)
        if old.ratio != self.view.ratio:
            self.tiles.clear()
        if self.fitted:
            self.fit()
        else:
            self.set_view(self.view)

    def _draw_tiles(self) -> None:
        changed, more = self.tiles.work(self.view, SLICE_SECONDS)
        if changed:
            self.update()
        elif more:
            self._work.start(4)
