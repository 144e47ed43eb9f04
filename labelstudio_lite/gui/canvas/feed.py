"""Keeping the canvas supplied with the open picture: coarse at once, in full soon after, and the next one early."""

from __future__ import annotations

import time
from concurrent.futures import Future, wait
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats, Pixels
from labelstudio_lite.gui.canvas import tiles
from labelstudio_lite.gui.canvas.blocks import Blocks
from labelstudio_lite.gui.canvas.pictures import Picture, reduction
from labelstudio_lite.gui.canvas.shelf import Shelf
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.imagery.levels import Replaced
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.labels.layers import Area
from labelstudio_lite.progress import Progress

if TYPE_CHECKING:
    from labelstudio_lite.gui.canvas.canvas import Canvas

PATIENCE_SECONDS = 0.2
"""Waiting this long for a picture is better than flashing an empty frame."""
SETTLE_MILLISECONDS = 60
"""Someone who leafs through the images faster than this needs none of them in full."""
SKETCH_SECONDS = 1.0
"""While a pyramid is built, what has been read so far is shown this often."""


class Feed(QObject):
    _loaded = Signal()
    _arrived = Signal(object, object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._canvas, self._session = canvas, canvas.session
        self.shelf = Shelf(self._loaded.emit)
        self.message = ""
        """Why there is no picture."""
        self.failed = False
        self._image: ImageRecord | None = None
        self._awaited: Future[Picture] | None = None
        self._building: Job | None = None
        self._wants_full = False
        self._settled = QTimer(self, singleShot=True, interval=SETTLE_MILLISECONDS)
        self._settled.timeout.connect(self._load_ahead)
        self._loaded.connect(self._take)
        self._arrived.connect(self._show_block)
        self._session.desk.pixels = self._crop
        self._session.edited.connect(self._follow_bands)

    def show_image(self) -> None:
        session, view = self._session, self._canvas.view
        if self._canvas.isVisible():
            self.shelf.room = (view.width * view.ratio, view.height * view.ratio)
        if self._building:
            self._building.cancel()
        self._image, self._building = session.project.source(session.image) if session.image else None, None
        self._canvas.scene.picture, self._wants_full, self.failed = None, False, False
        self.message = "Loading…" if self._image else "There are no pictures in this folder."
        self.shelf.keep_only(self._image, self._neighbours())
        if self._image:
            self._awaited = self.shelf.get(self._image)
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
        self._image = None
        self.shelf.close()

    def _follow_bands(self) -> None:
        if self._image and self._image.bands != self._session.project.bands:
            self.show_image()

    def _take(self) -> None:
        canvas, old, image = self._canvas, self._canvas.scene.picture, self._image
        if not image or not (future := self.shelf.get(image, full=self._wants_full, urgent=False)).done():
            return
        try:
            canvas.scene.picture = new = future.result()
        except InputError as error:
            there = image.file and image.file.exists()
            self.message = str(error) if there else f"{image.file} is missing. Its labels are kept."
            self.failed = old is None
            canvas.update()
            return
        self.message = ""
        if old is None and new.size != (known := self._session.desk.size):
            text = "{} has {}×{} pixels, but its labels were made for {}×{}. They may not fit it."
            # Not at once, because opening a project clears the banner.
            self._session.jobs.call_soon(partial(self._session.warn, text.format(image.name, *new.size, *known)))
        if isinstance(new, Blocks):
            new.arrived, new.wanted = self._arrived.emit, partial(self._is_wanted, new)
        if old and new is not old:
            new.levels.update(old.levels | new.levels)
        if new is not old and not (old and old.is_sharp_at(canvas.view.zoom)):
            canvas.redraw()
        if not self._settled.isActive() and old is None:
            self._settled.start()

    def _load_ahead(self) -> None:
        picture = self._canvas.scene.picture
        if isinstance(picture, Blocks):
            if not picture.mosaic.ready and not self._building:
                self._building = self._session.jobs.start("Preparing the picture", partial(self._build, picture))
        elif self._image and picture and not picture.is_sharp_at(1):
            self._wants_full = True
            self.shelf.get(self._image, full=True, urgent=False)
        for image in self._neighbours():
            self.shelf.get(image, urgent=False)

    def _build(self, picture: Blocks, progress: Progress) -> None:
        due = time.monotonic() + PATIENCE_SECONDS

        def show() -> float:
            picture.read_overview()
            self._session.jobs.call_soon(self._canvas.redraw)
            return time.monotonic() + SKETCH_SECONDS

        def sketching(done: float, total: float, _: str) -> None:
            nonlocal due
            progress(done, total, "")
            due = show() if time.monotonic() > due else due

        picture.mosaic.prepare(sketching)
        show()

    def _is_wanted(self, picture: Blocks, factor: int, bounds: Floats) -> bool:
        """Tiles are drawn a little beyond the view, and must not ask again for what is turned down here."""
        view = self._canvas.view
        near = view.visible + np.multiply((-2, -2, 2, 2), tiles.SIDE / view.zoom)
        touches = (bounds[:2] <= near[2:]).all() and (bounds[2:] >= near[:2]).all()
        return picture is self._canvas.scene.picture and factor == reduction(view.zoom) and bool(touches)

    def _show_block(self, bounds: Floats, fault: InputError | None) -> None:
        self._canvas.tiles.outdate(bounds[None], (0, 0), patch=False)
        self._canvas.update(self._canvas.view.rect_around(bounds, 0))
        if isinstance(fault, Replaced):
            self.shelf.keep_only(None)
            self.show_image()
        elif fault:
            self._session.warn(str(fault))

    def _neighbours(self) -> list[ImageRecord]:
        return [self._session.project.source(name) for step in (1, -1) if (name := self._session.neighbour(step))]

    def _crop(self, area: Area, zoom: float) -> Pixels | None:
        picture = self._canvas.scene.picture
        return picture.crop(area, zoom) if picture else None
