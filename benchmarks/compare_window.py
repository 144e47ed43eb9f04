"""The window's part of `compare.py`: drag steps and slider steps, with and without the Compare tab."""

import time

import numpy as np
from PIL import Image
from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from labelstudio_lite.geometry.boxes import corners_from_xywha
from labelstudio_lite.gui.window import Window
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project import Project, plans

FRAME = 1 / 60
LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def settle(window):
    canvas, live = window.canvas, window.panels["Compare"].live
    wait(0.3)
    while window.session.jobs.running or live.busy or not canvas.tiles.is_sharp(canvas.view):
        wait(0.3)


def open_window(folder, side, true, predicted, score):
    folder.mkdir()
    Image.new("RGB", (side, side), "dimgray").save(folder / "a.jpg")
    truth = Shapes.rotated(corners_from_xywha(true), "car", id=new_ids(len(true)))
    with Project(folder) as project:
        project.apply(plans.change_shapes(project, "Draw", [ShapeChange(LABELS, "a.jpg", Shapes.empty(), truth)]))
        run = plans.new_layer(project, "run", "predictions")
        shapes = Shapes.rotated(corners_from_xywha(predicted), "car", score=score)
        project.apply(plans.run_results(project, run, "a.jpg", shapes))
    window = Window()
    window.add_panels()
    window.showNormal()
    window.resize(1600, 1000)
    window.files.open(folder)
    settle(window)
    window.session.set_min_score(0)
    return window


def drag_steps(window, steps=90):
    """The milliseconds of each step of one label round a small circle, a step to a frame."""
    session, canvas = window.session, window.canvas
    labels = session.desk.shown[LABELS]
    shape = labels[int(np.abs(labels.xywha[:, :2] - canvas.view.centre).sum(axis=1).argmin())]
    centre = shape.xywha[0, :2]

    def send(kind, point, button, held):
        at = QPointF(*canvas.view.to_widget(point))
        start = time.perf_counter()
        QApplication.sendEvent(canvas, QMouseEvent(kind, at, at, button, held, Qt.KeyboardModifier.NoModifier))
        QApplication.processEvents()
        return time.perf_counter() - start

    session.select(LABELS, shape)
    send(QEvent.Type.MouseButtonPress, centre, LEFT, LEFT)
    send(QEvent.Type.MouseMove, centre + 30, NO_BUTTON, LEFT)
    assert session.tool.preview
    settle(window)
    seconds = []
    for angle in np.linspace(0, 12, steps):
        seconds.append(
            send(QEvent.Type.MouseMove, centre + 5 * np.array([np.cos(angle), np.sin(angle)]), NO_BUTTON, LEFT)
        )
        time.sleep(max(0, FRAME - seconds[-1]))
    assert bool(window.panels["Compare"].overlay.values) == window.panels["Compare"].live.active
    session.tool.reset()
    session.select()
    return [1000 * each for each in seconds]


def slider_steps(window, slider, values):
    """Median milliseconds until the new counts and the first recoloured tiles are painted, and until all are."""
    canvas, painted, first, whole = window.canvas, [], [], []
    canvas.painted.connect(lambda: painted.append(1))
    for value in values:
        settle(window)
        start = time.perf_counter()
        slider.setValue(value)
        stale = len(canvas.tiles._stale)
        while stale and len(canvas.tiles._stale) == stale:
            QApplication.processEvents()
        QApplication.processEvents()
        first.append(time.perf_counter() - start)
        while not canvas.tiles.is_sharp(canvas.view):
            QApplication.processEvents()
        QApplication.processEvents()
        whole.append(time.perf_counter() - start)
    return {"first_ms": round(1000 * np.median(first), 1), "all_tiles_ms": round(1000 * np.median(whole), 1)}


def measure(folder, *scene):
    app = QApplication.instance() or QApplication([])
    window = open_window(folder, *scene)
    panel, steps = window.panels["Compare"], {"Label": [], "Compare": []}
    for tab in [*steps] * 8:
        window.session.panel_requested.emit(tab)
        settle(window)
        steps[tab] += drag_steps(window)
    plain, compared = (float(np.mean(each)) for each in steps.values())
    result = {
        "drag_ms": round(compared, 2),
        "drag_without_ms": round(plain, 2),
        "drag_ratio": round(compared / plain, 2),
        "iou_slider": slider_steps(window, panel.iou, range(51, 58)),
        "score_slider": slider_steps(window, panel.score, range(1, 8)),
    }
    window.close()
    app.processEvents()
    return result
