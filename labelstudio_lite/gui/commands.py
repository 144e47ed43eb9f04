"""Each thing that a person can ask for is one record. Menus, toolbar, palette and key list are built from them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QWidget

from labelstudio_lite.gui import theme
from labelstudio_lite.gui.session import Session

MENUS = ("File", "Edit", "Shape", "Tools", "Go", "Model", "Compare", "View", "Help")


@dataclass(frozen=True)
class Command:
    id: str
    """Changed keys are stored under it."""
    title: str
    run: Callable[[], object]
    key: str = ""
    menu: str = ""
    """One of `MENUS`, optionally with a section after a colon: `File:exchange`. Empty keeps it to the palette."""
    icon: str = ""
    enabled: Callable[[], object] | None = None
    """Unless this is given, it is enabled while a project is open."""
    checked: Callable[[], bool] | None = None
    canvas_only: bool = False
    """Its key belongs to lists and fields while they have the focus."""
    repeats: bool = False
    """Whether holding the key down repeats it."""


def always() -> bool:
    return True


class Commands:
    def __init__(self, window: QMainWindow, canvas: QWidget, session: Session) -> None:
        self._window, self._canvas, self._session = window, canvas, session
        self._was_busy = False
        self._states: dict[str, tuple[bool, bool]] = {}
        self.all: dict[str, Command] = {}
        self.actions: dict[str, QAction] = {}

    def add(self, commands: Iterable[Command]) -> None:
        for command in commands:
            action = QAction(theme.icon(command.icon), command.title, self._window)
            action.setCheckable(command.checked is not None)
            action.setIconVisibleInMenu(command.checked is None)
            action.setAutoRepeat(command.repeats)
            action.triggered.connect(lambda _=False, id=command.id: self.run(id))
            if command.canvas_only:
                action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            (self._canvas if command.canvas_only else self._window).addAction(action)
            self.all[command.id], self.actions[command.id] = command, action
            self._bind(command.id)

    def build_menus(self) -> None:
        for name in MENUS:
            sections: dict[str, list[QAction]] = {}
            for command in self.all.values():
                if command.menu.partition(":")[0] == name:
                    sections.setdefault(command.menu, []).append(self.actions[command.id])
            if sections:
                menu = self._window.menuBar().addMenu(name)
                menu.aboutToShow.connect(self.refresh)
                for section in sorted(sections, key=lambda section: section.endswith(":last")):
                    menu.addSeparator()
                    menu.addActions(sections[section])
        self.refresh()

    def run(self, id: str) -> None:
        if self.is_enabled(id):
            self._session.attempt(self.all[id].run)
        self._states.pop(id, None)  # Qt has toggled its check mark
        self.refresh()

    def is_enabled(self, id: str) -> bool:
        enabled = self.all[id].enabled
        return bool(enabled()) if enabled else self._session.is_open

    def refresh(self) -> None:
        for id, command in self.all.items():
            state = self.is_enabled(id), bool(command.checked and command.checked())
            if state != self._states.get(id):
                self._states[id] = state
                self.actions[id].setEnabled(state[0])
                self.actions[id].setChecked(state[1])

    def refresh_if_tool_changed(self) -> None:
        """Cheap enough for every move of the pointer."""
        if self._session.tool.busy != self._was_busy:
            self._was_busy = self._session.tool.busy
            self.refresh()

    def key(self, id: str) -> str:
        return self._changed_keys().get(id, self.all[id].key)

    def key_text(self, id: str) -> str:
        return QKeySequence(self.key(id)).toString(QKeySequence.SequenceFormat.NativeText).replace("Return", "Enter")

    def rebind(self, id: str, key: str) -> str | None:
        """Returns the command that had the key, which is left without one."""
        rivals = (other for other in self.all if other != id and QKeySequence(self.key(other)) == QKeySequence(key))
        rival = next(rivals, None) if key else None
        self._store_keys(self._changed_keys() | {id: key} | ({rival: ""} if rival else {}))
        return rival

    def reset_keys(self) -> None:
        self._store_keys({})

    def _changed_keys(self) -> dict[str, str]:
        return self._session.settings.get("keys", {})

    def _store_keys(self, keys: dict[str, str]) -> None:
        self._session.settings.set("keys", keys)
        self._session.settings.save()
        for id in self.all:
            self._bind(id)

    def _bind(self, id: str) -> None:
        key, action = self.key(id), self.actions[id]
        # The main keyboard's Return and the keypad's Enter are two keys to Qt and one to people.
        action.setShortcuts([QKeySequence(each) for each in {key: 0, key.replace("Return", "Enter"): 0} if each])
        action.setToolTip(self.all[id].title.rstrip("…") + (f"  ({self.key_text(id)})" if key else ""))
