"""The thread that puts each edit on disk."""

import os
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from threading import Condition, Thread
from uuid import uuid4

from labelstudio_lite.errors import InputError
from labelstudio_lite.store import schema
from labelstudio_lite.store.rows import Statement

CHECK_SECONDS = 1.0
"""How often a failed write is tried again, and the file is checked for another process's edits."""


def write_whole(file: Path, content: bytes, *, overwrite: bool) -> None:
    """The file appears complete or not at all."""
    partial = file.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if overwrite:
            partial.replace(file)
            return
        try:
            file.hardlink_to(partial)  # unlike a rename, this fails if another process was first
        except OSError:
            if not file.exists():  # memory cards have no hard links
                partial.rename(file)
    finally:
        partial.unlink(missing_ok=True)


def execute(database: sqlite3.Connection, statements: Iterable[Statement]) -> None:
    for sql, rows in statements:
        database.executemany(sql, rows)


class Writer:
    """Writes in order, and keeps whatever fails until it succeeds.

    The file is open only during a write, so its folder can be copied or moved at any other time.
    """

    def __init__(self, file: Path, revision: int, notify: Callable[[], None]) -> None:
        self.file = file
        self.fault: InputError | None = None
        """Why the file cannot be written, for as long as that lasts."""
        self.outdated = False
        """Whether another process has written to the file."""
        self._revision, self._notify = revision, notify
        self._seed: bytes | None = None
        self._pending: list[Statement] = []
        self._rounds, self._closed = 0, False
        self._changed = Condition()
        self._thread = Thread(target=self._run, name="project writer", daemon=True)

    def start(self, seed: bytes | None = None) -> None:
        """`seed` is the content to create the file with, if no other process has made it by then."""
        self._seed = seed
        self._thread.start()

    @property
    def started(self) -> bool:
        return self._thread.ident is not None

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    def submit(self, statements: list[Statement]) -> None:
        with self._changed:
            self._pending += statements
            self._changed.notify_all()

    def flush(self) -> None:
        """Wait until all is on disk, or raise why it is not."""
        with self._changed:
            last_round = self._rounds + 2  # the round under way may have begun before the last edit
            while self._pending and self._rounds < last_round and self._thread.is_alive():
                self._changed.notify_all()
                self._changed.wait(0.01)
            if self._pending:
                raise self.fault or InputError(self.file, "the project has been closed")

    def stop(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if self.started:
            self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._closed and (self.fault or not self._pending):
                    self._changed.wait(CHECK_SECONDS)
                if self._closed:
                    return
                batch = self._pending.copy()
            was, fault = (str(self.fault), self.outdated), None
            try:
                self._write(batch)
            except Exception as error:  # whatever it is, the person must hear that edits are not being stored
                if batch or not self.file.exists():
                    cause = getattr(error, "strerror", error) if self.file.parent.exists() else "its folder is gone"
                    fault = InputError(self.file, f"cannot be written ({cause})")
                batch = []
            with self._changed:
                del self._pending[: len(batch)]
                self.fault, self._rounds = fault, self._rounds + 1
                self._changed.notify_all()
            if was != (str(self.fault), self.outdated):
                self._notify()

    def _write(self, batch: list[Statement]) -> None:
        if self._seed is not None:
            write_whole(self.file, self._seed, overwrite=False)
            self._seed = None
        with closing(schema.connect(self.file)) as disk:
            with disk:
                disk.execute("BEGIN IMMEDIATE" if batch else "BEGIN")
                (revision,) = disk.execute("SELECT revision FROM project").fetchone()
                self.outdated |= revision != self._revision
                if batch:
                    revision += 1
                    execute(disk, [*batch, ("UPDATE project SET revision = ?", [(revision,)])])
            self._revision = revision
