"""One part of `editor.py`, run inside the window's process in place of its event loop."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6 import QtWidgets
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent

from labelstudio_lite.cli import main

LEFT, MIDDLE, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.NoButton
NO_KEYS = Qt.KeyboardModifier.NoModifier
PART, DATA, SHAPES, SPAWNED = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
FIRST = next(DATA.glob("00000.[!j]*"), DATA / "00000.jpg")


class Driver:
    def __init__(self, app: QtWidgets.QApplication) -> None:
        self.app = app
        self.window: Any = next(w for w in app.topLevelWidgets() if isinstance(w, QtWidgets.QMainWindow))
        self.window.setGeometry(0, 0, 1920, 1080)
        self.canvas, self.session = self.window.canvas, self.window.session
        self.paints, self._painted_sharp = 0, False
        self.samples: dict[str, list[tuple[float, float]]] = {}
        self.values: dict[str, object] = {}
        self.canvas.painted.connect(self.count_paint)

    def count_paint(self) -> None:
        """Only frames that show the picture count."""
        picture, view = self.canvas.scene.picture, self.canvas.view
        self.paints += picture is not None
        self._painted_sharp = picture is not None and self.canvas.tiles.is_sharp(view)

    @property
    def sharp(self) -> bool:
        """Asked afresh, since a block of a large picture that arrives out of view brings no frame."""
        picture, view = self.canvas.scene.picture, self.canvas.view
        return self._painted_sharp and picture and picture.is_sharp_at(view.zoom) and self.canvas.tiles.is_sharp(view)

    def pump(self, until: Callable[[], object]) -> None:
        self.app.processEvents()
        while not until():
            time.sleep(0.001)
            self.app.processEvents()

    def settle(self, seconds: float = 0.03) -> None:
        end = time.monotonic() + seconds
        self.pump(lambda: time.monotonic() > end and (self.sharp or not self.session.is_open))

    def sample(self, name: str, action: Callable[[], object], *, sharp: bool = False, also_sharp: str = "") -> None:
        """Until the next frame or, with `sharp`, the next in which nothing is stretched or out of date."""
        before, start, cpu = self.paints, time.perf_counter(), time.process_time()
        action()
        for key, finished in ((name, sharp), (also_sharp, True)):
            if key:
                self.pump(lambda finished=finished: self.paints > before and (self.sharp or not finished))
                self.samples.setdefault(key, []).append((time.perf_counter() - start, time.process_time() - cpu))

    def mouse(self, kind: str, at: QPointF, button: Qt.MouseButton = NONE, held: Qt.MouseButton = NONE) -> None:
        event = QMouseEvent(QEvent.Type[kind], at, self.canvas.mapToGlobal(at), button, held, NO_KEYS)
        self.app.sendEvent(self.canvas, event)

    def wheel(self, delta: int) -> None:
        at, phase = self.middle(), Qt.ScrollPhase.NoScrollPhase
        self.app.sendEvent(self.canvas, QWheelEvent(at, at, QPoint(), QPoint(0, delta), NONE, NO_KEYS, phase, False))

    def middle(self) -> QPointF:
        return QPointF(self.canvas.rect().center())

    def shapes(self) -> Any:
        return self.session.project.shapes(self.session.image)

    def centre_of(self, index: int) -> QPointF:
        return QPointF(*self.canvas.view.to_widget(self.shapes().corners[index].mean(axis=0)))

    def open(self, name: str = "open", path: Path = FIRST) -> None:
        self.settle(0.3)
        self.sample(name, lambda: self.window.files.open(path), sharp=True)
        self.settle(0.5)
        assert len(self.shapes()) == (0 if PART == "folder" else SHAPES)

    def go_actual_size(self) -> None:
        self.canvas.set_view(self.canvas.view.placing(self.shapes().corners[0].mean(axis=0), zoom=1))
        self.settle(0.1)

    def drag(self, tag: str, index: int, steps: int) -> None:
        before, at = self.shapes(), self.centre_of(index)
        self.mouse("MouseMove", at)
        self.settle()
        self.mouse("MouseButtonPress", at, LEFT, LEFT)
        self.settle()
        for _ in range(steps):
            at = at + QPointF(3, 2)
            self.sample(f"drag_{tag}", partial(self.mouse, "MouseMove", at, held=LEFT))
        self.sample(f"drop_{tag}", partial(self.mouse, "MouseButtonRelease", at, LEFT))
        self.settle()
        changed = (before.corners != self.shapes().corners).any(axis=(1, 2)).nonzero()[0].tolist()
        # Among shapes smaller than a pixel, the pointer may take a neighbour.
        assert changed == [index] or (len(changed) == 1 and self.canvas.view.zoom < 0.1), (
            f"the drag changed the shapes {changed}"
        )

    def pan(self, name: str, places: list[QPointF], pause: float = 0) -> None:
        self.mouse("MouseButtonPress", self.middle(), MIDDLE, MIDDLE)
        self.settle()
        for place in places:
            self.sample(name, partial(self.mouse, "MouseMove", self.middle() + place, held=MIDDLE))
            self.wait(pause)
        self.mouse("MouseButtonRelease", self.middle(), MIDDLE)
        self.settle()

    def wait(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        if seconds:
            self.pump(lambda: time.monotonic() > end)

    def flip(self, name: str) -> None:
        for _ in range(5):
            self.settle(1.0)
            image = self.session.image
            self.sample(name, self.window.commands.actions["next"].trigger, sharp=True)
            assert self.session.image != image

    def part_view(self) -> None:
        self.open()
        for tag, index in (("fit", 3), ("100", 0)):
            if tag == "100":
                self.go_actual_size()
            view = self.canvas.view
            shown = self.shapes().centred_in(view.visible).sum()
            self.values[f"view_{tag}"] = f"{view.width}x{view.height} at {view.zoom:.2f}, {shown} shapes"
            for _ in range(5):
                self.sample(f"repaint_{tag}", self.canvas.repaint)
            for step in range(9):
                self.sample(f"hover_{tag}", partial(self.mouse, "MouseMove", self.centre_of(10 + 7 * step)))
                self.settle()
            self.drag(tag, index, 9)
            self.pan(f"pan_{tag}", [QPointF(12, 8) * step for step in range(1, 10)])
            for step in range(8):
                self.sample(f"zoom_{tag}", partial(self.wheel, -120 if step % 2 else 120), also_sharp=f"sharp_{tag}")
                self.settle()

    def part_edit(self) -> None:
        self.open()
        for name, tag in (("undo_fit", "fit"), ("undo", "100")):
            if tag == "100":
                self.go_actual_size()
            for step in range(5):
                before = self.shapes()
                self.drag(tag, 2 * step, 1)
                self.sample(name, self.window.commands.actions["undo"].trigger, sharp=True)
                self.settle()
                assert self.shapes() == before
                self.session.select()

    def part_next(self) -> None:
        self.open(path=DATA)
        self.flip("next")
        assert len(self.shapes()) == SHAPES

    def part_start(self) -> None:
        self.pump(lambda: self.paints)
        self.samples["start"] = [(time.monotonic() - SPAWNED, time.process_time())]
        self.pump(lambda: self.window.panels)
        self.samples["start_with_panels"] = [(time.monotonic() - SPAWNED, time.process_time())]

    def part_folder(self) -> None:
        self.open("folder_open", DATA)
        assert self.window.panels["Images"].model.rowCount() == len(list(DATA.glob("*.jpg")))
        self.flip("folder_next")

    def part_big(self) -> None:
        """Until all of the picture is shown, and can be zoomed into."""
        self.open("big_open")

    def part_labelme(self) -> None:
        self.open("open_labelme")

    def part_long(self) -> None:
        """Input at 60 a second: 600 steps of up to 30 px round the picture, then 6 sweeps of 24 notches."""
        self.open("open_again")
        self.go_actual_size()
        places = [QPointF(1400 * math.sin(step / 48), 1000 * math.sin(step / 72)) for step in range(1, 601)]
        self.pan("long_pan", places, pause=0.012)
        self.canvas.fit()
        self.settle()
        for step in range(144):
            self.sample("long_zoom", partial(self.wheel, 120 if step % 24 < 12 else -120))
            self.wait(0.012)


class Application(QtWidgets.QApplication):
    def exec(self) -> int:
        sys.excepthook = sys.__excepthook__
        driver = Driver(self)
        getattr(driver, f"part_{PART}")()
        peak = next(line.split()[1] for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
        print(
            json.dumps({"samples": driver.samples, f"peak_rss_mb_{PART}": int(peak) // 1024} | driver.values),
            flush=True,
        )
        os._exit(0)


QtWidgets.QApplication = Application
main([str(DATA / "00000.jpg")] if PART == "start" else [])
