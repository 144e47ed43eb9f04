"""Draw the manual's pictures again, in the real window, from the generated demo. No display is needed."""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
from numpy.typing import ArrayLike
from PySide6.QtCore import QRect
from PySide6.QtWidgets import QApplication

from labelstudio_lite.editing.desk import DoneAreas, Pointer
from labelstudio_lite.geometry import boxes
from labelstudio_lite.gui.window import Window
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.demo import TRUTH, make_demo
from labelstudio_lite.workflows.sources import import_labels

FOLDER = Path(__file__).with_name("pictures")


class Studio:
    def __init__(self, folder: Path) -> None:
        self.window = Window()
        self.session, self.canvas = self.window.session, self.window.canvas
        self.window.add_panels()
        self.window.showNormal()
        self.window.resize(1366, 768)
        self.window.files.open(make_demo(folder))
        self.settle()

    def settle(self, until: Callable[[], object] = lambda: True) -> None:
        calm = time.monotonic()
        while time.monotonic() < calm + 1.5:
            QApplication.processEvents()
            time.sleep(0.005)
            if self.session.jobs.running or not until():
                calm = time.monotonic()

    def run(self, *commands: str) -> None:
        for command in commands:
            self.window.commands.run(command)
            self.settle()

    def pointer(self, event: str, point: ArrayLike) -> None:
        self.session.submit(getattr(self.session.tool, event)(Pointer(*np.asarray(point, dtype=float))))
        self.session.state_changed.emit()
        self.session.pointer_moved.emit()

    def click(self, *points: ArrayLike) -> None:
        for point in points:
            self.pointer("press", point)
            self.pointer("release", point)

    def look_at(self, point: ArrayLike, zoom: float) -> None:
        self.canvas.set_view(self.canvas.view.placing(point, zoom=zoom))

    def save(self, name: str, part: QRect | None = None) -> None:
        self.settle()
        picture = self.canvas.grab(part) if part else self.window.grab()
        picture.save(str(FOLDER / f"{name}.jpg"), quality=88)


def row_from(shapes: Shapes, index: int) -> np.ndarray:
    """One shape, and those that stand beside it with no empty place between."""
    x, y, _, width, angle = shapes.xywha[index]
    ahead, aside = ((shapes.xywha[:, :2] - (x, y)) @ boxes.rotation(-angle)).T / width
    beside = np.flatnonzero((np.abs(ahead) < 0.4) & (aside > -0.1))
    beside = beside[np.argsort(aside[beside])]
    return np.split(beside, np.flatnonzero(np.diff(aside[beside]) > 1.8) + 1)[0]


def draw(studio: Studio) -> None:
    session = studio.session
    truth = max(session.project.layers)
    shapes = session.project.shapes(session.image, truth)
    centres = shapes.xywha[:, :2]
    crowding = (np.hypot(*(centres[:, None] - centres).T) < 200).sum(axis=1)
    busiest = centres[crowding.argmax()]

    session.show_layer(truth, False)
    session.panel_requested.emit("Model")
    studio.run("prelabel-all")
    studio.look_at(busiest, 0.9)
    studio.save("prelabel")

    session.show_layer(truth, True)
    session.panel_requested.emit("Compare")
    studio.settle(lambda: not studio.window.panels["Compare"].live.busy)
    studio.look_at(busiest, 1.7)
    studio.click(busiest)
    studio.save("compare")

    session.panel_requested.emit("Label")
    session.select()
    session.show_layer(truth, False)
    studio.run("accept-image")
    studio.look_at(busiest, 2)
    studio.click(busiest)
    studio.save("editing")

    labels = session.project.shapes(session.image)
    row = max((row_from(labels, index) for index in range(len(labels))), key=len)[:6]
    first, last = labels.xywha[row[[0, -1]], :2]
    session.select(LABELS, labels[labels.id != labels.id[row[0]]])
    studio.run("delete", "tool-row")
    studio.look_at((first + last) / 2, 2)
    studio.pointer("press", first)
    studio.pointer("move", last)
    while surplus := len(session.tool.preview.after) + 1 - len(row):
        session.tool.wheel(-surplus)
    session.pointer_moved.emit()
    studio.save("row", studio.canvas.rect().adjusted(100, 130, -100, -130))


def draw_teaching(studio: Studio) -> None:
    """This trains for a minute, on three frames' ground truth."""
    session, project, panel = studio.session, studio.session.project, studio.window.panels["Teach"]
    while project.undo():
        pass
    import_labels(project, project.dataset_of(project.layer(TRUTH).id, project.images[:3]))
    panel.budget.choose("1")
    studio.run("tool-select", "teach")
    panel.next_steps.prelabel.click()
    studio.settle()
    studio.run("sort-unsure")
    studio.look_at(np.median(session.review.pending.xywha[:, :2], axis=0), 0.8)
    studio.save("teach")


def draw_orthomosaic(studio: Studio, folder: Path) -> None:
    """A generated scene as a GeoTIFF, with one area labelled."""
    scene, side = generate_scene(5, (4000, 3000), 40), 900
    folder.mkdir()
    place = "EPSG:32633", rasterio.Affine(0.11, 0, 500_000, 0, -0.11, 5_000_000)
    with rasterio.open(folder / "site.tif", "w", "GTiff", 4000, 3000, 3, *place, "uint8") as raster:
        raster.write(scene.pixels.transpose(2, 0, 1))
    shapes = Shapes.rotated(scene.corners, scene.labels)
    centres = shapes.xywha[:, :2]
    middle = max(centres, key=lambda centre: (np.abs(centres - centre) < side / 3).all(axis=1).sum())
    area = np.r_[middle - side / 3, middle + side / 3].tolist()
    studio.window.files.open(folder)
    studio.settle()
    session = studio.session
    session.submit(session.desk.adding("Draw", shapes[shapes.centred_in([area])]))
    session.submit(DoneAreas((tuple(area),)))
    session.panel_requested.emit("Label")
    session.select()
    studio.look_at(middle, 0.75)
    studio.click(middle)
    studio.save("orthomosaic")


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "CACHE")}
        app = QApplication(["pictures", "-platform", "offscreen"])
        studio = Studio(Path(home, "Generated demo flight"))
        draw(studio)
        draw_teaching(studio)
        draw_orthomosaic(studio, Path(home, "Generated site"))
        studio.window.close()
        app.quit()


if __name__ == "__main__":
    main()
