"""The list of images, with search, filters and order."""

from collections.abc import Callable

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QHeaderView,
    QLineEdit,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.panels.thumbnails import Thumbnails
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.teach.order import Order
from labelstudio_lite.gui.widgets import Index
from labelstudio_lite.imagery.video import origin
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.workflows.project import Project

Filter = Callable[[Session], set[str]]
ROW_HEIGHT, THUMBNAIL = 48, QRect(4, 4, 60, 40)


def _done(session: Session) -> set[str]:
    return {name for name, status in session.project.statuses().items() if status.done}


def _prelabelled(session: Session) -> set[str]:
    """By the latest run that is shown, whether or not carried shapes wait on this image."""
    run = max((id for id in session.project.runs if id in session.desk.shown), default=None)
    return {name for name, count in session.project.counts(run).items() if count} if run else set()


FILTERS: dict[str, Filter | None] = {
    "All": None,
    "New": lambda s: set(s.project.images).difference(s.project.statuses()),
    "In progress": lambda s: set(s.project.statuses()) - _done(s),
    "Done": _done,
    "Not done": lambda s: set(s.project.images) - _done(s),
    "Pre-labelled": _prelabelled,
    "Has this class": lambda s: set(s.project.store.images_with(LABELS, s.desk.label)),
    "Missing file": lambda s: set(s.project.images).difference(s.project.pictures),
}


class ImagesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.model, self._thumbnails = _Names(session, self), Thumbnails(self)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.filter = widgets.Choice({name: name for name in FILTERS}, name="Which images are listed")
        self.filter.setMinimumContentsLength(7)
        self.summary = widgets.Line("muted", Qt.AlignmentFlag.AlignRight)
        # Unlike a list view, a table with rows of one height asks nothing about the rows that it does not show.
        self.list = QTableView(showGrid=False)
        self.list.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.list.setTabKeyNavigation(False)
        self.list.setModel(self.model)
        self.list.setItemDelegate(_RowPainter(session, self._thumbnails, self))
        for header, mode in ((self.list.verticalHeader(), "Fixed"), (self.list.horizontalHeader(), "Stretch")):
            header.hide()
            header.setSectionResizeMode(QHeaderView.ResizeMode[mode])
        self.list.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        heading = widgets.row(widgets.label("Images", "heading"), self.summary)
        self.order = Order(session, self)
        self.setLayout(widgets.column(heading, widgets.row(self.search, self.filter), self.order, self.list, margin=8))

        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._go_to_first)
        self.filter.currentIndexChanged.connect(self._filter)
        self.order.changed.connect(self._reordered)
        self.list.selectionModel().currentRowChanged.connect(self._row_changed)
        self._thumbnails.ready.connect(widgets.later(self, self.list.viewport().update, 80))
        session.opened.connect(self._opened)
        session.image_changed.connect(widgets.later(self, self._filter, 10))
        session.edited.connect(widgets.later(self, self._after_edit, 100))
        session.jobs.changed.connect(widgets.later(self, self.list.viewport().update, 500))  # a pyramid may be ready
        session.closing.connect(self._thumbnails.stop)
        session.chosen_images = self.chosen
        self._known: list[str] = []
        self._filter()

    def _opened(self) -> None:
        self.search.clear()
        self.filter.setCurrentIndex(0)

    def _reordered(self, from_the_top: bool) -> None:
        self._filter()
        if from_the_top and self.model.names:
            self._session.go_to(self.model.names[0])

    def _go_to_first(self) -> None:
        text = self.search.text().strip().casefold()
        self._session.go_to(next((name for name in self.model.names if text in name.casefold()), self._session.image))
        self._session.canvas.setFocus()

    def _after_edit(self) -> None:
        if self._known is not self._session.project.images:
            self._filter()
        self._show_summary()
        self.list.viewport().update()

    def _filter(self) -> None:
        """The open image stays listed until it is left, so that an edit never pulls it away."""
        session, text = self._session, self.search.text().strip().casefold()
        self._known = session.project.images
        names = self.order.arranged(self._known)
        if wanted := FILTERS[self.filter.currentText()]:
            passing = wanted(session) | {session.image}
            names = [name for name in names if name in passing]
        if text:
            names = [name for name in names if text in name.casefold() or name == session.image]
        session.listed_images = names
        if names is not self.model.names and names != self.model.names:
            self.model.show(names)
        if session.image in names and self.list.currentIndex().row() != (row := names.index(session.image)):
            self.list.setCurrentIndex(self.model.index(row))
        self._show_summary()

    def _show_summary(self) -> None:
        total, listed = len(self._session.project.images), len(self.model.names)
        done = f"{len(_done(self._session)):,} of {total:,} done"
        self.summary.show_text(done if listed == total else f"{listed:,} of {total:,} listed")

    def _row_changed(self, index: QModelIndex) -> None:
        if index.isValid():
            self._session.go_to(self.model.names[index.row()])

    def chosen(self) -> list[str]:
        """The images whose rows are selected."""
        ranges = self.list.selectionModel().selection()
        return [name for part in ranges.toList() for name in self.model.names[part.top() : part.bottom() + 1]]


