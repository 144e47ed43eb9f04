"""What the window's parts share: the open project, the image, the tool and the selection. They meet only here."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from labelstudio_lite.editing import limits
from labelstudio_lite.editing.desk import FIRST_CLASS, Desk, DoneAreas, Outcome, Proposal, Selection
from labelstudio_lite.editing.tools import SelectTool, Tool
from labelstudio_lite.errors import Error
from labelstudio_lite.gui import shown
from labelstudio_lite.gui.jobs import Jobs
from labelstudio_lite.gui.review import Review
from labelstudio_lite.gui.settings import Settings
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import ClassChange, Edit, LayerChange
from labelstudio_lite.labels.layers import CARRIED, LABELS, Status
from labelstudio_lite.workflows.project import Project, plans, review

if TYPE_CHECKING:
    from labelstudio_lite.gui.canvas.canvas import Canvas
    from labelstudio_lite.gui.commands import Commands

NOWHERE = Path(os.devnull)


class Session(QObject):
    opened = Signal()
    """Another project is open."""
    image_changed = Signal()
    edited = Signal(object)
    """The `Edit` that was applied, from whichever thread; or None if anything may have changed."""
    shown_changed = Signal()
    """`desk.shown` is new: another image, an edit, or a filter."""
    state_changed = Signal()
    """The selection, the tool, the current class or the target layer."""
    pointer_moved = Signal()
    """`tool.preview`, `tool.hover` and `tool.hint` may have changed."""
    disk_changed = Signal()
    said = Signal(str)
    warned = Signal(str, dict, str)
    withdrawn = Signal(str)
    """A warning on this topic no longer holds."""
    import_requested = Signal(list)
    """These label files or folders were dropped together on an open project."""
    panel_requested = Signal(str)
    """Brings the tab of this title to the front."""
    teaching_started = Signal()
    models_changed = Signal(str)
    """The project's own models have changed, and this one, if any, is to be chosen."""
    prelabel_requested = Signal(str, list)
    """Runs this model on these images."""
    theme_changed = Signal()
    closing = Signal()
    """The window is going: end threads and processes."""
    _applied = Signal(object, object)

    canvas: Canvas
    commands: Commands

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.settings, self.jobs, self.review = Settings(), Jobs(self), Review(self)
        self.project = Project(NOWHERE)
        self.desk = Desk()
        self.tool: Tool = SelectTool(self.desk)
        self.hidden_layers: set[int] = set()
        self.compared_layers: set[int] = set()
        """If any, only these are shown, and with their reviewed suggestions too."""
        self.min_score = 0.5
        self.listed_images: list[str] = []
        """Those that pass the list's filter, in its order."""
        self.chosen_images: Callable[[], list[str]] = list
        """Those whose rows are selected in the list."""
        self.just_drawn = False
        """Whether the selection is a new shape that the pointer has not yet left."""
        self._filters = shown.Filters()
        self._applied.connect(self._after_edit)
        self.state_changed.connect(lambda: self.tool.drop_if_stale())
        self.jobs.failed.connect(self.warn)
        self.opened.connect(self.review.follow_run)
        self.edited.connect(lambda _: self.review.follow_run())

    @property
    def is_open(self) -> bool:
        return self.project.folder is not NOWHERE

    @property
    def image(self) -> str:
        return self.desk.image

    @property
    def status(self) -> Status | None:
        return self.project.statuses().get(self.image)

    @property
    def run(self) -> int | None:
        """The layer of suggestions under review: the selection's, or else carried ones, or else the latest shown."""
        runs = [id for id in self.desk.shown if self.project.layers[id].role == "predictions"]
        chosen = self.desk.selection.layer
        if chosen in runs and len(self.desk.selection.ids):
            return chosen
        return CARRIED if len(self.desk.shown.get(CARRIED, ())) else max(runs, default=None)

    def say(self, text: str) -> None:
        """For a few seconds in the status bar."""
        self.said.emit(text)

    def warn(self, text: str, buttons: dict[str, Callable[[], object]] | None = None, topic: str = "") -> None:
        """In a banner over the canvas, until it is closed or its topic is `withdrawn`."""
        self.warned.emit(text, buttons or {}, topic)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except (Error, OSError) as error:
            self.warn(str(error))

    def set_project(self, project: Project, image: str = "") -> None:
        self.jobs.stop_all()
        self.project, self.desk = project, Desk(pixels=self.desk.pixels, scale=self.desk.scale)
        self.tool, self.compared_layers, self.listed_images = type(self.tool)(self.desk), set(), project.images
        self.hidden_layers = set(project.runs[:-1])
        project.listeners.append(lambda edit: self._applied.emit(project, edit))
        project.store.on_disk_event = self.disk_changed.emit
        project.store.watch()
        self._follow_project()
        self.desk.image = image if image in project.images else next(iter(project.images), "")
        self._show_image()
        self.opened.emit()

    def close_project(self) -> None:
        self.set_project(Project(NOWHERE))

    def go_to(self, image: str) -> None:
        if image != self.image:
            self.submit(self.tool.confirm())  # an outline that lacks only its closing is not thrown away
            self.desk.image = image
            self._show_image()

    def neighbour(self, step: int) -> str | None:
        """The next (1) or previous (-1) image in the list."""
        listed = self.listed_images
        index = listed.index(self.image) + step if self.image in listed else 0
        return listed[index] if 0 <= index < len(listed) else None

    def reveal(self, image: str, layer: int, id: int) -> None:
        """Go to a shape, select it and zoom to it."""
        self.go_to(image)
        self.show_layer(layer, True)
        shapes = self.project.shapes(image, layer)
        if len(shape := shapes[shapes.id == id]):
            self.select(layer, shape)
            self.canvas.zoom_to(shape.bounds[0])

    def select(self, layer: int = LABELS, shapes: Shapes | None = None) -> None:
        self.desk.selection, self.just_drawn = Selection() if shapes is None else Selection(layer, shapes.id), False
        self.state_changed.emit()

    def use_tool(self, tool: type[Tool]) -> None:
        self.submit(self.tool.confirm())
        self.tool = tool(self.desk)
        self.state_changed.emit()

    def choose_class(self, name: str) -> None:
        """For the next shape, and for the selection unless that is left over from drawing."""
        if name not in self.project.class_names:
            self.apply(plans.add_class(self.project, name))
        self.desk.label = name
        if not self.tool.draws or (self.just_drawn and not self.tool.busy):
            self.change("Change class", lambda shapes: shapes.replace(label=name))
        self.state_changed.emit()

    def show_layer(self, layer: int, visible: bool) -> None:
        (self.hidden_layers.discard if visible else self.hidden_layers.add)(layer)
        self.refresh()

    def set_min_score(self, score: float) -> None:
        self.min_score = score
        self.refresh()

    def apply(self, edit: Edit) -> None:
        self.project.apply(edit)

    def change(self, title: str, change: Callable[[Shapes], Shapes]) -> None:
        """Change the selected shapes, as one undo step. A drag of them ends where it is."""
        if self.tool.held is not None:
            self.submit(self.tool.finish())
        self.submit(self.desk.changing(title, change))

    def submit(self, outcome: Outcome) -> None:
        """Carry out what a tool gives, and select what it made."""
        if isinstance(outcome, DoneAreas):
            added = [area for area in outcome.areas if area not in self.desk.done_areas]
            self.apply(plans.mark(self.project, self.image, areas=outcome.areas))
            self.review.tell_of_undecided(added)
        elif outcome and self.image and (outcome := self._allowed(outcome)):
            edit, after = review.complete(self.project, self.image, outcome), outcome.after
            if len(after):
                made = edit.shape_changes[-1]
                self._make_visible(made.layer, set(made.after.label.tolist()) if not len(outcome.before) else set())
                self.desk.select(made.layer, made.after)
                self.just_drawn = self.just_drawn or not len(outcome.before)
            self.desk.remember_width(outcome.before, after)
            self.apply(edit)

    def refresh(self) -> None:
        """Work out what is shown."""
        project, desk = self.project, self.desk
        wanted = [id for id in project.layers if id not in self.hidden_layers and self.image]
        if self.compared_layers:
            wanted = [id for id in wanted if id in self.compared_layers or id == desk.target]
        desk.shown = {
            id: self._filters.passing(project, self.image, id, self.min_score, reviewed=id in self.compared_layers)
            for id in sorted(wanted, key=lambda id: id == desk.target)
        }
        desk.done_areas = self.status.areas if self.status else ()
        if len(desk.selection.ids):
            desk.select(desk.selection.layer, desk.unlocked(desk.selection.layer, desk.selected))
        self.shown_changed.emit()
        self.state_changed.emit()

    def _allowed(self, proposal: Proposal) -> Proposal | None:
        """New shapes need a picture under them and a layer that is not locked."""
        allowed, refusal = limits.on_picture(proposal, self.desk.size)
        if not len(proposal.before) and proposal.layer in self.desk.locked_layers:
            allowed, refusal = None, f"The layer “{self.project.layers[proposal.layer].name}” is locked"
        elif not len(proposal.before) and self.canvas.feed.failed:
            allowed, refusal = None, "There is no picture to draw on"
        if refusal:
            self.say(refusal)
        return allowed

    def _make_visible(self, layer: int, names: set[str]) -> None:
        """What a person has just made must not vanish."""
        self.hidden_layers.discard(layer)
        hidden = (c for c in self.project.classes if c.hidden and c.name in names)
        changes = tuple(ClassChange(entry, replace(entry, hidden=False)) for entry in hidden)
        self.project.apply(Edit("Show class", changes), undoable=False)

    def _show_image(self) -> None:
        self.desk.selection = Selection()
        self.tool.reset()
        size = self.project.record(self.image).size if self.image else None
        self.desk.size = size or shown.extent(self.project, self.image)
        self.image_changed.emit()
        self.attempt(self.refresh)

    def _follow_project(self) -> None:
        desk, names = self.desk, self.project.class_names
        desk.locked_classes = {entry.name for entry in self.project.classes if entry.locked}
        desk.label = desk.label if desk.label in names else next(iter(names), FIRST_CLASS)
        desk.target = desk.target if desk.target in self.project.layers else LABELS
        self.compared_layers &= set(self.project.layers)

    def _after_edit(self, project: Project, edit: Edit | None) -> None:
        if project is not self.project:
            return
        for change in edit.changes if edit else ():
            if isinstance(change, ClassChange) and change.before and change.after:
                self.desk.label = change.after.name if self.desk.label == change.before.name else self.desk.label
            elif isinstance(change, LayerChange) and not change.before and change.after:
                self._hide_older_runs(change.after.id)
        self._follow_project()
        if edit is None or self.image in edit.images:
            self.tool.hover = None  # or its outline would stay where the shape was
        if not self.image and project.images:
            self.go_to(project.images[0])
        self.refresh()
        self.edited.emit(edit)

    def _hide_older_runs(self, new: int) -> None:
        runs = set(self.project.runs)
        if new in runs:
            self.hidden_layers = (self.hidden_layers | runs - self.compared_layers) - {new}
