"""The selected shape's numbers and flags."""

from functools import partial
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QGridLayout, QWidget

from labelstudio_lite.editing import operations
from labelstudio_lite.geometry.boxes import AngleConvention, in_convention
from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.actions.editing import FLAGS
from labelstudio_lite.gui.ground import GroundWatch, area_text, length_text
from labelstudio_lite.gui.session import Session
from labelstudio_lite.labels import Flag, Kind, Origin, Shapes
from labelstudio_lite.labels.shapes import KIND_NAMES

CONVENTIONS: dict[AngleConvention, str] = {
    "heading": "Heading (−180°, 180°]",
    "long-edge": "Long edge [−90°, 90°)",
    "opencv": "OpenCV [−90°, 0°)",
    "opencv-4.5": "OpenCV 4.5.1–4.12 (0°, 90°]",
}
ORIGINS = {
    Origin.IMPORTED: "imported",
    Origin.DRAWN: "drawn",
    Origin.PREDICTED: "predicted",
    Origin.ACCEPTED: "accepted",
    Origin.CORRECTED: "accepted, then corrected",
}
FIELDS = {"x": "Centre x", "y": "Centre y", "w": "Along the angle", "h": "Across it", "θ": "Degrees, clockwise"}


class NumberField(QDoubleSpinBox):
    """Enter, Esc and the letters of the tools all lead back to the canvas. Esc forgets what was typed."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(decimals=2)
        self._canvas = canvas
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.lineEdit().returnPressed.connect(canvas.setFocus, Qt.ConnectionType.QueuedConnection)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            if event.text().isalpha() and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                self._canvas.setFocus()
                return False
            if event.key() == Qt.Key.Key_Escape:
                self.lineEdit().setText(self.textFromValue(self.value()))
        return super().event(event)


class Inspector(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._watch = GroundWatch.of(session)
        self.about, self.metres = widgets.Line("muted"), widgets.Line()
        self.fields = [NumberField(session.canvas) for _ in FIELDS]
        self.convention = QComboBox()
        self.convention.setToolTip("How w, h and θ describe the box")
        self.convention.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.flags = {flag: QCheckBox(title) for flag, title in FLAGS.items()}
        grid, checks = QGridLayout(), QGridLayout()
        for index, (name, field) in enumerate(zip(FIELDS, self.fields, strict=True)):
            field.setToolTip(FIELDS[name])
            field.setRange(0.01 if name in "wh" else -1e6, 1e6)
            field.valueChanged.connect(partial(self._set_value, index))
            grid.addWidget(widgets.label(name, "muted"), index // 2, index % 2 * 2)
            grid.addWidget(field, index // 2, index % 2 * 2 + 1)
            grid.setColumnStretch(index % 2 * 2 + 1, 1)
        grid.addWidget(self.convention, 3, 1, 1, 3)
        for name, title in CONVENTIONS.items():
            self.convention.addItem(title, name)
        self.convention.setCurrentIndex(max(0, self.convention.findData(session.settings.get("angles", "heading"))))
        self.convention.currentIndexChanged.connect(self._set_convention)
        for index, (flag, box) in enumerate(self.flags.items()):
            box.clicked.connect(partial(self._set_flag, flag))
            checks.addWidget(box, index // 2, index % 2)
        self.setLayout(widgets.column(widgets.label("Shape", "heading"), self.about, self.metres, grid, checks))
        soon = widgets.later(self, self._refresh)
        session.state_changed.connect(soon)
        self._watch.changed.connect(self._follow_ground)
        self._follow_ground()
        session.pointer_moved.connect(lambda: soon() if session.tool.preview else None)

    def _described(self, shape: Shapes) -> np.ndarray:
        return in_convention(shape.xywha, cast(AngleConvention, self.convention.currentData()))[0]

    def _refresh(self) -> None:
        session = self._session
        shapes = session.tool.preview.after if session.tool.preview else session.desk.selected
        values = self._described(shapes) if len(shapes) == 1 else None
        for index, field in enumerate(self.fields):
            if field.hasFocus() and values is not None and abs(field.value() - values[index]) <= 0.005:
                continue  # results that arrive in the background must not wipe out what is being typed
            field.blockSignals(True)
            field.setEnabled(values is not None)
            field.setSpecialValueText(" " if values is None else "")
            field.setValue(field.minimum() if values is None else values[index])
            field.blockSignals(False)
        for flag, box in self.flags.items():
            box.setEnabled(len(shapes) > 0)
            box.setChecked(len(shapes) > 0 and bool(shapes.has(flag).all()))
        self.about.show_text(self._describe(shapes))
        if len(shapes) == 1 or not session.tool.preview:  # a drag of thousands must not wait for their sum
            self.metres.show_text(self._measure(shapes))

    def _follow_ground(self) -> None:
        self.metres.setVisible(self._watch.ground.surface is not None)
        self._refresh()

    def _measure(self, shapes: Shapes) -> str:
        surface, about = self._watch.ground.surface, self._watch.about
        if not surface or not len(shapes):
            return ""
        if len(shapes) > 1:
            return f"{about}{area_text(surface.areas(shapes).sum())} in all"
        length, width, area = (float(values[0]) for values in surface.measure(shapes))
        return f"{about}{length_text(length)} × {length_text(width)} · {area_text(area)}"

    def _describe(self, shapes: Shapes) -> str:
        if len(shapes) != 1:
            return f"{len(shapes):,} shapes" if len(shapes) else "Nothing is selected"
        kind, score = Kind(shapes.kind[0]), shapes.score[0]
        parts = [
            KIND_NAMES[kind].capitalize(),
            ORIGINS[Origin(shapes.origin[0])] if np.isnan(score) else f"score {score:.2f}",
        ]
        return " · ".join(parts + ["crosses itself"] * (not shapes.geometry[0].is_valid))

    def _set_value(self, index: int, value: float) -> None:
        def change(shape: Shapes) -> Shapes:
            values = self._described(shape).copy()
            quarters = round((values[4] - shape.xywha[0, 4]) / 90)  # undoing these keeps the heading
            values[index] = value
            values[4] -= 90 * quarters
            return operations.placed(shape, values[[0, 1, 3, 2, 4]] if quarters % 2 else values)

        if len(self._session.desk.selected) == 1:
            self._session.change(f"Set {list(FIELDS)[index]}", change)

    def _set_convention(self) -> None:
        self._session.settings.set("angles", self.convention.currentData())
        self._refresh()

    def _set_flag(self, flag: Flag, *_: bool) -> None:
        self._session.change(FLAGS[flag], partial(operations.with_flag, flag=flag, on=self.flags[flag].isChecked()))