class _Names(QAbstractListModel):
    names: list[str]

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self.names = session, []

    def show(self, names: list[str]) -> None:
        self.beginResetModel()
        self.names = names
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.names)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.ToolTipRole:
            name = self.names[index.row()]
            source = origin(self._session.project.folder / name)
            return widgets.tooltip(f"{name}\nFrom {source}" if source else name)
        return self.names[index.row()] if role == Qt.ItemDataRole.DisplayRole else None


def _state(project: Project, name: str) -> tuple[str, str]:
    """In a word, and as a colour."""
    if status := project.statuses().get(name):
        return ("Done", "#35b36b") if status.done else ("In progress", "#e6a23c")
    if (run := project.latest_run) and name in project.statuses(run.id):
        return "Pre-labelled", theme.colors["accent"]
    return "New", theme.colors["line"]


class _RowPainter(QStyledItemDelegate):
    def __init__(self, session: Session, thumbnails: Thumbnails, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._thumbnails = session, thumbnails

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        project, name, rect, colors = self._session.project, index.data(), option.rect, theme.colors
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, QColor(colors["chosen"]))
        frame, image = THUMBNAIL.translated(rect.topLeft()), self._thumbnails.get(project.source(name))
        if image is None or image.isNull():
            painter.fillRect(frame, QColor(colors["raised"]))
            if image is not None:
                theme.icon("image-broken-variant").paint(painter, frame.adjusted(20, 10, -20, -10))
        else:
            part = QRectF(0, 0, 0, 0)
            part.setSize(frame.size().toSizeF().scaled(image.size().toSizeF(), Qt.AspectRatioMode.KeepAspectRatio))
            part.moveCenter(QRectF(image.rect()).center())
            painter.drawImage(QRectF(frame), image, part)
        text = QRect(frame.right() + 9, rect.top() + 5, rect.right() - frame.right() - 12, ROW_HEIGHT // 2 - 5)
        painter.setPen(QColor(colors["text"]))
        shown = option.fontMetrics.elidedText(name, Qt.TextElideMode.ElideLeft, text.width())
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, shown)
        status, count = project.statuses().get(name), project.counts().get(name, 0)
        state, color = _state(project, name)
        text.translate(0, text.height())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(color))
        painter.drawEllipse(text.left(), text.center().y() - 3, 8, 8)
        painter.setPen(QColor(colors["muted"]))
        text.adjust(13, 0, 0, 0)
        line = state + (f" · {count:,}" if status else "")
        if option.fontMetrics.horizontalAdvance(line) > text.width() and status:
            line = f"{count:,}"  # the dot's colour still tells the state
        painter.drawText(text, Qt.AlignmentFlag.AlignVCenter, line)
        painter.restore()
