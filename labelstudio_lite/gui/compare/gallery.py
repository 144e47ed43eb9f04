"""The errors of the whole dataset by type, as crops that can be filtered, sorted and opened."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtWidgets import QApplication, QGridLayout, QSizePolicy, QWidget

from labelstudio_lite.compare.comparison import Comparison
from labelstudio_lite.compare.findings import ERRORS, Findings, Verdict
from labelstudio_lite.geometry.arrays import Ints
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.compare.crop_list import CropList
from labelstudio_lite.gui.compare.live import Live
from labelstudio_lite.gui.jobs import Job

ORDERS: dict[str, Callable[[Findings], Ints]] = {
    "Worst first": Findings.worst_first,
    "High score": lambda findings: np.argsort(-findings.score, kind="stable"),
    "Low score": lambda findings: np.argsort(findings.score, kind="stable"),
    "Low IoU": lambda findings: np.argsort(findings.iou, kind="stable"),
    "Angle error": lambda findings: np.argsort(-findings.angle, kind="stable"),
    "Largest": lambda findings: np.argsort(-findings.area, kind="stable"),
    "Smallest": lambda findings: np.argsort(findings.area, kind="stable"),
    "By image": lambda findings: np.argsort(findings.image, kind="stable"),
}
MOST_AT_ONCE = 50_000
"""More findings than this are sorted in the background."""
Cell = tuple[str | None, str | None]
"""The true and the predicted class; None is the background."""


class Gallery(QWidget):
    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._verdict: Verdict | None = None
        self._sorting: Job | None = None
        self._cell: Cell = (None, None)
        self.list = CropList(live.session.jobs)
        self.kind, self.label, self.order = (
            widgets.Choice(name=name, picked=self._filter_anew) for name in ("Show", "Class", "Order")
        )
        self.order.offer({name: name for name in ORDERS})
        self.types = {verdict: widgets.button("", partial(self._toggle, verdict)) for verdict in ERRORS}
        grid = QGridLayout()
        grid.setSpacing(3)
        for index, button in enumerate(self.types.values()):
            button.setCheckable(True)
            button.setStyleSheet("padding: 2px 6px; text-align: left")
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(button, index // 2, index % 2)
        self.setLayout(
            widgets.column(grid, widgets.row(self.kind, self.label, self.order, spacing=3), self.list, spacing=4)
        )
        self.setContentsMargins(0, 5, 0, 0)
        self.list.clicked.connect(self._open)
        self.list.selectionModel().currentChanged.connect(self._follow_keys)
        live.analysed.connect(self._fill)

    def show_cell(self, cell: Cell) -> None:
        self._cell = cell
        true, predicted = (name or "background" for name in cell)
        self.kind.offer(self._kinds() | {"cell": f"{true} as {predicted}"}, "cell")
        self.label.setCurrentIndex(0)
        self._filter_anew()

    def _kinds(self) -> dict[str, str]:
        runs = zip(("only_this", "only_other"), self._live.short_names, strict=True) if self._live.rival else ()
        alone = {kind: f"Only {name} finds" for kind, name in runs}
        return {"errors": "Errors", "matches": "Matches"} | alone

    def _toggle(self, verdict: Verdict) -> None:
        self._verdict = None if verdict == self._verdict else verdict
        self.kind.setCurrentIndex(0)
        self._filter_anew()

    def _filter_anew(self) -> None:
        self._fill()
        self.list.scrollToTop()

    def _fill(self) -> None:
        if self._sorting:
            self._sorting.cancel()
        result, rival, kind = self._live.result, self._live.rival, self.kind.value
        if kind != "cell":
            self.kind.offer(self._kinds())
        if (kind := self.kind.value) != "errors":
            self._verdict = None
        if kind == "only_other":
            result, rival = rival, result
        for verdict, button in self.types.items():
            count = f"{self._live.result.errors[verdict.text]:,}" if self._live.result else "–"
            button.setText(f"{verdict.text.capitalize()}  {count}")
            button.setChecked(verdict == self._verdict)
        if not result:
            self.list.crops.show(None)
            return
        findings, classes = result.findings, result.comparison.classes
        self.label.offer(
            {None: "All classes"}
            | {classes[index]: classes[index] for index in np.flatnonzero(np.bincount(findings.label))}
        )
        places: dict[str | None, int] = {name: index for index, name in enumerate([*classes, None])}
        if kind == "cell":
            keep = (findings.cell == [places.get(name, -2) for name in self._cell]).all(axis=1)
        elif rival and kind.startswith("only"):
            keep = result.found_only(rival)
        elif self._verdict is None:
            keep = (findings.verdict == Verdict.MATCH) == (kind == "matches")
        else:
            keep = findings.verdict == self._verdict
        if self.label.value is not None:
            keep &= findings.label == places[self.label.value]
        order = ORDERS[self.order.value]

        def arranged(_: object = None) -> tuple[Comparison, Findings]:
            kept = findings[keep]
            return result.comparison, kept[order(kept)]

        if keep.sum() <= MOST_AT_ONCE:
            self._show(arranged())
        else:
            self._sorting = self._live.session.jobs.start("", arranged, self._show)

    def _show(self, shown: tuple[Comparison, Findings]) -> None:
        scrolled = self.list.verticalScrollBar().value()
        self.list.crops.show(shown)
        self.list.doItemsLayout()
        self.list.verticalScrollBar().setValue(scrolled)

    def _follow_keys(self, index: QModelIndex, previous: QModelIndex) -> None:
        """Taking the focus also sets a current item, which is no request to open it."""
        if previous.isValid() and QApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self._open(index)

    def _open(self, index: QModelIndex) -> None:
        if not (index.isValid() and self.list.crops.shown):
            return
        (comparison, findings), row, choice = self.list.crops.shown, index.row(), self._live.choice
        # A false positive on a miss opens as that label, so that an edit corrects it instead of adding a second.
        result = self._live.result
        on_miss = result and findings.prediction[row] in result.findings.blamed_misses().prediction
        # The second run is not on the canvas, so what only it finds opens as the miss that it is there.
        if (
            findings.verdict[row] == Verdict.MISSED
            or self.kind.value == "only_other"
            or (on_miss and findings.truth[row] >= 0)
        ):
            layer, id = choice.truth, comparison.truth.shapes.id[findings.truth[row]]
        else:
            layer, id = choice.run, comparison.predictions.shapes.id[findings.prediction[row]]
        self._live.session.reveal(comparison.truth.images[findings.image[row]].name, layer, int(id))
