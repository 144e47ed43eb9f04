"""Between the one-click tool and SAM: its requests are answered in order, and the view is encoded ahead of them."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject

from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.editing.tools import SelectTool
from labelstudio_lite.editing.tools.assisted import AssistedTool, Request, Subject
from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry.arrays import Objects
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Kind, ShapeName, Shapes
from labelstudio_lite.labels.layers import Area
from labelstudio_lite.labels.shapes import REGION
from labelstudio_lite.models.sam.client import DEFAULT_MODEL, Segmenter, fitted
from labelstudio_lite.models.sam.prompts import Prompt
from labelstudio_lite.progress import Progress
from labelstudio_lite.workflows.project import review
from labelstudio_lite.workflows.tighten import SHAPE_NOUNS, Tally, reshape

LOOK_MILLISECONDS = 250
REMEMBERED = 500
"""Shapes whose clicks are known, so that one more can be added to them."""


@dataclass(frozen=True)
class _Task:
    title: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]


class Assistant(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.requests: list[Request] = []
        """Those without an answer."""
        self.segmenter: Segmenter | None = None
        self.device = ""
        """Known once the model is loaded."""
        self._queue: deque[Callable[[], _Task | None]] = deque()
        self._job: Job | None = None
        self._tool: AssistedTool | None = None
        self._prompts: dict[bytes, Prompt] = {}
        self._looked: object = None
        self._stale, self._encoding, self._closed = False, False, False
        self._look_soon = widgets.later(self, self._look, LOOK_MILLISECONDS)
        session.state_changed.connect(self._follow_tool)
        session.jobs.changed.connect(self._notice_cancel)
        session.closing.connect(self._close)
        for signal in (session.image_changed, session.pointer_moved, session.canvas.view_changed):
            signal.connect(lambda: self._tool and self._look_soon())

    @property
    def model(self) -> str:
        return self.session.settings.get("outline model", DEFAULT_MODEL)

    @property
    def shape(self) -> ShapeName:
        stored = self.session.settings.get("outline shape", "")
        return next((name for name in SHAPE_NOUNS if name == stored), "rotated")

    def new_segmenter(self) -> Segmenter:
        return Segmenter(self.model, self.session.settings.get("outline device", "auto"))

    def configure(self, setting: str, value: str) -> None:
        """Its `model`, `device` or `shape`."""
        self.session.settings.set(f"outline {setting}", value)
        if setting != "shape":
            self.reload()
        self.session.state_changed.emit()

    def reload(self) -> None:
        self._unload()
        self._look_soon()

    def prompt_of(self, shape: Shapes) -> Prompt | None:
        """The clicks that made a shape, while it is as they made it."""
        return self._prompts.get(_identity(shape))

    def tighten_selection(self) -> None:
        session, view, kind = self.session, self._view(), Kind.named(self.shape)
        image, layer, shapes = session.image, session.desk.selection.layer, session.desk.selected
        shapes = shapes[~shapes.has(REGION)]

        def done(tight: Shapes) -> None:
            change = reshape(session.project, layer, image, shapes, tight)
            self._submit(image, Proposal("Tighten", layer, change.before, change.after))
            session.say(str(Tally(len(shapes), len(change.after))))

        def task() -> _Task:
            assert self.segmenter
            work = partial(self.segmenter.tighten, session.project.source(image), shapes, kind, view)
            return _Task("Tightening", work, done)

        self._queue.append(task)
        self._go_on()

    def _follow_tool(self) -> None:
        tool = self.session.tool if isinstance(self.session.tool, AssistedTool) else None
        if tool:
            tool.send, tool.makes = self._ask, SHAPE_NOUNS[self.shape]
        if tool is not self._tool:
            self._tool, self._looked = tool, None
            self._look()

    def _ask(self, request: Request) -> None:
        self.requests.append(request)
        self._queue.append(partial(self._answering, request, self._view(), Kind.named(self.shape)))
        self._go_on()

    def _look(self) -> None:
        self._stale = True
        self._go_on()

    def _go_on(self) -> None:
        """Start the next task, unless one is running. Clicks come before looking ahead."""
        while not self._job and not self._closed and (self._queue or self._stale):
            if not self.device and (self._queue or (self._tool and self.session.image)):
                task: _Task | None = self._loading()
            else:
                task = self._queue.popleft()() if self._queue else self._looking()
            if task:
                self._job = self.session.jobs.start(task.title, task.work, partial(self._done, task), self._failed)

    def _done(self, task: _Task, result: object) -> None:
        self._job = None
        self.session.attempt(lambda: task.done(result))
        self.session.pointer_moved.emit()
        self._go_on()

    def _loading(self) -> _Task | None:
        def done(device: str) -> None:
            self.device, self._looked, self._stale = device, None, True
            self.session.state_changed.emit()

        try:
            self.segmenter = self.segmenter or self.new_segmenter()
        except InputError as error:
            self._failed(error)
            return None
        return _Task("One click", self.segmenter.load, done)

    def _looking(self) -> _Task | None:
        session, view, self._stale = self.session, self._view(), False
        point = session.canvas.view.centre if (at := session.canvas.input.point) is None else at
        image = session.project.source(session.image) if self._tool and session.canvas.scene.picture else None
        place = image and (image, view, *(point // 256))
        if not self.device or not self.segmenter or (place == self._looked and not self._encoding):
            return None

        def done(counts: tuple[int, int]) -> None:
            self._looked, self._encoding = place, counts[0] < counts[1]
            if self._tool:
                self._tool.note = f"Reading the view, {counts[0]} of {counts[1]}. " * self._encoding

        return _Task("", partial(self.segmenter.look_ahead, image, view, (point[0], point[1])), done)

    def _answering(self, request: Request, view: Area, kind: Kind) -> _Task | None:
        subject = request.subject
        shape, first = self._stored(subject), not len(subject.shape)
        if request.withdrawn or (not len(shape) and (not first or (request.click and not request.click[2]))):
            self._settle(request)
            return None
        so_far = Prompt(box=request.box) if first else self.prompt_of(shape) or Prompt(box=tuple(shape.bounds[0]))
        prompt = Prompt((*so_far.clicks, *filter(None, [request.click])), so_far.box)
        assert self.segmenter
        work = partial(self.segmenter.outline, self.session.project.source(subject.image), [prompt], view)
        return _Task("", work, partial(self._answered, request, prompt, kind))

    def _answered(self, request: Request, prompt: Prompt, kind: Kind, outlines: Objects) -> None:
        session, subject = self.session, request.subject
        self._settle(request)
        before = self._stored(subject)
        if request.withdrawn or len(before) < len(subject.shape) or subject.layer not in session.project.layers:
            return
        if outlines[0].is_empty:
            session.say("Nothing was found there. Try a rough box round the object.")
            return
        if len(before):
            proposal = Proposal("Refine", subject.layer, before, fitted(before, outlines, Kind(before.kind[0])))
        else:
            new = session.desk.adding("", Shapes.polygons(outlines, subject.label).as_kind(kind)).after
            if review.already_labelled(new, session.project.shapes(subject.image, subject.layer)).any():
                session.say("That object is labelled already.")
                return
            proposal = Proposal("One click", subject.layer, before, new)
        subject.shape = proposal.after
        self._prompts = dict([*self._prompts.items(), (_identity(proposal.after), prompt)][-REMEMBERED:])
        self._submit(subject.image, proposal)

    def _submit(self, image: str, proposal: Proposal) -> None:
        """An answer that comes after the person has turned to something else leaves their selection alone."""
        session, ids = self.session, self.session.desk.selection.ids
        if proposal.after == proposal.before:
            return
        if image == session.image and (self._tool or (len(ids) and np.isin(proposal.before.id, ids).any())):
            session.submit(proposal)
        else:
            session.apply(review.complete(session.project, image, proposal))

    def _stored(self, subject: Subject) -> Shapes:
        project = self.session.project
        shapes = project.shapes(subject.image, subject.layer) if subject.layer in project.layers else Shapes.empty()
        return shapes[shapes.rows_of(subject.shape.id)]

    def _settle(self, request: Request) -> None:
        for requests in (self.requests, self._tool.waiting if self._tool else []):
            if request in requests:
                requests.remove(request)

    def _failed(self, error: Exception) -> None:
        self._give_up()
        self.session.warn(str(error))

    def _notice_cancel(self) -> None:
        if self._job and self._job.cancelled and not self._job.running:
            self._give_up()

    def _give_up(self) -> None:
        self._queue.clear()
        self._job, self._stale, self._encoding = None, False, False
        for request in self.requests.copy():
            self._settle(request)
        if self._tool and not self.device:
            self.session.use_tool(SelectTool)  # or the download would start again
        self.session.canvas.update_live()

    def _close(self) -> None:
        self._closed = True
        self._unload()

    def _unload(self) -> None:
        if self._job:
            self._job.cancel()
        if self.segmenter:
            self.segmenter.worker.close()
        self.segmenter, self.device = None, ""

    def _view(self) -> Area:
        left, top, right, bottom = self.session.canvas.view.visible.tolist()
        return left, top, right, bottom


def _identity(shape: Shapes) -> bytes:
    return shape.id.tobytes() + shape.corners.tobytes() + shape.area.tobytes()
