"""Commands that follow a flight: frames from video, and labels carried from one image to the next."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog

from labelstudio_lite.gui.commands import Command, always
from labelstudio_lite.imagery.video import VIDEO_SUFFIXES, find_videos
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.layers import CARRIED
from labelstudio_lite.progress import Progress

if TYPE_CHECKING:
    from labelstudio_lite.gui.window import Window
    from labelstudio_lite.workflows.video import Frames


class Flight:
    def __init__(self, window: Window) -> None:
        self._window, self._session = window, window.session
        self._session.opened.connect(self._look_for_videos)
        self._session.image_changed.connect(lambda: self._session.withdrawn.emit("carry"))

    def commands(self) -> list[Command]:
        return [
            Command("open-video", "Open video…", self._choose_videos, "", "File", "filmstrip", always),
            Command("carry", "Carry labels forward", self._carry, "K", "Edit:carry", "transfer-right", self._has_image),
        ]

    def offer(self, videos: Sequence[Path]) -> None:
        """Ask how to take their frames, which by default join the open project."""
        from labelstudio_lite.gui.frames_dialog import FramesDialog

        project = self._session.project.folder if self._session.is_open else None
        FramesDialog(self._window, videos, project, self._take).open()

    def _choose_videos(self) -> None:
        patterns = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in VIDEO_SUFFIXES)
        start = self._window.files.start_folder()
        names, _ = QFileDialog.getOpenFileNames(self._window, "Open video", start, f"Video ({patterns})")
        if names:
            self.offer([Path(name) for name in names])

    def _look_for_videos(self) -> None:
        """In a folder without pictures."""
        session, folder = self._session, self._session.project.folder
        if session.is_open and not session.project.images:
            session.jobs.start("", lambda _: find_videos(folder), lambda videos: self.offer(videos) if videos else None)

    def _take(self, videos: Sequence[Path], dest: Path, every: float | None, moved: float | None) -> None:
        from labelstudio_lite.workflows.video import frames

        session, project = self._session, self._session.project
        joining = session.is_open and dest.is_relative_to(project.folder)

        def work(progress: Progress) -> Frames:
            try:
                return frames(videos, dest, every=every, moved=moved, progress=progress)
            finally:
                if joining:  # after Cancel too, since the frames so far are kept
                    project.rescan()

        def done(result: Frames) -> None:
            def report() -> None:
                session.say(str(result))
                if notes := [*result.notes, *map(str, result.skipped)]:
                    session.warn("\n".join(notes))

            first = result.files[0]
            if joining:
                session.go_to(first.relative_to(project.folder).as_posix())
                report()
            else:
                self._window.files.open(first.parent if len(videos) == 1 else dest, then=report)

        session.jobs.start("Taking frames", work, done)

    def _has_image(self) -> bool:
        return bool(self._session.image)

    def _carry(self) -> None:
        from labelstudio_lite.workflows import carry

        session, project, image = self._session, self._session.project, self._session.image

        def work(progress: Progress) -> tuple[str, Shapes]:
            source = carry.image_before(project, image)
            return source, carry.moved_labels(project, source, image, progress)

        def done(found: tuple[str, Shapes]) -> None:
            edit, carried = carry.plan(project, found[0], image, found[1])  # only now: labels may have been drawn since
            session.apply(edit)
            session.show_layer(CARRIED, True)
            session.say(str(carried))

        session.withdrawn.emit("carry")
        session.jobs.start("Carrying labels", work, done, lambda error: session.warn(str(error), topic="carry"))
