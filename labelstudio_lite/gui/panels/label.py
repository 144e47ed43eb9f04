"""The tab for drawing: classes above, the selected shape below."""

from PySide6.QtWidgets import QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.panels.classes import ClassesPanel
from labelstudio_lite.gui.panels.inspector import Inspector
from labelstudio_lite.gui.session import Session


class LabelPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.classes, self.inspector = ClassesPanel(session), Inspector(session)
        layout = widgets.column(self.classes, self.inspector, margin=10, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
