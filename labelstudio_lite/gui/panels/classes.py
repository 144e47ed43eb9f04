"""The project's classes."""

from collections import Counter
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QLineEdit, QMenu, QTreeWidget, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.panels.rows import Row, RowList
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels.edits import Edit
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project import plans


class ClassesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._reclassed: Edit | None = None
        """What the last click did to the selection."""
        self._counted: tuple[object, Counter[str]] = None, Counter()
        self.list, self.new_name = RowList(self._fill_menu), QLineEdit(placeholderText="Add a class")
        self.list.setDragDropMode(QTreeWidget.DragDropMode.InternalMove)
        heading = widgets.row(widgets.label("Classes", "heading"), None, widgets.label("Keys 1–9", "muted"))
        self.setLayout(widgets.column(heading, self.list, self.new_name))
        self.new_name.returnPressed.connect(self._add)
        self.list.chosen.connect(self._choose)
        self.list.chosen_twice.connect(self._take_back_choice)
        self.list.icon_clicked.connect(self._recolour)
        self.list.eye_clicked.connect(partial(self._switch, "hidden"))
        self.list.lock_clicked.connect(partial(self._switch, "locked"))
        self.list.renamed.connect(self._rename)
        self.list.moved.connect(self._move)
        session.state_changed.connect(widgets.later(self, self._refresh))

    def _name(self, row: int) -> str:
        return self._session.project.class_names[row]

    def _refresh(self) -> None:
        session, names = self._session, self._session.project.class_names
        labels = session.project.shapes(session.image, session.desk.target).label
        if labels is not self._counted[0]:
            self._counted = labels, Counter(labels.tolist())
        counts = self._counted[1]
        rows = [
            Row(
                c.name,
                c.color,
                counts[c.name],
                not c.hidden,
                c.locked,
                f"{c.name}  (key {key})" if key < 10 else c.name,
            )
            for key, c in enumerate(session.project.classes, 1)
        ]
        self.list.show_rows(rows, names.index(session.desk.label) if session.desk.label in names else -1)

    def _choose(self, row: int) -> None:
        done = self._session.project.history.done
        steps = len(done)
        self._session.choose_class(self._name(row))
        self._reclassed = done[-1] if len(done) > steps else None

    def _take_back_choice(self) -> None:
        """Renaming a class must not give it to the shapes that happen to be selected."""
        project = self._session.project
        if project.history.done and project.history.done[-1] is self._reclassed:
            project.apply(project.history.done.pop().inverse(), undoable=False)

    def _add(self) -> None:
        if name := self.new_name.text().strip():
            self._session.apply(plans.add_class(self._session.project, name))
            self._session.desk.label = name
            self._session.state_changed.emit()
        self.new_name.clear()
        self._session.canvas.setFocus()

    def _rename(self, row: int, name: str) -> None:
        session = self._session
        session.attempt(lambda: session.apply(plans.change_class(session.project, self._name(row), name=name)))
        self._refresh()

    def _recolour(self, row: int) -> None:
        project = self._session.project
        color = QColorDialog.getColor(QColor(project.classes[row].color), self, "Class colour")
        if color.isValid():
            self._session.apply(plans.change_class(project, self._name(row), color=color.name()))

    def _switch(self, what: str, row: int) -> None:
        project = self._session.project
        edit = plans.change_class(project, self._name(row), **{what: not getattr(project.classes[row], what)})
        project.apply(edit, undoable=False, make_file=False)

    def _move(self, row: int, to: int) -> None:
        names = self._session.project.class_names
        if row != to and 0 <= to < len(names):
            names.insert(to, names.pop(row))
            self._session.apply(plans.reorder_classes(self._session.project, names))

    def remove(self, name: str, into: str | None = None) -> None:
        session, project = self._session, self._session.project

        def work(_: object) -> int:
            edit = plans.remove_class(project, name, into=into)
            project.apply(edit)
            return sum(len(change.before) for change in edit.shape_changes)

        def done(count: int) -> None:
            shapes = counted(count, "shape")
            what = f"Merged “{name}” ({shapes}) into “{into}”" if into else f"Deleted “{name}” and its {shapes}"
            session.say(f"{what}. Ctrl+Z undoes it.")

        session.jobs.start("Changing classes", work, done)

    def _fill_menu(self, menu: QMenu, row: int) -> None:
        name = self._name(row)
        menu.addAction("Colour…", lambda: self._recolour(row))
        menu.addAction("Move up", lambda: self._move(row, row - 1))
        menu.addAction("Move down", lambda: self._move(row, row + 1))
        merge = menu.addMenu("Merge into")
        for other in self._session.project.classes:
            if other.name != name:
                action = merge.addAction(widgets.swatch(other.color), widgets.literal(other.name))
                action.triggered.connect(lambda _=False, into=other.name: self.remove(name, into))
        merge.setEnabled(not merge.isEmpty())
        menu.addSeparator()
        menu.addAction("Delete with its shapes", lambda: self.remove(name))
