"""The tab for drawing: classes above, then the selected shape and the picture."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from labelstudio_lite.gui import widgets
from labelstudio_lite.gui.ground import GroundWatch
from labelstudio_lite.gui.panels.classes import ClassesPanel
from labelstudio_lite.gui.panels.facts import PictureFacts
from labelstudio_lite.gui.panels.inspector import Inspector
from labelstudio_lite.gui.session import Session


class LabelPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.classes, self.inspector = ClassesPanel(session), Inspector(session)
        self.facts, self.commands = PictureFacts(session), GroundWatch.of(session).commands
        # On a low screen the list gives way, before the panel scrolls.
        self.classes.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.classes.setMinimumHeight(150)
        layout = widgets.column(self.classes, self.inspector, self.facts, margin=10, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)
