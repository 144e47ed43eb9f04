"""Drawing and changing shapes with the mouse and keys."""

import random

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from labelstudio_lite import Flag, Kind, load
from labelstudio_lite.editing.tools import TOOLS
from labelstudio_lite.geometry import boxes
from labelstudio_lite.labels import Shapes
from labelstudio_lite.workflows.project import plans

SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
NO_KEYS, LEFT = Qt.KeyboardModifier.NoModifier, Qt.MouseButton.LeftButton
SQUARE = [(100, 100), (300, 100), (300, 300), (100, 300)]


def near(expected, tolerance=1e-6):
    return pytest.approx(np.array(expected, dtype=float), abs=tolerance)


def draw_boxes(user, *bounds):
    user.keys("R")
    for left, top, right, bottom in bounds:
        user.drag((left, top), (right, bottom))
    user.keys("S", "Esc")


def draw_square(user):
    user.keys("P")
    user.click(*SQUARE)
    user.keys("Return", "S")


def test_the_first_shape_needs_no_set_up_and_is_in_the_file_at_once(user, folder):
    user.keys("R")
    user.drag((200, 150), (-30, 50))
    user.project.store.flush()
    assert load(folder).shapes.bounds == near([[0, 50, 200, 150]])


def test_a_rotated_box_in_one_stroke_takes_the_last_width(user):
    user.keys("O")
    user.drag((100, 100), (180, 160))
    assert user.shapes().xywha == near([[140, 130, 100, 45, np.degrees(np.arctan2(3, 4))]])
    user.wheel((140, 130), -5, SHIFT)
    width = user.shapes().xywha[0, 3]
    assert 30 < width < 45
    user.drag((500, 300), (400, 306), keys=SHIFT)
    assert np.abs(user.shapes().xywha[1, 3:]) == near([width, 180])


def test_a_rotated_box_by_three_clicks_may_leave_the_image(user):
    user.keys("O")
    user.click((-4, 50), (40, 94), (30, 104))
    assert user.shapes().corners[0] == near([(-4, 50), (40, 94), (30, 104), (-14, 60)])


def test_resizing_keeps_the_opposite_side_and_the_handle_turns(user):
    user.keys("O")
    user.drag((200, 200), (360, 320))
    user.keys("S")
    before = user.shapes().corners[0]
    nose = before[1:3].mean(axis=0)
    user.drag(nose, nose + (40, 30))
    assert user.shapes().corners[0, [0, 3]] == near(before[[0, 3]])
    assert user.shapes().xywha[0, 2] == near(250)
    centre = user.shapes().xywha[0, :2]
    user.drag(user.session.tool.handles().stalk[1], centre + (5, 200), keys=SHIFT)
    assert user.shapes().xywha[0] == near([*centre, 250, 90, 90])
    user.keys("V", "X", "X", "B", "Right", "Shift+Down")
    assert user.shapes().xywha[0] == near([*centre + (1, 10), 250, 90, -82])


@pytest.mark.parametrize(
    ("convention", "described"),
    [
        ("heading", [100, 45, 120]),
        ("long-edge", [100, 45, -60]),
        ("opencv", [100, 45, -60]),
        ("opencv-4.5", [45, 100, 30]),
    ],
)
def test_the_inspector_edits_in_the_chosen_convention(user, convention, described):
    user.keys("O")
    user.drag((300, 200), (300, 200) + 100 * boxes.rotation(120)[0])
    inspector = user.window.panels["Label"].inspector
    inspector.convention.setCurrentIndex(inspector.convention.findData(convention))
    user.settle()
    assert [field.value() for field in inspector.fields[2:]] == near(described, 0.01)
    inspector.fields[4].setValue(described[2] + 5)
    inspector.fields[0].setValue(50)
    assert user.shapes().xywha[0, [0, 2, 3, 4]] == near([50, 100, 45, 125])
    inspector.flags[Flag.OCCLUDED].click()
    assert user.shapes().flags.tolist() == [Flag.OCCLUDED]


