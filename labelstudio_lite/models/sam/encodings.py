"""Encoding windows on a thread, ahead of the clicks that will need them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.geometry.arrays import Pixels
from labelstudio_lite.labels import ImageRecord
from labelstudio_lite.models.sam.network import Encoding, Network
from labelstudio_lite.models.sam.prompts import MOST_AHEAD, Size, Window
from labelstudio_lite.progress import Progress

KEPT = MOST_AHEAD + 8
"""Each takes 8 MB in narrow floats, and 16 MB in float32."""
LARGEST_CROP = 4096


class Picture(NamedTuple):
    image: ImageRecord
    size: Size
    written: int

    @classmethod
    def at(cls, image: ImageRecord) -> Self:
        assert image.file
        seen = ImageRecord(image.name, file=image.file, bands=image.bands)
        return cls(seen, imagery.read_header(image.file).size, image.file.stat().st_mtime_ns)


Key = tuple[Picture, Window]


class _Overtaken(Exception):
    """Another window is needed more than the one being encoded."""


class Encodings:
    """A click has the processor to itself: the thread stands still for it, or drops its window for the click's."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._changed = threading.Condition()
        self._done: dict[Key, Encoding] = {}
        self._ahead: list[Key] = []
        self._needed: Key | None = None
        self._current: Key | None = None
        self._failure: Exception | None = None
        self._paused = False
        network.between_steps = self._give_way
        threading.Thread(target=self._work, name="encoder", daemon=True).start()

    def encoded(self, picture: Picture) -> list[Window]:
        with self._changed:
            return [window for other, window in self._done if other == picture]

    def look_ahead(self, keys: Sequence[Key]) -> int:
        """Encode these in order, in place of those asked for before. Returns how many are still to do."""
        with self._changed:
            self._ahead = [key for key in keys if self._recall(key) is None]
            self._changed.notify_all()
            return len(self._ahead)

    def get(self, key: Key, progress: Progress) -> Encoding:
        with self._changed:
            self._needed, self._failure = key, None
            try:
                while (encoding := self._recall(key)) is None:
                    if self._failure:
                        raise self._failure
                    progress(0, 0, "")
                    self._changed.notify_all()
                    self._changed.wait(0.1)
                return encoding
            finally:
                self._needed = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._paused = True
        try:
            yield
        finally:
            with self._changed:
                self._paused = False
                self._changed.notify_all()

    def _recall(self, key: Key) -> Encoding | None:
        if key in self._done:
            self._done[key] = self._done.pop(key)  # the oldest go first
        return self._done.get(key)

    def _wanted(self) -> list[Key]:
        return [self._needed] if self._needed and self._needed not in self._done and not self._failure else self._ahead

    def _give_way(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._paused)
            if self._current not in self._wanted():
                raise _Overtaken

    def _work(self) -> None:
        while True:
            with self._changed:
                self._current = key = self._changed.wait_for(self._wanted)[0]
            result: Encoding | Exception
            try:
                result = self.network.encode(*_crop(*key))
            except _Overtaken:
                continue
            except Exception as error:  # it is raised to whoever needs this window
                result = error
            with self._changed:
                if isinstance(result, Exception):
                    self._failure, self._ahead = result if key == self._needed else None, []
                else:
                    self._done = dict([*self._done.items(), (key, result)][-KEPT:])
                    self._ahead = [other for other in self._ahead if other != key]
                self._changed.notify_all()


def _crop(picture: Picture, window: Window) -> tuple[Pixels, float]:
    """What the window holds, and its side in those pixels."""
    left, top, side = window
    area, factor = np.minimum((left, top, left + side, top + side), picture.size * 2), min(1, LARGEST_CROP / side)
    width, height = np.rint((area[2:] - area[:2]) * factor).clip(1).astype(int).tolist()
    return _opened(picture).cut(area, (width, height)), side * factor


@lru_cache(1)
def _opened(picture: Picture) -> imagery.Picture:
    return imagery.open_picture(picture.image)
