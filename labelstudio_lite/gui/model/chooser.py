"""Choosing a model, and remembering how each was set up."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.models import catalog
from labelstudio_lite.workflows import teach

RECENT_MODELS = 8
_FILE, _HUB = "\0file", "\0hub"


class ModelChooser(Choice):
    chosen = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._settings = session, session.settings
        self.name = ""
        self._taught: list[str] = []
        """The open project's own models, the last first."""
        self.setMaxVisibleItems(24)
        self.activated.connect(self._activated)
        session.opened.connect(self._follow_project)
        session.models_changed.connect(self._follow_project)
        # Even if the program ends before the teaching does, its model is the one to come back to.
        session.teaching_started.connect(lambda: self._choose_here(""))
        self._follow_project()

    def use(self, name: str) -> None:
        self.name = name
        if self._taught:
            self._choose_here(name)
        if name not in self._taught:
            self._settings.set("model", name)
        if name not in (catalog.STARTER, *catalog.TORCHVISION, *self._taught):
            self._settings.set("recent models", list(dict.fromkeys([name, *self._recent()]))[:RECENT_MODELS])
        self._fill()
        self.chosen.emit()

    def recall(self, what: str) -> dict[str, Any]:
        """What was last stored for this model."""
        return self._settings.get(f"model {what}: {self.name}", {})

    def remember(self, what: str, values: dict[str, Any]) -> None:
        self._settings.set(f"model {what}: {self.name}", values)
        self._settings.save()

    def _choose_here(self, name: str) -> None:
        self._settings.set(f"model for {self._session.project.folder}", name)
        self._settings.save()

    def _follow_project(self, new: str = "") -> None:
        """A project with models of its own has its own choice, which is its last model until another is chosen."""
        project, before = self._session.project, self.name
        self._taught = list(map(str, teach.models(project))) if self._session.is_open else []
        here = self._settings.get(f"model for {project.folder}", "")
        if not self._taught:
            self.name = self._settings.get("model", catalog.STARTER)
        elif here in (catalog.STARTER, *catalog.TORCHVISION, *self._taught, *self._recent()):
            self.name = here
        else:
            self.name = self._taught[0]
        self._fill()
        if new:
            self.use(new)
        elif self.name != before:
            self.chosen.emit()

    def _recent(self) -> list[str]:
        return [name for name in self._settings.get("recent models", list[str]()) if isinstance(name, str)]

    def _fill(self) -> None:
        self.clear()
        self.addItem("starter: vehicles from above", catalog.STARTER)
        for name in dict.fromkeys([*self._taught, *self._recent()]):
            self.addItem(teach.title(Path(name)) if name in self._taught else catalog.title(name), name)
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
