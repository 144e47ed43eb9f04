"""One feature of `features.py`, through the window's own commands and dialogs. It runs in the inputs' folder."""

import json
import os
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from labelstudio_lite.gui.dataset.export_dialog import ExportDialog
from labelstudio_lite.gui.dataset.import_dialog import ImportDialog
from labelstudio_lite.gui.frames_dialog import FramesDialog
from labelstudio_lite.gui.window import Window

QUIET = 0.35
"""Panels start some work a moment after a change, so the window is idle only once it has been for this long."""
HERE = Path.cwd()
app, window = QApplication([]), Window()
session, beats = window.session, [0.0]


def settle() -> float:
    """Returns when the last of the work ended."""
    loop, timer, busy_until = QEventLoop(), QTimer(interval=5), [time.perf_counter()]

    def beat() -> None:
        beats.append(now := time.perf_counter())
        drawing = window.canvas.isVisible() and not window.canvas.tiles.is_sharp(window.canvas.view)
        if session.jobs.running or drawing or window.panels["Compare"].live.busy or now - beats[-2] > 0.05:
            busy_until[0] = now
        elif now > busy_until[0] + QUIET:
            loop.quit()

    timer.timeout.connect(beat)
    timer.start()
    loop.exec()
    return busy_until[0]


def exporting(format: str, dest: str, tile: int = 0) -> list[Callable[[], object]]:
    def confirm() -> None:
        dialog = window.findChild(ExportDialog)
        dialog.format.choose(format)
        dialog.dest.setText(str(HERE / dest))
        if tile:
            dialog.tiled.setChecked(True)
            dialog.tile.setValue(tile)
        dialog.confirm.click()

    return [lambda: session.commands.run("export"), confirm]


def importing(source: str) -> list[Callable[[], object]]:
    def into_new_layer() -> None:
        window.findChild(ImportDialog).layer.setEditText("more")

    confirm = lambda: window.findChild(ImportDialog).confirm.click()  # noqa: E731
    return [lambda: session.import_requested.emit([HERE / source]), into_new_layer, confirm]


def take_frames() -> None:
    dialog = window.findChild(FramesDialog)
    dialog.folder.setText(str(HERE / "out"))
    dialog.button.click()


def teach() -> None:
    window.panels["Teach"].budget.offer({"0.1": "6 s"}, "0.1")
    session.commands.run("teach")


def command(id: str) -> Callable[[], object]:
    return lambda: session.commands.run(id)


def tab(title: str) -> Callable[[], object]:
    return lambda: session.panel_requested.emit(title)


# The project to open first, and the steps to time.
STEPS = {
    "open": (None, [lambda: window.files.open(HERE / "dota")]),
    "info": ("flight", [tab("Dataset")]),
    "import": ("flight", importing("dota")),
    "export": ("flight", exporting("yolo-obb", "out")),
    "export_coco": ("flight", exporting("coco", "out.json")),
    "export_tiles": ("few", exporting("dota", "out", 640)),
    "evaluate": ("flight", [tab("Compare")]),
    "report": ("flight", [tab("Compare"), command("compare-report")]),
    "predict": ("few", [command("prelabel-all")]),
    "train": ("flight", [teach]),
    "tighten": ("loose", [command("tighten-all")]),
    "carry": ("flight/00001.jpg", [command("carry")]),
    "frames": (None, [lambda: window.files.open(HERE / "clip.mp4"), take_frames]),
    "geojson_out": ("site", exporting("geojson", "out.geojson")),
    "geojson_in": ("site", importing("site.geojson")),
}


def main() -> None:
    def fail(*error: object) -> None:
        sys.__excepthook__(*error)
        os._exit(1)

    sys.excepthook = fail
    QFileDialog.getSaveFileName = lambda *_: (str(HERE / "out.html"), "")
    session.jobs.failed.connect(lambda text: fail(RuntimeError, RuntimeError(text), None))
    window.add_panels()
    window.showNormal()
    window.resize(1600, 1000)
    project, steps = STEPS[sys.argv[1]]
    if project:
        window.files.open(HERE / project)
    settle()
    seconds, before = 0.0, len(session.project.layers)
    beats.clear()
    for step in steps:
        beats.append(began := time.perf_counter())
        step()
        seconds += settle() - began
    if sys.argv[1] in ("import", "geojson_in", "predict", "carry"):
        assert len(session.project.layers) > before
    elif sys.argv[1].startswith(("export", "report", "frames", "geojson")):
        assert any(HERE.glob("out*"))
    stall = max(later - earlier for earlier, later in pairwise(beats))
    print(json.dumps({"seconds": round(seconds, 2), "stall": round(stall, 2)}), flush=True)
    session.closing.emit()
    os._exit(0)


main()
