"""The main window: where the parts go."""

from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

import msgspec
from PIL import Image
from PySide6.QtCore import QByteArray, QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QKeyEvent
from PySide6.QtWidgets import (
    QFrame,
    QMainWindow,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QToolButton,
    QWidget,
)

from labelstudio_lite import failures
from labelstudio_lite.editing import picking
from labelstudio_lite.editing.tools import TOOLS
from labelstudio_lite.gui import theme, widgets
from labelstudio_lite.gui.actions import going, viewing
from labelstudio_lite.gui.actions.editing import Editing
from labelstudio_lite.gui.actions.files import Files
from labelstudio_lite.gui.actions.flight import Flight
from labelstudio_lite.gui.actions.storage import Storage
from labelstudio_lite.gui.actions.undoing import Undoing
from labelstudio_lite.gui.bars import Banner, ReviewBar, StatusBar
from labelstudio_lite.gui.canvas.canvas import Canvas
from labelstudio_lite.gui.canvas.styles import Look
from labelstudio_lite.gui.commands import Commands
from labelstudio_lite.gui.session import Session
from labelstudio_lite.gui.welcome import Welcome
from labelstudio_lite.imagery.video import origin

TITLE = "Label Studio Lite"
PANELS = {
    "Label": "panels.label:LabelPanel",
    "Model": "model.panel:ModelPanel",
    "Teach": "teach.panel:TeachPanel",
    "Compare": "compare.panel:ComparePanel",
    "Dataset": "dataset.panel:DatasetPanel",
}
"""Each takes the session, and may have a `commands()`."""
TOOLBAR = (
    "open", "import", "export", "|", "undo", "redo", "|", *(f"tool-{tool.name}" for tool in TOOLS), "magnetic", "|",
    "class", " ", "carry", "|", "previous", "next", "finish", "|", "fit", "bands", "display", "palette",
)  # fmt: skip
CONTEXT_MENU = (
    "accept", "class", "flip", "|", "to-box", "to-rotated", "to-polygon", "tighten", "merge", "simplify", "|",
    "copy", "paste", "delete", "|", "copy-place",
)  # fmt: skip


