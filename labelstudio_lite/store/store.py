"""Reading and changing a project.

Reads come from a copy in memory, and each change goes to that copy and then to the file. So a slow or lost drive never
stalls the window, and what could not be written is still whole and can be stored elsewhere.
"""

import atexit
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock, Thread

import msgspec
import numpy as np
import shapely

from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import ImageRecord, LabelClass, Shapes
from labelstudio_lite.labels.edits import Change
from labelstudio_lite.labels.layers import Area, Layer, Stage, Status
from labelstudio_lite.store import backups, places, rows, schema
from labelstudio_lite.store.writer import Writer, execute, write_whole

_ROWS_AT_ONCE = 5000
_SET_FOLDER = "UPDATE project SET folder = ?"
_decode_areas = msgspec.json.Decoder(tuple[Area, ...]).decode


class Store:
    """Safe to call from any thread."""

    def __init__(self, path: Path) -> None:
        """Open a project file, or start a folder's project, whose file is made at the first change."""
        self.on_disk_event: Callable[[], None] = lambda: None
        """Called from another thread when `fault` or `outdated` changes."""
        self._lock = RLock()
        self._writer: Writer | None = None
        self._backup: Thread | None = None
        self._backup_time: float | None = None
        if not path.is_file():
            self._memory, self.folder = schema.blank(), path
        else:
            self._read(path)
            (stored,) = self._query("SELECT folder FROM project")[0]
            self.folder = Path(stored) if stored else path.parent

    @property
    def file(self) -> Path | None:
        return self._writer.file if self._writer else None

    @property
    def fault(self) -> InputError | None:
        return self._writer.fault if self._writer else None

    @property
    def outdated(self) -> bool:
        return bool(self._writer and self._writer.outdated)

    def classes(self) -> tuple[LabelClass, ...]:
        found = self._query("SELECT name, color, source_id, hidden, locked FROM classes ORDER BY position, rowid")
        return tuple(
            LabelClass(name, color, id, bool(hidden), bool(locked)) for name, color, id, hidden, locked in found
        )

    def layers(self) -> dict[int, Layer]:
        found = self._query("SELECT * FROM layers ORDER BY id")
        with self._decoding():
            return {row[0]: Layer(row[0], row[1], row[2], msgspec.json.decode(row[3], type=dict)) for row in found}

    def images(self) -> dict[str, ImageRecord]:
        """The images about which something is stored."""
        found = self._query("SELECT * FROM images")
        with self._decoding():
            return {row[0]: rows.record_from_row(row) for row in found}

    def statuses(self, layer: int, image: str | None = None) -> dict[str, Status]:
        sql = "SELECT image, stage, areas FROM statuses WHERE layer = ?"
        found = self._query(sql, layer) if image is None else self._query(f"{sql} AND image = ?", layer, image)
        with self._decoding():
            return {name: Status(Stage(stage), _decode_areas(areas)) for name, stage, areas in found}

    def counts(self, layer: int) -> dict[str, int]:
        """Shapes on each image that has any."""
        return dict(self._query("SELECT image, count(*) FROM shapes WHERE layer = ? GROUP BY image", layer))

    def count(self, layer: int, image: str) -> int:
        return self._query("SELECT count(*) FROM shapes WHERE layer = ? AND image = ?", layer, image)[0][0]

    def images_with(self, layer: int, label: str) -> list[str]:
        found = self._query("SELECT DISTINCT image FROM shapes WHERE layer = ? AND label = ?", layer, label)
        return [name for (name,) in found]

    def shapes(self, layer: int, images: Iterable[str]) -> tuple[Shapes, list[int]]:
        """The shapes of some images, one after the other, and how many each has."""
        sql = f"SELECT {rows.SHAPE_COLUMNS} FROM shapes WHERE layer = ? AND image = ? ORDER BY id"
        tables, counts, waiting = [], [], list[rows.Row]()
        for image in images:
            counts.append(len(found := self._query(sql, layer, image)))
            waiting += found
            # In parts, since rows take far more memory than columns, and turning them keeps other threads waiting.
            with self._decoding():
                while len(waiting) >= _ROWS_AT_ONCE:
                    tables.append(rows.shapes_from_rows(waiting[:_ROWS_AT_ONCE]))
                    del waiting[:_ROWS_AT_ONCE]
        with self._decoding():
            return Shapes.concat([*tables, rows.shapes_from_rows(waiting)]), counts

    def scores(self, layer: int, image: str) -> Floats:
        """Much quicker to read than whole shapes. NaN where a shape has none."""
        found = self._query("SELECT score FROM shapes WHERE layer = ? AND image = ?", layer, image)
        with self._decoding():
            return np.array(found, float).ravel()

    def write(self, changes: Iterable[Change], *, make_file: bool = True) -> None:
        """One transaction. Without `make_file`, a project that has no file yet stays in memory."""
        statements = [statement for change in changes for statement in rows.statements(change)]
        with self._lock:
            if self._writer is None and make_file:
                file = places.new_project_file(self.folder)
                self._set_folder(file)
                self._attach(file)
                self._start(self._memory.serialize())
                self._backup_time = time.monotonic()
            elif self._writer:
                self._back_up_if_due()
            with self._memory:
                execute(self._memory, statements)
            if self._writer:
                self.watch()
                self._writer.submit(statements)

    def watch(self) -> None:
        """Keep checking the file, for `outdated` and `fault`. Writing starts this too."""
        with self._lock:
            if self._writer and not self._writer.started:
                self._start(None)

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()

    def reload(self) -> None:
        """Take in what another process has written."""
        with self._lock:
            if self._writer:
                self._writer.flush()
                old = self._memory
                self._read(self._writer.file)
                old.close()
                self.watch()

    def move_to(self, file: Path) -> None:
        """Store everything in a new file from now on, including edits that could not be written to the old one."""
        with self._lock:
            self._set_folder(file)
            write_whole(file, self._memory.serialize(), overwrite=True)
            self._attach(file)
            self.watch()
            places.point_to(self.folder, file)

    def close(self, *, discard: bool = False) -> None:
        """Raises, and stays open, if edits cannot be written and are not to be discarded."""
        with self._lock:
            if not discard:
                self.flush()
            atexit.unregister(self.flush)
            if self._writer:
                self._writer.stop()
                if self._backup:
                    self._backup.join()
                if self._backup_time is not None:
                    backups.save(self._writer.file, self._memory.serialize())
            self._backup_time = None

    def _read(self, file: Path) -> None:
        self._memory = schema.read_into_memory(file)
        self._attach(file)

    def _attach(self, file: Path) -> None:
        if self._writer:
            self._writer.stop()
        self._writer = Writer(file, self._query("SELECT revision FROM project")[0][0], lambda: self.on_disk_event())

    def _start(self, seed: bytes | None) -> None:
        assert self._writer
        self._writer.start(seed)
        atexit.unregister(self.flush)
        atexit.register(self.flush)  # a script that forgets to close its project loses nothing

    def _set_folder(self, file: Path) -> None:
        """A project beside its pictures stores no path, so that the folder can move."""
        with self._memory:
            self._memory.execute(_SET_FOLDER, (None if file.parent == self.folder else str(self.folder),))

    def _back_up_if_due(self) -> None:
        if self._backup_time is None or time.monotonic() > self._backup_time + backups.INTERVAL_SECONDS:
            self._backup_time = time.monotonic()
            self._backup = Thread(target=backups.save, args=(self.file, self._memory.serialize()), name="backup")
            self._backup.start()

    def _query(self, sql: str, *values: object) -> list[rows.Row]:
        with self._lock, self._decoding():
            return self._memory.execute(sql, values).fetchall()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OverflowError, sqlite3.OperationalError, shapely.errors.GEOSException) as error:
            raise InputError(self.file or self.folder, f"the project is damaged ({error})") from error
