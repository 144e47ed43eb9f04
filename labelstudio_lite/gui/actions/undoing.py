"""Commands that take things back: undo, redo, the last point, and Esc."""

from collections.abc import Callable
from functools import partial

from labelstudio_lite.editing.tools import SelectTool, Tool
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import Edit
from labelstudio_lite.workflows.project.review import REVIEWED


class Undoing:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._job: Job | None = None
        self._dropped: tuple[Tool, str, int] | None = None
        """The outline that Esc dropped, its image, and how many undo steps come before it."""

    def commands(self) -> list[Command]:
        history = partial(Command, menu="Edit", repeats=True)
        return [
            history("undo", "Undo", self._undo, "Ctrl+Z", icon="arrow-u-left-top", enabled=self._can_undo),
            history("redo", "Redo", self._redo, "Ctrl+Shift+Z", icon="arrow-u-right-top", enabled=self._can_redo),
            Command("escape", "Cancel or deselect", self._escape, "Esc", "Edit:last", canvas_only=True),
            Command("back", "Take back the last point", self._back, "Backspace", canvas_only=True),
        ]

    def _can_undo(self) -> bool:
        return bool(self._session.project.history.done or self._session.tool.busy or self._due())

    def _can_redo(self) -> bool:
        return bool(self._session.project.history.undone) and not self._session.tool.busy  # or the outline would go

    def _due(self) -> tuple[Tool, str] | None:
        """The dropped outline and its image, if that is the next thing to undo."""
        if self._dropped:
            tool, image, steps = self._dropped
            if tool.desk is self._session.desk and len(self._session.project.history.done) <= steps:
                return tool, image
        return None

    def _undo(self) -> None:
        session = self._session
        if session.tool.busy:
            self._back()
        elif due := self._due():
            session.go_to(due[1])
            session.tool, self._dropped = due[0], None
            session.state_changed.emit()
            session.pointer_moved.emit()
        else:
            self._replay(session.project.history.done[-1], session.project.undo, "Undoing", "Undone")

    def _redo(self) -> None:
        project = self._session.project
        self._replay(project.history.undone[-1], project.redo, "Redoing", "Redone")

    def _back(self) -> None:
        self._session.tool.back()
        self._session.pointer_moved.emit()

    def _escape(self) -> None:
        session = self._session
        if session.tool.busy:
            if kept := session.tool.set_aside():
                self._dropped = kept, session.image, len(session.project.history.done)
                session.say(f"Dropped the outline. {session.commands.key_text('undo') or 'Undo'} brings it back.")
            session.tool.reset()
            session.pointer_moved.emit()
        elif isinstance(session.tool, SelectTool):
            session.select()
        else:
            session.use_tool(SelectTool)

    def _replay(self, edit: Edit, step: Callable[[], Edit | None], doing: str, verb: str) -> None:
        if self._job and self._job.running:
            return
        self._session.tool.reset()
        rows = sum(len(change.before) + len(change.after) for change in edit.shape_changes)
        self._job = self._session.jobs.store(doing, rows, step, partial(self._show, verb))

    def _show(self, verb: str, edit: Edit | None) -> None:
        """Go to what an undo or a redo has changed."""
        session = self._session
        if not edit:
            return
        if edit.images and session.image not in edit.images and edit.images[0] in session.project.images:
            session.go_to(edit.images[0])
        here = [change for change in edit.shape_changes if change.image == session.image]
        if here and here[0].layer in session.project.layers:
            changed = max(here, key=lambda change: int((~change.after.has(REVIEWED)).sum()))
            session.select(changed.layer, changed.after[~changed.after.has(REVIEWED)])  # those are not shown
            session.canvas.bring_into_view(Shapes.concat([changed.before, changed.after]).bounds)
        session.say(f"{verb}: {edit.title}")
