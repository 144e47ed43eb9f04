"""Applying an `Edit` is the only way that a project changes. Each holds just what it touches, before and after."""

from __future__ import annotations

from dataclasses import dataclass, replace

from labelstudio_lite.labels.classes import LabelClass
from labelstudio_lite.labels.dataset import ImageRecord
from labelstudio_lite.labels.layers import Layer, Status
from labelstudio_lite.labels.shapes import Shapes


@dataclass(frozen=True)
class ShapeChange:
    """Rows only in `before` are deleted, rows only in `after` are new, and ids in both are changed."""

    layer: int
    image: str
    before: Shapes
    after: Shapes


@dataclass(frozen=True)
class StatusChange:
    layer: int
    image: str
    before: Status | None
    after: Status | None


@dataclass(frozen=True)
class ClassChange:
    """A new name is given to the class's shapes in every layer."""

    before: LabelClass | None
    after: LabelClass | None


@dataclass(frozen=True)
class ClassOrderChange:
    before: tuple[str, ...]
    after: tuple[str, ...]


@dataclass(frozen=True)
class LayerChange:
    before: Layer | None
    after: Layer | None


@dataclass(frozen=True)
class ImageChange:
    before: ImageRecord | None
    after: ImageRecord | None


Change = ShapeChange | StatusChange | ClassChange | ClassOrderChange | LayerChange | ImageChange


@dataclass(frozen=True)
class Edit:
    """One undo step and one transaction."""

    title: str
    changes: tuple[Change, ...]

    def __bool__(self) -> bool:
        return bool(self.changes)

    def inverse(self) -> Edit:
        swapped = (replace(c, before=c.after, after=c.before) for c in reversed(self.changes))  # type: ignore[arg-type]
        return Edit(self.title, tuple(swapped))

    @property
    def shape_changes(self) -> list[ShapeChange]:
        return [change for change in self.changes if isinstance(change, ShapeChange)]

    @property
    def images(self) -> list[str]:
        """The images whose shapes or status it changes."""
        return list(dict.fromkeys(c.image for c in self.changes if isinstance(c, ShapeChange | StatusChange)))

    def touches(self, *kinds: type[Change]) -> bool:
        return any(isinstance(change, kinds) for change in self.changes)
