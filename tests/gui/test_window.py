"""Seeing, reviewing, and the window's own behaviour."""

import os
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtTest import QTest

from labelstudio_lite import Shapes, load
from labelstudio_lite.geometry import boxes
from labelstudio_lite.gui.canvas.pictures import pixels_of
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project import plans


def draw(user, left=100):
    user.keys("R")
    user.drag((left, 100), (left + 80, 160))


def screen(user):
    user.settle()
    image = user.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return pixels_of(image)[..., :3].astype(int)


def test_the_wheel_zooms_at_the_cursor_and_the_middle_button_pans(user):
    fitted = user.canvas.view
    user.wheel((200, 100), 4)
    assert user.canvas.view.zoom > 2 * fitted.zoom
    assert user.canvas.view.to_widget((200, 100)) == pytest.approx(fitted.to_widget((200, 100)), abs=1)
    middle, target = Qt.MouseButton.MiddleButton, user.canvas.view.to_widget((250, 120))
    user.press((200, 100), button=middle)
    user.move((250, 120), held=middle)
    user.release((200, 100), button=middle)
    assert user.canvas.view.to_widget((200, 100)) == pytest.approx(target, abs=1)
    user.keys("Ctrl+F")
    assert user.canvas.view == fitted


def test_a_click_lands_on_the_pixel_that_is_shown_and_pixels_are_sharp(start, folder):
    pixels = np.zeros((600, 800, 3), np.uint8)
    pixels[:, ::2] = 100
    pixels[300, 400] = 255
    Image.fromarray(pixels).save(folder / "a.png")
    user = start().open(folder)
    user.keys("Ctrl+0")
    shown, ratio = screen(user)[..., 0], user.canvas.devicePixelRatioF()
    assert ratio == float(os.environ.get("QT_SCALE_FACTOR", 1))
    [(y, x)] = np.argwhere(shown[:-160] == 255)
    assert shown[y + 1, x : x + 4].tolist() == [100, 0, 100, 0]
    assert user.canvas.view.to_image(((x + 0.5) / ratio, (y + 0.5) / ratio)) == pytest.approx([400.5, 300.5])


@pytest.mark.parametrize("scale", ["1.5", "2"])
def test_that_holds_at_other_display_scales(scale):
    command = [sys.executable, "-m", "pytest", __file__, "-k", "pixels_are_sharp", "-p", "no:cacheprovider"]
    environment = os.environ | {"QT_SCALE_FACTOR": scale}
    result = subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    assert b"1 passed" in result.stdout


@pytest.mark.parametrize("notches", [0, 5])
def test_patched_tiles_look_as_fresh_ones_do(user, notches):
    random = np.random.default_rng(0)
    corners = boxes.corners_from_xywha(random.uniform((0, 0, 30, 15, 0), (800, 600, 70, 30, 360), (60, 5)))
    shapes = Shapes.rotated(corners, random.choice(["car", "a long class name"], 60), id=new_ids(60))
    user.session.apply(plans.change_shapes(user.project, "Add", [ShapeChange(LABELS, "a.png", Shapes.empty(), shapes)]))
    user.wheel((400, 300), notches)
    first = screen(user)
    for centre in shapes[shapes.centred_in(user.canvas.view.visible)].xywha[:4, :2]:
        user.drag(centre, centre + (25, 18))
        user.keys("V")
    user.keys("Del")
    patched = screen(user)
    user.canvas.redraw()
    assert (np.abs(patched - first) > 100).sum() > 500
    assert (np.abs(patched - screen(user)) > 100).sum() < 20


def test_holding_a_key_hides_the_shapes_and_brightness_changes_only_the_view(user):
    bare = screen(user)
    draw(user)
    user.keys("S", "Esc")
    marked = screen(user)
    QTest.keyPress(user.canvas, Qt.Key.Key_H)
    assert np.array_equal(screen(user), bare)
    QTest.keyRelease(user.canvas, Qt.Key.Key_H)
    assert np.array_equal(screen(user), marked)
    assert not np.array_equal(marked, bare)
    user.canvas.set_look(replace(user.canvas.scene.look, brightness=50))
    assert np.median(screen(user)) > np.median(bare) + 20


def test_marking_done_moves_on_and_the_list_filters(user):
    images = user.window.panels["Images"]
    user.keys("F")
    draw(user)
    user.keys("Shift+F")
    user.drag((0, 0), (300, 300))
    assert user.session.status.areas[0] == pytest.approx((0, 0, 300, 300))
    user.keys("D")
    for name, listed in {"Done": "ac", "In progress": "bc", "New": "c", "Not done": "bc", "All": "abc"}.items():
        images.filter.setCurrentText(name)
        assert images.model.names == [f"{letter}.png" for letter in listed]
    images.search.setFocus()
    QTest.keyClicks(images.search, "A.p")
    QTest.keyClick(images.search, Qt.Key.Key_Return)
    assert user.session.image == "a.png"


def test_suggestions_are_reviewed_by_key(user):
    layer = plans.new_layer(user.project, "model", "predictions")
    found = Shapes.boxes([[x, 10, x + 30, 30] for x in (100, 300, 500, 700)], "car", score=[0.9, 0.9, 0.9, 0.1])
    user.project.apply(plans.run_results(user.project, layer, "a.png", found), undoable=False)
    user.keys("E")
    assert user.canvas.view.centre == pytest.approx([115, 20], abs=1)
    user.keys("Return", "Del", "Right", "Return")
    assert user.shapes().bounds[:, 0].tolist() == [100, 501]
    assert user.canvas.fitted
    user.window.review_bar.slider.setValue(5)
    assert len(user.session.review.pending) == 1


