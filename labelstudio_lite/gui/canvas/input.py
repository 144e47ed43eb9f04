"""From Qt's mouse events to panning, zooming and the tool's pointer events."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from labelstudio_lite.editing.desk import Outcome, Pointer
from labelstudio_lite.geometry.arrays import Floats

if TYPE_CHECKING:
    from labelstudio_lite.gui.canvas.canvas import Canvas

ZOOM_STEP = 1.25
LEFT, MIDDLE, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.RightButton
Keys = Qt.KeyboardModifier


class Input:
    def __init__(self, canvas: Canvas) -> None:
        self._canvas = canvas
        self.position: QPointF | None = None
        """Where the pointer is, while it is over the canvas."""
        self.space_held = False
        self._grabbed: Floats | None = None
        """The point of the image that follows the pointer in a pan."""
        self._on_minimap = False
        self._pressed_at: Pointer | None = None
        """While the left button is down for the tool: where the pointer last was."""

    @property
    def point(self) -> Floats | None:
        """`position` in the image."""
        return None if self.position is None else self._canvas.view.to_image(_xy(self.position))

    def press(self, event: QMouseEvent, *, double: bool = False) -> None:
        canvas, tool = self._canvas, self._canvas.session.tool
        self.position = event.position()
        if event.button() == MIDDLE or (event.button() == LEFT and self.space_held):
            self._grabbed = self.point
        elif (
            event.button() == LEFT
            and not tool.busy
            and canvas.minimap.rect(canvas.view).contains(event.position().toPoint())
        ):
            self._on_minimap = True
            self.move(event)
        elif event.button() == LEFT:
            self._pressed_at = self._pointer(event)
            self._to_tool(tool.double_click if double else tool.press, self._pressed_at)
        elif event.button() == RIGHT and tool.busy:
            tool.back()
            canvas.session.pointer_moved.emit()
        elif event.button() == RIGHT:
            canvas.menu_requested.emit(event.globalPosition().toPoint())
        self.update_cursor()

    def move(self, event: QMouseEvent) -> None:
        canvas = self._canvas
        self.position = event.position()
        if self._grabbed is not None:
            canvas.set_view(canvas.view.placing(self._grabbed, _xy(self.position)))
        elif self._on_minimap:
            canvas.set_view(canvas.view.placing(canvas.minimap.to_image(canvas.view, self.position)))
        else:
            if not canvas.hasFocus() and not isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
                canvas.setFocus()  # the keys follow the pointer, unless somebody is typing
            at = self._pointer(event)
            self._pressed_at = at if self._pressed_at else None
            self._to_tool(canvas.session.tool.move, at)
            self.update_cursor()

    def release(self, event: QMouseEvent) -> None:
        self._grabbed, self._on_minimap = None, False
        if event.button() == LEFT and self._pressed_at:
            self._pressed_at = None
            self._to_tool(self._canvas.session.tool.release, self._pointer(event))
        self.update_cursor()

    def let_go(self) -> None:
        """End a drag where it is. A pop-up or another window is about to get the button's release."""
        at, self._pressed_at, self._grabbed, self._on_minimap = self._pressed_at, None, None, False
        if at:
            self._to_tool(self._canvas.session.tool.release, at)

    def wheel(self, event: QWheelEvent) -> None:
        canvas, session = self._canvas, self._canvas.session
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120  # some systems turn Shift+wheel sideways
        self.position = event.position()
        if event.modifiers() & Keys.ShiftModifier:
            self._to_tool(lambda _: session.tool.wheel(notches), self._pointer(event))
        elif event.angleDelta().y():
            canvas.zoom_by(ZOOM_STEP**notches)

    def leave(self) -> None:
        session = self._canvas.session
        self.position, session.tool.hover, session.just_drawn = None, None, False
        session.pointer_moved.emit()

    def update_cursor(self) -> None:
        tool, shape = self._canvas.session.tool, Qt.CursorShape
        if self._grabbed is not None or self.space_held:
            cursor = shape.OpenHandCursor if self._grabbed is None else shape.ClosedHandCursor
        elif tool.grip:
            cursor = shape.PointingHandCursor
        else:
            cursor = shape.CrossCursor if tool.draws else shape.ArrowCursor
        if self._canvas.cursor().shape() != cursor:
            self._canvas.setCursor(cursor)

    def _pointer(self, event: QMouseEvent | QWheelEvent) -> Pointer:
        (x, y), keys = self._canvas.view.to_image(_xy(event.position())).tolist(), event.modifiers()
        return Pointer(
            x, y, *(bool(keys & key) for key in (Keys.ShiftModifier, Keys.ControlModifier, Keys.AltModifier))
        )

    def _to_tool(self, handler: Callable[[Pointer], Outcome], at: Pointer) -> None:
        session, x, y = self._canvas.session, at.x, at.y
        if not session.image:
            return
        selection, reach = session.desk.selection, session.desk.reach(16)
        outcome = handler(at)
        if session.just_drawn and not session.desk.selected.within((x - reach, y - reach, x + reach, y + reach)).any():
            session.just_drawn = False
        if outcome:
            session.attempt(lambda: session.submit(outcome))
        elif session.desk.selection is not selection:
            session.state_changed.emit()
        session.pointer_moved.emit()


def _xy(point: QPointF) -> tuple[float, float]:
    return point.x(), point.y()
