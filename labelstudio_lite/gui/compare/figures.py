"""The tables of the Compare panel."""

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableView

from labelstudio_lite.compare.tables import Table
from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.widgets import Index

Role = Qt.ItemDataRole


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.table = Table([], [])
        self.colors: dict[tuple[int, int], QColor] = {}

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.table.rows)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.table.header)

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if role == Role.DisplayRole:
            return self.table.rows[index.row()][index.column()]
        if role == Role.TextAlignmentRole:
            return _alignment(index.column())
        if role == Role.ToolTipRole and not index.column():
            return widgets.tooltip(self.table.rows[index.row()][0])
        return self.colors.get((index.row(), index.column())) if role == Role.BackgroundRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.header):
            return None
        if role == Role.ForegroundRole:
            return QColor(theme.colors["muted"])
        answers: dict[int, object] = {
            Role.DisplayRole: self.table.header[section],
            Role.TextAlignmentRole: _alignment(section),
        }
        return answers.get(role)


class Figures(QTableView):
    """A `Table`. With `fitted` it is as tall as its rows, for use inside a page that scrolls.

    With `stretched`, the first column takes the room that the others leave.
    """

    def __init__(self, *, fitted: bool = True, stretched: bool = False) -> None:
        super().__init__()
        self.cells, self._fitted, self._stretched = _Cells(self), fitted, stretched
        self.setModel(self.cells)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QHeaderView::section { border: 0; background: palette(base); padding: 2px 3px }")
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setMinimumSectionSize(28)
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.horizontalHeader().setHighlightSections(False)
        if fitted:
            self.setSelectionMode(QTableView.SelectionMode.NoSelection)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_table(self, table: Table | None, colors: dict[tuple[int, int], QColor] | None = None) -> None:
        self.cells.beginResetModel()
        self.cells.table, self.cells.colors = table or Table([], []), colors or {}
        self.cells.endResetModel()
        self.resizeColumnsToContents()
        header = self.horizontalHeader()
        if self._stretched and table:
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        elif table:
            header.resizeSection(0, min(header.sectionSize(0), 170))
        if self._fitted:
            self.setFixedHeight(header.sizeHint().height() + self.verticalHeader().length() + 14)
            self.setVisible(bool(self.cells.table.rows))


def _alignment(column: int) -> Qt.AlignmentFlag:
    return widgets.RIGHT if column else widgets.LEFT