def test_vertices_are_added_moved_and_deleted(user):
    draw_square(user)
    user.drag((200, 100), (200, 50))
    assert user.shapes().area == near([45_000])
    user.drag((200, 50), (200, 20))
    assert user.shapes().area == near([48_000])
    user.click((200, 20), keys=CTRL)
    assert user.shapes().outline[0].equals_exact(shapely.Polygon(SQUARE), 1e-6)


def test_holes_merging_and_converting(user):
    draw_square(user)
    user.keys("Shift+P")
    user.click((150, 150), (200, 150), (200, 200), (150, 200), (150, 150))
    assert (len(user.shapes().outline[0].interiors), user.shapes().area[0]) == (1, pytest.approx(37_500))
    draw_boxes(user, (280, 100, 400, 300))
    user.keys("Ctrl+A", "Ctrl+M")
    assert user.shapes().area == near([57_500])
    for kind in (Kind.ROTATED, Kind.BOX, Kind.POLYGON):
        user.window.commands.run(f"to-{kind.name.lower()}")
        assert (user.shapes().kind[0], user.shapes().area[0]) == (kind, pytest.approx(60_000))


def test_a_freehand_trace_closes_itself_and_can_be_simplified(user):
    angles = np.linspace(0, 2 * np.pi, 120)
    user.keys("P")
    user.drag(*(300 + 150 * np.column_stack([np.cos(angles), np.sin(angles)])))
    traced = user.shapes().outline[0]
    assert traced.area == pytest.approx(np.pi * 150**2, rel=0.02)
    user.wheel((300, 300), -5)
    user.keys("Ctrl+L")
    assert 6 < len(user.shapes().outline[0].exterior.coords) < len(traced.exterior.coords)


def test_the_magnet_follows_edges_and_snaps_to_corners(start, folder):
    picture = Image.new("RGB", (800, 600), "#303030")
    ImageDraw.Draw(picture).pieslice((100, 100, 399, 399), 0, 90, "white")
    picture.save(folder / "a.png")
    user = start().open(folder)
    user.keys("P", "M")
    user.click((253, 247), (397, 247), (356, 356), (247, 397))
    user.keys("Return")
    outline, quarter = user.shapes().outline[0], shapely.Point(250, 250).buffer(150) & shapely.box(250, 250, 400, 400)
    assert outline.exterior.coords[0] == near((250, 250), 2)
    assert (outline & quarter).area / (outline | quarter).area > 0.96


def test_a_click_picks_the_smallest_and_not_a_neighbour(user):
    draw_boxes(user, (200, 200, 220, 220), (50, 50, 400, 400))
    user.keys("O")
    user.drag((500, 100), (700, 300))
    user.keys("S", "Esc")
    for point, expected in (((210, 210), [0]), ((100, 100), [1]), ((600, 200), [2]), ((700, 100), [])):
        user.click(point)
        assert user.session.desk.selection.ids.tolist() == user.shapes().id[expected].tolist()


def test_many_shapes_change_as_one_undo_step(user):
    draw_boxes(user, *((left, 100, left + 40, 140) for left in (100, 200, 300, 400)))
    before = user.shapes()
    user.drag((50, 50), (270, 200))
    user.click((420, 120), keys=SHIFT)
    user.drag((120, 120), (120, 220))
    assert user.shapes().bounds[:, 1] == near([200, 200, 100, 200])
    user.keys("T")
    user.type_in_popup("<b>van</b>")
    assert user.shapes().label.tolist() == ["<b>van</b>", "<b>van</b>", "object", "<b>van</b>"]
    user.keys("1", "Del")
    assert len(user.shapes()) == 1
    user.keys(*["Ctrl+Z"] * 5)
    assert user.shapes() == before


