"""Small pictures for the image list, made on one thread and kept in the user's cache folder."""

import hashlib
import os
from collections import deque
from contextlib import suppress
from threading import Event, Thread

from PIL import Image
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from labelstudio_lite import imagery, paths
from labelstudio_lite.errors import InputError
from labelstudio_lite.gui.canvas.pictures import to_qimage
from labelstudio_lite.imagery.loading import decoded
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.labels import ImageRecord

SIDE = 128
KEPT = 600
PAUSE_SECONDS = 0.3
"""The open picture comes first."""


class Thumbnails(QObject):
    ready = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._made: dict[ImageRecord, QImage] = {}
        self._wanted: deque[ImageRecord] = deque(maxlen=40)  # rows that have scrolled away drop out
        self._stopping, self._thread = Event(), Thread()

    def get(self, source: ImageRecord) -> QImage | None:
        """None until it is `ready`. A picture that cannot be read gives a null image."""
        if source not in self._made and source not in self._wanted and not self._stopping.is_set():
            self._wanted.append(source)
        if self._wanted and not self._thread.is_alive():
            self._thread = Thread(target=self._work, name="thumbnails", daemon=True)
            self._thread.start()
        return self._made.get(source)

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        self._stopping.wait(PAUSE_SECONDS)
        while self._wanted and not self._stopping.is_set():
            source = self._wanted.popleft()
            if source not in self._made and (image := _thumbnail(source)) is not None:
                self._made[source] = image
                if len(self._made) > KEPT:
                    del self._made[next(iter(self._made))]
                self.ready.emit()


def _thumbnail(source: ImageRecord) -> QImage | None:
    """None for a large picture whose pyramid has not been built, which is left until it is opened."""
    file = source.file
    assert file
    try:
        stat = file.stat()
        key = hashlib.sha256(os.fsencode(f"{file}:{stat.st_size}:{stat.st_mtime_ns}:{source.bands}")).hexdigest()[:32]
        cached = paths.cache_dir() / "thumbnails" / key[:2] / f"{key}.jpg"
        with suppress(InputError):
            return to_qimage(decoded(cached, imagery.read_header(cached)))
        header = imagery.read_header(file)
        if not header.large:
            image = decoded(file, header, reduce=max(1, max(header.size) // SIDE), choices=source.bands)
        elif (mosaic := Mosaic(file, header, source.bands)).ready:
            image = Image.fromarray(mosaic.overview(SIDE))
        else:
            return None
    except (InputError, OSError):
        return QImage()
    image.thumbnail((SIDE, SIDE))
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        image.save(cached, quality=85)
    return to_qimage(image)
