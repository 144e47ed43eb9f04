"""The toolbar's menu for the bands and the stretch of a many-banded or deep picture."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QMenu, QWidget, QWidgetAction

from labelstudio_lite import imagery
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.session import Session
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.progress import Progress
from labelstudio_lite.workflows.bands import BandView, band_edit


class BandsMenu(QMenu):
    offered = Signal(bool)
    """Whether the open picture has anything to choose."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._form = session, QFormLayout()
        self.view: BandView | None = None
        self.grey, self.automatic = QCheckBox("One band, in grey"), QCheckBox()
        self.bands = [widgets.Choice(picked=self._choose) for _ in range(3)]
        self.limits = [QDoubleSpinBox(minimum=-1e12, maximum=1e12, decimals=4) for _ in (0, 1)]
        self._first, self._scope = widgets.label("Red"), widgets.label(style="muted", wrap=True)
        self._form.addRow(self.grey)
        for name, box in zip((self._first, widgets.label("Green"), widgets.label("Blue")), self.bands, strict=True):
            self._form.addRow(name, box)
        self._form.addRow(self.automatic)
        for title, field in zip(("Black at", "White at"), self.limits, strict=True):
            field.setKeyboardTracking(False)
            field.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
            field.valueChanged.connect(self._choose)
            self._form.addRow(title, field)
        self._form.addRow(self._scope)
        for switch in (self.grey, self.automatic):
            switch.clicked.connect(self._choose)
        holder = QWidgetAction(self)
        holder.setDefaultWidget(widgets.holding(self._form))
        self.addAction(holder)
        self.addAction("Reset", lambda: self._store((), None))
        self._seen: object = None
        follow = widgets.later(self, self._follow, 200)
        session.image_changed.connect(follow)
        session.edited.connect(follow)
        follow()

    def _follow(self) -> None:
        session = self._session
        image = session.project.source(session.image)

        def read(progress: Progress) -> BandView | None:
            assert image.file
            header = imagery.read_header(image.file)
            return BandView.of(image.name, Mosaic(image.file, header, image.bands)) if header.bands else None

        def show(view: BandView | None) -> None:
            if image == self._seen:
                self._show(view)

        if image != self._seen:
            self._seen = image
            session.jobs.start("", read, show, lambda error: show(None))

    def _show(self, view: BandView | None) -> None:
        self.view = view
        self.offered.emit(view is not None)
        if view is None:
            return
        grey, fixed = len(view.shown) == 1, bool(view.choice and view.choice.limits)
        self.grey.setChecked(grey)
        self.grey.setEnabled(len(view.names) > 1)
        self._first.setText("Grey" if grey else "Red")
        # Behind a grey picture wait the bands that unticking it brings.
        shown = (*view.shown, *(min(band, len(view.names)) for band in (2, 3)))
        for index, box in enumerate(self.bands):
            box.offer({band: f"{band}  {name}" for band, name in enumerate(view.names, 1)}, shown[index])
            box.setEnabled(len(view.names) > 1 and not (grey and index))
        self.automatic.setChecked(not fixed)
        self.automatic.setText("No stretch" if view.kind.endswith(" uint8") else "Stretch each picture by itself")
        lows, highs = zip(*view.limits, strict=True)
        for field, value in zip(self.limits, (min(lows), max(highs)), strict=True):
            field.blockSignals(True)
            field.setValue(value)
            field.blockSignals(False)
            field.setEnabled(fixed)
        self._scope.setText(f"For all pictures of {view.kind} in this project. Models see the same.")

    def _choose(self) -> None:
        shown = tuple(box.value for box in self.bands[: 1 if self.grey.isChecked() else 3])
        self._store(shown, None if self.automatic.isChecked() else (self.limits[0].value(), self.limits[1].value()))

    def _store(self, shown: tuple[int, ...], limits: tuple[float, float] | None) -> None:
        session = self._session
        if view := self.view:
            session.attempt(lambda: session.apply(band_edit(session.project, Bands(view.kind, shown, limits))))
