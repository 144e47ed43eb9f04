"""A set of images with their shapes: what readers give, and what writers, scoring and training take."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from labelstudio_lite.errors import Error
from labelstudio_lite.geometry.arrays import Bools, Ints
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.classes import LabelClass
from labelstudio_lite.labels.shapes import Shapes

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp")
_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})$", re.IGNORECASE)
Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in whole pixels."""


@dataclass(frozen=True)
class ImageRecord:
    name: str
    """A relative path with forward slashes, and with its extension where that is known."""
    size: tuple[int, int] | None = None
    """Upright width and height, where known."""
    file: Path | None = None
    """The picture, where it was found."""
    split: str = ""
    """`train`, `val`, `test` or empty."""
    source_id: int | str | None = None
    """Its id in the COCO file that it came from."""
    done_areas: tuple[tuple[float, float, float, float], ...] = ()
    """If any, only these rectangles (left, top, right, bottom) are fully labelled."""
    gsd: float | None = None
    """The metres of ground to a pixel that its label file stated."""
    bands: tuple[Bands, ...] = ()
    """How its project shows each kind of picture. The first that fits counts."""
    window: Window | None = None
    """If it is only a part of the picture in `file`, which."""

    def anchored(self) -> ImageRecord:
        """With an absolute path, for a process that has another working folder."""
        return dataclasses.replace(self, file=self.file and self.file.absolute())

    @property
    def stem(self) -> str:
        return without_suffix(self.name.rpartition("/")[2])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every image listed counts as labelled: one without shapes is background."""

    images: tuple[ImageRecord, ...]
    classes: tuple[LabelClass, ...]
    shapes: Shapes
    """All shapes, image after image."""
    image_index: Ints
    """For each shape, its place in `images`. It never falls."""
    format: str = ""
    notes: tuple[str, ...] = ()
    """What a person should know about how this was read: what was assumed, skipped or left out."""
    normalised: bool = False
    """Images of unknown size have their coordinates as fractions of it, as YOLO labels without pictures do."""
    unnamed_images: bool = False
    """The source had only ids for its images, as a COCO results list has. Each is named after its `source_id`."""
    unnamed_classes: Literal["", "position", "source_id"] = ""
    """Where the source had only numbers for its classes, what they refer to. Each is named after its number."""
    layer_id: int = 0
    """The project layer that this was taken from, or 0."""
    layer_format: str = ""
    """The format in which that layer was imported, if it was."""

    @classmethod
    def from_table(
        cls,
        images: Iterable[ImageRecord],
        classes: Iterable[LabelClass],
        shapes: Shapes,
        image_index: ArrayLike,
        **details: Any,
    ) -> Dataset:
        """From shapes in any order. Within an image they keep it."""
        index = np.asarray(image_index, dtype=np.intp)
        if (index[1:] < index[:-1]).any():
            order = np.argsort(index, kind="stable")
            shapes, index = shapes[order], index[order]
        return cls(tuple(images), tuple(classes), shapes, index, **details)

    @classmethod
    def from_images(
        cls, labelled: Iterable[tuple[ImageRecord, Shapes]], classes: Iterable[LabelClass] = (), **details: Any
    ) -> Dataset:
        """From each image's shapes, which are numbered anew. Classes that are used but not listed go at the end."""
        pairs = list(labelled)
        shapes = Shapes.concat(table for _, table in pairs)
        known = {entry.name: entry for entry in classes}
        known |= {name: LabelClass(name) for name in dict.fromkeys(shapes.label.tolist()) if name not in known}
        index = np.repeat(np.arange(len(pairs)), [len(table) for _, table in pairs])
        images = (image for image, _ in pairs)
        return cls.from_table(images, known.values(), shapes.replace(id=np.arange(len(shapes))), index, **details)

    def __iter__(self) -> Iterator[tuple[ImageRecord, Shapes]]:
        return ((image, self.shapes_of(index)) for index, image in enumerate(self.images))

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.images)} images and {len(self.shapes)} shapes>"

    @cached_property
    def offsets(self) -> Ints:
        """Image `i` has the rows from `offsets[i]` up to `offsets[i + 1]`."""
        return np.searchsorted(self.image_index, np.arange(len(self.images) + 1))

    @property
    def class_names(self) -> list[str]:
        return [entry.name for entry in self.classes]

    def shapes_of(self, image: int) -> Shapes:
        return self.shapes[self.offsets[image] : self.offsets[image + 1]]

    def per_class(self) -> dict[str, int]:
        """Objects in each class that has any, in class order."""
        counts = Counter(self.shapes.label.tolist())
        return {name: counts[name] for name in self.class_names if name in counts}

    def replace(self, **changes: Any) -> Dataset:
        return dataclasses.replace(self, **changes)

    def as_imported(self) -> Dataset:
        """A layer under the name of the format that it came in, so that it is scored as its files would be."""
        return self.replace(format=self.layer_format) if self.layer_format else self

    def noting(self, *notes: str) -> Dataset:
        return self.replace(notes=self.notes + notes)

    def relabel(self, image: str, id: int | None, label: str) -> Dataset:
        """A copy in which one shape has another class. No file is changed."""
        named = np.array([record.name == image for record in self.images], dtype=bool)
        chosen = named[self.image_index] & (self.shapes.id == id)
        if not chosen.any():
            raise Error(f"There is no shape with the id {id} in {image}.")
        classes = self.classes if label in self.class_names else (*self.classes, LabelClass(label))
        return self.replace(
            classes=classes, shapes=self.shapes.replace(label=np.where(chosen, label, self.shapes.label))
        )

    def keep_shapes(self, keep: Bools) -> Dataset:
        return self.replace(shapes=self.shapes[keep], image_index=self.image_index[keep])

    def keep_images(self, keep: Bools | Sequence[bool]) -> Dataset:
        chosen = np.asarray(keep, dtype=bool)
        kept = self.keep_shapes(chosen[self.image_index])
        images = tuple(image for image, wanted in zip(self.images, chosen, strict=True) if wanted)
        return kept.replace(images=images, image_index=(np.cumsum(chosen) - 1)[kept.image_index])

    def sized(self, sizes: Sequence[tuple[int, int] | None]) -> Dataset:
        """With a size for each image that had none, which turns its fractions into pixels."""
        images = tuple(
            image if image.size or not size else dataclasses.replace(image, size=size)
            for image, size in zip(self.images, sizes, strict=True)
        )
        if not self.normalised:
            return self.replace(images=images)
        tables = (
            shapes if old is new or not new.size else shapes.transformed(np.diag(new.size))
            for (old, shapes), new in zip(self, images, strict=True)
        )
        still = any(image.size is None for image in images)
        return self.replace(images=images, shapes=Shapes.concat(tables), normalised=still)


def without_suffix(name: str) -> str:
    """Only a picture's extension is cut, because names such as `a_jpg.rf.10d9` also come without one."""
    return _SUFFIX.sub("", name)
