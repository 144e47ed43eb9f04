from PySide6.QtWidgets import QWidget

from labelstudio_lite.gui.session import Session


class DatasetPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
