"""The question of how to take frames from videos, and where to put them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QDoubleSpinBox, QFileDialog, QLineEdit, QRadioButton, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.dataset.dialogs import Dialog, spin
from labelstudio_lite.wording import examples
from labelstudio_lite.workflows.video import DEFAULT_EVERY, DEFAULT_MOVED

Take = Callable[[Sequence[Path], Path, float | None, float | None], None]
"""Called with the videos, the folder, and either the interval or the movement."""


class FramesDialog(Dialog):
    def __init__(self, parent: QWidget, videos: Sequence[Path], project: Path | None, take: Take) -> None:
        super().__init__(parent, "Take frames from video")
        self._videos, self._project, self._take = videos, project, take
        self.by_time, self.by_movement = QRadioButton("Every"), QRadioButton("When the view has moved by")
        self.every = QDoubleSpinBox(minimum=0.01, maximum=3600, singleStep=0.5, suffix=" s", value=DEFAULT_EVERY)
        self.moved = spin(1, 90, round(DEFAULT_MOVED * 100), suffix=" %")
        self.folder, self._outcome = QLineEdit(), widgets.label("", "muted", wrap=True)
        self.form.addRow("Video", widgets.label(examples([video.name for video in videos]), wrap=True))
        self.form.addRow("Take a frame", widgets.row(self.by_time, self.every, None))
        self.form.addRow("", widgets.row(self.by_movement, self.moved, None))
        self.form.addRow("Put in", widgets.row(self.folder, widgets.button("Choose…", self._choose_folder)))
        self.form.addRow("", self._outcome)
        self.button = self.arrange([], "Take frames", self._confirm)
        self.by_time.toggled.connect(self._refresh)
        self.folder.textChanged.connect(self._refresh)
        self.by_time.setChecked(True)
        self.folder.setText(str(project or videos[0].parent))

    @property
    def _dest(self) -> Path:
        """A relative one starts at the video."""
        return Path(os.path.normpath(self._videos[0].parent / os.path.expanduser(self.folder.text().strip())))  # noqa: PTH111

    def _refresh(self) -> None:
        self.every.setEnabled(self.by_time.isChecked())
        self.moved.setEnabled(not self.by_time.isChecked())
        joining = self._project and self._dest.is_relative_to(self._project)
        after = "The frames join the open project." if joining else "The frames are then opened."
        self._outcome.setText(f"Each video gets a folder of its own there. {after}")

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Put the frames in", str(self._dest)):
            self.folder.setText(folder)

    def _confirm(self) -> None:
        timed = self.by_time.isChecked()
        every, moved = (self.every.value(), None) if timed else (None, self.moved.value() / 100)
        self._take(self._videos, self._dest, every, moved)
        self.accept()