def test_the_place_and_changed_keys_come_back(start, folder):
    user = start().open(folder)
    user.keys("D")
    user.wheel((200, 100), 3)
    view = user.canvas.view
    assert user.window.commands.rebind("tool-box", "P") == "tool-polygon"
    user.quit()
    user = start()
    user.open(user.window.files.recent()[0])
    assert (user.session.image, user.canvas.view.zoom) == ("b.png", view.zoom)
    user.keys("P")
    assert user.session.tool.name == "box"
    user.keys("Ctrl+K")
    user.type_in_popup("image next")
    assert user.session.image == "c.png"


def test_a_dropped_picture_opens_its_folder(start, folder):
    user, dropped = start(), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(folder / "c.png")])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, dropped, *buttons))
    user.qtbot.waitUntil(lambda: user.session.image == "c.png")
    assert len(user.project.images) == 3


def test_a_damaged_picture_is_named_and_the_others_work(start, folder):
    (folder / "a.png").write_bytes((folder / "a.png").read_bytes()[:200])
    user = start().open(folder)
    user.qtbot.waitUntil(lambda: "a.png" in user.canvas.feed.message)
    user.keys("D")
    draw(user)
    assert (len(user.shapes()), user.canvas.feed.message) == (1, "")


def test_a_vanished_folder_shows_at_once_and_offers_another_place(user, folder, tmp_path, monkeypatch):
    draw(user)
    user.keys("Ctrl+S")
    folder.rename(tmp_path / "away")
    draw(user, 300)
    user.qtbot.waitUntil(user.window.alarm.isVisible)
    monkeypatch.setattr("PySide6.QtWidgets.QFileDialog.getSaveFileName", lambda *_: (str(tmp_path / "safe"), ""))
    user.push_text(user.window.alarm, "Store elsewhere…")
    assert not user.window.alarm.isVisible()
    assert len(load(tmp_path / "safe.lslite").shapes) == 2


def test_another_program_s_edits_appear(start, folder):
    first = start().open(folder)
    draw(first)
    first.keys("Ctrl+S")
    draw(start().open(folder), 300)
    first.qtbot.waitUntil(lambda: len(first.session.desk.shown[LABELS]) == 2)


def test_a_damaged_project_is_not_opened_and_a_backup_restores_it(start, folder, monkeypatch):
    user = start().open(folder)
    draw(user)
    user.quit()
    (folder / "project.lslite").write_bytes(b"ruined" * 1000)
    user = start().open(folder)
    assert ("project.lslite" in user.warning, user.session.is_open) == (True, False)
    monkeypatch.setattr("labelstudio_lite.gui.actions.storage.pick", lambda parent, question, choices: choices[0])
    user.push_text(user.window.banner, "Restore a backup…")
    user.settle()
    assert len(user.shapes()) == 1
    assert [file.read_bytes()[:6] for file in folder.glob("*.replaced-*")] == [b"ruined"]


def test_the_list_takes_100_000_images(user):
    user.project.pictures = [f"{number}.jpg" for number in range(100_000)] + user.project.pictures
    user.project.reload()
    images = user.window.panels["Images"]
    user.qtbot.waitUntil(lambda: images.model.rowCount() == 100_003)
    images.search.setText("9999")
    assert len(images.model.names) == 19 + 1


def test_nothing_is_drawn_on_a_picture_that_cannot_be_shown(start, folder):
    (folder / "a.png").write_bytes(b"")
    user = start().open(folder)
    user.qtbot.waitUntil(lambda: user.canvas.feed.failed)
    draw(user)
    assert len(user.shapes()) == 0


def test_a_picture_that_has_been_resized_since_it_was_labelled_is_named(user, start, folder):
    draw(user)
    user.quit()
    Image.new("RGB", (400, 300)).save(folder / "a.png")
    user = start().open(folder)
    user.qtbot.waitUntil(lambda: "a.png has 400×300 pixels, but its labels were made for 800×600" in user.warning)


def test_a_backup_brings_back_a_deleted_project(user, start, folder, monkeypatch):
    draw(user)
    user.quit()
    (folder / "project.lslite").unlink()
    user = start().open(folder)
    monkeypatch.setattr("labelstudio_lite.gui.actions.storage.pick", lambda parent, question, choices: choices[0])
    user.window.commands.run("restore")
    user.settle()
    assert len(user.shapes()) == 1


def test_icons_follow_a_change_of_theme(user):
    button = user.window.toolbar.widgetForAction(user.window.commands.actions["fit"])
    for name in ("dark", "light", "dark"):
        user.window.set_theme(name)
        image = button.grab().toImage()
        assert np.ptp(pixels_of(image)[..., 1]) > 120


def test_a_picture_with_an_empty_orientation_tag_opens(start, folder):
    tag = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x0112, 3, 0, 0, 0)
    Image.new("RGB", (80, 60)).save(folder / "0.jpg", exif=tag)
    user = start().open(folder)
    assert (user.session.image, user.canvas.scene.picture.size) == ("0.jpg", (80, 60))


def test_a_deleted_shape_leaves_no_outline_under_the_pointer(user):
    user.move((140, 130))
    empty = screen(user)
    draw(user)
    user.keys("S")
    user.move((140, 130))
    user.keys("Del")
    assert (screen(user) == empty).all()
