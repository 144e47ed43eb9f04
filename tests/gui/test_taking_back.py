"""Slips of the hand that must not cost work."""

import numpy as np
import shapely
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from labelstudio_lite.editing import limits
from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.geometry.boxes import corners_from_xywha
from labelstudio_lite.gui.window import Window
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import Edit, LayerChange, ShapeChange
from labelstudio_lite.workflows.project import plans


def test_undo_brings_back_an_outline_that_esc_dropped_in_its_turn(user):
    user.keys("P")
    user.click((100, 100), (300, 100), (300, 300))
    user.keys("Esc", "Esc", "D", "R")
    user.drag((10, 10), (90, 70))
    user.keys("Ctrl+Z")
    assert (user.session.image, len(user.shapes()), user.session.tool.busy) == ("b.png", 0, False)
    user.keys("Ctrl+Z")
    user.click((100, 300))
    user.keys("Return")
    assert user.session.image == "a.png"
    assert np.allclose(shapely.area(user.shapes().outline), [200 * 200], rtol=0.02)


def test_a_shape_cannot_be_dragged_or_nudged_wholly_off_the_picture(user):
    user.keys("R")
    user.drag((10, 100), (110, 200))
    user.keys("S")
    drawn = user.shapes()
    user.drag((60, 150), (-200, 150))
    assert user.shapes() == drawn
    assert "off the picture" in user.window.status.hint.text
    user.keys(*["Shift+Left"] * 15)
    assert 0 < user.shapes().bounds[0, 2] <= 10.5


def test_a_turned_box_is_outside_where_only_its_bounds_reach_in_and_may_stay_so():
    inside, outside = (Shapes.rotated(corners_from_xywha([x, x, 100, 10, -45]), "car") for x in (50, -20))
    outside = outside.replace(id=inside.id)
    assert limits.on_picture(Proposal("Move", 0, inside, outside), (800, 600))[0] is None
    reclassed = Proposal("Change class", 0, outside, outside.replace(label="bus"))
    assert limits.on_picture(reclassed, (800, 600)) == (reclassed, "")


def suggest(user):
    run = plans.new_layer(user.project, "Run", "predictions")
    user.session.apply(Edit("Run", (LayerChange(None, run),)))
    cars = Shapes.boxes([[100, 100, 140, 120], [500, 400, 540, 420]], "car").replace(id=np.arange(2), score=0.9)
    user.session.apply(plans.change_shapes(user.project, "Run", [ShapeChange(run.id, "a.png", Shapes.empty(), cars)]))


def test_an_area_marked_done_offers_the_suggestions_that_wait_in_it(user):
    suggest(user)
    user.keys("Shift+F")
    user.drag((50, 50), (300, 300))
    assert "without 1 suggestion" in user.warning
    user.settle()
    user.push_text(user.window.banner, "Accept them")
    assert user.shapes().bounds.tolist() == [[100, 100, 140, 120]]


def test_a_class_key_changes_the_suggestion_stepped_to_whatever_the_tool_was(user):
    user.session.choose_class("bus")
    suggest(user)
    user.keys("O", "E", "1")
    assert user.shapes().label.tolist() == ["bus"]


def test_a_click_in_a_panel_leaves_the_keys_with_the_canvas(user):
    user.session.panel_requested.emit("Teach")
    user.settle()
    user.canvas.setFocus()
    button = user.window.panels["Teach"].first_steps.findChildren(QPushButton)[-1]
    place = button.mapTo(user.window, button.rect().center())
    QTest.mouseClick(user.window.windowHandle(), Qt.MouseButton.LeftButton, pos=place)
    assert (user.session.tool.name, user.canvas.hasFocus()) == ("area", True)


def test_suggestions_can_be_shown_before_the_window_has_its_panels(user, folder, qtbot):
    suggest(user)
    user.quit()
    window = Window()
    window.files.open(folder)
    qtbot.waitUntil(lambda: window.status.hint.text.startswith("Click a shape"))
    window.add_panels()
    qtbot.waitUntil(lambda: window.status.hint.text.startswith("E goes to the next suggestion"))
    assert window.close()


def test_a_large_step_is_taken_and_taken_back_in_the_background(user, monkeypatch):
    monkeypatch.setattr("labelstudio_lite.gui.jobs.MANY_ROWS", 1)
    suggest(user)
    for command, count in (("accept-image", 2), ("undo", 0), ("redo", 2)):
        user.window.commands.run(command)
        user.window.commands.run(command)
        assert len(user.session.jobs.running) == 1
        user.settle()
        assert len(user.shapes()) == count
    assert user.session.desk.selected == user.shapes()
