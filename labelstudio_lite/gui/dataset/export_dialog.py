"""Choosing how to export, and the account at the end."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QFileDialog, QLineEdit, QWidget

from labelstudio_lite.formats import WRITERS
from labelstudio_lite.formats.exporting.options import Account
from labelstudio_lite.formats.exporting.output import WouldReplace
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.dataset.dialogs import Dialog, report_box, spin
from labelstudio_lite.gui.ground import GroundWatch
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.labels import Kind
from labelstudio_lite.labels.layers import LABELS, Stage
from labelstudio_lite.workflows.convert import RESULT_FORMATS, export

_PICTURES = {"copy": "Copy them", "link": "Link to them", "none": "Leave them out"}
_SPLITS = {"auto": "Automatic", "new": "Draw a new split", "train": "Everything in train"}
_GROUPS = {"auto": "By folder, if there are enough", "folder": "By folder", "image": "By image"}
_ANGLES = {
    "heading": "Heading, −180° to 180°",
    "long-edge": "Long edge, −90° to 90°",
    "opencv": "OpenCV, −90° to 0°",
    "opencv-4.5": "OpenCV 4.5.1 to 4.12, 0° to 90°",
}
_LIKELY = {Kind.BOX: "yolo", Kind.ROTATED: "yolo-obb", Kind.POLYGON: "yolo-seg"}
FEW_IMAGES, SAMPLED_SHAPES = 10, 5000


class ExportDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Export")
        self._session, self._window, project = session, parent, session.project
        titles = {name: writer.title for name, writer in WRITERS.items()}
        self.format = Choice(
            titles, session.settings.get(f"export format for {project.folder}", _likely_format(session))
        )
        self.layer = Choice({id: layer.name for id, layer in project.layers.items()}, LABELS)
        self.dest, self.pictures = QLineEdit(), Choice(_PICTURES)
        self.unfinished = QCheckBox("Include images that are not marked done")
        self.split, self.split_by = Choice(_SPLITS), Choice(_GROUPS)
        self.val, self.test = spin(0, 50, 20, "val ", " %"), spin(0, 45, 0, "test ", " %")
        self.seed = spin(0, 9999, 0, "seed ")
        self.tiled, self.tile = QCheckBox("Cut the pictures into tiles"), spin(64, 16384, 1024, "size ", " px")
        self.overlap, self.visible = spin(0, 921, 200, "overlap ", " px"), spin(0, 100, 30, "keep from ", " % visible")
        self.angle, self.hint = Choice(_ANGLES), widgets.label("", "muted", wrap=True)
        self._shares = widgets.holding(widgets.row(self.val, self.test, self.seed))
        self._tiles = widgets.holding(widgets.row(self.tile, self.overlap, self.visible))
        for title, field in (
            ("Format", self.format),
            ("To", widgets.holding(widgets.row(self.dest, widgets.button("Folder…", self._choose_folder)))),
            ("Layer", self.layer),
            ("", self.unfinished),
            ("Pictures", self.pictures),
            ("Angles", self.angle),
            ("Split", self.split),
            ("", self._shares),
            ("", self.split_by),
            ("Tiles", self.tiled),
            ("", self._tiles),
        ):
            self.form.addRow(title, field)
        self.hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.confirm = self.arrange([self.hint], "Export", self._export)
        self._suggested = ""
        for box in (self.format, self.layer, self.split):
            box.currentIndexChanged.connect(self._update)
        self.tiled.toggled.connect(self._update)
        self.dest.textChanged.connect(self._update)
        self.tile.valueChanged.connect(lambda size: self.overlap.setMaximum(int(size * 0.9)))
        self._suggest()
        self.format.currentIndexChanged.connect(self._suggest)

    def _suggest(self) -> None:
        if self.dest.text() == self._suggested:
            folder = self._session.project.folder
            format = self.format.currentData()
            self._suggested = str(folder.parent / f"{folder.name}{'.' if format == 'geojson' else '-'}{format}")
            self.dest.setText(self._suggested)

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Export into", str(self._path().parent)):
            self.dest.setText(folder)

    def _path(self) -> Path:
        return self._session.project.folder.parent / Path(self.dest.text().strip().strip('"')).expanduser()

    def _split(self) -> str:
        return "auto" if self.format.value == "geojson" else str(self.split.value)

    def _update(self) -> None:
        project, writer = self._session.project, WRITERS[self.format.currentData()]
        statuses = project.statuses(self.layer.currentData()).values()
        pictured, on_map = writer.pictures is not None, writer.module == "geojson"
        split, done = self._split(), sum(status.done for status in statuses)
        marked = any(status.stage == Stage.DONE or status.areas for status in statuses)
        self.unfinished.setText(f"Include images that are not marked done ({done:,} of {len(project.images):,} done)")
        for field, shown in (
            (self.layer, len(project.layers) > 1),
            (self.unfinished, marked and not (on_map and all(status.done or status.areas for status in statuses))),
            (self.pictures, pictured),
            (self.angle, writer.module == "csv"),
            (self.split, not on_map),
            (self._shares, split == "new"),
            (self.split_by, split == "new"),
            (self.tiled, pictured),
            (self._tiles, pictured and self.tiled.isChecked()),
        ):
            self.form.setRowVisible(field, shown)
        kept = "A fifth goes to val, unless a split was imported." if writer.needs_val else "An imported split is kept."
        hints = {"auto": kept, "new": "Splitting by folder keeps each flight on one side.", "train": ""}
        self.hint.setText(
            "Longitude and latitude, for QGIS. It needs georeferenced pictures." if on_map else hints[split]
        )
        self.confirm.setEnabled(bool(self.dest.text().strip()))
        self.form.activate()
        self.resize(self.width(), self.sizeHint().height())

    def _export(self) -> None:
        session, format, split = self._session, self.format.currentData(), self._split()
        val, test = (self.val.value(), self.test.value()) if split == "new" else (0, 0)
        as_shown = session.project.layers[self.layer.value].role == "predictions" and format not in RESULT_FORMATS
        run = partial(
            export,
            session.project,
            self._path(),
            format,
            layer=self.layer.currentText(),
            min_score=session.min_score if as_shown else None,
            unfinished=self.unfinished.isChecked(),
            pictures=self.pictures.currentData(),
            split=None if split == "auto" else (100 - val - test, val, test),
            resplit=split != "auto",
            split_by=self.split_by.currentData(),
            seed=self.seed.value(),
            tile=self.tile.value() if self.tiled.isChecked() and self.form.isRowVisible(self.tiled) else None,
            overlap=self.overlap.value(),
            min_visible=self.visible.value() / 100,
            angle=self.angle.currentData(),
        )
        session.settings.set(f"export format for {session.project.folder}", format)
        _start(session, self._window, run)
        self.accept()


def _likely_format(session: Session) -> str:
    """One that holds the labels as they are. The open image may have none yet, so some others are looked at too."""
    project = session.project
    orthomosaics = len(project.images) < FEW_IMAGES and session.image.lower().endswith((".tif", ".tiff"))
    if orthomosaics and not GroundWatch.of(session).ground.unplaced:
        return "geojson"
    labelled = (name for name, count in project.counts().items() if 0 < count < SAMPLED_SHAPES)
    tables = [project.shapes(name) for name in (session.image, *islice(labelled, FEW_IMAGES))]
    kinds = [table.kind.max() for table in tables if len(table)]
    return _LIKELY[Kind(max(kinds))] if kinds else "coco"


def _start(session: Session, window: QWidget, run: Callable[..., Account], overwrite: bool = False) -> None:
    """In the background, so that work goes on meanwhile."""

    def failed(error: Exception) -> None:
        again = {"Replace them": lambda: _start(session, window, run, True)} if isinstance(error, WouldReplace) else {}
        session.warn(f"Nothing was exported. {error}", dict(again), "export")

    session.withdrawn.emit("export")
    session.jobs.start(
        "Exporting",
        lambda progress: run(overwrite=overwrite, progress=progress),
        lambda account: AccountDialog(window, account).show(),
        failed,
    )


class AccountDialog(Dialog):
    def __init__(self, parent: QWidget, account: Account) -> None:
        super().__init__(parent, "Export finished")
        self.text = report_box()
        changes = account.lines or ["Nothing was converted, clipped or skipped."]
        self.text.setPlainText("\n".join([*changes, "", *account.notes]).strip())
        folder = QUrl.fromLocalFile(account.dest if account.dest.is_dir() else account.dest.parent)
        where = widgets.Line("muted")
        where.show_text(f"{WRITERS[account.format].title}, in {account.dest}")
        head = widgets.column(widgets.label(account.headline, "heading"), where, spacing=2)
        self.arrange(
            [head, self.text],
            "Close",
            self.accept,
            widgets.button("Show the folder", lambda: QDesktopServices.openUrl(folder)),
        )
