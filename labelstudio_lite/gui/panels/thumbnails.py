"""Small pictures for the image list, made on one thread and kept in the user's cache folder."""

import hashlib
import os
from collections import deque
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from labelstudio_lite import imagery, paths
from labelstudio_lite.errors import InputError
from labelstudio_lite.gui.canvas.pictures import to_qimage
from labelstudio_lite.imagery.loading import load_image

SIDE = 128
KEPT = 600
PAUSE_SECONDS = 0.3
"""The open picture comes first."""


class Thumbnails(QObject):
    ready = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._made: dict[Path, QImage] = {}
        self._wanted: deque[Path] = deque(maxlen=40)  # rows that have scrolled away drop out
        self._stopping, self._thread = Event(), Thread()

    def get(self, file: Path) -> QImage | None:
        """None until it is `ready`. A picture that cannot be read gives a null image."""
        if file not in self._made and file not in self._wanted and not self._stopping.is_set():
            self._wanted.append(file)
        if self._wanted and not self._thread.is_alive():
            self._thread = Thread(target=self._work, name="thumbnails", daemon=True)
            self._thread.start()
        return self._made.get(file)

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _work(self) -> None:
        self._stopping.wait(PAUSE_SECONDS)
        while self._wanted and not self._stopping.is_set():
            file = self._wanted.popleft()
            if file not in self._made:
                self._made[file] = _thumbnail(file)
                if len(self._made) > KEPT:
                    del self._made[next(iter(self._made))]
                self.ready.emit()


def _thumbnail(file: Path) -> QImage:
    try:
        stat = file.stat()
        key = hashlib.sha256(os.fsencode(f"{file}:{stat.st_size}:{stat.st_mtime_ns}")).hexdigest()[:32]
        cached = paths.cache_dir() / "thumbnails" / key[:2] / f"{key}.jpg"
        with suppress(InputError):
            return to_qimage(load_image(cached)[0])
        image, _ = load_image(file, reduce=max(1, max(imagery.read_header(file).size) // SIDE))
    except (InputError, OSError):
        return QImage()
    image.thumbnail((SIDE, SIDE))
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        image.save(cached, quality=85)
    return to_qimage(image)