def test_paste_reaches_another_image_and_undo_shows_what_it_changes(user):
    draw_boxes(user, (10, 20, 50, 60))
    user.keys("Ctrl+A", "Ctrl+C", "D", "Ctrl+V")
    assert (user.session.image, user.shapes().bounds) == ("b.png", near([[10, 20, 50, 60]]))
    user.keys("D", "Ctrl+Z")
    assert (user.session.image, len(user.shapes())) == ("b.png", 0)
    user.keys("Ctrl+Z")
    assert (user.session.image, len(user.shapes())) == ("a.png", 0)
    user.keys("Ctrl+Shift+Z", "Ctrl+Shift+Z")
    assert (user.session.image, len(user.shapes())) == ("b.png", 1)


def test_a_box_is_repeated_along_a_row(user):
    draw_boxes(user, (100, 100, 140, 200))
    user.keys("L")
    user.press((120, 150))
    user.move((360, 150), held=LEFT)
    user.wheel((360, 150), -1, SHIFT)
    user.release((360, 150))
    assert user.shapes().bounds[:, 0] == near([100, 160, 220, 280, 340])


def test_hidden_and_locked_classes_cannot_be_picked(user):
    draw_boxes(user, (100, 100, 200, 200))
    rows = user.window.panels["Label"].classes.list
    for switch in (rows.lock_clicked, rows.eye_clicked):
        for picked in (0, 1):
            switch.emit(0)
            user.click((150, 150))
            assert len(user.session.desk.selected) == picked


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk_over_all_tools_undoes_to_the_start(user, folder, seed):
    def state():
        project = user.project
        return [project.shapes(name) for name in project.images], dict(project.statuses()), project.classes

    def point():
        shapes = user.shapes()
        if len(shapes) and chance.random() < 0.6:
            return chance.choice(chance.choice(list(shapes.corners))) + (chance.gauss(0, 3), chance.gauss(0, 3))
        return chance.uniform(-20, 820), chance.uniform(-20, 620)

    def held():
        return chance.choice([NO_KEYS, NO_KEYS, SHIFT, CTRL])

    def interrupted_drag():
        hold(user, point(), point())
        user.keys(chance.choice([*tools, *others, "E", "Ctrl+X"]))
        user.release(point())

    draw_boxes(user, (100, 100, 200, 200))
    chance, start, steps = random.Random(seed), state(), len(user.project.history.done)
    tools = [tool.key for tool in TOOLS if tool.__module__.rpartition(".")[2] != "assisted"]
    others = [*"ZCBMADF1", "Left", "Return", "Return", "Esc", "Backspace", "Del", *(f"Ctrl+{key}" for key in "ACVMLD")]
    commands = [id for id in user.window.commands.all if id.startswith(("to-", "flag-"))]
    moves = [
        lambda: user.keys(chance.choice(tools)),
        lambda: user.keys(chance.choice(others)),
        lambda: user.keys("Ctrl+Z", "Ctrl+Shift+Z"),
        lambda: user.click(*(point() for _ in range(chance.randint(1, 3))), keys=held()),
        lambda: user.drag(*(point() for _ in range(chance.randint(2, 4))), keys=held()),
        lambda: user.wheel(point(), chance.choice([-1, 1]), held()),
        lambda: user.window.commands.run(chance.choice(commands)),
        lambda: user.session.choose_class(chance.choice("xyz")),
        interrupted_drag,
    ]
    for move in chance.choices(moves, [3, 5, 1, 3, 6, 1, 1, 1, 2], k=300):
        move()
    user.keys("Esc")
    end, edits = state(), len(user.project.history.done) - steps
    assert (edits > 40, user.warning) == (True, "")
    user.keys(*["Ctrl+Z"] * edits)
    assert state() == start
    user.keys(*["Ctrl+Shift+Z"] * edits)
    assert state() == end
    user.open(folder)
    assert state() == end


def hold(user, start, end):
    user.press(start)
    user.move(end, held=LEFT)


@pytest.mark.parametrize("key", ["2", "T"])
def test_a_class_chosen_in_the_middle_of_a_drag_leaves_one_shape(user, key):
    draw_boxes(user, (100, 100, 200, 200))
    user.session.choose_class("car")
    hold(user, (150, 150), (250, 150))
    user.keys(key)
    if key == "T":
        user.type_in_popup("car")
    else:
        user.release((250, 150))
    user.move((400, 400))
    assert (user.shapes().label.tolist(), user.session.tool.busy) == (["car"], False)
    assert user.shapes().bounds == near([[200, 100, 300, 200]])


