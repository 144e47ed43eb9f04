"""What all tools share."""

from typing import ClassVar, Self

import numpy as np

from labelstudio_lite.editing import operations
from labelstudio_lite.editing.desk import Desk, Outcome, Pointer, Proposal
from labelstudio_lite.editing.handles import Grip, Handles
from labelstudio_lite.editing.picking import Hit
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.labels import Shapes

DRAG = 3
"""Screen pixels that the pointer must travel for a press to be a drag and not a click."""


class Tool:
    name: ClassVar[str]
    title: ClassVar[str]
    key: ClassVar[str]
    icon: ClassVar[str]
    draws: ClassVar[bool] = True
    """Whether it shows a crosshair."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.reset()

    def reset(self) -> None:
        """Drop whatever is under way."""
        self.pressed: Pointer | None = None
        self.preview: Proposal | None = None
        self.hover: Hit | None = None
        self.grip: Grip | None = None
        self.guide: Floats | None = None
        """A line through these points is shown."""
        self.held: Shapes | None = None
        """The selection as it was when the pointer took hold of it."""

    def drop_if_stale(self) -> None:
        """Going on with shapes that a key or another program has changed since would leave both versions."""
        if self.held is not None and self.held is not self.desk.selected and self.held != self.desk.selected:
            self.reset()

    @property
    def busy(self) -> bool:
        return self.pressed is not None or self.guide is not None or self.preview is not None

    @property
    def hint(self) -> str:
        """What the tool expects next."""
        raise NotImplementedError

    def handles(self) -> Handles | None:
        return None

    def press(self, at: Pointer) -> Outcome:
        self.pressed = at
        return None

    def move(self, at: Pointer) -> Outcome:
        """With or without the button down."""
        return None

    def release(self, at: Pointer) -> Outcome:
        return None

    def double_click(self, at: Pointer) -> Outcome:
        """Comes in place of the second press."""
        return self.press(at)

    def confirm(self) -> Outcome:
        """Enter."""
        return None

    def back(self) -> None:
        """One step back in what is under way."""
        self.reset()

    def set_aside(self) -> Self | None:
        """A tool to go on with what is under way, if that would take long to do again."""
        return None

    def wheel(self, notches: float) -> Outcome:
        """Shift and the wheel."""
        if self.busy:
            return None
        return self.desk.changing("Resize", lambda shapes: operations.widened(shapes, self.desk.reach(2) * notches))

    def apart(self, first: Floats, second: Floats, screen_pixels: float = DRAG) -> bool:
        return bool(np.hypot(*(first - second)) > self.desk.reach(screen_pixels))

    def finish(self) -> Proposal | None:
        """The preview becomes the outcome."""
        preview = self.preview
        self.reset()
        return preview if preview and preview.after != preview.before else None


def outline_of(first: Floats, second: Floats) -> Floats:
    """A closed line round the rectangle between two points."""
    return np.array([first, (second[0], first[1]), second, (first[0], second[1]), first])
