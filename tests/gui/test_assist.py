"""One click and Tighten in the window, with a real worker process."""

import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt

from labelstudio_lite.editing.tools import SelectTool
from labelstudio_lite.geometry import boxes, overlap
from labelstudio_lite.labels import Kind
from labelstudio_lite.models.sam import client

CARS = boxes.corners_from_xywha(np.array([[200, 200, 120, 50, 30], [500, 300, 120, 50, -50], [600, 120, 90, 40, 0.0]]))
FIRST, SECOND, THIRD = CARS.mean(axis=1)
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def folder(folder, monkeypatch, fake_detector):
    pixels = cv2.fillPoly(np.full((600, 800, 3), 70, np.uint8), CARS.astype(np.int32), (255, 255, 255))
    for file in folder.iterdir():
        Image.fromarray(pixels).save(file)
    monkeypatch.setattr(client, "JOBS", "fake_sam")
    return folder


@pytest.fixture
def panel(user):
    return user.window.panels["Model"].assist


def fit(shapes, *cars):
    assert len(shapes) == len(cars)
    return overlap.iou(shapes.corners, CARS[list(cars)]).min()


def draw_box(user, car):
    user.keys("R")
    user.drag(CARS[car].min(axis=0) - 8, CARS[car].max(axis=0) + 8)


def test_clicks_made_before_the_model_is_ready_each_give_a_shape_and_an_undo_step(user):
    user.keys("W")
    user.click(FIRST, SECOND)
    user.settle()
    assert set(user.shapes().kind) == {Kind.ROTATED}
    assert fit(user.shapes(), 0, 1) > 0.9
    user.keys("Ctrl+Z")
    assert fit(user.shapes(), 0) > 0.9


def test_a_rough_box_gives_the_chosen_kind_of_shape(user):
    user.keys("W", "Shift+W")
    user.drag((120, 120), (280, 280))
    user.keys("Shift+W")
    user.drag((540, 80), (660, 160))
    user.settle()
    polygon, box = user.shapes()[0], user.shapes()[1]
    assert (polygon.kind[0], box.kind[0]) == (Kind.POLYGON, Kind.BOX)
    assert polygon.area[0] == pytest.approx(120 * 50, rel=0.06)
    assert fit(box, 2) > 0.9


def test_more_clicks_add_and_take_away(user):
    user.keys("W", "Shift+W")
    user.click(FIRST)
    user.click(SECOND, keys=SHIFT)
    user.settle()
    assert user.shapes().area.tolist() == pytest.approx([2 * 120 * 50], rel=0.06)
    user.click(FIRST, keys=CTRL)
    user.settle()
    assert fit(user.shapes().as_kind(Kind.ROTATED), 1) > 0.9


def test_bare_ground_and_a_labelled_object_add_nothing(user):
    said = []
    user.session.said.connect(said.append)
    user.keys("W")
    user.click(FIRST, (700, 500), FIRST + 10)
    user.settle()
    assert len(user.shapes()) == 1
    assert [text.partition(".")[0] for text in said] == ["Nothing was found there", "That object is labelled already"]


def test_backspace_withdraws_a_click_and_a_late_answer_goes_to_its_own_image(user):
    user.keys("W")
    user.click(FIRST, SECOND)
    user.keys("Backspace", "D")
    user.settle()
    assert (user.session.image, len(user.shapes())) == ("b.png", 0)
    assert fit(user.project.shapes("a.png"), 0) > 0.9


def test_a_failed_download_is_told_once_and_leaves_the_tool(user, panel):
    panel.model.setText("owner/unreachable")
    panel.model.editingFinished.emit()
    user.keys("W")
    user.click(FIRST)
    user.settle()
    assert (user.warning, type(user.session.tool), len(user.shapes())) == ("Could not download it.", SelectTool, 0)


def test_a_dead_worker_is_restarted_and_none_outlives_the_window(user, panel):
    user.keys("W")
    user.settle()
    worker = panel.assistant.segmenter.worker
    worker._process.popen.kill()
    worker._process.popen.wait()
    user.click(FIRST)
    user.qtbot.waitUntil(lambda: len(user.shapes()) == 1, timeout=20_000)
    process = worker._process.popen
    user.quit()
    assert process.poll() is not None


def test_tighten_changes_only_the_selection_and_keeps_its_identity(user):
    draw_box(user, 0)
    draw_box(user, 1)
    before = user.shapes()
    user.keys("U")
    user.settle()
    after = user.shapes()
    assert (after[0], after.id.tolist(), after.kind[1]) == (before[0], before.id.tolist(), Kind.ROTATED)
    assert fit(after[1], 1) > 0.9


def test_tighten_all_is_one_undo_step_and_leaves_an_empty_box(user, panel):
    draw_box(user, 0)
    user.keys("D")
    draw_box(user, 1)
    user.drag((50, 450), (150, 550))
    before = [user.project.shapes(name) for name in ("a.png", "b.png")]
    user.session.panel_requested.emit("Model")
    user.push(panel.everything)
    user.settle()
    assert min(fit(user.project.shapes("a.png"), 0), fit(user.shapes()[0], 1)) > 0.9
    assert user.shapes()[1] == before[1][1]
    user.keys("Ctrl+Z")
    assert [user.project.shapes(name) for name in ("a.png", "b.png")] == before
