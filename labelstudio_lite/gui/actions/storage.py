"""The open project's file: closing it, moving it, its backups, and what to do when it is in trouble."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.picker import pick
from labelstudio_lite.store import backups, places

if TYPE_CHECKING:
    from labelstudio_lite.gui.window import Window


class Storage(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self._session.disk_changed.connect(self._check_disk)

    def commands(self) -> list[Command]:
        return [
            Command("save", "Check that all is stored", self._confirm_stored, "Ctrl+S", "File:store"),
            Command("move", "Store the project elsewhere…", self._store_elsewhere, menu="File:store"),
            Command("restore", "Restore a backup…", self._restore_own, menu="File:store"),
        ]

    def leave_project(self) -> bool:
        """Whether it could be closed, which it cannot while edits exist only in memory, unless the person insists."""
        session = self._session
        if not session.is_open:
            return True
        session.attempt(lambda: session.submit(session.tool.confirm()))
        session.jobs.stop_all()
        while True:
            try:
                session.project.close()
                break
            except InputError as error:
                choice = widgets.ask(
                    self._window, f"Some edits are not stored.\n\n{error}", "Store elsewhere…", "Lose them"
                )
                if choice == "Lose them":
                    session.project.store.close(discard=True)
                    break
                if choice is None:
                    return False
                session.attempt(self._store_elsewhere)
        self._window.files.remember_place()
        return True

    def _confirm_stored(self) -> None:
        store = self._session.project.store
        store.flush()
        self._session.say(f"Everything is stored in {store.file}" if store.file else "Nothing has been changed yet")

    def _store_elsewhere(self) -> None:
        project = self._session.project
        start = str(Path.home() / f"{project.folder.name}{places.SUFFIX}")
        name, _ = QFileDialog.getSaveFileName(self._window, "Store the project", start, f"Project (*{places.SUFFIX})")
        if not name:
            return
        file = Path(name if places.is_project_file(Path(name)) else name + places.SUFFIX)
        if file != Path(name) and file.exists():  # the dialog asked about another name
            raise Error(f"{file} exists already. Choose another name.")
        from labelstudio_lite.workflows import teach

        models = teach.models(project)
        project.store.move_to(file)
        self._check_disk()
        teach.copy_models(models, project)
        self._session.models_changed.emit("")
        self._session.say(f"From now on the project is stored in {file}")

    def _check_disk(self) -> None:
        project, alarm = self._session.project, self._window.alarm
        if fault := project.store.fault:
            text = f"{fault}. Your edits are safe in memory, and writing is tried again every second."
            alarm.show_message(text, {"Store elsewhere…": self._store_elsewhere}, closable=False)
            return
        alarm.hide()
        if project.store.outdated:
            self._session.attempt(project.reload)
            self._session.say("Another program changed this project. Its changes are shown.")

    def _restore_own(self) -> None:
        """Also where the project file has been deleted."""
        project = self._session.project
        self.restore(project.store.file or project.folder / places.FILE_NAME)

    def restore(self, file: Path) -> None:
        choices = {
            f"{index}.  {datetime.fromtimestamp(backup.stat().st_mtime):%a %d %b %Y, %H:%M:%S}": backup
            for index, backup in enumerate(backups.list_backups(file), 1)
        }
        if not choices:
            raise Error("There is no backup of this project yet.")
        if not (chosen := pick(self._window, "Go back to the project as it was on:", list(choices))):
            return
        content = choices[chosen].read_bytes()  # closing the project makes a backup, which may push this one out
        if self._session.project.store.file == file:
            if not self.leave_project():
                return
            self._session.close_project()
        kept = backups.restore(file, content)
        self._session.say(f"Restored. What it replaced is kept as {kept.name}" if kept.exists() else "Restored")
        self._window.files.open(file)
