"""The project's layers."""

from PySide6.QtWidgets import QMenu, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.panels.rows import Row, RowList
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels.layers import LABELS, Layer
from labelstudio_lite.workflows.project import plans

ROLES = {
    "labels": ("pencil-outline", "Your labels, in solid lines"),
    "truth": ("check-decagram-outline", "Ground truth, in dotted lines"),
    "predictions": ("auto-fix", "Predictions, in dashed lines"),
}
_NOT_SHOWN = ("gsd", "bands")
"""Details that are about the pictures, and only stored with a layer."""


class LayersPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.list = RowList(self._fill_menu)
        self.setLayout(widgets.column(widgets.label("Layers", "heading"), self.list, margin=8))
        self.list.chosen.connect(self._choose)
        self.list.icon_clicked.connect(self._choose)
        self.list.eye_clicked.connect(
            lambda row: session.show_layer(id := self._layer(row).id, id not in session.desk.shown)
        )
        self.list.lock_clicked.connect(self._switch_lock)
        self.list.renamed.connect(self._rename)
        session.state_changed.connect(widgets.later(self, self._refresh))

    def _layer(self, row: int) -> Layer:
        return list(self._session.project.layers.values())[row]

    def _refresh(self) -> None:
        session, desk, rows = self._session, self._session.desk, []
        for layer in session.project.layers.values():
            icon, meaning = ROLES[layer.role]
            details = (f"{name}: {value}" for name, value in layer.details.items() if name not in _NOT_SHOWN)
            tip = "\n".join([layer.name, meaning, *details])
            count = session.project.counts(layer.id).get(session.image, 0)
            if layer.role == "predictions" and layer.id in desk.shown:  # most of a run is too faint to be shown
                tip += f"\n{count:,} on this image, with faint and reviewed ones"
                count = len(desk.shown[layer.id])
            rows.append(Row(layer.name, icon, count, layer.id in desk.shown, layer.id in desk.locked_layers, tip))
        self.list.show_rows(rows, list(session.project.layers).index(desk.target))

    def _choose(self, row: int) -> None:
        session, layer = self._session, self._layer(row)
        if layer.role == "predictions":
            session.hidden_layers |= {id for id, other in session.project.layers.items() if other.role == "predictions"}
        elif layer.id != session.desk.target:
            session.desk.target = layer.id
            session.say(f"New shapes now go to “{layer.name}”")
        session.show_layer(layer.id, True)

    def _switch_lock(self, row: int) -> None:
        self._session.desk.locked_layers ^= {self._layer(row).id}
        self._session.refresh()

    def _rename(self, row: int, name: str) -> None:
        session = self._session
        session.attempt(lambda: session.apply(plans.rename_layer(session.project, self._layer(row).id, name)))
        self._refresh()

    def _fill_menu(self, menu: QMenu, row: int) -> None:
        session, project, layer = self._session, self._session.project, self._layer(row)

        def remove() -> None:
            session.jobs.start(
                "Deleting the layer",
                lambda _: project.apply(plans.remove_layer(project, layer.id)),
                lambda _: session.say(f"Deleted “{layer.name}”. Ctrl+Z undoes it."),
            )

        menu.addAction("Delete", remove).setEnabled(layer.id != LABELS)
