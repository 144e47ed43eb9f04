"""The whole job in the real window, with the real worker and the starter model."""

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from labelstudio_lite import Dataset, ImageRecord, Kind, Shapes, evaluate, export, load
from labelstudio_lite.compare.comparison import Counts
from labelstudio_lite.gui.dataset.export_dialog import ExportDialog
from labelstudio_lite.scenes import generate_scene


def show_tab(user, title):
    bar = user.window.tabs.tabBar()
    index = next(index for index in range(bar.count()) if bar.tabText(index) == title)
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(index).center())
    user.settle()
    return user.window.panels[title]


def test_open_draw_prelabel_accept_compare_export_and_reopen(start, tmp_path):
    scene, folder = generate_scene(3, (900, 700), 40), tmp_path / "flight"
    folder.mkdir()
    Image.fromarray(scene.pixels).save(folder / "frame.jpg", quality=93)
    truth = Dataset.from_images([(ImageRecord("frame.jpg", (900, 700)), Shapes.rotated(scene.corners, scene.labels))])
    export(truth, tmp_path / "truth.json", "coco", pictures="none")
    user = start().open(folder)

    user.keys("R")
    user.drag((10, 10), (90, 70))
    user.keys("O")
    user.drag((120, 20), (200, 80))
    user.keys("P")
    user.click((250, 10), (340, 20), (300, 90))
    user.keys("Return", "Esc", "Esc")
    drawn = user.shapes()
    assert drawn.kind.tolist() == [Kind.BOX, Kind.ROTATED, Kind.POLYGON]

    user.push_text(show_tab(user, "Model"), "This image")
    user.settle()
    suggested = len(user.session.review.pending)
    assert user.shapes() == drawn
    assert suggested > 0.8 * len(truth.shapes)
    user.canvas.setFocus()
    user.keys("E", "Return")
    assert len(user.shapes()) == 4
    user.settle()
    user.push_text(user.window.review_bar, "Accept all")
    user.keys("Ctrl+F", "F")
    labels = user.shapes()
    assert len(labels) == 3 + suggested

    panel = show_tab(user, "Compare")
    user.qtbot.waitUntil(lambda: not panel.live.busy, timeout=20_000)
    assert panel.live.totals() == Counts(suggested, 0, 3)
    show_tab(user, "Label")

    user.keys("Ctrl+E")
    dialog = user.window.findChild(ExportDialog)
    dialog.dest.setText(str(tmp_path / "out"))
    user.push(dialog.confirm)
    user.settle()
    user.quit()
    assert start().open(folder).shapes() == labels
    assert evaluate(tmp_path / "truth.json", folder).ap50 > 0.7
    assert len(load(tmp_path / "out").shapes) == len(labels)
