"""Selecting, moving and reshaping."""

import numpy as np

from labelstudio_lite.editing import operations, picking
from labelstudio_lite.editing.desk import Outcome, Pointer, Proposal, Selection
from labelstudio_lite.editing.handles import Handles, handles_of
from labelstudio_lite.editing.tools.base import Tool, outline_of
from labelstudio_lite.labels import Kind


class SelectTool(Tool):
    name, title, key, icon = "select", "Select", "S", "cursor-default-outline"
    draws = False

    def reset(self) -> None:
        super().reset()
        self._hits: list[picking.Hit] = []
        self._dragging = False
        self._was = self.desk.selection

    @property
    def hint(self) -> str:
        selected = self.desk.selected
        if self.grip and self.grip.action == "turn":
            return "Drag to turn. Shift turns in steps of 15°."
        if not len(selected):
            return "Click a shape, or drag round several. R, O and P draw."
        if len(selected) == 1 and selected.kind[0] == Kind.POLYGON:
            return "Drag a vertex to move it or an edge to add one. Ctrl+click deletes a vertex."
        return "Drag to move. Z X C V turn, arrows nudge, 1–9 set the class, Del deletes."

    def handles(self) -> Handles | None:
        if len(self.desk.selection.ids) != 1:
            return None
        shape = self.preview.after if self.preview else self.desk.selected
        return handles_of(shape, self.desk.scale) if len(shape) == 1 else None

    def press(self, at: Pointer) -> Outcome:
        self.reset()
        self._aim(at)
        self.pressed = at
        if self.grip is None and self._hits and not (at.shift or at.ctrl):
            if not self._grabs_selection():
                self.desk.select(*self._hits[0])
            self.held = self.desk.selected
        elif self.grip:
            self.held = self.desk.selected
        return None

    def move(self, at: Pointer) -> Outcome:
        if self.pressed is None:
            self._aim(at)
            return None
        self._dragging = self._dragging or self.apart(self.pressed.xy, at.xy)
        if not self._dragging:
            return None
        self.hover, layer = None, self.desk.selection.layer
        if self.grip:
            self.preview = Proposal(self.grip.title, layer, self.grip.shape, self.grip.dragged(self.pressed, at))
        elif self.held is not None:
            self.preview = Proposal("Move", layer, self.held, operations.moved(self.held, at.xy - self.pressed.xy))
        else:
            self.guide = outline_of(self.pressed.xy, at.xy)
        return None

    def release(self, at: Pointer) -> Outcome:
        if self.pressed is None:
            return None
        self.move(at)
        if self.guide is not None:
            band = np.concatenate([self.guide.min(axis=0), self.guide.max(axis=0)])
            adding = (at.shift or at.ctrl) and len(self._was.ids) > 0
            found = picking.in_band(self.desk, band, self._was.layer if adding else None)
            kept = self._was if adding else Selection()
            self.desk.selection = Selection(found.layer, np.union1d(kept.ids, found.shape.id)) if found else kept
        elif not self._dragging:
            self._click(at)
        return self.finish()

    def double_click(self, at: Pointer) -> Outcome:
        self.press(at)
        if self.grip and self.grip.action == "edge":
            self.preview = Proposal("Add vertex", self._was.layer, self.grip.shape, self.grip.dragged(at, at))
            return self.finish()
        return None

    def _aim(self, at: Pointer) -> None:
        handles = self.handles()
        self.grip = handles.grip_at(at.xy, self.desk.scale) if handles else None
        self._hits = picking.hits(self.desk, at.xy)
        self.hover = self._hits[0] if self._hits and not self.grip else None

    def _is_selected(self, hit: picking.Hit) -> bool:
        return hit.layer == self._was.layer and hit.shape.id[0] in self._was.ids

    def _rivals(self) -> list[picking.Hit]:
        """The shapes under the pointer that are about as small as the first, such as one object in two layers."""
        return [hit for hit in self._hits if hit.shape.area[0] <= 2 * self._hits[0].shape.area[0]]

    def _grabs_selection(self) -> bool:
        return any(map(self._is_selected, self._rivals()))

    def _click(self, at: Pointer) -> None:
        if self.grip and self.grip.action in ("vertex", "edge"):
            if self.grip.action == "vertex" and (at.ctrl or at.alt):
                self.preview = Proposal("Delete vertex", self._was.layer, self.grip.shape, self.grip.without_vertex())
        elif not self._hits:
            if not (self.grip or at.shift or at.ctrl):
                self.desk.selection = Selection()
        elif (at.shift or at.ctrl) and len(self._was.ids):
            same_layer = [hit.shape.id for hit in self._hits if hit.layer == self._was.layer]
            if same_layer:
                self.desk.selection = Selection(self._was.layer, np.setxor1d(self._was.ids, same_layer[0]))
        else:
            # Clicking the selected shape again reaches the one that lies under it.
            rivals = self._rivals()
            current = [i for i, hit in enumerate(rivals) if len(self._was.ids) == 1 and self._is_selected(hit)]
            self.desk.select(*rivals[(current[0] + 1) % len(rivals) if current else 0])
