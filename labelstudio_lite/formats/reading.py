"""What every reader does alike: going through files, bad rows, pictures and their orientation, classes and notes."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labelstudio_lite.errors import InputError
from labelstudio_lite.formats import manifests
from labelstudio_lite.formats.label_set import LabelSet, Part
from labelstudio_lite.formats.parsing import BadRow, Fields, Row, count_titles, is_number, read_text, split_rows
from labelstudio_lite.formats.pictures import PictureFinder, relative_name
from labelstudio_lite.formats.rows import RowTable
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.imagery import Header, upright_transform
from labelstudio_lite.imagery.jpeg import quick_header
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes
from labelstudio_lite.labels.dataset import without_suffix
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted, examples

JOINED = "further part of a grouped polygon"
_NAMED_FAULTS = 20


@dataclass(frozen=True, eq=False, repr=False)
class FileDataset(Dataset):
    """A dataset that also knows which of its files' entries have no shape of their own."""

    unheld: tuple[tuple[str, str], ...] = ()
    """What each one is (`point`, `line`, ...) and its class."""


class Unplaced(InputError):
    """Labels in ground coordinates have no picture to lie on. They can still be counted."""

    def __init__(self, path: Path, cause: str, counted: Dataset) -> None:
        super().__init__(path, cause)
        self.counted = counted


def unheld_of(dataset: Dataset) -> tuple[tuple[str, str], ...]:
    return dataset.unheld if isinstance(dataset, FileDataset) else ()


