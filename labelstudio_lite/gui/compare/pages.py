"""The dataset's scores, confusions, plots and ranked images. Each page is filled only while it can be seen."""

import numpy as np
from PySide6.QtCore import QByteArray, QEvent, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QFrame, QLayout, QScrollArea, QWidget

from labelstudio_lite.compare import tables
from labelstudio_lite.compare.comparison import Status
from labelstudio_lite.compare.evaluation import Evaluation
from labelstudio_lite.compare.looks import LOOKS
from labelstudio_lite.compare.plots import plots
from labelstudio_lite.compare.rankings import Confusion
from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.compare.figures import Figures
from labelstudio_lite.gui.compare.live import Live
from labelstudio_lite.gui.jobs import Job

MATRIX_CLASSES, RANKED_CONFUSIONS = 40, 8
PLOT_INCHES = (3.7, 2.6)


class Page(QScrollArea):
    def __init__(self, live: Live, layout: QLayout) -> None:
        super().__init__()
        self._live, self._stale = live, True
        layout.setContentsMargins(0, 5, 0, 0)
        self.setWidget(widgets.holding(layout))
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        live.analysed.connect(self.refresh)

    def fill(self, result: Evaluation | None) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        self._stale = not self.isVisible()
        if not self._stale:
            self.fill(self._live.result)

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.refresh()


class Scores(Page):
    def __init__(self, live: Live) -> None:
        self.runs, self.classes, self.sizes = Figures(), Figures(), Figures()
        self.extent = widgets.label(style="muted", wrap=True)
        super().__init__(live, widgets.column(self.runs, self.classes, self.sizes, self.extent, None))

    def fill(self, result: Evaluation | None) -> None:
        rival, names = self._live.rival, self._live.short_names
        short = _elided(self, names[0]), _elided(self, names[1])
        self.runs.show_table(tables.versus_table(result, rival, short) if result and rival else None)
        self.classes.show_table(tables.class_table(result) if result else None)
        self.sizes.show_table(tables.size_table(result) if result else None)
        self.extent.setText(tables.extent(result) if result else "")


class Confusions(Page):
    cell_chosen = Signal(object)

    def __init__(self, live: Live) -> None:
        self.ranked, self.matrix = Figures(stretched=True), Figures()
        self._hint = widgets.label("Rows are true and columns predicted. Click a count to see it.", "muted", wrap=True)
        self._names: list[str | None] = []
        self._pairs: list[Confusion] = []
        super().__init__(live, widgets.column(self.ranked, self._hint, self.matrix, None))
        self.ranked.clicked.connect(lambda index: self.cell_chosen.emit(self._pairs[index.row()][:2]))
        self.matrix.clicked.connect(self._choose)
        for table in (self.ranked, self.matrix):
            table.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def fill(self, result: Evaluation | None) -> None:
        self._pairs = result.confusions if result else []
        self.ranked.show_table(tables.confusion_table(result, RANKED_CONFUSIONS) if result else None)
        self._hint.setVisible(result is not None)
        if not result:
            self.matrix.show_table(None)
            return
        classes: list[str | None] = [*result.comparison.classes, None]
        whole = result.findings.confusion(len(classes) - 1)
        shown = tables.matrix_classes(whole, MATRIX_CLASSES)
        matrix, strength = (part[np.ix_(shown, shown)] for part in (whole, tables.matrix_strength(whole)))
        self._names, colors = [classes[index] for index in shown], {}
        for true, predicted in np.argwhere(matrix).tolist():
            color = QColor(LOOKS[Status.MATCH if true == predicted else Status.FALSE_POSITIVE].color)
            color.setAlphaF(strength[true, predicted])
            colors[true, predicted + 1] = color
        titles = [name or "background" for name in self._names]
        rows = [
            [title, *(f"{n:,}" if n else "" for n in row)] for title, row in zip(titles, matrix.tolist(), strict=True)
        ]
        heads = [name[:3] if name else "bg" for name in self._names]  # in the rows' order, where the names are whole
        self.matrix.show_table(tables.Table(["Matrix", *heads], rows), colors)

    def _choose(self, index: QModelIndex) -> None:
        if index.column() and index.data():
            self.cell_chosen.emit((self._names[index.row()], self._names[index.column() - 1]))


class Images(Page):
    def __init__(self, live: Live) -> None:
        self.table = Figures(fitted=False, stretched=True)
        super().__init__(live, widgets.column(self.table))
        self.table.setSelectionBehavior(Figures.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(Figures.SelectionMode.SingleSelection)
        self.table.setTextElideMode(Qt.TextElideMode.ElideLeft)  # names differ at the end
        self.table.clicked.connect(self._open)
        self.table.activated.connect(self._open)

    def fill(self, result: Evaluation | None) -> None:
        rows = tables.image_table(result).rows if result else []
        self.table.show_table(tables.Table(["Worst first", "Match", "False", "Miss"], rows))

    def _open(self, index: QModelIndex) -> None:
        self._live.session.go_to(index.siblingAtColumn(0).data())
        self._live.session.canvas.fit()


class Plots(Page):
    def __init__(self, live: Live) -> None:
        self._column = widgets.column(None)
        super().__init__(live, self._column)
        self._job: Job | None = None
        self.shown: dict[str, _Plot] = {}

    def fill(self, result: Evaluation | None) -> None:
        if self._job:
            self._job.cancel()
        if result:
            ink = theme.colors["text"]
            self._job = self._live.session.jobs.start("Plotting", lambda _: plots(result, ink, PLOT_INCHES), self._show)
        else:
            self._show({})

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and getattr(self, "shown", None):
            self.refresh()

    def _show(self, drawn: dict[str, bytes]) -> None:
        for title, svg in drawn.items():
            if title not in self.shown:
                self.shown[title] = _Plot(title)
                self._column.insertWidget(self._column.count() - 1, self.shown[title])
            self.shown[title].load(svg)
        for title, plot in self.shown.items():
            plot.setVisible(title in drawn)


def _elided(widget: QWidget, name: str) -> str:
    """Short enough for two runs to stand side by side."""
    return widget.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, max(60, (widget.width() - 140) // 2))


class _Plot(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self._title, self._renderer = title, QSvgRenderer(self)
        self.setAccessibleName(title)

    def load(self, svg: bytes) -> None:
        self._renderer.load(QByteArray(svg))
        self.update()

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return round(width * PLOT_INCHES[1] / PLOT_INCHES[0]) + self.fontMetrics().height()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignTop, self._title)
            self._renderer.render(painter, self.rect().adjusted(0, self.fontMetrics().height(), 0, 0))
