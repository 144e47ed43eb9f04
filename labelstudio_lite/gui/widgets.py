"""Small building blocks. All of them show text as it is, never as markup."""

import html
from collections.abc import Callable, Mapping
from typing import Any, Literal

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPaintEvent, QPixmap, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from labelstudio_lite.gui import theme

Item = QWidget | QLayout | None
"""None is stretchable space."""
Index = QModelIndex | QPersistentModelIndex
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def label(text: str = "", style: Literal["", "heading", "muted", "title"] = "", *, wrap: bool = False) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setProperty("style", style)
    widget.setWordWrap(wrap)
    return widget


class Line(QWidget):
    """One line of text that takes the room there is. Changing it costs no layout, so it can follow the pointer."""

    def __init__(self, color: str = "text", align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__()
        self.text, self._color, self._align = "", color, align | Qt.AlignmentFlag.AlignVCenter
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumHeight(self.fontMetrics().height())

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.colors[self._color]))
            shown = self.fontMetrics().elidedText(self.text, Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(self.rect(), self._align, shown)


class Choice(QComboBox):
    """A drop-down of values. It never widens a panel, and the wheel scrolls the panel instead of changing it."""

    def __init__(
        self,
        options: Mapping[Any, str] | None = None,
        chosen: object = None,
        *,
        name: str = "",
        picked: Callable[[], object] = lambda: None,
    ) -> None:
        """`picked` hears only of what a person chooses."""
        super().__init__(minimumContentsLength=3, maxVisibleItems=20)
        self.setToolTip(name)
        self.setAccessibleName(name)
        self.options: dict[Any, str] = {}
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.activated.connect(lambda _: picked())
        self.offer(options or {}, chosen)

    @property
    def value(self) -> Any:
        """As it was offered: `currentData` would turn a tuple into a list."""
        return list(self.options)[self.currentIndex()] if self.options else self.currentData()

    def offer(self, options: Mapping[Any, str], value: Any = ...) -> None:
        """Without a value, the one that is chosen stays so."""
        wanted = self.value if value is ... else value
        if list(options.items()) != list(self.options.items()):
            self.options = dict(options)
            self.clear()
            for each, text in options.items():
                self.addItem(text, each)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        self.choose(wanted)

    def choose(self, value: object) -> None:
        """The first, if there is no such value."""
        self.setCurrentIndex(list(self.options).index(value) if value in self.options else max(0, self.findData(value)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def button(text: str, run: Callable[[], object], *, icon: str = "", primary: bool = False) -> QPushButton:
    widget = QPushButton(theme.icon(icon), literal(text))
    widget.setProperty("primary", primary)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the canvas
    widget.clicked.connect(lambda: run())
    return widget


def icon_button(icon: str, tip: str, run: Callable[[], object]) -> QToolButton:
    widget = QToolButton()
    action = QAction(theme.icon(icon), tip, widget)
    action.triggered.connect(lambda: run())
    widget.setDefaultAction(action)
    widget.setIconSize(QSize(18, 18))
    return widget


def menu_button(icon: str, tip: str, menu: QMenu, text: str = "") -> QToolButton:
    widget = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    widget.setIcon(theme.icon(icon))
    widget.setToolTip(tip)
    widget.setMenu(menu)
    if text:
        widget.setText(text)
        widget.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return widget


def slider(low: int, high: int, value: int, changed: Callable[[int], object]) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.valueChanged.connect(changed)
    return widget


def row(*items: Item, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def swatch(color: str) -> QIcon:
    """Without a colour it is blank, to keep text in line."""
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    if not color:
        return QIcon(pixmap)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(0, 0, 0, 60))
        painter.setBrush(QColor(color))
        painter.drawRoundedRect(4, 4, 24, 24, 6, 6)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


def literal(text: str) -> str:
    """For buttons and menus, where `&` would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    """For tooltips, which take anything that looks like HTML as HTML."""
    return f"<p style='white-space:pre'>{html.escape(text)}</p>"


def ask(parent: QWidget, text: str, *choices: str) -> str | None:
    """A modal question, for use outside the drawing loop. None means cancelled."""
    box = QMessageBox(parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setWindowTitle("Label Studio Lite")
    box.setText(text)
    buttons = [box.addButton(literal(choice), QMessageBox.ButtonRole.AcceptRole) for choice in choices]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.exec()
    chosen = next((c for c, b in zip(choices, buttons, strict=True) if b is box.clickedButton()), None)
    box.deleteLater()
    return chosen


def later(owner: QObject, run: Callable[[], object], milliseconds: int = 40) -> Callable[..., None]:
    """A slot that runs `run` once for a burst of signals, after the canvas has had its turn."""
    timer = QTimer(owner, singleShot=True, interval=milliseconds)
    timer.timeout.connect(run)
    return lambda *_: None if timer.isActive() else timer.start()


def _filled(layout: QBoxLayout, items: tuple[Item, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout
