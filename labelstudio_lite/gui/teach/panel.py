"""The Teach panel."""

import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QProgressBar, QWidget

from labelstudio_lite.errors import InputError
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.teach.curves import Curve, clock
from labelstudio_lite.gui.teach.steps import FirstSteps, NextSteps, set_primary
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.progress import Progress
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows import teach
from labelstudio_lite.workflows.checkpoints import Unwritable

BUDGETS = {str(n): counted(n, "minute") if n < 60 else counted(n // 60, "hour") for n in (1, 2, 5, 10, 30, 60, 180)}
NO_SCORE = (
    "There is no score, because no finished image can be spared to test on. "
    "That takes at least two with objects that the model has not learnt from."
)


class TeachPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.job: Job | None = None
        self.teaching: teach.Teaching | None = None
        self._last: Path | None = None
        """The project's last model."""
        self._taught_from: tuple[int, int] | None = None
        self.material, self.message = widgets.label(wrap=True), widgets.label(wrap=True)
        self.notes, self.no_score = widgets.label(style="muted", wrap=True), widgets.label(NO_SCORE, "muted", wrap=True)
        for label in (self.material, self.message, self.notes):
            label.setMinimumWidth(1)  # a long path must not widen the panel
        self.first_steps, self.next_steps = FirstSteps(session), NextSteps(session)
        self.budget = Choice(BUDGETS)
        self.budget.setToolTip("How long it learns for")
        self.budget.choose(session.settings.get("teach minutes", "2"))
        self.button = widgets.button("Teach", lambda: session.commands.run("teach"), primary=True)
        self.afresh = QCheckBox("Start afresh")
        self.afresh.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.afresh.setToolTip("Do not continue from the last model. It is kept all the same.")
        self.doing, self._bar = widgets.Line(), QProgressBar(textVisible=False)
        self.stop_button = widgets.button("Stop", self.stop, icon="stop")
        self.stop_button.setToolTip("Stop, and keep the best model so far")
        self._start = widgets.holding(widgets.column(widgets.row(self.budget, self.button), self.afresh))
        self._progress = widgets.holding(widgets.row(widgets.column(self.doing, self._bar), self.stop_button))
        self.loss = Curve("Loss", "How wrong it is on the images that it learns from. Lower is better.")
        self.score = Curve("Validation AP50", "How well it finds the objects in images set aside. 1 is perfect.")
        self._plots = widgets.holding(widgets.column(self.loss, self.score, self.no_score))
        self._plots.setContentsMargins(0, 8, 0, 0)
        parts = (self.material, self.first_steps, self._start, self._progress, self._plots, self.message, self.notes)
        heading = widgets.label("Teach a model your objects", "heading")
        self.setLayout(widgets.column(heading, *parts, self.next_steps, None, margin=10))
        self.budget.activated.connect(lambda: session.settings.set("teach minutes", self.budget.currentData()))
        self.afresh.toggled.connect(self._refresh)
        session.state_changed.connect(widgets.later(self, self._refresh, 200))
        session.opened.connect(self._opened)
        session.models_changed.connect(self._list_models)
        session.jobs.changed.connect(self._check_job)
        session.jobs.changed.connect(widgets.later(self, self._show_progress, 400))
        self._opened()

    def commands(self) -> list[Command]:
        command = partial(Command, menu="Model:teach")
        return [
            command("teach", "Teach a model", self.start, "Ctrl+T", icon="school", enabled=self._can_start),
            command("teach-stop", "Stop teaching and keep the best model", self.stop, enabled=lambda: self.job),
        ]

    def start(self) -> None:
        session = self.session
        session.panel_requested.emit("Teach")
        session.canvas.setFocus()  # or Space, which pans, might press Stop
        if not any(finished := teach.finished_work(session.project)):
            return
        teaching = teach.Teaching(session.project, float(self.budget.currentData()), afresh=self.afresh.isChecked())
        self.teaching, self._taught_from = teaching, finished
        self.job = session.jobs.start("Teaching", partial(self._run, teaching), failed=partial(self._failed, teaching))
        session.teaching_started.emit()
        session.withdrawn.emit("teach")
        self._tell("")
        self._refresh()

    def stop(self) -> None:
        if self.job:
            self.job.cancel()
            self._show_progress()

    def showEvent(self, event: QShowEvent) -> None:
        self._list_models()

    def _can_start(self) -> bool:
        return self.session.is_open and self.job is None

    def _run(self, teaching: teach.Teaching, progress: Progress) -> None:
        """The status bar tells the time left from the job's start, so only the learning itself counts for that."""

        def timed(done: float, total: float, text: str) -> None:
            if teaching.learning and (job := self.job):
                job.started = time.monotonic() - done
                progress(done, total, "")
            else:
                progress(0, 0, text)

        teaching.run(timed)

    def _check_job(self) -> None:
        """However it ends, there may be a model. A job's own `done` is not called after Cancel."""
        if not self.job or self.job.running:
            return
        stopped, self.job = self.job.cancelled, None
        if teaching := self.teaching:
            if result := teaching.result:
                self._tell("Stopped. " * stopped + result.verdict, "\n".join(result.notes[:5]))
            elif stopped:
                self._tell("Stopped." if teaching.kept else "Stopped before there was a model to keep.")
            if kept := teaching.kept:
                self.session.attempt(partial(self._adopt, kept))
        self.session.state_changed.emit()
        self._list_models()

    def _adopt(self, model: Path) -> None:
        project = self.session.project
        teach.copy_models([model], project)  # the project may have been stored elsewhere meanwhile
        self.afresh.setChecked(False)
        self.session.models_changed.emit(str(teach.models_folder(project) / model.name))
        self.session.say(f"“{teach.title(model)}” is ready, and is now the model for pre-labelling")

    def _failed(self, teaching: teach.Teaching, error: Exception) -> None:
        text, offers = f"Teaching failed: {str(error).rstrip('.')}.", {}
        if teaching.kept:
            text += f" Its last checkpoint is kept as “{teach.title(teaching.kept)}”, and teaching continues from it."
        elif isinstance(error, InputError) and Path(error.path) == teaching.start:
            offers["Start afresh"] = self._start_afresh
        elif isinstance(error, Unwritable | OSError):
            text += " Models are stored beside the project file."
            offers["Store the project elsewhere…"] = partial(self.session.commands.run, "move")
        self._tell(text)
        self.session.warn(text, dict(offers), "teach")

    def _start_afresh(self) -> None:
        self.afresh.setChecked(True)
        self.session.commands.run("teach")

    def _opened(self) -> None:
        self.teaching = self._taught_from = self._last = None
        self.afresh.setChecked(False)
        self._tell("")
        self._list_models()

    def _list_models(self) -> None:
        if self.isVisible() and self.session.is_open and not self.job:
            self._last = next(iter(teach.models(self.session.project)), None)
        self._refresh()

    def _tell(self, text: str, notes: str = "") -> None:
        for label, content in ((self.message, text), (self.notes, notes)):
            label.setText(content)
            label.setVisible(bool(content))

    def _refresh(self) -> None:
        if not (self.isVisible() and self.session.is_open):
            return
        finished, idle = teach.finished_work(self.session.project), self.job is None
        images, areas = finished if idle else self._taught_from or finished
        material = " and ".join(counted(n, noun) for n, noun in ((images, "finished image"), (areas, "area")) if n)
        origin = self._last and not self.afresh.isChecked() and f"\nContinues from “{teach.title(self._last)}”."
        self.material.setText(f"Learns from {material}.{origin or ''}")
        self.material.setVisible(bool(material))
        self.first_steps.setVisible(not material)
        if not material:
            self.first_steps.refresh()
        self.button.setEnabled(bool(material))
        self.afresh.setVisible(self._last is not None)
        self._start.setEnabled(idle)
        self._progress.setVisible(not idle)
        just_taught = bool(self.teaching and self.teaching.kept) and finished == self._taught_from
        set_primary(self.button, not just_taught)
        self.next_steps.setVisible(idle and self._last is not None)
        if idle and self._last:
            self.next_steps.refresh(self._last, leads=just_taught)
        self._show_progress()

    def _show_progress(self) -> None:
        if not self.isVisible():
            return
        teaching, job = self.teaching, self.job
        self._plots.setVisible(bool(teaching and (job or teaching.steps)))
        if teaching:
            self.loss.show_losses(teaching.steps, teaching.minutes * 60)
            self.score.show_scores(teaching.scores[:], teaching.minutes * 60)
            self.score.setVisible(not teaching.unscored and bool(job or teaching.scores))
            self.no_score.setVisible(teaching.unscored and not teaching.result)
        if job:
            doing = f"{clock(max(0, job.total - job.done))} left" if job.total else job.text or "Starting"
            self.doing.show_text("Stopping" if job.cancelled else doing)
            self.stop_button.setEnabled(not job.cancelled)
            self._bar.setMaximum(1000 if job.total else 0)
            self._bar.setValue(round(1000 * job.done / job.total) if job.total else 0)