class Window(QMainWindow):
    """It starts with the canvas alone, so that the first picture need not wait for `add_panels`."""

    def __init__(self) -> None:
        super().__init__()
        self.session = session = Session(self)
        theme.apply(session.settings.get("theme", "system"))
        self.canvas, self.files, self.storage, self.flight = Canvas(session), Files(self), Storage(self), Flight(self)
        self.commands = session.commands = Commands(self, self.canvas, session)
        self.banner, self.alarm, self.status = Banner(session), Banner(session), StatusBar(session)
        self.panels: dict[str, QWidget] = {}
        self.toolbar = QToolBar(movable=False, iconSize=QSize(20, 20))
        self.toolbar.setMinimumHeight(38)
        self.toolbar.toggleViewAction().setVisible(False)
        self._left, self.tabs = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False), QTabWidget()
        self.tabs.tabBar().setStyleSheet("QTabBar::tab { padding: 7px 9px; }")  # so that all five fit
        self._middle = widgets.column(self.canvas, spacing=0)
        self._splitter, self._pages = QSplitter(handleWidth=1), QStackedWidget()
        for index, part in enumerate((self._left, widgets.holding(self._middle), self.tabs)):
            self._splitter.addWidget(part)
            self._splitter.setStretchFactor(index, index == 1)
        self._splitter.setCollapsible(1, False)
        self._pages.addWidget(self._splitter)
        page = widgets.column(self.alarm, self.banner, self._pages, spacing=0)
        page.setStretch(2, 1)
        self.setCentralWidget(widgets.holding(page))
        self.addToolBar(self.toolbar)
        self.setStatusBar(self.status)
        self.menuBar().addMenu("File")  # holds the bar's room until the menus are built
        self.setAcceptDrops(True)
        self.setWindowTitle(TITLE)
        self._restore_layout()
        session.warned.connect(self.banner.show_message)
        session.withdrawn.connect(self.banner.withdraw)
        session.jobs.logged.connect(self.banner.offer_log)
        session.opened.connect(self._show_project)
        session.image_changed.connect(self._show_title)
        self.canvas.menu_requested.connect(self._context_menu)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_theme)

    def add_panels(self) -> None:
        if self.panels:
            return
        from labelstudio_lite.gui.panels.bands import BandsMenu
        from labelstudio_lite.gui.panels.display import DisplayMenu
        from labelstudio_lite.gui.panels.images import ImagesPanel
        from labelstudio_lite.gui.panels.layers import LayersPanel

        session, commands = self.session, self.commands
        for group in (self.files, self.storage, Undoing(session), Editing(session)):
            commands.add(group.commands())
        commands.add([*going.commands(session), *self.flight.commands()])
        images = ImagesPanel(session)
        commands.add(images.order.commands())
        self.panels = {"Images": images, "Layers": LayersPanel(session)}
        for panel in self.panels.values():
            self._left.addWidget(panel)
        self._left.setStretchFactor(0, 1)
        self._left.setSizes([self._left.height() - 160, 160])
        for title, place in PANELS.items():
            module, _, name = place.partition(":")
            self.panels[title] = panel = getattr(import_module(f"labelstudio_lite.gui.{module}"), name)(session)
            holder = QScrollArea(widgetResizable=True)
            holder.setFrameShape(QFrame.Shape.NoFrame)
            holder.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or a click on a button in it would take the canvas's keys
            holder.setWidget(panel)
            self.tabs.addTab(holder, title)
            commands.add(panel.commands() if hasattr(panel, "commands") else ())
        commands.add(viewing.commands(self))
        self.menuBar().clear()
        commands.build_menus()
        self.bands_menu = BandsMenu(session, self)
        self._fill_toolbar(DisplayMenu(self.canvas, commands))
        self.review_bar = ReviewBar(session, commands)
        self._middle.addWidget(self.review_bar)
        self._middle.setStretch(0, 1)
        self._pages.addWidget(Welcome(self.files, commands))
        self._pages.setCurrentIndex(0 if session.is_open or session.jobs.running else 1)
        self.tabs.setCurrentIndex(session.settings.get("tab", 0))
        # Keys must work at once, so this cannot wait as the panels do.
        session.state_changed.connect(commands.refresh)
        session.pointer_moved.connect(commands.refresh_if_tool_changed)
        session.jobs.changed.connect(widgets.later(self, self._show_page))
        session.panel_requested.connect(lambda title: self.tabs.setCurrentIndex(list(PANELS).index(title)))
        session.refresh()
        Image.preinit()  # or the first picture would wait for Pillow to load its decoders

    def catching_failures(self) -> AbstractContextManager[None]:
        """Meanwhile, an exception on any thread is logged and shown, and the window carries on."""
        jobs = self.session.jobs
        return failures.caught(lambda error: jobs.call_soon(lambda: jobs.fail(error)))

    def panels_shown(self) -> bool:
        return not self.tabs.isHidden()

    def toggle_panels(self) -> None:
        hide = self.panels_shown()
        for side in (self._left, self.tabs):
            side.setHidden(hide)

    def set_theme(self, name: str) -> None:
        self.session.settings.set("theme", name)
        self._follow_theme()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Esc in a field or a list gives the keys back to the canvas."""
        if event.key() == Qt.Key.Key_Escape:
            self.canvas.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        # The file manager waits for this event to return, so any question comes afterwards.
        self.session.jobs.call_soon(lambda: self.session.attempt(lambda: self.files.drop(*paths)))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.storage.leave_project():
            event.ignore()
            return
        self.session.jobs.stop_all()
        self.session.closing.emit()
        self.canvas.feed.close()
        settings = self.session.settings
        settings.set("geometry", bytes(self.saveGeometry().toHex().data()).decode())
        if self.panels and self.panels_shown() and self.session.is_open:
            settings.set("sides", self._splitter.sizes()[::2])
            settings.set("tab", self.tabs.currentIndex())
        settings.set("look", self.canvas.scene.look)
        settings.save()

    def _restore_layout(self) -> None:
        settings = self.session.settings
        if not self.restoreGeometry(QByteArray.fromHex(settings.get("geometry", "").encode())):
            room = self.screen().availableSize()
            self.resize(room.boundedTo(QSize(1680, 1000)))
            if self.height() + 40 > room.height():  # no room is left for the title bar
                self.setWindowState(Qt.WindowState.WindowMaximized)
        left, right = settings.get("sides", [224, 312])
        self._splitter.setSizes([left, self.width() - left - right - 2, right])
        self.canvas.scene.look = msgspec.convert(settings.get("look", {}), Look)

    def _fill_toolbar(self, display: QMenu) -> None:
        for id in TOOLBAR:
            if id == "|":
                self.toolbar.addSeparator()
            elif id == " ":
                space = QWidget()
                space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
                self.toolbar.addWidget(space)
            elif id == "display":
                self.toolbar.addWidget(
                    widgets.menu_button("tune-variant", "Brightness, contrast, fill and names", display)
                )
            elif id == "bands":
                button = widgets.menu_button("layers-triple-outline", "Bands and stretch", self.bands_menu, "Bands")
                (action := self.toolbar.addWidget(button)).setVisible(False)
                self.bands_menu.offered.connect(action.setVisible)
            elif id in self.commands.actions:
                self.toolbar.addAction(self.commands.actions[id])
        for id, text in (("carry", "Carry"), ("finish", "Done"), ("class", "")):
            named = self.toolbar.widgetForAction(self.commands.actions[id])
            assert isinstance(named, QToolButton)
            named.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            self.commands.actions[id].setIconText(text)
        self.session.state_changed.connect(widgets.later(self, self._show_class))

    def _show_class(self) -> None:
        name, action = self.session.desk.label, self.commands.actions["class"]
        action.setIconText(widgets.literal(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 160)))
        action.setIcon(widgets.swatch(self.canvas.color_of(name).name()))

    def _show_page(self) -> None:
        if self.session.is_open or not self.session.jobs.running:
            self._pages.setCurrentIndex(0 if self.session.is_open else 1)

    def _show_project(self) -> None:
        self._show_page()
        self.banner.hide()
        self.alarm.hide()
        self.canvas.setFocus()

    def _show_title(self) -> None:
        image, folder = self.session.image, self.session.project.folder
        parts = (image, str(origin(folder / image) or ""), folder.name) if self.session.is_open else ()
        self.setWindowTitle(" – ".join(filter(None, (*parts, TITLE))).replace("[*]", "[*][*]"))

    def _follow_theme(self) -> None:
        theme.apply(self.session.settings.get("theme", "system"))
        self.canvas.redraw()
        self.session.theme_changed.emit()

    def _context_menu(self, at: QPoint) -> None:
        desk, point = self.session.desk, self.canvas.input.point
        hits = [] if point is None else picking.hits(desk, point)
        if hits and not any(
            hit.layer == desk.selection.layer and hit.shape.id[0] in desk.selection.ids for hit in hits
        ):
            self.session.select(*hits[0])
        offered = {"accept": len(self.session.review.chosen) > 0, "copy-place": self.commands.is_enabled("copy-place")}
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for id in CONTEXT_MENU:
            if id == "|":
                menu.addSeparator()
            elif offered.get(id, True):
                menu.addAction(self.commands.actions[id])
        menu.popup(at)
