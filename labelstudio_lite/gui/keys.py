"""The list of all keys, in which any can be changed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHeaderView, QKeySequenceEdit, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Commands


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, commands: Commands) -> None:
        super().__init__(parent, modal=True)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Keys")
        self._commands = commands
        self.list, self.editor = QTreeWidget(), QKeySequenceEdit(maximumSequenceLength=1)
        self.list.setHeaderLabels(["Command", "Key"])
        self.list.setRootIsDecorated(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.header().setStretchLastSection(False)
        self.list.setColumnWidth(1, 130)
        self._items = {id: QTreeWidgetItem(self.list, [command.title]) for id, command in commands.all.items()}
        self._note = widgets.label("Click a command, then press its new key.", "muted", wrap=True)
        search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        search.textChanged.connect(self._search)
        self.list.itemClicked.connect(lambda: self.editor.setFocus())
        self.editor.editingFinished.connect(self._take_key)
        buttons = [widgets.button("No key", lambda: self._bind("")), widgets.button("Reset all", self._reset)]
        ending = widgets.row(self.editor, *buttons, widgets.button("Close", self.accept))
        self.setLayout(widgets.column(search, self.list, self._note, ending, margin=12))
        self.resize(540, 560)
        self._show_keys()

    def _search(self, text: str) -> None:
        for item in self._items.values():
            item.setHidden(text.casefold() not in f"{item.text(0)} {item.text(1)}".casefold())

    def _take_key(self) -> None:
        if key := self.editor.keySequence().toString():
            self.editor.clear()
            self._bind(key)

    def _bind(self, key: str) -> None:
        if id := next((id for id, item in self._items.items() if item is self.list.currentItem()), None):
            rival = self._commands.rebind(id, key)
            self._note.setText(f"“{self._commands.all[rival].title}” had that key, and now has none." if rival else "")
            self._show_keys()

    def _reset(self) -> None:
        self._commands.reset_keys()
        self._show_keys()

    def _show_keys(self) -> None:
        for id, item in self._items.items():
            item.setText(1, self._commands.key_text(id))
