"""Which of a model's classes are wanted, and what the project calls them."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.session import Session

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class _Targets(QStyledItemDelegate):
    """Offers the project's classes, and takes a new name too."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QWidget:
        if not index.column():
            return None  # type: ignore[return-value]
        editor = QComboBox(parent, editable=True)
        editor.setStyleSheet("QComboBox, QLineEdit { padding: 0; min-height: 0; }")  # a row is lower than a field
        editor.addItems(self._session.project.class_names)
        editor.currentTextChanged.connect(lambda: self.commitData.emit(editor) if editor.hasFocus() else None)
        return editor


class ClassMap(QWidget):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.tree = QTreeWidget()
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setHeaderLabels(["Model’s class", "Becomes"])
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.tree.setItemDelegate(_Targets(session, self))
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.AllEditTriggers)
        self.tree.itemChanged.connect(self.changed)
        every = (widgets.button(text, lambda on=on: self._check_all(on)) for text, on in (("All", 1), ("None", 0)))  # type: ignore[misc]
        self.setLayout(widgets.column(self.tree, widgets.row(*every, None)))

    @property
    def mapping(self) -> dict[str, str]:
        """As `Recipe.classes`."""
        pairs = ((item.text(0), item.text(1).strip() * (item.checkState(0) == _CHECKED)) for item in self._items())
        return {name: target for name, target in pairs if target != name}

    def show_classes(self, names: Sequence[str], mapping: Mapping[str, str]) -> None:
        self.tree.clear()
        for name in names:
            item = QTreeWidgetItem([name, mapping.get(name) or name])
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setCheckState(0, _CHECKED if mapping.get(name, name) else _UNCHECKED)
            self.tree.addTopLevelItem(item)
        rows = min(len(names), 7) * self.tree.sizeHintForRow(0)
        self.tree.setFixedHeight(rows + self.tree.header().sizeHint().height() + 6)

    def _items(self) -> list[QTreeWidgetItem]:
        root = self.tree.invisibleRootItem()
        return list(filter(None, map(root.child, range(root.childCount()))))

    def _check_all(self, on: bool) -> None:
        self.tree.blockSignals(True)
        for item in self._items():
            item.setCheckState(0, _CHECKED if on else _UNCHECKED)
        self.tree.blockSignals(False)
        self.changed.emit()
