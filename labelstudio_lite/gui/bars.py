"""The strips around the canvas: banners, the review bar and the status bar."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QStatusBar, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.actions.viewing import show_log
from labelstudio_lite.gui.canvas.scale_bar import ScaleBar
from labelstudio_lite.gui.commands import Commands
from labelstudio_lite.gui.ground import GroundWatch
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels.layers import CARRIED
from labelstudio_lite.wording import counted

MOST_LINES = 6


class Banner(QFrame):
    """A message that does not stop the work."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._session, self._topic = session, ""
        self.text, self._buttons = widgets.label(wrap=True), widgets.row()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._close = widgets.icon_button("close", "Close", self.hide)
        layout = widgets.row(self.text, self._buttons, self._close, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def show_message(
        self, text: str, buttons: dict[str, Callable[[], object]], topic: str = "", *, closable: bool = True
    ) -> None:
        lines, self._topic = text.splitlines(), topic
        more = [f"… and {len(lines) - MOST_LINES} more lines"] * (len(lines) > MOST_LINES)
        self.text.setText("\n".join(lines[:MOST_LINES] + more))
        while (item := self._buttons.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for title, run in buttons.items():
            self._buttons.addWidget(widgets.button(title, partial(self._run, run, closable)))
        self._close.setVisible(closable)
        self.show()

    def withdraw(self, topic: str) -> None:
        if topic == self._topic:
            self.hide()

    def offer_log(self) -> None:
        self._buttons.addWidget(widgets.button("Show the log", partial(show_log, self._session)))

    def _run(self, run: Callable[[], object], close: bool) -> None:
        self.setVisible(not close)
        self._session.attempt(run)


class ReviewBar(QWidget):
    """Shown while a layer of suggestions is, except in a comparison, where accepting all would double the truth."""

    def __init__(self, session: Session, commands: Commands) -> None:
        super().__init__()
        self._session = session
        self.slider = widgets.slider(0, 100, 50, lambda value: session.set_min_score(value / 100))
        self.slider.setFixedWidth(120)
        self.slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._score, self.count = widgets.label("Score ≥ 0.00"), widgets.Line("muted")
        self._score.setMinimumWidth(self._score.sizeHint().width() + 2)
        self.buttons = {
            id: widgets.button(title, partial(commands.run, id), primary=id == "accept-image")
            for id, title in {
                "next-object": "Next",
                "delete": "Reject",
                "accept": "Accept",
                "accept-image": "Accept all",
            }.items()
        }
        for id, button in self.buttons.items():
            button.setToolTip(commands.actions[id].toolTip())
        self.setLayout(widgets.row(self._score, self.slider, self.count, *self.buttons.values(), margin=6))
        session.state_changed.connect(widgets.later(self, self._refresh))
        session.shown_changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        self.setVisible(self._session.run is not None and not self._session.compared_layers)
        for part in (self._score, self.slider):
            part.setVisible(self._session.run != CARRIED)  # carried shapes have no score
        self._score.setText(f"Score ≥ {self._session.min_score:.2f}")
        self.slider.blockSignals(True)
        self.slider.setValue(round(self._session.min_score * 100))
        self.slider.blockSignals(False)

    def _refresh(self) -> None:
        session = self._session
        self._follow()  # the selection may have moved to another layer of suggestions
        pending, chosen = len(session.review.pending), len(session.review.chosen)
        ran = session.run is not None and session.image in session.project.statuses(session.run)
        if session.run != CARRIED:
            self.count.show_text(counted(pending, "suggestion") if ran else "Not run on this image")
        elif len(session.project.shapes(session.image, CARRIED)):
            self.count.show_text(counted(pending, "carried suggestion"))
        else:
            self.count.show_text("Nothing has been carried to this image")
        for id, button in self.buttons.items():
            button.setEnabled(bool(chosen if id in ("delete", "accept") else pending))


class StatusBar(QStatusBar):
    """What the tool expects, what has just happened, what runs in the background, and where the pointer is."""

    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session = session
        self.hint, self.place = widgets.Line(), widgets.Line("muted", Qt.AlignmentFlag.AlignRight)
        self.place.setFixedWidth(self.fontMetrics().horizontalAdvance("00000, 00000      0000%") + 8)
        self.job_text, self._bar = widgets.Line("text", Qt.AlignmentFlag.AlignRight), QProgressBar(textVisible=False)
        self._bar.setFixedWidth(120)
        self.cancel = widgets.icon_button("close-circle-outline", "Cancel", self._cancel)
        self._job = widgets.holding(widgets.row(self.job_text, self._bar, self.cancel))
        self.setFixedHeight(self._job.sizeHint().height() + 2)
        self._job.hide()
        self.setContentsMargins(6, 0, 6, 0)
        self.addWidget(self.hint, 3)
        self.addWidget(self._job, 2)
        self._watch, self.on_ground = GroundWatch.of(session), widgets.Line("muted", Qt.AlignmentFlag.AlignRight)
        self.on_ground.setFixedWidth(self.fontMetrics().horizontalAdvance("00.0000000° N, 000.0000000° W") + 8)
        self.addPermanentWidget(self.on_ground)
        self.addPermanentWidget(self.place)
        self.on_ground.hide()
        self.scale_bar = ScaleBar(self._watch)
        session.canvas.overlays.append(self.scale_bar)
        self._watch.changed.connect(self._follow_ground)
        self._said = QTimer(self, singleShot=True, interval=4000)
        self._said.timeout.connect(self._refresh)
        session.said.connect(self._say)
        soon = widgets.later(self, self._refresh)
        for signal in (session.pointer_moved, session.state_changed, session.canvas.view_changed):
            signal.connect(soon)
        session.jobs.changed.connect(widgets.later(self, self._show_job, 150))

    def _say(self, text: str) -> None:
        self.hint.show_text(text)
        self._said.start()

    def _refresh(self) -> None:
        session = self._session
        if session.tool.busy or not self._said.isActive():
            self.hint.show_text(session.review.hint or session.tool.hint if session.image else "")
        point = session.canvas.input.point
        place = "" if point is None else f"{point[0] // 1:.0f}, {point[1] // 1:.0f}      "
        self.place.show_text(f"{place}{session.canvas.view.zoom:.0%}" if session.image else "")
        self.on_ground.show_text("" if point is None else self._watch.place_at(point))

    def _follow_ground(self) -> None:
        self.on_ground.setVisible(self._watch.ground.place is not None)
        self._refresh()
        if self._watch.ground.surface:
            self._session.canvas.update()
        self._session.commands.refresh()

    def _show_job(self) -> None:
        jobs = [job for job in self._session.jobs.running if job.title and not job.cancelled]
        self._job.setVisible(bool(jobs))
        if not jobs:
            return
        job, left = jobs[-1], ""
        spent = time.monotonic() - job.started
        if job.total and job.done and spent > 3:
            seconds = spent * (job.total - job.done) / job.done
            left = f"{seconds / 60:.0f} min left" if seconds > 90 else f"{seconds:.0f} s left"
        self.job_text.show_text(" · ".join(filter(None, (job.title, job.text, left))))
        self._bar.setMaximum(1000 if job.total else 0)
        self._bar.setValue(int(1000 * job.done / job.total) if job.total else 0)

    def _cancel(self) -> None:
        for job in [job for job in self._session.jobs.running if job.title and not job.cancelled][-1:]:
            job.cancel()
        self._job.hide()
