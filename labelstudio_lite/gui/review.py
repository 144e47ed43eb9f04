"""Stepping through an image's objects, and accepting or rejecting a model's suggestions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelstudio_lite.editing.tools import SelectTool
from labelstudio_lite.geometry.arrays import Floats
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import Edit
from labelstudio_lite.labels.layers import LABELS, Area
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project import review

if TYPE_CHECKING:
    from labelstudio_lite.gui.session import Session

BANDS = 12
"""Objects are visited in this many strips across the picture, back and forth, so that the view moves little."""


class Review:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._place: tuple[str, float, int] | None = None
        """The image, position along the route and id of the object last stepped to."""
        self._accepting: Job | None = None
        self._newest: tuple[Path, int] | None = None

    @property
    def pending(self) -> Shapes:
        """The suggestions on this image that are shown and wait for a verdict."""
        run = self._session.run
        return Shapes.empty() if run is None else review.pending(self._session.desk.shown[run], self._session.min_score)

    @property
    def chosen(self) -> Shapes:
        """The selected suggestions."""
        desk = self._session.desk
        return desk.selected if desk.selection.layer == self._session.run else Shapes.empty()

    @property
    def hint(self) -> str:
        """The keys of a review, while that is what a person is doing or may do next."""
        session = self._session
        if session.tool.busy or session.run is None or session.compared_layers or not session.commands.all:
            return ""  # the commands come after the first picture
        before = after = ""
        if len(self.chosen):
            after = " Changing it accepts it too."
            keys = {"accept": "accepts", "delete": "rejects", "next-object": "skips"}
        elif len(self.pending) and not len(session.desk.selection.ids):
            before = f"{session.tool.hint} " * session.tool.draws
            keys = {"next-object": "goes to the next suggestion", "accept-image": "accepts them all"}
        else:
            return ""
        told = ", ".join(f"{key} {does}" for id, does in keys.items() if (key := session.commands.key_text(id)))
        return f"{before}{told}.{after}"

    def follow_run(self) -> None:
        """The score slider starts at the threshold of the newest run's model."""
        project = self._session.project
        if (run := project.latest_run) and (project.folder, run.id) != self._newest:
            self._newest = project.folder, run.id
            if isinstance(threshold := run.details.get("threshold"), float):
                self._session.set_min_score(threshold)

    def step(self, direction: int, *, only_suggestions: bool = False) -> None:
        """To the next suggestion or, where there is none, the next object. It is selected and zoomed to."""
        session, desk = self._session, self._session.desk
        layer, shapes = session.run or LABELS, self.pending
        if not len(shapes) and not only_suggestions:
            layer = desk.selection.layer if len(desk.selection.ids) else desk.target
            shapes = desk.shown.get(layer, shapes)
        shapes = desk.unlocked(layer, shapes)
        route = self._route(shapes)
        order = np.lexsort((shapes.id, route))[::direction]
        if self._is_stepping() and self._place:
            _, along, id = self._place
            ahead = np.where(route[order] == along, shapes.id[order] - id, route[order] - along) * direction > 0
            # Suggestions that were passed over come round again; objects end with the last one.
            order = order[ahead] if ahead.any() or layer != session.run else order
        if not len(order):
            self._stop_stepping()
            session.say("That was the last one. F marks the image done and moves on.")
            return
        shape = shapes[int(order[0])]
        self._place = (session.image, float(route[order[0]]), int(shape.id[0]))
        if session.tool.draws:  # its handles and the class keys are for the next shape, not for this one
            session.use_tool(SelectTool)
        session.select(layer, shape)
        session.canvas.setFocus()
        session.canvas.zoom_to(shape.bounds[0])

    def confirm(self) -> None:
        """Enter: close the outline under way, or accept the selected suggestions, or go on from a corrected one."""
        session = self._session
        if session.tool.busy:
            session.submit(session.tool.confirm())
            session.pointer_moved.emit()
        elif len(self.chosen):
            self.decide(lambda: self._accept(self.chosen))
        elif len(self.pending) or self._is_stepping():
            self.step(1, only_suggestions=self._session.run is not None)

    def decide(self, verdict: Callable[[], object]) -> None:
        """Give a verdict on the selection and, if it was stepped to, move on."""
        ids, suggestion = self._session.desk.selection.ids.tolist(), len(self.chosen) > 0
        advance = self._is_stepping() and self._place is not None and ids == [self._place[2]]
        verdict()
        if advance:
            self.step(1, only_suggestions=suggestion)

    def accept_image(self) -> None:
        self._accept(self.pending)
        self.leave()

    def leave(self) -> None:
        """The zoom that stepping chose is not one to see the rest of this image by, nor the next."""
        if self._is_stepping():
            self._stop_stepping()

    def tell_of_undecided(self, areas: Sequence[Area] | None = None) -> None:
        """The image, or these areas of it, are now done: objects that are only suggested would count as background."""
        session, image, run = self._session, self._session.image, self._session.run
        session.withdrawn.emit("undecided")
        if run is None or session.compared_layers:
            return
        pending = self.pending if areas is None else self.pending[self.pending.centred_in(areas)]
        if count := int((~review.already_labelled(pending, session.project.shapes(image))).sum()):

            def accept() -> None:
                waiting = review.pending(session.project.shapes(image, run), 0)
                self._accept(waiting[np.isin(waiting.id, pending.id)], image, run)

            place = image if areas is None else "The area"
            text = f"{place} is marked done without {counted(count, 'suggestion')} that you have not accepted."
            back = {"Go back": lambda: session.go_to(image)} if areas is None else {}
            session.warn(f"{text} Teaching and exports leave them out.", {"Accept them": accept, **back}, "undecided")

    def accept_all_images(self) -> None:
        session, project = self._session, self._session.project
        run, min_score = session.run, session.min_score
        hidden = project.hidden_classes
        if run is None:
            return

        def work(progress: Progress) -> Edit:
            images = list(project.statuses(run))

            def chosen(index: int) -> tuple[str, Shapes]:
                progress(index, len(images), "")
                shapes = review.pending(project.shapes(images[index], run), min_score)
                return images[index], shapes[shapes.label_index(hidden) < 0]

            edit = review.accept(project, run, map(chosen, range(len(images))))
            project.apply(edit)
            return edit

        self._accepting = session.jobs.start("Accepting", work, self._report)

    def _accept(self, shapes: Shapes, image: str = "", run: int | None = None) -> None:
        """By default they are of the open image, and of the run under review."""
        session, project = self._session, self._session.project
        image, layer = image or session.image, session.run if run is None else run
        if layer is None:
            return

        def work() -> Edit:
            project.apply(edit := review.accept(project, layer, [(image, shapes)]))
            return edit

        session.hidden_layers.discard(LABELS)
        if not (self._accepting and self._accepting.running):  # or a second press would take them twice
            self._accepting = session.jobs.store("Accepting", len(shapes), work, self._report)

    def _report(self, edit: Edit) -> None:
        added = sum(len(change.after) for change in edit.shape_changes if change.layer == LABELS)
        known = sum(len(change.before) for change in edit.shape_changes) - added
        self._session.say(
            f"Accepted {counted(added, 'suggestion')}" + (f"; {known:,} were labelled already" if known else "")
        )

    def _stop_stepping(self) -> None:
        self._place = None
        self._session.select()
        self._session.canvas.fit()

    def _is_stepping(self) -> bool:
        return self._place is not None and self._place[0] == self._session.image and not self._session.canvas.fitted

    def _route(self, shapes: Shapes) -> Floats:
        x, y = (shapes.corners.mean(axis=1) / self._session.desk.size).clip(0, 0.9999).T
        band = np.floor(y * BANDS)
        return band + np.where(band % 2, 0.9999 - x, x)
