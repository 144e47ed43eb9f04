"""What the window shows before anything is open."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton, QWidget

from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.actions.files import Files
from labelstudio_lite.gui.commands import Commands

SHOWN = 5


class Welcome(QWidget):
    def __init__(self, files: Files, commands: Commands) -> None:
        super().__init__()
        page = widgets.column(
            widgets.label("Label Studio Lite", "title"),
            widgets.label("Open a folder of drone photos or a video, or drop one here.", wrap=True),
            widgets.label("Labels in a folder are recognised: YOLO, COCO, DOTA, VOC and more.", "muted"),
            widgets.row(
                widgets.button("Open folder…", partial(commands.run, "open"), primary=True),
                widgets.button("Open video…", partial(commands.run, "open-video")),
                widgets.button("Try the generated demo", partial(commands.run, "demo")),
                None,
                spacing=10,
            ),
            spacing=12,
        )
        if recent := files.recent()[:SHOWN]:
            page.addSpacing(12)
            page.addWidget(widgets.label("Recent", "heading"))
        listing = widgets.column(spacing=0)
        for folder in recent:
            link = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            link.setIcon(theme.icon("folder-outline"))
            link.setText(widgets.literal(self.fontMetrics().elidedText(str(folder), Qt.TextElideMode.ElideMiddle, 440)))
            link.clicked.connect(partial(lambda folder, *_: files.open(folder), folder))
            listing.addWidget(link)
        page.addLayout(listing)
        self.setLayout(widgets.column(None, widgets.row(None, page, None), None))
