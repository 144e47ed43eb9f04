"""Keeping the canvas supplied with the open picture: coarse at once, in full soon after, and the next one early."""

from __future__ import annotations

from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.gui.canvas.pictures import Picture, Pictures
from labelstudio_lite.labels.layers import Area

if TYPE_CHECKING:
    from labelstudio_lite.gui.canvas.canvas import Canvas

PATIENCE_SECONDS = 0.2
"""Waiting this long for a picture is better than flashing an empty frame."""
SETTLE_MILLISECONDS = 60
"""Someone who leafs through the images faster than this needs none of them in full."""


class Feed(QObject):
    _loaded = Signal()

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._session = canvas, canvas.session
        self.pictures = Pictures(self._loaded.emit)
        self.message = ""
        """Why there is no picture."""
        self.failed = False
        self._file: Path | None = None
        self._awaited: Future[Picture] | None = None
        self._wants_full = False
        self._settled = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settled.timeout.connect(self._load_ahead)
        self._loaded.connect(self._take)
        self._session.desk.pixels = self._crop

    def show_image(self) -> None:
        session, view = self._session, self._canvas.view
        if self._canvas.isVisible():
            self.pictures.room = (view.width * view.ratio, view.height * view.ratio)
        self._file = session.project.folder / session.image if session.image else None
        self._canvas.scene.picture, self._wants_full, self.failed = None, False, False
        self.message = "Loading…" if self._file else "There are no pictures in this folder."
        self.pictures.keep_only(self._file, self._neighbours())
        if self._file:
            self._awaited = self.pictures.get(self._file)
            self._take()
            self._settled.start()

    def before_frame(self) -> None:
        """A new image's first frame waits a little for its picture. Until then, the window's other work overlaps it."""
        awaited, self._awaited = self._awaited, None
        if awaited and not self._canvas.scene.picture:
            wait([awaited], PATIENCE_SECONDS)
            self._take()
            self._settled.start()

    def close(self) -> None:
        self._file = None
        self.pictures.close()

    def _take(self) -> None:
        canvas, old = self._canvas, self._canvas.scene.picture
        if not self._file or not (future := self.pictures.get(self._file, full=self._wants_full, urgent=False)).done():
            return
        try:
            canvas.scene.picture, self.message = future.result(), ""
        except InputError as error:
            missing = f"{self._file} is missing. Its labels are kept."
            self.message = str(error) if self._file.exists() else missing
            self.failed = old is None
            canvas.update()
            return
        if old is None and (size := future.result().size) != (known := self._session.desk.size):
            text = (
                f"{self._session.image} has {size[0]}×{size[1]} pixels, but its labels were made for "
                f"{known[0]}×{known[1]}. They may not fit it."
            )
            self._session.jobs.call_soon(lambda: self._session.warn(text))  # opening a project clears the banner
        if old and (new := canvas.scene.picture) is not old:
            new.levels.update(old.levels | new.levels)
        if canvas.scene.picture is not old and not (old and old.is_sharp_at(canvas.view.zoom)):
            canvas.redraw()
        if not self._settled.isActive() and old is None:
            self._settled.start()

    def _load_ahead(self) -> None:
        picture = self._canvas.scene.picture
        if self._file and picture and not picture.is_sharp_at(1):
            self._wants_full = True
            self.pictures.get(self._file, full=True, urgent=False)
        for file in self._neighbours():
            self.pictures.get(file, urgent=False)

    def _neighbours(self) -> list[Path]:
        names = (self._session.neighbour(step) for step in (1, -1))
        return [self._session.project.folder / name for name in names if name]

    def _crop(self, area: Area, zoom: float) -> Pixels | None:
        picture = self._canvas.scene.picture
        return picture.crop(area, zoom) if picture else None
