"""The whole job in the real window, with the real worker and the starter model."""

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from labelstudio_lite import Dataset, ImageRecord, Kind, Shapes, evaluate, export, load
from labelstudio_lite.compare.comparison import Counts
from labelstudio_lite.gui.dataset.export_dialog import ExportDialog
from labelstudio_lite.labels.layers import LABELS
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


def test_label_one_frame_teach_review_by_keys_come_back_and_export_a_split_set(start, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (folder := tmp_path / "flight").mkdir()
    scenes = [generate_scene(seed, (400, 400), 40) for seed in range(3, 7)]
    for name, scene in zip("abcd", scenes, strict=True):
        Image.fromarray(scene.pixels).save(folder / f"{name}.png")
    user = start().open(folder)
    session, first = user.session, Shapes.rotated(scenes[0].corners, scenes[0].labels)

    user.keys("T")
    user.type_in_popup(first.label[0])
    user.keys("O")
    corners = first.corners[0]
    user.drag(corners[[0, 3]].mean(axis=0), corners[[1, 2]].mean(axis=0))
    session.submit(session.desk.adding("Draw", first[1:]))
    assert len(user.shapes()) == len(first)
    teach = user.window.panels["Teach"]
    teach.budget.setItemData(teach.budget.currentIndex(), "0.02")
    user.keys("F", "Ctrl+T")
    user.settle()
    assert "began from the starter model" in teach.notes.text()
    user.push_text(teach, "Pre-label 3 remaining images")
    user.settle()
    user.window.review_bar.slider.setValue(6)  # a second of teaching gives no sure model
    user.settle()
    user.push_text(teach, "Review the least sure first")
    user.settle()
    order, waiting = session.listed_images, len(session.review.pending)
    assert waiting > 2
    user.keys("E")
    user.settle()
    assert session.review.hint.startswith("Enter accepts, Del rejects")
    user.keys("Return", "Del")
    user.quit()

    user = start().open(folder)
    session = user.session
    assert (session.listed_images, session.min_score) == (order, 0.06)
    assert (len(user.shapes()), len(session.review.pending)) == (1, waiting - 2)
    user.keys("E", "Ctrl+Return")
    assert user.canvas.fitted
    user.keys("F")
    assert (session.image, user.warning) == (order[1], "")
    user.keys("F")
    assert f"{order[1]} is marked done without" in user.warning
    user.push_text(user.window.banner, "Accept them")
    assert len(user.project.shapes(order[1], LABELS)) > 0

    user.keys("Ctrl+E")
    dialog = user.window.findChild(ExportDialog)
    assert "3 of 4" in dialog.unfinished.text()
    user.push(dialog.confirm)
    user.settle()
    exported = load(tmp_path / "flight-yolo-obb")
    assert sorted(image.split for image in exported.images) == ["train", "train", "val"]
    assert set(exported.shapes.kind) == {Kind.ROTATED}
