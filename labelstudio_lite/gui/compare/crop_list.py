"""A grid of findings, whose crops are cut in the background as they scroll into view."""

from collections import OrderedDict
from collections.abc import Hashable
from functools import partial

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPointF, QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QResizeEvent
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from labelstudio_lite.compare.comparison import Comparison
from labelstudio_lite.compare.crops import Crop, caption, crops
from labelstudio_lite.compare.findings import Findings, Verdict
from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.compare.colouring import pen
from labelstudio_lite.gui.jobs import Job, Jobs
from labelstudio_lite.gui.widgets import Index
from labelstudio_lite.progress import Progress

SIDE, LEAST_CELL, KEPT = 192, 96, 400
PAGE = 500
"""Rows are handed to the view this many at a time, because it lays out all that it has."""


class CropModel(QAbstractListModel):
    def __init__(self, jobs: Jobs, parent: QListView) -> None:
        super().__init__(parent)
        self.shown: tuple[Comparison, Findings] | None = None
        self._jobs, self._count = jobs, 0
        self._job: Job | None = None
        self._images: OrderedDict[Hashable, QImage] = OrderedDict()
        self._wanted: dict[int, None] = {}
        self._cut_soon = widgets.later(self, self._cut)

    def show(self, shown: tuple[Comparison, Findings] | None) -> None:
        self.beginResetModel()
        self.shown, self._wanted = shown, {}
        self._count = min(len(shown[1]), max(self._count, PAGE)) if shown else 0
        if self._job:
            self._job.cancel()
        self._job = None
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self._count

    def canFetchMore(self, parent: Index) -> bool:
        return self.shown is not None and self._count < len(self.shown[1])

    def fetchMore(self, parent: Index) -> None:
        if self.shown and (more := min(PAGE, len(self.shown[1]) - self._count)):
            self.beginInsertRows(QModelIndex(), self._count, self._count + more - 1)
            self._count += more
            self.endInsertRows()

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if not self.shown or role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        comparison, findings = self.shown
        lines = [*caption(comparison, findings, index.row()), comparison.truth.images[findings.image[index.row()]].name]
        return (
            "\n".join(lines) if role == Qt.ItemDataRole.DisplayRole else widgets.tooltip("\n".join(filter(None, lines)))
        )

    def picture(self, row: int) -> QImage | None:
        """None until it is cut."""
        key = self._key(row)
        if key in self._images:
            self._images.move_to_end(key)
            return self._images[key]
        self._wanted[row] = None
        self._cut_soon()
        return None

    def _key(self, row: int) -> Hashable:
        """All that a crop shows, so that it outlives a slider's move or an edit elsewhere."""
        assert self.shown
        comparison, findings = self.shown
        sides = (comparison.truth, findings.truth[row]), (comparison.predictions, findings.prediction[row])
        shapes = [(side.shapes.corners[at].tobytes(), side.shapes.outline[at]) for side, at in sides if at >= 0]
        return comparison.truth.images[findings.image[row]].file, comparison.protocol, findings.verdict[row], *shapes

    def _cut(self) -> None:
        if self._job or not self.shown:
            return
        rows = [row for row in list(self._wanted)[-80:] if self._key(row) not in self._images]
        keys, self._wanted = [self._key(row) for row in rows], {}
        comparison, findings = self.shown

        def work(progress: Progress) -> None:
            for row, crop in crops(comparison, findings[np.array(rows)], SIDE):
                progress(0, 0, "")
                self._jobs.call_soon(partial(self._keep, keys[row], _painted(crop)))

        def done(_: None) -> None:
            self._job = None
            self._cut()

        if rows:
            self._job = self._jobs.start("", work, done)

    def _keep(self, key: Hashable, image: QImage) -> None:
        self._images[key] = image
        if len(self._images) > KEPT:
            self._images.popitem(last=False)
        if self._count:
            self.dataChanged.emit(self.index(0), self.index(self._count - 1), [Qt.ItemDataRole.DecorationRole])


class CropList(QListView):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.crops = CropModel(jobs, self)
        self.setModel(self.crops)
        self.setItemDelegate(_Cell(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Crops")

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.viewport().width() - 2
        width = room // max(1, round(room / LEAST_CELL))
        self.setGridSize(QSize(width, width + 2 * _line(self)))
        super().resizeEvent(event)


class _Cell(QStyledItemDelegate):
    def __init__(self, view: CropList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._view.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        rect, line = option.rect, _line(self._view)
        square = QRect(rect.left() + 3, rect.top() + 3, rect.width() - 6, rect.width() - 6)
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, QColor(theme.colors["chosen"]))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if picture := self._view.crops.picture(index.row()):
            painter.drawImage(square, picture)
        else:
            painter.fillRect(square, QColor(theme.colors["raised"]))
        font = painter.font()
        font.setPixelSize(line - 3)
        painter.setFont(font)
        assert self._view.crops.shown
        verdict, name, figures = caption(*self._view.crops.shown, index.row())
        details = f"{name} {figures.partition(' · ')[0].removeprefix('score ')}"
        findings = self._view.crops.shown[1]
        if findings.verdict[index.row()] == Verdict.WRONG_CLASS:  # both classes would not fit on one line
            predicted = self._view.crops.shown[0].classes[findings.label[index.row()]]
            verdict, details = name.removesuffix(f" as {predicted}"), f"as {predicted}"
        for number, (text, color) in enumerate(((verdict, "text"), (details, "muted"))):
            painter.setPen(QColor(theme.colors[color]))
            shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, square.width())
            painter.drawText(square.left(), square.bottom() + (number + 1) * line - 1, shown)
        painter.restore()


def _line(view: QListView) -> int:
    return view.fontInfo().pixelSize() + 2


def _painted(crop: Crop) -> QImage:
    image = QImage(SIDE, SIDE, QImage.Format.Format_RGB32)
    image.fill(QColor("#2a2e35"))
    with QPainter(image) as painter:
        if crop.picture:
            pixels = crop.picture.tobytes()
            painter.drawImage(0, 0, QImage(pixels, SIDE, SIDE, 3 * SIDE, QImage.Format.Format_RGB888))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for look, ring in crop.outlines:
            outline = QPolygonF([QPointF(x, y) for x, y in ring.tolist()])
            for each in (QPen(QColor(0, 0, 0, 70), 6), pen(look, 2.6 if look.line == "solid" else 4)):
                painter.setPen(each)
                painter.drawPolygon(outline)
    return image
