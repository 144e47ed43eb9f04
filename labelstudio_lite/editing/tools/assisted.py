"""One click, one shape. The tool only gathers what to ask: the window has it answered, and adds the shape."""

from collections.abc import Callable
from dataclasses import dataclass, field

from labelstudio_lite.editing.desk import Desk, Outcome, Pointer
from labelstudio_lite.editing.tools.base import Tool, outline_of
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.layers import Area

LEAST_DRAG = 7
"""Screen pixels. Someone who clicks object after object moves the pointer while the button is down."""


@dataclass(eq=False)
class Subject:
    """One object, through all the clicks that are made on it."""

    image: str
    layer: int
    label: str
    shape: Shapes = field(default_factory=Shapes.empty)
    """Empty until the first answer."""


@dataclass(eq=False)
class Request:
    subject: Subject
    click: tuple[float, float, bool] | None = None
    """x, y and whether that is part of the object."""
    box: Area | None = None
    withdrawn: bool = False


class AssistedTool(Tool):
    name, title, key, icon = "assisted", "One click", "W", "auto-fix"

    def __init__(self, desk: Desk) -> None:
        self.waiting: list[Request] = []
        """Those that have no answer yet."""
        self.send: Callable[[Request], None] = lambda request: None
        self.makes, self.note = "shape", ""
        super().__init__(desk)

    def reset(self) -> None:
        super().reset()
        while self.waiting:
            self.waiting.pop().withdrawn = True

    @property
    def busy(self) -> bool:
        return super().busy or bool(self.waiting)

    @property
    def hint(self) -> str:
        if self.waiting or len(self.desk.selection.ids) == 1:
            return f"{self.note}Click the next object. Shift+click adds to this one, and Ctrl+click takes away."
        return f"{self.note}Click an object, or drag a rough box round it, to get a {self.makes}."

    def move(self, at: Pointer) -> Outcome:
        if self.pressed:
            ends = self.desk.inside(self.pressed.xy), self.desk.inside(at.xy)
            is_box = abs(ends[1] - ends[0]).min() > self.desk.reach(2) and self.apart(*ends, LEAST_DRAG)
            self.guide = outline_of(*ends) if is_box else None
        return None

    def release(self, at: Pointer) -> Outcome:
        self.move(at)
        start, guide, self.pressed, self.guide = self.pressed, self.guide, None, None
        if guide is not None:
            self._ask(Request(self._new(), box=(*guide.min(axis=0).tolist(), *guide.max(axis=0).tolist())))
        elif start and (self.desk.inside(start.xy) == start.xy).all():
            removes = start.ctrl or start.alt
            subject = self._current() if start.shift or removes else None
            if subject or not removes:
                self._ask(Request(subject or self._new(), (start.x, start.y, not removes)))
        return None

    def double_click(self, at: Pointer) -> Outcome:
        """Its first click has asked already."""
        return None

    def confirm(self) -> Outcome:
        """Leaving the image or the tool comes here first, so the answers still arrive."""
        self.waiting = []
        return None

    def back(self) -> None:
        if self.waiting and not self.pressed:
            self.waiting.pop().withdrawn = True
        super().reset()

    def _new(self) -> Subject:
        self.desk.select(self.desk.target, Shapes.empty())
        return Subject(self.desk.image, self.desk.target, self.desk.label)

    def _current(self) -> Subject | None:
        if self.waiting:
            return self.waiting[-1].subject
        desk, shape = self.desk, self.desk.selected
        return Subject(desk.image, desk.selection.layer, shape.label[0], shape) if len(shape) == 1 else None

    def _ask(self, request: Request) -> None:
        self.waiting.append(request)
        self.send(request)
