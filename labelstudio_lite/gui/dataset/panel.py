"""What a layer holds and where it is likely to be wrong, and the way to import and export."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from labelstudio_lite.formats.discovery import gather
from labelstudio_lite.formats.label_set import LabelSet
from labelstudio_lite.formats.survey import ANGLE_EDGES, SIZE_EDGES, Mistake, Summary
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.commands import Command
from labelstudio_lite.gui.dataset.charts import ClassBars, Histogram
from labelstudio_lite.gui.ground import area_text
from labelstudio_lite.gui.jobs import Job
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.convert import info

if TYPE_CHECKING:
    from labelstudio_lite.gui.window import Window

_QUIET_MILLISECONDS = 400
_LISTED = 1000


class DatasetPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._job: Job | None = None
        self._stale = True
        self._min_score: float | None = None
        """From which a run was counted."""
        self._shown: tuple[int, list[Mistake]] = (LABELS, [])
        self.layer, self.headline, self.details = (
            Choice(name="Layer", picked=self._count),
            widgets.label(),
            widgets.label("", "muted", wrap=True),
        )
        self.classes = ClassBars(lambda name: session.canvas.color_of(name))
        self.sizes = Histogram([str(edge) for edge in SIZE_EDGES])
        self.angles = Histogram(["" if edge % 45 else f"{edge}°" for edge in ANGLE_EDGES])
        self.verdict, self.mistakes = widgets.label("", "muted", wrap=True), QListWidget()
        self.mistakes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.mistakes.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.mistakes.setUniformItemSizes(True)
        self._sections = {
            chart: widgets.holding(widgets.column(widgets.label(title, "heading"), chart))
            for title, chart in (
                ("Objects by class", self.classes),
                ("Size in pixels (√area)", self.sizes),
                ("Angle of the long edge", self.angles),
            )
        }
        buttons = widgets.row(
            widgets.button("Import…", self.start_import, icon="tray-arrow-down"),
            widgets.button("Export…", self.start_export, icon="tray-arrow-up"),
        )
        top = widgets.column(self.layer, self.headline, self.details, spacing=4)
        checks = widgets.column(widgets.label("Likely mistakes", "heading"), self.verdict, self.mistakes)
        self.setLayout(widgets.column(buttons, top, checks, *self._sections.values(), None, margin=10, spacing=12))

        self._timer = QTimer(self, singleShot=True, interval=_QUIET_MILLISECONDS)
        self._timer.timeout.connect(self._count)
        self.mistakes.itemClicked.connect(self._reveal)
        self.mistakes.itemActivated.connect(self._reveal)
        session.edited.connect(self._outdate)
        session.state_changed.connect(self._follow_score)
        session.opened.connect(self._reset)
        session.closing.connect(self._timer.stop)
        session.import_requested.connect(self._import_dropped)
        self._show(LABELS, None)

    def commands(self) -> list[Command]:
        return [
            Command("import", "Import labels…", self.start_import, "Ctrl+I", "File:exchange", "tray-arrow-down"),
            Command("export", "Export…", self.start_export, "Ctrl+E", "File:exchange", "tray-arrow-up"),
        ]

    def start_import(self, dropped: LabelSet | Path | None = None) -> None:
        from labelstudio_lite.gui.dataset.import_dialog import ImportDialog

        window = cast("Window", self.window())
        ImportDialog(self._session, window, dropped, comparing=window.panels["Compare"].isVisible())

    def start_export(self) -> None:
        from labelstudio_lite.gui.dataset.export_dialog import ExportDialog

        ExportDialog(self._session, self.window()).open()

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._count()

    def _import_dropped(self, paths: list[Path]) -> None:
        for dropped in gather(paths):
            self.start_import(dropped)

    def _reset(self) -> None:
        self.layer.offer({})
        self._show(LABELS, None)
        self._stale = True
        if self.isVisible():
            self._count()

    def _outdate(self) -> None:
        self._stale = True
        if self.isVisible():
            self._timer.start()

    def _follow_score(self) -> None:
        if self._min_score not in (None, self._session.min_score):
            self._outdate()

    def _count(self) -> None:
        if not self._session.is_open:
            return
        self.layer.offer({id: entry.name for id, entry in self._session.project.layers.items()}, self.layer.value)
        self.layer.setVisible(self.layer.count() > 1)
        project, layer, self._stale = self._session.project, self.layer.value, False
        name = project.layers[layer].name
        # The slider belongs to the run on show. Any other counts from its model's own threshold.
        self._min_score = score = self._session.min_score if layer == self._session.run else None
        if self._job:
            self._job.cancel()
        self._job = self._session.jobs.start(
            "",
            lambda progress: info(project, layer=name, unfinished=True, min_score=score, progress=progress),
            lambda summary: self._show(layer, summary),
        )

    def _show(self, layer: int, summary: Summary | None) -> None:
        """None stands for a count that is under way."""
        self.headline.setText("Counting…")
        self.details.clear()
        areas, about = (summary.area_m2, "≈ " * summary.area_estimated) if summary else ({}, "")
        self.classes.areas = {name: about + area_text(area) for name, area in areas.items()}
        charts = (summary.per_class, summary.sizes, summary.angles) if summary else ({}, {}, {})
        for (chart, section), counts in zip(self._sections.items(), charts, strict=True):
            chart.show_counts(counts)
            section.setVisible(bool(counts))
        self._list(layer, summary.mistakes if summary else [])
        self.verdict.setVisible(summary is not None)
        if summary:
            total = len(self._session.project.images)
            self.headline.setText(
                f"{counted(summary.objects, 'object')} on {summary.images:,} of {counted(total, 'image')}"
            )
            parts = [counted(count, kind) for kind, count in summary.shapes.items()]
            parts += [f"{split} {count:,}" for split, count in summary.splits.items()]
            lines = filter(None, ["  ·  ".join(parts), *summary.notes])
            self.details.setText("\n".join(lines) or "Draw a shape, or import labels.")

    def _list(self, layer: int, mistakes: list[Mistake]) -> None:
        if (layer, mistakes) != self._shown:
            self._shown, place = (layer, mistakes), self.mistakes.verticalScrollBar().value()
            self.mistakes.clear()
            height = 2 * self.fontMetrics().height() + 10
            for mistake in mistakes[:_LISTED]:
                label = f", class {mistake.label}" if mistake.label else ""
                text = f"{mistake.kind.capitalize()}{label}\n{mistake.image}"
                item = QListWidgetItem(text, self.mistakes)
                item.setToolTip(widgets.tooltip(text))
                item.setSizeHint(QSize(0, height))
            self.mistakes.setFixedHeight(min(len(mistakes), 4) * height + 2 * self.mistakes.frameWidth())
            self.mistakes.doItemsLayout()
            self.mistakes.verticalScrollBar().setValue(place)
        self.mistakes.setVisible(bool(mistakes))
        listed = (
            f"The first {_LISTED:,} of {len(mistakes):,}" if len(mistakes) > _LISTED else f"{len(mistakes):,} found"
        )
        self.verdict.setText(f"{listed}. Click one to see it." if mistakes else "None found.")

    def _reveal(self, item: QListWidgetItem) -> None:
        layer, mistakes = self._shown
        mistake = mistakes[self.mistakes.row(item)]
        if mistake.shape is None or layer not in self._session.project.layers:
            self._session.go_to(mistake.image)
        else:
            self._session.reveal(mistake.image, layer, mistake.shape)
        self._session.canvas.setFocus()  # so that Del acts on the shape
