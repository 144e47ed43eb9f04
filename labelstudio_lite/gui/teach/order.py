"""The order of the image list: by name, or by how unsure a model is."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.labels.layers import Layer
from labelstudio_lite.workflows.prelabel_project import least_sure_first


class Order(QWidget):
    """Shown once there is a run. It changes only when asked to, so that nothing moves during a review."""

    changed = Signal(bool)
    """True if the first image is now the one to go to."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._job: Job | None = None
        self._places: dict[str, int] = {}
        self._arranged: tuple[list[str], list[str]] | None = None
        self.choice = Choice({"name": "By name", "unsure": "Least sure first"})
        self.choice.setToolTip("The image that the model is least sure of teaches it most")
        self.again = widgets.icon_button("refresh", "Sort again", self.by_doubt)
        self.setLayout(widgets.row(self.choice, self.again, spacing=2))
        self.choice.activated.connect(lambda index: self.by_doubt() if index else self.by_name())
        session.opened.connect(self._opened)
        session.edited.connect(self._refresh)
        session.jobs.changed.connect(self._refresh)
        self._opened()

    def commands(self) -> list[Command]:
        command = partial(Command, menu="Go:order")
        return [
            command("sort-name", "Sort images by name", self.by_name, enabled=lambda: self._places),
            command("sort-unsure", "Sort images with the least sure first", self.by_doubt, enabled=self._run),
        ]

    def arranged(self, images: list[str]) -> list[str]:
        if not self._places:
            return images
        if not self._arranged or self._arranged[0] is not images:
            self._arranged = images, sorted(images, key=lambda name: self._places.get(name, len(images)))
        return self._arranged[1]

    def _opened(self) -> None:
        """A project comes back in the order that it was left in."""
        self._use([], False)
        if self._session.settings.get(self._setting, False):
            self.by_doubt(stay=True)

    @property
    def _setting(self) -> str:
        return f"least sure first in {self._session.project.folder}"

    def by_name(self) -> None:
        self._session.settings.set(self._setting, False)
        if self._job:
            self._job.cancel()
        self._use([], False)

    def by_doubt(self, *, stay: bool = False) -> None:
        session, image = self._session, self._session.image
        if (run := self._run()) and not self._is_sorting():
            work = partial(least_sure_first, session.project, run)

            def done(names: list[str]) -> None:
                self._use(names, session.image == image and not (stay or session.tool.busy))
                session.settings.set(self._setting, True)
                session.say(f"Sorted by how unsure “{run.name}” is")

            self._job = session.jobs.start("Sorting the images", work, done)
        self._refresh()

    def _run(self) -> Layer | None:
        project = self._session.project
        return project.layers[run] if (run := self._session.run) in project.runs and run else project.latest_run

    def _is_sorting(self) -> bool:
        return bool(self._job and self._job.running and not self._job.cancelled)

    def _use(self, names: list[str], from_the_top: bool) -> None:
        self._places, self._arranged = {name: place for place, name in enumerate(names)}, None
        self._refresh()
        self.changed.emit(from_the_top)

    def _refresh(self) -> None:
        self.setVisible(bool(self._places or self._run()))
        self.choice.choose("unsure" if self._places or self._is_sorting() else "name")
        self.again.setVisible(bool(self._places))
