"""The settings of a run, and the corrections to what was assumed about a checkpoint."""

from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QLineEdit, QToolButton, QWidget

from labelstudio_lite.errors import Error
from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.widgets import Choice
from labelstudio_lite.models import catalog
from labelstudio_lite.models.detector import ModelChoice, Settings, listed, listed_numbers

AUTOMATIC = "Automatic"


class Section(QWidget):
    """A heading that folds its body away."""

    def __init__(self, title: str, body: QWidget) -> None:
        super().__init__()
        self.header = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.header.setCheckable(True)
        self.header.setText(title)
        self.header.setStyleSheet("QToolButton { background: transparent; font-weight: 600; padding-left: 0; }")
        self.header.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.header.toggled.connect(self._unfold)
        self._body = body
        self.setLayout(widgets.column(self.header, body, spacing=4))
        self._unfold(False)

    def _unfold(self, on: bool) -> None:
        self._body.setVisible(on)
        self.header.setIcon(theme.icon("chevron-down" if on else "chevron-right"))


class Form(QWidget):
    """Fields that are stored as the text that they show. An empty one is left to the model."""

    changed = Signal()

    def __init__(self, rows: dict[str, tuple[str, str, dict[str, str] | None]]) -> None:
        super().__init__()
        self.fields: dict[str, Choice | QLineEdit] = {}
        self._titles = {name: row[0] for name, row in rows.items()}
        layout = self._layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, (title, tip, choices) in rows.items():
            field = self.fields[name] = Choice(choices) if choices else QLineEdit(placeholderText=AUTOMATIC)
            (field.activated if isinstance(field, Choice) else field.editingFinished).connect(self.changed)
            field.setToolTip(tip)
            layout.addRow(title, field)

    @property
    def values(self) -> dict[str, Any]:
        return {n: f.currentData() if isinstance(f, Choice) else f.text().strip() for n, f in self.fields.items()}

    def show_values(self, values: dict[str, Any]) -> None:
        for name, field in self.fields.items():
            (field.choose if isinstance(field, Choice) else field.setText)(str(values.get(name, "")))

    def show_only(self, names: tuple[str, ...]) -> None:
        for name, field in self.fields.items():
            self._layout.setRowVisible(field, name in names)

    def number(self, name: str) -> float | None:
        text = self.values[name].removesuffix("%").removesuffix("px").replace(",", ".")
        try:
            return max(-1e9, min(1e9, float(text))) if text else None
        except ValueError:
            raise Error(f"{self._titles[name]} must be a number, not “{text}”.") from None


class Options(Form):
    def __init__(self) -> None:
        shapes = {"": "As the model gives", "box": "Box", "rotated": "Rotated box", "polygon": "Polygon"}
        super().__init__(
            {
                "shape": ("Shape", "Masks can become polygons or rotated boxes", shapes),
                "device": ("Device", "Automatic is CUDA where there is one", {"auto": AUTOMATIC, "cpu": "CPU"}),
                "scale": ("Scale", "Pictures are resized by this first: 0.5 halves them", None),
                "tile": ("Tile (px)", "The side of a tile, or 0 for none", None),
                "overlap": ("Overlap (%)", "How much of its side a tile shares with the next", None),
            }
        )

    def settings(self) -> Settings:
        tile, overlap = self.number("tile"), self.number("overlap")
        return Settings(
            shape=self.values["shape"] or None,
            scale=self.number("scale"),
            tile=None if tile is None else round(tile),
            overlap=None if overlap is None else overlap / 100,
        )


class Corrections(Form):
    def __init__(self) -> None:
        super().__init__(
            {
                "architecture": ("Architecture", "As in torchvision", {"": AUTOMATIC} | catalog.TORCHVISION),
                "class_names": ("Class names", "In order, separated by commas, without the background", None),
                "input_size": ("Input size", "The shorter side of the pictures in training, in pixels", None),
                "anchor_sizes": ("Anchor sizes", "As in training, such as 16, 32, 64, 128, 256", None),
                "anchor_ratios": ("Anchor ratios", "As in training, such as 0.5, 1, 2", None),
            }
        )

    def choice(self, name: str, device: str) -> ModelChoice:
        values, size = self.values, self.number("input_size")
        return ModelChoice(
            name,
            device,
            architecture=values["architecture"] or None,
            class_names=listed(values["class_names"]),
            input_size=None if size is None else round(size),
            anchor_sizes=listed_numbers(values["anchor_sizes"]),
            anchor_ratios=listed_numbers(values["anchor_ratios"]),
        )
