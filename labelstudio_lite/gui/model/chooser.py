"""Choosing a model, and remembering how each was set up."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.model.options import Choice
from labelstudio_lite.gui.session import Session
from labelstudio_lite.models import catalog

RECENT_MODELS = 8
_FILE, _HUB = "\0file", "\0hub"


class ModelChooser(Choice):
    chosen = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._settings = session.settings
        self.name = self._settings.get("model", catalog.STARTER)
        self.setMaxVisibleItems(24)
        self.activated.connect(self._activated)
        self._fill()

    def use(self, name: str) -> None:
        self.name = name
        self._settings.set("model", name)
        if name not in (catalog.STARTER, *catalog.TORCHVISION):
            self._settings.set("recent models", list(dict.fromkeys([name, *self._recent()]))[:RECENT_MODELS])
        self._fill()
        self.chosen.emit()

    def recall(self, what: str) -> dict[str, Any]:
        """What was last stored for this model."""
        return self._settings.get(f"model {what}: {self.name}", {})

    def remember(self, what: str, values: dict[str, Any]) -> None:
        self._settings.set(f"model {what}: {self.name}", values)
        self._settings.save()

    def _recent(self) -> list[str]:
        return [name for name in self._settings.get("recent models", list[str]()) if isinstance(name, str)]

    def _fill(self) -> None:
        self.clear()
        self.addItem("starter: vehicles from above", catalog.STARTER)
        for name in self._recent():
            self.addItem(catalog.title(name), name)
            self.setItemData(self.count() - 1, widgets.tooltip(name), Qt.ItemDataRole.ToolTipRole)
        self.insertSeparator(self.count())
        for name, title in catalog.TORCHVISION.items():
            self.addItem(f"{title} (COCO)", name)
        self.insertSeparator(self.count())
        self.addItem("Model file…", _FILE)
        self.addItem("Hugging Face model…", _HUB)
        self.choose(self.name)
        self.name = self.currentData()

    def _activated(self) -> None:
        name = self.currentData()
        if name == _FILE:
            patterns = " ".join(f"*{suffix}" for suffix in catalog.FILE_SUFFIXES)
            start = next((str(Path(name).parent) for name in self._recent() if Path(name).is_file()), "")
            name = QFileDialog.getOpenFileName(self, "Choose a model", start, f"Models ({patterns});;All files (*)")[0]
        elif name == _HUB:
            question = "The model’s name, such as facebook/detr-resnet-50, or its folder:"
            text, accepted = QInputDialog.getText(self, "Hugging Face model", question)
            name = text.strip() * accepted
        if name:
            self.use(name)
        else:
            self.choose(self.name)
