"""What the import and export dialogs have in common."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QPlainTextEdit, QPushButton, QSpinBox, QWidget

from labelstudio_lite.gui import widgets


class Dialog(QDialog):
    """A form above a row of buttons. It deletes itself when it closes."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(580)
        self.form = QFormLayout()
        self.form.setHorizontalSpacing(14)
        self.form.setVerticalSpacing(8)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def arrange(
        self, body: list[widgets.Item], verb: str, run: Callable[[], object], other: QPushButton | None = None
    ) -> QPushButton:
        """Lay the dialog out, and give its main button."""
        main = widgets.button(verb, run, primary=True)
        buttons = widgets.row(None, other or widgets.button("Cancel", self.reject), main)
        self.setLayout(widgets.column(self.form, *body, buttons, margin=16, spacing=12))
        main.setDefault(True)
        return main


def spin(low: int, high: int, value: int, prefix: str = "", suffix: str = "") -> QSpinBox:
    box = QSpinBox(minimum=low, maximum=high, prefix=prefix, suffix=suffix)
    box.setValue(value)
    return box


def report_box() -> QPlainTextEdit:
    """For an account that can be long, and that people will want to copy."""
    box = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    box.setFixedHeight(140)
    box.document().setDocumentMargin(8)
    return box
