"""Commands that change shapes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from labelstudio_lite.editing import operations
from labelstudio_lite.editing.tools import TOOLS, SelectTool
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.picker import Entry, Picker
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Flag, Shapes
from labelstudio_lite.labels.shapes import KIND_NAMES
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project import review

TURNS = {"Z": -10, "X": -1, "C": 1, "V": 10}
NUDGES = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
FLAGS = {
    Flag.DIFFICULT: "Difficult",
    Flag.IGNORE: "Ignore region",
    Flag.OCCLUDED: "Occluded",
    Flag.TRUNCATED: "Truncated",
}


class Editing:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._clipboard, self._copied_from = Shapes.empty(), ""

    def commands(self) -> list[Command]:
        s = self._session
        clipboard, tool = partial(Command, menu="Edit:clipboard", enabled=self._any), partial(Command, menu="Tools")
        return [
            clipboard("cut", "Cut", self._cut, "Ctrl+X"),
            clipboard("copy", "Copy", self._copy, "Ctrl+C"),
            clipboard("paste", "Paste", self._paste, "Ctrl+V", enabled=lambda: len(self._clipboard) and s.image),
            clipboard("delete", "Delete, or reject a suggestion", self._delete, "Del", icon="delete-outline"),
            Command("select-all", "Select all", self._select_all, "Ctrl+A", "Edit:select"),
            Command("class", "Set class by name…", self._type_class, "T", "Shape", "tag-outline"),
            *(Command(f"class-{n}", f"Class {n}", partial(self._class_number, n), str(n)) for n in range(1, 10)),
            *self._shape_commands(),
            *(
                tool(f"tool-{t.name}", t.title, partial(s.use_tool, t), t.key, icon=t.icon, checked=self._uses(t))
                for t in TOOLS
            ),
            tool("magnetic", "Magnetic outlines", self._toggle_magnet, "M", icon="magnet", checked=self._is_magnetic),
        ]

    def _shape_commands(self) -> Iterator[Command]:
        def change(id: str, title: str, how: Callable[[Shapes], Shapes], key: str = "", **options: Any) -> Command:
            return Command(id, title, lambda: self._change(title, how), key, enabled=self._any, **options)

        for key, degrees in TURNS.items():
            title = f"Turn {'right' if degrees > 0 else 'left'} {abs(degrees)}°"
            turn = partial(operations.turned, degrees=degrees)
            yield change(f"turn{degrees:+}", title, turn, key, menu="Shape:turn", repeats=True)
        for (key, direction), (pixels, prefix) in product(NUDGES.items(), ((1, ""), (10, "Shift+"))):
            id, title = f"nudge-{key.lower()}-{pixels}", f"Nudge {key.lower()} {pixels} px"
            move = partial(operations.moved, offset=np.multiply(direction, pixels))
            yield change(id, title, move, prefix + key, canvas_only=True, repeats=True)
        head = operations.heading_turned
        yield change("flip", "Flip heading", partial(head, quarters=2), "B", menu="Shape:turn")
        yield change("next-side", "Head to the next side", partial(head, quarters=1), "Shift+B", menu="Shape:turn")
        for kind, name in KIND_NAMES.items():
            convert = partial(Shapes.as_kind, kind=kind)
            yield change(f"to-{kind.name.lower()}", f"Convert to {name}", convert, menu="Shape:kind")
        yield change("merge", "Merge into one polygon", operations.merged, "Ctrl+M", menu="Shape:outline")
        yield change("simplify", "Simplify outline", self._simplified, "Ctrl+L", menu="Shape:outline")
        for flag, title in FLAGS.items():
            id, toggle = f"flag-{title.split()[0].lower()}", partial(self._toggle_flag, flag)
            yield Command(id, title, toggle, "", "Shape:flags", "", self._any, partial(self._all_have, flag))

    def _any(self) -> bool:
        return len(self._session.desk.selection.ids) > 0

    def _uses(self, tool: type) -> Callable[[], bool]:
        return lambda: type(self._session.tool) is tool

    def _is_magnetic(self) -> bool:
        return self._session.desk.magnetic

    def _all_have(self, flag: Flag) -> bool:
        return self._any() and bool(self._session.desk.selected.has(flag).all())

    def _change(self, title: str, how: Callable[[Shapes], Shapes]) -> None:
        if not self._session.tool.busy:
            self._session.change(title, how)

    def _toggle_flag(self, flag: Flag) -> None:
        self._change(FLAGS[flag], partial(operations.with_flag, flag=flag, on=not self._all_have(flag)))

    def _simplified(self, shapes: Shapes) -> Shapes:
        """To what can be seen at this zoom, so zooming out simplifies more."""
        return operations.simplified(shapes, self._session.desk.reach(1.5))

    def _delete(self) -> None:
        def delete() -> None:
            rejected = len(self._session.review.chosen)
            self._change("Delete", lambda shapes: Shapes.empty())
            if rejected and not self._any():
                self._session.say(f"Rejected {counted(rejected, 'suggestion')}")

        self._session.review.decide(delete)

    def _cut(self) -> None:
        self._copy()
        self._delete()

    def _copy(self) -> None:
        self._clipboard = operations.with_flag(self._session.desk.selected, review.REVIEWED, False)
        self._copied_from = self._session.image
        self._session.say(f"Copied {counted(len(self._clipboard), 'shape')}")

    def _paste(self) -> None:
        """In the same place on another image; on the same one, at the pointer."""
        session, shapes = self._session, self._clipboard
        if session.image == self._copied_from:
            point, middle = session.canvas.input.point, shapes.corners.mean(axis=(0, 1))
            shapes = operations.moved(shapes, session.desk.reach(12) * np.ones(2) if point is None else point - middle)
        session.submit(session.desk.adding("Paste", shapes))
        session.canvas.bring_into_view(shapes.bounds)

    def _select_all(self) -> None:
        desk = self._session.desk
        layers = [desk.selection.layer] if self._any() else [desk.target, *reversed(desk.shown)]
        for layer in layers:
            if len(shapes := desk.unlocked(layer, desk.shown.get(layer, Shapes.empty()))):
                self._session.use_tool(SelectTool)
                self._session.select(layer, shapes)
                return

    def _toggle_magnet(self) -> None:
        self._session.desk.magnetic = not self._session.desk.magnetic
        self._session.state_changed.emit()

    def _class_number(self, number: int) -> None:
        names = self._session.project.class_names
        if number <= len(names):
            self._session.choose_class(names[number - 1])
        else:
            self._session.say(f"There is no class {number} yet. Press T and type a name to add one.")

    def _type_class(self) -> None:
        self._session.canvas.input.let_go()
        session, just_drawn = self._session, self._session.just_drawn

        def choose(name: str) -> None:
            session.just_drawn = just_drawn  # the list took the pointer off the canvas
            session.choose_class(name)

        entries = [
            Entry(
                entry.name, partial(choose, entry.name), str(number) if number < 10 else "", widgets.swatch(entry.color)
            )
            for number, entry in enumerate(session.project.classes, 1)
        ]
        Picker(
            session.canvas.window(),
            "Type a class, or a new name",
            entries,
            lambda text: Entry(f"New class “{text}”", partial(choose, text)),
        ).show()
