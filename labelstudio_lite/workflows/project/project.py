"""The open project: what it holds, and the one way to change it."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Self

import msgspec
import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.editing.history import History
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.imagery.folders import natural_key
from labelstudio_lite.labels import Dataset, ImageRecord, Shapes
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.edits import (
    ClassChange,
    ClassOrderChange,
    Edit,
    ImageChange,
    LayerChange,
    ShapeChange,
    StatusChange,
)
from labelstudio_lite.labels.layers import CARRIED, LABELS, Layer, Stage, Status
from labelstudio_lite.store import Store
from labelstudio_lite.workflows.project.finished import noting_left_out, within_done_areas

CACHED_TABLES = 16
SLOW_TO_READ = 20_000
"""An image that is given this many shapes at once has them cached, or the window would stall to read them back."""


class Project:
    """Safe to call from any thread. There is no saving: each edit goes to the file at once."""

    def __init__(self, path: Path) -> None:
        """From a project file, or a folder that has none yet. `open_project` takes any path."""
        self.store = Store(path)
        self.folder = self.store.folder
        self.history = History()
        self.listeners: list[Callable[[Edit | None], None]] = []
        """Told of each edit on the thread that applied it. None means that anything may have changed."""
        self.notes: list[str] = []
        """What a person should know about how it was opened."""
        self._lock, self._applying = RLock(), RLock()
        self._images: list[str] | None = None
        self._forget()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Wait until every edit is in the file, or raise why one is not."""
        self.store.close()

    @cached_property
    def pictures(self) -> list[str]:
        """The picture files in the folder, as it was when first asked."""
        return imagery.list_images(self.folder)

    @property
    def images(self) -> list[str]:
        """The pictures, and the images that have labels but whose file is missing."""
        with self._lock:
            if self._images is None:
                known = set(self._records).union(*map(self.statuses, self.layers))
                missing = known.difference(self.pictures) if known else ()
                self._images = sorted([*self.pictures, *missing], key=natural_key) if missing else self.pictures
            return self._images

    def stored_record(self, image: str) -> ImageRecord | None:
        return self._records.get(image)

    def source(self, image: str) -> ImageRecord:
        """Only what decides its pixels, without a look at the file."""
        return ImageRecord(image.rpartition("/")[2], file=self.folder / image, bands=self.bands)

    def record(self, image: str) -> ImageRecord:
        """With its file, and its size if that is stored or can be read."""
        stated = (layer.details.get("gsd", {}).get(image) for layer in self.layers.values())
        record, file = self._records.get(image) or ImageRecord(image), self.folder / image
        record = replace(record, gsd=next(filter(None, stated), None), bands=self.bands)
        if not os.path.isfile(file):  # noqa: PTH113 (`Path` raises for a name that is too long)
            return record
        try:
            return replace(record, file=file, size=record.size or imagery.read_header(file).size)
        except InputError:
            return replace(record, file=file)

    def find_layer(self, name: str) -> Layer | None:
        """Letter case does not matter."""
        return next((layer for layer in self.layers.values() if layer.name.casefold() == name.casefold()), None)

    def layer(self, name: str) -> Layer:
        if found := self.find_layer(name):
            return found
        names = ", ".join(f"“{layer.name}”" for layer in self.layers.values())
        raise InputError(self.store.file or self.folder, f"there is no layer “{name}”; it has {names}")

    @property
    def latest_run(self) -> Layer | None:
        return next((self.layers[id] for id in reversed(self.runs)), None)

    @property
    def runs(self) -> list[int]:
        """The layers of a model's or imported predictions, oldest first."""
        return [id for id, layer in self.layers.items() if layer.role == "predictions" and id != CARRIED]

    @property
    def class_names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    @property
    def hidden_classes(self) -> list[str]:
        return [entry.name for entry in self.classes if entry.hidden]

    def statuses(self, layer: int = LABELS) -> dict[str, Status]:
        """For each image that the layer has touched. Do not change it."""
        with self._lock:
            if layer not in self._statuses:
                self._statuses[layer] = self.store.statuses(layer)
            return self._statuses[layer]

    def counts(self, layer: int = LABELS) -> dict[str, int]:
        """How many shapes each image has; those with none may be absent. Do not change it."""
        with self._lock:
            if layer not in self._counts:
                self._counts[layer] = self.store.counts(layer)
            return self._counts[layer]

    def shapes(self, image: str, layer: int = LABELS) -> Shapes:
        """In order of id. The same object comes back until they change."""
        with self._lock:
            table = self._tables.pop((layer, image), None)
            return self._cached((layer, image), self.store.shapes(layer, [image])[0] if table is None else table)

    def dataset(self, layer: int = LABELS, *, unfinished: bool = False, only_done: bool = False) -> Dataset:
        """A layer's finished work. Until the done mark is used, and without `only_done`, every image with labels."""
        with self._lock:
            statuses, counts = self.statuses(layer).copy(), self.counts(layer).copy()
        if self.layers[layer].role == "predictions":
            return self.dataset_of(layer, sorted(statuses, key=natural_key))
        labelled = sorted((n for n, s in statuses.items() if s.done or s.areas or counts.get(n)), key=natural_key)
        if unfinished or not (only_done or any(s.stage == Stage.DONE or s.areas for s in statuses.values())):
            return self.dataset_of(layer, labelled)
        dataset = self.dataset_of(layer, [name for name in labelled if statuses[name].done or statuses[name].areas])
        dataset = within_done_areas(dataset, statuses)
        images, objects = len(labelled) - len(dataset.images), sum(counts.values()) - len(dataset.shapes)
        return noting_left_out(dataset, images, objects, remedy=not only_done)

    def dataset_of(self, layer: int, images: Sequence[str]) -> Dataset:
        """A layer's shapes on these images, whatever their status."""
        shapes, counts = self.store.shapes(layer, images)
        index = np.repeat(np.arange(len(images)), counts)
        details = {"format": "project", "layer_id": layer, "layer_format": self.layers[layer].details.get("format", "")}
        return Dataset.from_table(map(self.record, images), self.classes, shapes, index, **details)

    def apply(self, edit: Edit, *, undoable: bool = True, make_file: bool = True) -> None:
        if not edit:
            return
        with self._applying:  # meanwhile, readers go on with what is cached
            try:
                self.store.write(edit.changes, make_file=make_file)
            except UnicodeEncodeError as error:
                raise Error(f"The name {error.object!a} is not valid Unicode. Rename it first.") from error
            with self._lock:
                self._update_caches(edit)
            if undoable:
                self.history.record(edit)
        self._tell(edit)

    def undo(self) -> Edit | None:
        """Returns what was applied."""
        return self._replay(self.history.undo())

    def redo(self) -> Edit | None:
        return self._replay(self.history.redo())

    def reload(self) -> None:
        """Take in what another process has written."""
        with self._applying, self._lock:
            self.store.reload()
            self._forget()
        self._tell(None)

    def rescan(self) -> None:
        """Take in pictures that have been added to the folder."""
        pictures = imagery.list_images(self.folder)
        with self._lock:
            self.pictures, self._images = pictures, None
        self._tell(None)

    def _replay(self, edit: Edit | None) -> Edit | None:
        if edit:
            self.apply(edit, undoable=False)
        return edit

    def _tell(self, edit: Edit | None) -> None:
        for listener in self.listeners:
            listener(edit)

    def _forget(self) -> None:
        self.classes, self._records = self.store.classes(), self.store.images()
        self._read_layers()
        self._images = None
        self._statuses: dict[int, dict[str, Status]] = {}
        self._counts: dict[int, dict[str, int]] = {}
        self._tables: dict[tuple[int, str], Shapes] = {}

    def _cached(self, key: tuple[int, str], table: Shapes) -> Shapes:
        self._tables[key] = table
        if len(self._tables) > CACHED_TABLES:
            del self._tables[next(iter(self._tables))]
        return table

    def _update_caches(self, edit: Edit) -> None:
        for change in edit.changes:
            match change:
                case ShapeChange():
                    self._update_table(change)
                case StatusChange(layer, image) if layer in self._statuses:
                    self._statuses[layer].pop(image, None)
                    self._statuses[layer] |= self.store.statuses(layer, image)
                case ClassChange(old, new) if old and new and old.name != new.name:
                    self._tables.clear()
                case ImageChange(_, record) if record:
                    self._records[record.name] = record
                case ImageChange(record) if record:
                    self._records.pop(record.name, None)
        if edit.touches(ImageChange):
            self._images = None
        if edit.touches(ClassChange, ClassOrderChange):
            self.classes = self.store.classes()
        if edit.touches(LayerChange):
            self._read_layers()

    def _read_layers(self) -> None:
        self.layers = self.store.layers()
        try:
            self.bands = msgspec.convert(self.layers[LABELS].details.get("bands", ()), tuple[Bands, ...])
            """How each kind of many-banded or deep picture is shown, here and to models."""
        except ValueError as error:
            raise InputError(self.store.file or self.folder, f"the project is damaged ({error})") from error

    def _update_table(self, change: ShapeChange) -> None:
        key = (change.layer, change.image)
        table = self._tables.pop(key, None)
        if table is None and len(change.after) > SLOW_TO_READ and self.store.count(*key) == len(change.after):
            table = self._cached(key, change.after.by_id())
        elif table is not None and (table := _changed(table, change)) is not None:
            self._tables[key] = table
        if change.layer in self._counts:
            self._counts[change.layer][change.image] = self.store.count(*key) if table is None else len(table)


def _changed(table: Shapes, change: ShapeChange) -> Shapes | None:
    """None where another process's edit has got in between, so that only the store knows the result."""
    gone = table.rows_of(change.before.id)
    if table[gone] != change.before.by_id() or len(
        np.setdiff1d(table.rows_of(change.after.id), gone, assume_unique=True)
    ):
        return None
    if np.array_equal(table.id[gone], (after := change.after.by_id()).id):
        return table.with_rows(gone, after)
    both = Shapes.concat([table, after])
    rows = np.delete(np.arange(len(both)), gone)
    return both[rows[np.argsort(both.id[rows], kind="stable")]]
