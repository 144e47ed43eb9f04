"""Starting the application."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import PySide6
from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from labelstudio_lite import paths
from labelstudio_lite.errors import Error
from labelstudio_lite.gui.window import TITLE, Window

PANELS_AFTER_MILLISECONDS = 400
"""If the first picture takes longer than this, the panels do not wait for it."""


def run(path: Path | None = None, *, demo: bool = False) -> None:
    """Open the window on a path, the demo, or else the last project."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise Error("There is no display to open the window on. `labelstudio-lite --help` lists what works without.")
    app = QApplication.instance() or QApplication([TITLE])
    app.setApplicationName(paths.APP_NAME)
    QApplication.setDesktopFileName(paths.APP_NAME)  # Wayland takes the icon from there
    QApplication.setWindowIcon(QIcon(str(paths.resource("icon.svg"))))
    window = Window()
    signal.signal(signal.SIGINT, lambda *_: window.close())
    with window.catching_failures():
        _show(window, path, demo)
        app.exec()


def _show(window: Window, path: Path | None, demo: bool) -> None:
    path = path or next((folder for folder in window.files.recent()[:1] if folder.is_dir() and not demo), None)
    if demo:
        window.files.open_demo()
    elif path:
        window.files.open(path)
    if path:
        _add_panels_after_first_picture(window)
    else:
        window.add_panels()
    window.show()


def qt_status() -> str:
    """Whether a window can open. Qt ends its process if not, so this asks another."""
    code = "from PySide6.QtWidgets import QApplication; print(QApplication([]).platformName())"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        return f"{PySide6.__version__}, cannot open a window: {next(iter(result.stderr.splitlines()), 'Qt failed')}"
    return f"{PySide6.__version__}, on {result.stdout.strip()}"


def _add_panels_after_first_picture(window: Window) -> None:
    def painted() -> None:
        if window.canvas.scene.picture:
            window.canvas.painted.disconnect(painted)
            QTimer.singleShot(20, window.add_panels)

    window.canvas.painted.connect(painted)
    QTimer.singleShot(PANELS_AFTER_MILLISECONDS, window.add_panels)
