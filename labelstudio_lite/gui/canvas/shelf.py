"""The open picture and its neighbours, decoded in the background and ahead of need."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from labelstudio_lite import imagery
from labelstudio_lite.gui.canvas.blocks import Blocks
from labelstudio_lite.gui.canvas.pictures import Picture
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.labels import ImageRecord


class Shelf:
    """Safe to call from any thread."""

    def __init__(self, loaded: Callable[[], None]) -> None:
        self.room = (1600.0, 1000.0)
        self._loaded = loaded
        self._urgent, self._spare = ThreadPoolExecutor(1, "picture"), ThreadPoolExecutor(1, "next picture")
        self._held: dict[tuple[ImageRecord, bool], Future[Picture]] = {}

    def get(self, image: ImageRecord, *, full: bool = False, urgent: bool = True) -> Future[Picture]:
        future = self._held.get((image, full))
        if future is None or future.cancelled() or (urgent and future.cancel()):
            pool = self._urgent if urgent else self._spare
            future = self._held[image, full] = pool.submit(self._read, image, full)
            future.add_done_callback(lambda future: None if future.cancelled() else self._loaded())
        return future

    def keep_only(self, current: ImageRecord | None, neighbours: Sequence[ImageRecord] = ()) -> None:
        for (image, full), future in list(self._held.items()):
            failed = future.done() and (future.cancelled() or future.exception())  # it may have been repaired since
            if failed or (image != current and (full or image not in neighbours)):
                future.cancel()
                del self._held[image, full]

    def close(self) -> None:
        for pool in (self._urgent, self._spare):
            pool.shutdown(cancel_futures=True)
        self._held.clear()

    def _read(self, image: ImageRecord, full: bool) -> Picture:
        assert image.file
        header = imagery.read_header(image.file)
        if header.large:
            return Blocks(Mosaic(image.file, header, image.bands), self.room, self._urgent)
        return Picture.read(image.file, header, image.bands, None if full else self.room)
