"""Opening folders, projects and dropped files, and coming back to where each was left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog

from labelstudio_lite.formats import LabelSet
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command, always
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.picker import Entry, Picker, pick
from labelstudio_lite.imagery.folders import is_image, walk_files
from labelstudio_lite.imagery.gdal import VRT
from labelstudio_lite.imagery.video import find_videos, is_video
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.progress import Progress
from labelstudio_lite.store import backups, places
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.project.opening import SeveralLabelSets, absolute, open_project, project_file

if TYPE_CHECKING:
    from labelstudio_lite.gui.window import Window

RECENT = 10


class Files(QObject):
    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self._opening: Job | None = None
        self._dropped_too: list[Path] = []
        """Label files that wait for the project that is being opened."""

    def commands(self) -> list[Command]:
        return [
            Command("open", "Open folder…", self._choose_folder, "Ctrl+O", "File", "folder-open-outline", always),
            Command("open-file", "Open file…", self._choose_file, "Ctrl+Shift+O", "File", enabled=always),
            Command("recent", "Open recent…", self._choose_recent, "Ctrl+R", "File", enabled=self.recent),
            Command("demo", "Open the generated demo", self.open_demo, menu="File", enabled=always),
            Command("quit", "Quit", self._window.close, "Ctrl+Q", "File:last", enabled=always),
        ]

    def recent(self) -> list[Path]:
        return [Path(folder) for folder in self._places_left()]

    def open(
        self,
        path: Path,
        labels: Sequence[LabelSet] | None = None,
        *,
        skip_bad: bool = False,
        then: Callable[[], None] = lambda: None,
    ) -> None:
        if is_video(path) and path.is_file():  # the question waits until the window is on the screen
            self._session.jobs.call_soon(lambda: self._window.flight.offer([absolute(path)]))
            return
        shelf, places_left = self._window.canvas.feed.shelf, self._places_left()

        def first_image(project: Project) -> str:
            wanted = places_left.get(str(project.folder), {}).get("image", "")
            if path.absolute() != project.folder and path.absolute().is_relative_to(project.folder):
                inside = path.absolute().relative_to(project.folder).as_posix()
                wanted = next((name for name in project.images if f"{name}/".startswith(f"{inside}/")), wanted)
            return wanted if wanted in project.images else next(iter(project.images), "")

        def work(progress: Progress) -> Project:
            if is_image(path):
                shelf.get(ImageRecord(path.name, file=absolute(path)))  # decoding takes longest, so it starts first
            project = open_project(
                path, labels=labels, skip_bad=skip_bad, progress=progress,
                listed=lambda project: shelf.get(project.source(first_image(project))),
            )  # fmt: skip
            for layer in project.layers:
                project.shapes(first_image(project), layer)
            return project

        self._start(
            f"Opening {path.name}",
            work,
            lambda p: self._show(p, first_image(p), then),
            lambda e: self._failed(path, labels, e),
        )

    def open_demo(self) -> None:
        from labelstudio_lite.workflows.demo import make_demo

        self._session.jobs.start("Drawing the demo flight", lambda progress: make_demo(progress=progress), self.open)

    def drop(self, *paths: Path) -> None:
        """Label files and videos go into the open project. Pictures, their folders and projects are opened."""
        labels = [p for p in paths if not any(map(is_image, walk_files(p) if p.is_dir() else [p.name]))]
        if len(labels) == len(paths) and (videos := [video for path in paths for video in find_videos(path)]):
            self._window.flight.offer(videos)
            return
        if len(labels) < len(paths) or not self._session.is_open:
            first = next((path for path in paths if path not in labels), paths[0])
            self.open(first)
            self._dropped_too = [path for path in labels if path != first]
            return
        for file in filter(places.is_project_file, labels):
            self._open_or_import(file)
        self._session.import_requested.emit([path for path in labels if not places.is_project_file(path)])

    def remember_place(self) -> None:
        session, canvas = self._session, self._window.canvas
        view = [] if canvas.fitted else [*canvas.view.centre.tolist(), canvas.view.zoom]
        score = [session.project.runs[-1:], session.min_score]
        place = {str(session.project.folder): {"image": session.image, "view": view, "score": score}}
        session.settings.set("recent", dict(list((place | self._places_left() | place).items())[:RECENT]))
        session.settings.save()

    def _places_left(self) -> dict[str, dict[str, Any]]:
        """For each recent folder, newest first, the image, view and least score at which it was left."""
        return self._session.settings.get("recent", {})

    def _start(
        self,
        title: str,
        work: Callable[[Progress], Project],
        done: Callable[[Project], None],
        failed: Callable[[Exception], None],
    ) -> None:
        if self._opening:
            self._opening.cancel()
        self._dropped_too = []
        self._session.attempt(self._session.project.store.flush)  # the same project may be about to be read again
        self._opening = self._session.jobs.start(title, work, done, failed)

    def _show(self, project: Project, image: str, then: Callable[[], None]) -> None:
        if not self._window.storage.leave_project():
            return
        session, canvas = self._session, self._window.canvas
        place = self._places_left().get(str(project.folder), {})
        canvas.fitted = True
        session.set_project(project, image)
        if place.get("image") == image and len(view := place.get("view", [])) == 3:
            canvas.set_view(canvas.view.placing(view[:2], zoom=view[2]))
        if len(score := place.get("score", [])) == 2 and score[0] == project.runs[-1:]:
            session.set_min_score(score[1])
        self.remember_place()
        if project.notes:
            session.warn("\n".join(project.notes))
        then()
        waiting, self._dropped_too = self._dropped_too, []
        self.drop(*waiting)

    def _failed(self, path: Path, labels: Sequence[LabelSet] | None, error: Exception) -> None:
        if isinstance(error, SeveralLabelSets):
            choices = {found.title: [found] for found in error.sets}
            choices["None: only the pictures"] = []
            question = f"{(path if path.is_dir() else path.parent).name} holds several label sets. Start with:"
            if chosen := pick(self._window, question, list(choices)):
                self.open(path, choices[chosen])
        elif path.exists() and (file := project_file(absolute(path))):
            if backups.list_backups(file):
                self._session.warn(str(error), {"Restore a backup…": lambda: self._window.storage.restore(file)})
            else:
                self._session.warn(f"{error}\nIt is left as it is. To start afresh, move it out of its folder.")
        elif path.exists() and labels != [] and getattr(error, "cause", "") != VRT:
            options: dict[str, Callable[[], object]] = {
                "Skip what is bad": lambda: self.open(path, labels, skip_bad=True),
                "Open without labels": lambda: self.open(path, []),
            }
            self._session.warn(str(error), options)
        else:
            self._session.warn(str(error))

    def _open_or_import(self, file: Path) -> None:
        choice = widgets.ask(self._window, f"{file} is a project.", "Open it", "Import its labels")
        if choice == "Open it":
            self.open(file)
        elif choice:
            self._session.import_requested.emit([file])

    def start_folder(self) -> str:
        return str(next((folder.parent for folder in self.recent()), Path.home()))

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._window, "Open a folder of pictures", self.start_folder()):
            self.open(Path(folder))

    def _choose_file(self) -> None:
        file, _ = QFileDialog.getOpenFileName(self._window, "Open a picture, labels or a project", self.start_folder())
        if file:
            self.open(Path(file))

    def _choose_recent(self) -> None:
        entries = [Entry(str(folder), lambda folder=folder: self.open(folder)) for folder in self.recent()]  # type: ignore[misc]
        Picker(self._window, "Recent projects", entries).show()
