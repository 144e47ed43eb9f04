"""Choosing from a list: by typing, for commands, classes and recent projects; or in a dialog."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFrame,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from labelstudio_lite.gui import theme, widgets


@dataclass(frozen=True)
class Entry:
    text: str
    run: Callable[[], object]
    key: str = ""
    icon: QIcon = field(default_factory=QIcon)


class Picker(QFrame):
    """A pop-up that Esc or a click elsewhere closes. `other` makes an entry of text that names none."""

    def __init__(
        self, window: QWidget, prompt: str, entries: Sequence[Entry], other: Callable[[str], Entry] | None = None
    ) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setObjectName("popup")
        self._entries, self._other = entries, other
        self._shown: list[Entry] = []
        self.field, self.list = QLineEdit(placeholderText=prompt), QTreeWidget(columnCount=2)
        self.list.setHeaderHidden(True)
        self.list.setRootIsDecorated(False)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setLayout(widgets.column(self.field, self.list, margin=8))
        self.field.textChanged.connect(self._filter)
        self.field.returnPressed.connect(self._choose)
        self.list.itemClicked.connect(self._choose)
        self.field.installEventFilter(self)
        self._filter("")
        self.resize(480, 340)
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 72)))
        self.field.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        moves = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in moves:
            return QApplication.sendEvent(self.list, event)
        return False

    def _filter(self, typed: str) -> None:
        text = typed.strip().casefold()
        found = [entry for entry in self._entries if all(word in entry.text.casefold() for word in text.split())]
        self._shown = sorted(found, key=lambda e: (e.text.casefold() != text, not e.text.casefold().startswith(text)))
        if text and self._other and not any(entry.text == typed.strip() for entry in found):
            self._shown.append(self._other(typed.strip()))
        self.list.clear()
        for entry in self._shown:
            item = QTreeWidgetItem(self.list, [entry.text, entry.key])
            item.setIcon(0, widgets.swatch("") if entry.icon.isNull() else entry.icon)
            item.setForeground(1, QColor(theme.colors["muted"]))
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.list.setCurrentIndex(self.list.model().index(0, 0))

    def _choose(self) -> None:
        if self._shown:
            entry = self._shown[self.list.currentIndex().row()]
            self.close()
            entry.run()


def pick(parent: QWidget, question: str, choices: Sequence[str]) -> str | None:
    """A modal choice. None means cancelled."""
    dialog, options = QDialog(parent), QListWidget()
    dialog.setWindowTitle("Label Studio Lite")
    options.addItems(choices)
    options.setCurrentRow(0)
    options.setSpacing(3)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    options.itemDoubleClicked.connect(dialog.accept)
    dialog.setLayout(widgets.column(widgets.label(question, wrap=True), options, buttons, margin=14, spacing=10))
    dialog.resize(480, 280)
    chosen = choices[options.currentRow()] if dialog.exec() else None
    dialog.deleteLater()
    return chosen
