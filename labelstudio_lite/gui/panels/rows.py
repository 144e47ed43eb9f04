"""The list that classes and layers share: a name, a count, an eye and a lock on each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QColor, QDropEvent, QIcon
from PySide6.QtWidgets import QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from labelstudio_lite.gui import theme, widgets

NAME, COUNT, EYE, LOCK = range(4)


@dataclass(frozen=True)
class Row:
    name: str
    icon: str
    """An icon's name, or a colour."""
    count: int
    visible: bool
    locked: bool
    tip: str = ""


class RowList(QTreeWidget):
    """It only reports what was asked for, by row number; `show_rows` then brings the result."""

    chosen = Signal(int)
    icon_clicked = Signal(int)
    eye_clicked = Signal(int)
    lock_clicked = Signal(int)
    chosen_twice = Signal()
    """The click that was reported as `chosen` has turned out to be the start of a double click, to rename."""
    renamed = Signal(int, str)
    moved = Signal(int, int)
    _rows: Sequence[Row] = ()

    def __init__(self, fill_menu: Callable[[QMenu, int], None]) -> None:
        super().__init__(columnCount=4)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # runs often differ only at the end
        self._fill_menu = fill_menu
        self.header().setStretchLastSection(False)
        self.header().setMinimumSectionSize(24)
        self.header().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(COUNT, QHeaderView.ResizeMode.ResizeToContents)
        for column in (EYE, LOCK):
            self.setColumnWidth(column, 24)
        self.setMinimumHeight(84)
        self.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_menu)
        self.clicked.connect(self._click)
        self.doubleClicked.connect(self._double_click)
        self.itemChanged.connect(self._item_changed, Qt.ConnectionType.QueuedConnection)

    def rename(self, row: int) -> None:
        self.edit(self.model().index(row, NAME))

    def show_rows(self, rows: Sequence[Row], current: int) -> None:
        self.blockSignals(True)
        while self.topLevelItemCount() > len(rows):
            self.takeTopLevelItem(len(rows))
        for index, row in enumerate(rows):
            item = self.topLevelItem(index) or QTreeWidgetItem(self)
            if index >= len(self._rows) or row != self._rows[index] or item.text(NAME) != row.name:
                self._fill(item, row)
        self._rows = rows
        if self.state() != QTreeWidget.State.EditingState:
            self.setCurrentIndex(self.model().index(current, NAME))
        self.blockSignals(False)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            rows, self._rows = self._rows, ()  # their colours are the old theme's
            self.show_rows(rows, self.currentIndex().row())

    def dropEvent(self, event: QDropEvent) -> None:
        target = self.indexAt(event.position().toPoint())
        event.setDropAction(Qt.DropAction.IgnoreAction)
        self.setState(QTreeWidget.State.NoState)
        self.moved.emit(self.currentIndex().row(), target.row() if target.isValid() else len(self._rows) - 1)

    def _fill(self, item: QTreeWidgetItem, row: Row) -> None:
        item.setFlags((item.flags() | Qt.ItemFlag.ItemIsEditable) & ~Qt.ItemFlag.ItemIsDropEnabled)
        item.setText(NAME, row.name)
        item.setIcon(NAME, widgets.swatch(row.icon) if row.icon.startswith("#") else theme.icon(row.icon))
        item.setToolTip(NAME, widgets.tooltip(row.tip or row.name))
        item.setText(COUNT, f"{row.count:,}" if row.count else "")
        item.setToolTip(COUNT, "On this image")
        item.setTextAlignment(COUNT, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setForeground(COUNT, QColor(theme.colors["muted"]))
        item.setIcon(EYE, theme.icon("eye-outline") if row.visible else _dim("eye-off-outline"))
        item.setToolTip(EYE, "Hide" if row.visible else "Show")
        item.setIcon(LOCK, theme.icon("lock") if row.locked else _dim("lock-open-variant-outline"))
        item.setToolTip(LOCK, "Unlock" if row.locked else "Lock against changes")

    def _click(self, index: QModelIndex) -> None:
        on_icon = index.column() == NAME and self.viewport().mapFromGlobal(self.cursor().pos()).x() in range(1, 22)
        signal = {EYE: self.eye_clicked, LOCK: self.lock_clicked}.get(index.column(), self.chosen)
        (self.icon_clicked if on_icon else signal).emit(index.row())

    def _double_click(self, index: QModelIndex) -> None:
        if index.column() == NAME:
            self.chosen_twice.emit()
            self.rename(index.row())
        else:
            self._click(index)

    def _item_changed(self, item: QTreeWidgetItem) -> None:
        row, name = self.indexOfTopLevelItem(item), item.text(NAME).strip()
        if name and name != self._rows[row].name:
            self.renamed.emit(row, name)
        self.show_rows(self._rows, self.currentIndex().row())  # a name that was refused goes back

    def _show_menu(self, at: QPoint) -> None:
        if (index := self.indexAt(at)).isValid():
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Rename", lambda: self.rename(index.row()))
            self._fill_menu(menu, index.row())
            menu.popup(self.viewport().mapToGlobal(at))


def _dim(name: str) -> QIcon:
    return QIcon(theme.icon(name).pixmap(32, QIcon.Mode.Disabled))
