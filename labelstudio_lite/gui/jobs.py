"""Work in the background, with progress and Cancel."""

import time
from collections.abc import Callable
from functools import partial
from threading import Thread
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from labelstudio_lite import failures
from labelstudio_lite.errors import Cancelled
from labelstudio_lite.progress import Progress

T = TypeVar("T")
MANY_ROWS = 25_000
"""Storing more shapes than this would hold up the window for over a quarter of a second."""


class Job:
    def __init__(self, title: str, changed: Callable[[], None]) -> None:
        self.title, self.text, self.done, self.total = title, "", 0.0, 0.0
        self.started = time.monotonic()
        self.cancelled, self.running = False, True
        self._changed, self._told = changed, 0.0

    def cancel(self) -> None:
        self.cancelled = True

    def progress(self, done: float, total: float, text: str) -> None:
        if self.cancelled:
            raise Cancelled
        self.done, self.total, self.text = done, total, text
        if time.monotonic() > self._told + 0.05:
            self._told = time.monotonic()
            self._changed()


class Jobs(QObject):
    changed = Signal()
    """A job started, progressed or ended."""
    failed = Signal(str)
    logged = Signal()
    """The failure that has just been told of is in the log."""
    _call = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._threads: dict[Job, Thread] = {}
        self._call.connect(self._run_here, Qt.ConnectionType.QueuedConnection)

    @property
    def running(self) -> list[Job]:
        return list(self._threads)

    def start(
        self,
        title: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object] = lambda result: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> Job:
        """Run `work` on a thread, then `done` or `failed` on the window's. Neither is called after a cancel.

        A job with a title shows in the status bar. Without `failed`, a failure shows in the banner.
        `failed` gets an `Error` or an `OSError`: any other exception is logged, and becomes `Unexpected`.
        """
        job = Job(title, self.changed.emit)

        def run() -> None:
            outcome: tuple[Callable[[Any], object], object]
            try:
                outcome = done, work(job.progress)
            except Exception as error:
                outcome = partial(self.fail, failed=failed), failures.told(error)
            self.call_soon(lambda: self._finish(job, *outcome))

        self._threads[job] = Thread(target=run, name=title or "job", daemon=True)
        self._threads[job].start()
        self.changed.emit()
        return job

    def store(self, title: str, rows: int, work: Callable[[], T], done: Callable[[T], object]) -> Job | None:
        """Work that writes this many rows: at once if they are few, so that the next key finds it done."""
        if rows > MANY_ROWS:
            return self.start(title, lambda _: work(), done)
        done(work())
        return None

    def fail(self, error: Exception, failed: Callable[[Exception], object] | None = None) -> None:
        """What was not foreseen always gets a banner, which `failed` may replace with a better one."""
        unexpected = isinstance(error, failures.Unexpected)
        if unexpected or not failed:
            self.failed.emit(f"{error}{' Your edits are kept.' * unexpected}")
        if failed:
            failed(error)
        if unexpected:
            self.logged.emit()

    def call_soon(self, function: Callable[[], object]) -> None:
        """From any thread: call it on the window's."""
        self._call.emit(function)

    def stop_all(self) -> None:
        for job in self._threads:
            job.cancel()
        for thread in self._threads.values():
            thread.join()

    def _run_here(self, function: Callable[[], object]) -> None:
        function()

    def _finish(self, job: Job, callback: Callable[[Any], object], value: object) -> None:
        del self._threads[job]
        job.running = False
        self.changed.emit()
        if not job.cancelled:
            callback(value)