def test_a_drag_is_dropped_when_its_shape_changes_under_it(user):
    draw_boxes(user, (100, 100, 200, 200))
    hold(user, (150, 150), (250, 150))
    user.session.apply(plans.change_class(user.project, "object", name="car"))
    user.release((250, 150))
    assert user.shapes().label.tolist() == ["car"]


def test_a_digit_while_drawing_the_next_box_leaves_the_last_one_alone(user):
    draw_boxes(user, (500, 500, 550, 550))
    user.session.choose_class("car")
    user.keys("R")
    user.drag((100, 100), (200, 200))
    hold(user, (202, 100), (210, 200))
    user.keys("1")
    user.release((210, 200))
    assert user.shapes().label.tolist() == ["object", "car", "object"]


def test_redo_does_not_throw_away_an_outline(user):
    draw_boxes(user, (500, 500, 550, 550))
    user.keys("Ctrl+Z", "P")
    user.click(*SQUARE)
    user.keys("Ctrl+Z", "Ctrl+Shift+Z", "Return")
    assert user.shapes().area == near([200 * 200 / 2])


def test_nothing_is_drawn_beside_the_picture_or_on_a_locked_layer(user):
    user.keys("O")
    user.drag((-90, 100), (-40, 110))
    user.session.desk.locked_layers = {user.session.desk.target}
    user.drag((100, 100), (180, 160))
    assert (len(user.shapes()), user.project.history.done) == (0, [])


def test_a_new_heading_does_not_change_the_class_s_width(user):
    user.keys("O")
    user.drag((100, 100), (200, 100))
    user.keys("Shift+B")
    user.drag((400, 400), (500, 400))
    assert user.shapes().xywha[1, 3] == near(45)


def test_typed_numbers_keep_the_skew_of_a_quadrilateral(user):
    corners = np.array([(100, 100), (200, 104), (215, 150), (108, 140)], dtype=float)
    user.session.submit(user.session.desk.adding("Paste", Shapes.rotated(corners, "car")))
    user.settle()
    x, _, _, h, _ = user.window.panels["Label"].inspector.fields
    x.setValue(corners[:, 0].mean() + 10)
    assert user.shapes().corners[0] == near(corners + np.array([10, 0]))
    length = user.shapes().xywha[0, 2]
    h.setValue(60)
    assert user.shapes().xywha[0, 2:4] == near([length, 60])


@pytest.mark.parametrize(("key", "x", "tool"), [("Esc", 150, "select"), ("O", 400, "rotated")])
def test_esc_and_tool_keys_lead_out_of_a_number_field(user, key, x, tool):
    draw_boxes(user, (100, 100, 200, 200))
    user.click((150, 150))
    user.settle()
    field = user.window.panels["Label"].inspector.fields[0]
    field.setFocus()
    field.selectAll()
    user.keys("4", "0")
    user.session.refresh()  # as when a model's results arrive
    user.settle()
    user.keys("0")
    QTest.keyClick(field, Qt.Key.Key_Escape if key == "Esc" else key.lower())
    assert (user.shapes().xywha[0, 0], user.session.tool.name, user.canvas.hasFocus()) == (near(x), tool, True)


def test_a_double_click_to_rename_a_class_does_not_give_it_to_the_selection(user):
    draw_boxes(user, (100, 100, 200, 200))
    user.session.choose_class("car")
    user.click((150, 150))
    user.settle()
    rows = user.window.panels["Label"].classes.list
    at = rows.visualRect(rows.model().index(1, 0)).center()
    QTest.mouseClick(rows.viewport(), LEFT, pos=at)
    assert user.shapes().label.tolist() == ["car"]
    QTest.mouseDClick(rows.viewport(), LEFT, pos=at)
    assert (user.shapes().label.tolist(), rows.state()) == (["object"], rows.State.EditingState)
