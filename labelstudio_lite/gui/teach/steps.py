"""What to do before teaching, and after it."""

from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QPushButton, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.session import Session
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows import teach


class FirstSteps(QWidget):
    """For a project in which nothing is done."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.text = session, widgets.label(wrap=True)
        self.mark = widgets.button("Mark this image done", lambda: session.commands.run("done"))
        area = widgets.button("Mark an area done", lambda: session.commands.run("tool-area"))
        self.setLayout(widgets.column(self.text, self.mark, area))

    def refresh(self) -> None:
        session = self._session
        done, area = (f" ({key})" * bool(key) for key in map(session.commands.key_text, ("finish", "tool-area")))
        self.text.setText(
            f"Nothing is marked done yet. Label every object in one image, then press Done{done}. On a large image, "
            f"label a part and mark that area done{area}.\n\nWhatever is left unlabelled there is learnt as background."
        )
        self.mark.setEnabled(bool(session.project.counts().get(session.image)))
        self.mark.setToolTip("" if self.mark.isEnabled() else "This image has no labels yet")


class NextSteps(QWidget):
    """For the project's last model."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._model = session, Path()
        self.name = widgets.label(style="heading")
        self.name.setMinimumWidth(1)
        self.folder = widgets.icon_button("folder-open-outline", "Show in its folder", self._show_folder)
        self.prelabel = widgets.button("", self._prelabel)
        self.sort = widgets.button("Review the least sure first", lambda: session.commands.run("sort-unsure"))
        self.sort.setToolTip("Sort the images so that the next one you finish teaches most")
        self.setLayout(widgets.column(widgets.row(self.name, None, self.folder), self.prelabel, self.sort))

    def refresh(self, model: Path, *, leads: bool) -> None:
        """With `leads`, the step that is due stands out."""
        self._model, project, remaining = model, self._session.project, self._remaining()
        run = project.latest_run
        ran = project.statuses(run.id) if run and run.details.get("model") == str(model) else {}
        waiting = sum(not (name in ran and ran[name].done) for name in remaining)
        self.name.setText(teach.title(model))
        self.folder.setToolTip(widgets.tooltip(f"Show in its folder\n{model}"))
        whole = len(remaining) == 1 and (status := project.statuses().get(remaining[0])) and status.areas
        self.prelabel.setText(f"Pre-label {'the whole image' if whole else counted(waiting, 'remaining image')}")
        self.prelabel.setVisible(waiting > 0)
        self.prelabel.setEnabled(self._session.commands.is_enabled("prelabel-all"))
        self.sort.setVisible(len(remaining) - waiting > 1)
        set_primary(self.prelabel, leads)
        set_primary(self.sort, leads and not waiting)

    def _remaining(self) -> list[str]:
        statuses = self._session.project.statuses()
        return [name for name in self._session.project.pictures if not (name in statuses and statuses[name].done)]

    def _prelabel(self) -> None:
        self._session.prelabel_requested.emit(str(self._model), self._remaining())

    def _show_folder(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._model.parent))
        self._session.say(str(self._model))


def set_primary(button: QPushButton, on: bool) -> None:
    if button.property("primary") != on:
        button.setProperty("primary", on)
        button.style().polish(button)
