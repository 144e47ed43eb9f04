"""What a tool works on, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from labelstudio_lite.geometry.arrays import Floats, Ints, Pixels
from labelstudio_lite.labels import Kind, Origin, Shapes
from labelstudio_lite.labels.layers import LABELS, Area, new_ids

FIRST_CLASS = "object"
"""What shapes are called until a project has a class."""


@dataclass(frozen=True)
class Pointer:
    """In image coordinates."""

    x: float
    y: float
    shift: bool = False
    ctrl: bool = False
    alt: bool = False

    @property
    def xy(self) -> Floats:
        return np.array([self.x, self.y])


@dataclass(frozen=True)
class Proposal:
    """A change to the shapes of one layer on the open image. The project completes it into an `Edit`."""

    title: str
    layer: int
    before: Shapes
    after: Shapes


@dataclass(frozen=True)
class DoneAreas:
    """The new list of the open image's finished rectangles."""

    areas: tuple[Area, ...]


Outcome = Proposal | DoneAreas | None


@dataclass(frozen=True, eq=False)
class Selection:
    """Always within one layer."""

    layer: int = LABELS
    ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))


@dataclass
class Desk:
    image: str = ""
    size: tuple[int, int] = (1, 1)
    scale: float = 1.0
    """Screen pixels to one image pixel."""
    shown: dict[int, Shapes] = field(default_factory=dict)
    """For each visible layer, the shapes that pass the filters, in order of id."""
    done_areas: tuple[Area, ...] = ()
    target: int = LABELS
    """The layer that new shapes go to."""
    label: str = FIRST_CLASS
    selection: Selection = field(default_factory=Selection)
    locked_classes: set[str] = field(default_factory=set)
    locked_layers: set[int] = field(default_factory=set)
    widths: dict[str, float] = field(default_factory=dict)
    """The last width across a rotated box of each class."""
    magnetic: bool = False
    pixels: Callable[[Area, float], Pixels | None] = lambda area, scale: None
    """A rectangle of the picture as RGB, at a scale."""

    _selected: tuple[object, object, Shapes] = (None, None, Shapes.empty())

    @property
    def selected(self) -> Shapes:
        shapes = self.shown.get(self.selection.layer, Shapes.empty())
        if self._selected[0] is not shapes or self._selected[1] is not self.selection:
            self._selected = (shapes, self.selection, shapes[shapes.rows_of(self.selection.ids)])
        return self._selected[2]

    def select(self, layer: int, shapes: Shapes) -> None:
        self.selection = Selection(layer, shapes.id)

    def unlocked(self, layer: int, shapes: Shapes) -> Shapes:
        """Those that may be selected and changed."""
        if layer in self.locked_layers:
            return Shapes.empty()
        return shapes[shapes.label_index(list(self.locked_classes)) < 0] if self.locked_classes else shapes

    def reach(self, screen_pixels: float) -> float:
        """A distance on screen, in image pixels."""
        return screen_pixels / self.scale

    def inside(self, point: Floats) -> Floats:
        return point.clip(0, self.size)

    def remember_width(self, before: Shapes, after: Shapes) -> None:
        """Of a rotated box that was drawn or resized. Moving one, or changing its heading, says nothing."""
        if after.kind.tolist() == [Kind.ROTATED]:
            sides = after.xywha[0, 2:4]
            if len(before) != 1 or not np.allclose(np.sort(before.xywha[0, 2:4]), np.sort(sides)):
                self.widths[after.label[0]] = sides[1]

    def adding(self, title: str, shapes: Shapes) -> Proposal:
        """New shapes of a person's own making."""
        drawn = shapes.replace(id=new_ids(len(shapes)), origin=Origin.DRAWN, score=np.nan, run=0)
        return Proposal(title, self.target, Shapes.empty(), drawn)

    def changing(self, title: str, change: Callable[[Shapes], Shapes]) -> Proposal | None:
        """The selection after `change`, unless that makes no difference."""
        before = self.selected
        after = change(before) if len(before) else before
        return None if after == before else Proposal(title, self.selection.layer, before, after)