class Reading:
    """One label set while it is being read."""

    def __init__(
        self,
        labels: LabelSet,
        images: Path | None,
        skip_bad: bool,
        progress: Progress,
        meant: Mapping[Path, str] | None = None,
    ) -> None:
        self.labels, self.format, self.skip_bad, self.progress = labels, labels.format, skip_bad, progress
        self.pictures = PictureFinder(images, meant)
        self.images: list[ImageRecord] = []
        self.table = RowTable()
        self.notes: list[str] = []
        self.unheld: list[tuple[str, str]] = []
        self._faults: list[str] = []
        self._remarks: dict[str, list[str]] = {}
        self._turned: dict[int, Header] = {}

    def each_file(self, read: Callable[[Part, Path], None]) -> None:
        """Call `read` on every file. One that fails as a whole is a bad row like any other."""
        files = [(part, part.folder / name) for part in self.labels.parts for name in part.names]
        for index, (part, file) in enumerate(files):
            if not index % 20:
                self.progress(index, len(files), "Reading labels")
            try:
                read(part, file)
            except InputError as error:
                if not self.skip_bad or len(files) == 1:
                    raise
                self._faults.append(str(error))

    def rows(self, part: Part, file: Path, rows: list[Row] | None = None) -> list[Row] | None:
        """A text file's rows, or those given, below any title lines. None if it is other text among the labels."""
        rows = split_rows(read_text(file)) if rows is None else rows
        if titles := count_titles(rows):
            self.remark("Title lines were passed over in", file.name)
        elif _is_prose(rows) and self.labels.file_count > 1 and not self.pictures.find(part, file.stem):
            self.remark("No labels were found in", file.name)
            return None
        return rows[titles:]

    def each_row(self, read: Callable[[int, Fields], None]) -> None:
        """Call `read` with the image and the fields of every row, in a format of one text file an image."""

        def read_file(part: Part, file: Path) -> None:
            if (rows := self.rows(part, file)) is not None:
                image = self.add_image_of(part, file)
                for line, fields in rows:
                    with self.row(file, line):
                        read(image, fields)

        self.each_file(read_file)

    @contextmanager
    def row(self, file: Path, line: int | None = None, what: str = "") -> Iterator[None]:
        try:
            yield
        except BadRow as error:
            self.bad(file, f"{what}: {error}" if what else str(error), line)

    def bad(self, file: Path, cause: str, line: int | None = None) -> None:
        error = InputError(file, cause, line)
        if not self.skip_bad:
            raise error from None
        self._faults.append(str(error))

    def remark(self, text: str, name: str) -> None:
        """A note that may hold for many files, and so is said once with a few of their names."""
        self._remarks.setdefault(text, []).append(name)

    def add_image_of(self, part: Part, file: Path, written: str = "", size: tuple[int, int] | None = None) -> int:
        """The image of a one-image label file. The file's own name outranks the one written in it, which goes stale."""
        name = relative_name(written).rpartition("/")[2]
        own = without_suffix(file.stem).casefold() == without_suffix(name).casefold()
        picture = self.pictures.find(part, written if own else file.stem)
        if not picture and name and not own:
            picture = self.pictures.find(part, written)
        name = picture.name if picture else name if own else file.stem
        return self._add(ImageRecord(part.prefix + name, size, picture, part.split))

    def add_image(
        self,
        part: Part,
        written: str,
        size: tuple[int, int] | None = None,
        cut: int = 0,
        subset: str = "",
        **details: Any,
    ) -> int:
        """An image that is named inside a file. The first `cut` characters only serve to find its picture.

        `subset` is the folder in which CVAT may have put it, and which it leaves out of the name.
        """
        name = relative_name(written[cut:])
        picture = self.pictures.find(part, written, subset)
        if picture and without_suffix(name) == name:
            name += picture.suffix
        return self._add(ImageRecord(name, size, picture, details.pop("split", "") or part.split, **details))

    def _add(self, image: ImageRecord) -> int:
        if image.file:
            try:
                header = quick_header(image.file)
            except InputError as error:
                self.remark("The picture is damaged, so its labels are read without it:", str(error.path))
                image = dataclasses.replace(image, file=None)
            else:
                if image.size != header.size:
                    if image.size == header.stored_size:
                        self._turned[len(self.images)] = header
                        self.remark("Labels were turned upright with the picture in", image.name)
                    elif image.size:
                        self.remark("The labels state another size than the picture has, and may not fit:", image.name)
                    image = ImageRecord(image.name, header.size, image.file, image.split, image.source_id)
        self.images.append(image)
        return len(self.images) - 1

    @cached_property
    def manifest(self) -> manifests.Manifest | None:
        """The file that names the classes. Where folders have their own, each must begin as the longest does."""
        labels = self.labels
        if labels.manifest and (given := manifests.read_manifest(labels.manifest)).names:
            return given
        found = manifests.nearest_manifests([part.folder for part in labels.parts], labels.home)
        longest = max(found, key=lambda manifest: len(manifest.names), default=None)
        for other in found:
            if longest and other.names != longest.names[: len(other.names)]:
                raise InputError(
                    other.path, f"it numbers the classes unlike {longest.path}; read each folder by itself"
                )
        return longest

    def finish(
        self,
        format: str | None = None,
        classes: Iterable[LabelClass] | None = None,
        table: tuple[Shapes, Ints] | None = None,
        **details: Any,
    ) -> Dataset:
        """The dataset of `table` (shapes and their images), or else of the rows that were added one by one."""
        shapes, image_index = table or self.table.build()
        used = set(shapes.label.tolist())
        known = {entry.name: entry for entry in (self._listed_classes(used) if classes is None else classes)}
        known |= {name: LabelClass(name) for name in sorted(used - known.keys())}
        dataset = FileDataset.from_table(
            _named_apart(self.images),
            known.values(),
            shapes.replace(id=np.arange(len(shapes))),
            image_index,
            format=format or self.format,
            notes=tuple(self._all_notes()),
            unheld=tuple(self.unheld),
            **details,
        )
        if not self._turned:
            return dataset
        tables = (
            table.transformed(*upright_transform(self._turned[index])) if index in self._turned else table
            for index, (_, table) in enumerate(dataset)
        )
        return dataset.replace(shapes=Shapes.concat(tables))

    def _listed_classes(self, used: set[str]) -> list[LabelClass]:
        """The order of a class list beside the labels, if it is theirs. These formats can do without one."""
        with suppress(InputError):
            if self.manifest and used <= set(self.manifest.names):
                return [LabelClass(name) for name in self.manifest.names]
        return []

    def _all_notes(self) -> Iterator[str]:
        yield from self.notes
        yield from (f"{text} {examples(names)}." for text, names in self._remarks.items())
        if kinds := Counter(kind for kind, _ in self.unheld):
            listed = ", ".join(f"{count:,} × {kind}" for kind, count in kinds.items())
            yield f"Counted, but not held as shapes of their own: {listed}."
        whole = self.labels.path.is_dir() or self.labels.manifest
        if (unlabelled := self.pictures.count_beside() - len(self.images)) > 0 and whole:
            yield f"Left out: {counted(unlabelled, 'picture')} that the labels do not describe."
        yield from (f"Skipped {fault}" for fault in self._faults[:_NAMED_FAULTS])
        if len(self._faults) > _NAMED_FAULTS:
            yield f"Skipped {counted(len(self._faults) - _NAMED_FAULTS, 'more bad row')}."


def _is_prose(rows: list[Row]) -> bool:
    return bool(rows) and not is_number(rows[0][1][0]) and all(sum(map(is_number, row)) < 3 for _, row in rows[:30])


def _named_apart(images: list[ImageRecord]) -> list[ImageRecord]:
    """Images of one name, as `1.jpg` may be in both train and val, get their split before it, or else a number."""
    counts = Counter(image.name for image in images)
    seen: Counter[str] = Counter()
    result = []
    for image in images:
        if counts[image.name] > 1:
            name = f"{image.split}/{image.name}" if image.split else image.name
            seen[name] += 1
            image = dataclasses.replace(image, name=name if seen[name] == 1 else f"{seen[name]}/{name}")
        result.append(image)
    return result


def declared_size(width: Any, height: Any) -> tuple[int, int] | None:
    """Tools write 0 or nothing where they do not know."""
    try:
        size = round(float(width)), round(float(height))
    except (TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 and max(size) < 2**31 else None
