"""The Compare panel. While it is in view, the canvas shows two layers against each other."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QHideEvent, QShowEvent
from PySide6.QtWidgets import QFileDialog, QSizePolicy, QStackedLayout, QTabWidget, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.compare import colouring, errors, pages
from labelstudio_lite.gui.compare.controls import Controls
from labelstudio_lite.gui.compare.gallery import Cell, Gallery
from labelstudio_lite.gui.compare.live import Choice, Live
from labelstudio_lite.gui.compare.overlay import PairOverlay
from labelstudio_lite.gui.compare.summary import Summary
from labelstudio_lite.gui.compare.tally import Tally
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels.edits import Edit, LayerChange
from labelstudio_lite.labels.layers import LABELS

NOTHING_TO_COMPARE = (
    "Comparing needs ground truth and predictions.\n\nDrop the missing files or their folder on the window, or:"
)
MEND = "Model is right"


class ComparePanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.live = session, Live(session, self)
        self.overlay, self._tour = PairOverlay(self.live), errors.Tour(self.live)
        self._picked: Choice | None = None
        self._hidden_before: set[int] = set()
        self._dropped = False
        self.controls = Controls(self.live, picked=self._pick, report=self._report, best_score=self._best_score)
        self.iou, self.score = self.controls.iou, self.controls.score
        self.tally, self.summary = Tally(), Summary(self.live)
        self.mend = widgets.button(MEND, partial(session.attempt, self._mend), icon="check")
        self.gallery, self.tabs = Gallery(self.live), QTabWidget()
        self.scores, self.confusions = pages.Scores(self.live), pages.Confusions(self.live)
        self.plots, self.images = pages.Plots(self.live), pages.Images(self.live)
        for page, title in (
            (self.gallery, "Errors"),
            (self.images, "Images"),
            (self.confusions, "Confusion"),
            (self.scores, "Scores"),
            (self.plots, "Plots"),
        ):
            self.tabs.addTab(page, title)
        self.tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 7px 6px; }")  # so that all five fit
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._invitation())
        self._stack.addWidget(self._body())
        self.confusions.cell_chosen.connect(self._show_cell)
        self.live.changed.connect(self._show_counts)
        self.live.analysed.connect(self._follow_result)
        session.state_changed.connect(widgets.later(self, self._offer_mending, 120))
        session.opened.connect(self._reset)
        session.edited.connect(self._follow_layers)
        QTimer.singleShot(0, self, self._welcome_results)  # a project can open before the panels are made

    def commands(self) -> list[Command]:
        def comparing() -> bool:
            return self.live.active

        def possible() -> bool:
            return len(self._session.project.layers) > 1

        step = self._step
        return [
            Command("compare-next", "Next error", partial(step, 1), "N", "Compare", enabled=possible, repeats=True),
            Command("compare-previous", "Previous error", partial(step, -1), "Shift+N", "Compare", enabled=possible),
            Command("compare-mend", "Model is right: mend the truth", self._mend, "G", "Compare", enabled=comparing),
            Command("compare-best", "Score with the best F1", self._best_score, "", "Compare:more", enabled=comparing),
            Command("compare-report", "Write report…", self._report, "", "Compare:more", enabled=comparing),
        ]

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():  # a minimised window goes on comparing
            self._begin()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._end()

    def _invitation(self) -> QWidget:
        choose = widgets.button("Choose files…", self._choose_files, primary=True)
        model = widgets.button("Run a model", partial(self._session.panel_requested.emit, "Model"))
        text = widgets.label(NOTHING_TO_COMPARE, "muted", wrap=True)
        return widgets.holding(widgets.column(text, widgets.row(choose, model), None, margin=8, spacing=10))

    def _choose_files(self) -> None:
        start = str(self._session.project.folder)
        if names := QFileDialog.getOpenFileNames(self, "Predictions or ground truth", start)[0]:
            self._session.import_requested.emit([Path(name) for name in names])

    def _body(self) -> QWidget:
        previous = widgets.icon_button("chevron-left", "Previous error  (Shift+N)", partial(self._step, -1))
        following = widgets.button("Next error", partial(self._step, 1))
        following.setToolTip("Go to the next false positive or miss  (N)")
        self.mend.setToolTip("Where the ground truth is at fault, make it agree with the model  (G)")
        tour = widgets.row(previous, following, None, self.mend, spacing=3)
        self.tabs.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(250)
        layout = widgets.column(self.controls, self.tally, self.summary, tour, self.tabs, margin=8)
        layout.setStretchFactor(self.tabs, 1)
        return widgets.holding(layout)

    def _choice(self) -> Choice | None:
        """What was picked, while its layers exist; or else the latest run against ground truth or the labels."""
        project, picked = self._session.project, self._picked
        layers = project.layers
        if len(layers) < 2:
            return None
        if picked and {picked.truth, picked.run, picked.rival or LABELS} <= layers.keys():
            return picked
        truth = next((id for id in reversed(layers) if layers[id].role == "truth"), LABELS)
        return Choice(truth, project.latest_run.id if project.latest_run else LABELS)

    def _pick(self) -> None:
        controls, old = self.controls, self.live.choice
        truth, run = controls.truth.value, controls.run.value
        if run is None:
            self._begin()
            self._choose_files()
            return
        if truth == run:  # choosing the other side's layer swaps the two
            truth, run = old.run, old.truth
        rival = 0 if controls.rival.value in (truth, run) else controls.rival.value
        self._picked = Choice(truth, run, rival, controls.protocol.value, controls.shape.value)
        self._begin()
        if rival and not old.rival:
            self.tabs.setCurrentWidget(self.scores)

    def _begin(self) -> None:
        session, choice = self._session, self._choice()
        self._stack.setCurrentIndex(choice is not None)
        if choice is None:
            self._end()
            return
        names = {id: layer.name for id, layer in session.project.layers.items()}
        self.controls.offer(names, choice)
        if self.live.active and choice == self.live.choice:
            return
        if not self.live.active:
            self._hidden_before = set(session.hidden_layers)
            session.canvas.stylist = colouring.Stylist(self.live)
            session.canvas.overlays.insert(1, self.overlay)
        session.compared_layers = {choice.truth, choice.run}
        session.hidden_layers = set(names) - session.compared_layers
        self.live.start(choice)
        session.refresh()

    def _end(self) -> None:
        session = self._session
        if self.live.active:
            session.canvas.stylist, session.compared_layers = None, set()
            session.canvas.overlays.remove(self.overlay)
            self.live.stop()
            session.hidden_layers = self._hidden_before - {self.live.choice.run}
            session.refresh()

    def _reset(self) -> None:
        self._picked, self._hidden_before = None, set(self._session.hidden_layers)
        self._end()
        self._follow_layers(None)
        self._welcome_results()

    def _welcome_results(self) -> None:
        """Runs in a project that has no file yet were found beside the ground truth."""
        if self._session.project.runs and not self._session.project.store.file:
            self._welcome()

    def _follow_layers(self, edit: Edit | None) -> None:
        project = self._session.project
        added = (
            [c.after for c in edit.changes if isinstance(c, LayerChange) and not c.before and c.after] if edit else []
        )
        imported, old = [layer for layer in added if "format" in layer.details], self.live.choice
        if added:
            self._picked = None
        if imported and imported[-1].role == "predictions" and self.live.result and old.run in project.runs:
            self._picked = replace(old, run=imported[-1].id, rival=old.run)
            self.tabs.setCurrentWidget(self.scores)
        if self.isVisible() and (edit is None or edit.touches(LayerChange)):
            self._begin()
        if imported:
            self._welcome()

    def _welcome(self) -> None:
        """Predictions that are brought to labelled pictures have come to be compared."""
        if (choice := self._choice()) and any(self._session.project.counts(choice.truth).values()):
            self._dropped = True
            self._session.panel_requested.emit("Compare")

    def _show_counts(self) -> None:
        if not self.live.active:
            return
        here = self.live.here()
        self.tally.show_counts(here.outcome.counts if here else None, self.live.totals())
        self.controls.show_thresholds()

    def _follow_result(self) -> None:
        if self.live.result and self._dropped:  # they open where `evaluate` would count them
            self._dropped = False
            self._best_score()
        self._offer_mending()

    def _offer_mending(self) -> None:
        proposal = errors.mend(self.live) if self.live.active else None
        self.mend.setText(proposal.title if proposal else MEND)
        self.mend.setEnabled(proposal is not None)

    def _mend(self) -> None:
        session, proposal = self._session, errors.mend(self.live)
        if not proposal:
            session.say("Select a false positive or a miss first.")
            return
        before = session.project.shapes(session.image, proposal.layer)
        session.submit(proposal)
        if session.project.shapes(session.image, proposal.layer) is not before:  # a refusal has said why
            session.say(f"{proposal.title}: done. Ctrl+Z takes it back.")

    def _step(self, direction: int) -> None:
        self._session.panel_requested.emit("Compare")
        self._session.attempt(partial(self._tour.step, direction))

    def _best_score(self) -> None:
        if (result := self.live.result) and result.comparison.scored:
            self._session.set_min_score(result.f1_curve.best_score)

    def _show_cell(self, cell: Cell) -> None:
        self.gallery.show_cell(cell)
        self.tabs.setCurrentWidget(self.gallery)
        self._session.canvas.setFocus()

    def _report(self) -> None:
        from labelstudio_lite.compare.report import write_report

        session, start = self._session, str(self._session.project.folder / "report.html")
        if not self.live.result:
            session.say(self.live.problem)
            return
        name = QFileDialog.getSaveFileName(self, "Write report", start, "Web page (*.html)")[0]
        if not name or not (result := self.live.result):
            return
        file, rival, names = Path(name if Path(name).suffix else f"{name}.html"), self.live.rival, self.live.names
        session.jobs.start(
            "Writing the report",
            lambda progress: write_report(result, file, against=rival, names=names, progress=progress),
            lambda _: session.warn(
                f"Wrote {file}", {"Open": partial(QDesktopServices.openUrl, QUrl.fromLocalFile(file))}
            ),
        )
