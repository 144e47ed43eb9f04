import pytest
from PIL import Image
from PySide6.QtWidgets import QApplication

from labelstudio_lite import Shapes
from labelstudio_lite.workflows.carry import CARRIED
from labelstudio_lite.workflows.project import plans
from tests.footage import counting, shot, write_video


@pytest.fixture
def pilot(start, tmp_path):
    """On the second of three images, with two boxes drawn on the first. The third shows another town."""
    for name, (pixels, _) in zip("abc", (shot(), shot(760), shot(seed=2)), strict=True):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    user = start().open(tmp_path)
    user.keys("R")
    user.drag((200, 100), (260, 140))
    user.drag((400, 200), (460, 240))
    user.keys("Esc", "D")
    return user


def carry(user):
    user.keys("K")
    user.settle()


def take_frames(user, qtbot, every=None):
    qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    dialog = QApplication.activeModalWidget()
    if every:
        dialog.every.setValue(every)
    user.push(dialog.button)
    user.window.activateWindow()
    user.settle()


def test_carried_shapes_are_suggestions_that_come_once(pilot):
    carry(pilot)
    carry(pilot)
    assert pilot.session.review.pending.bounds[:, 0] == pytest.approx([140, 340], abs=1.5)
    assert not len(pilot.shapes())
    pilot.keys("Ctrl+Z")
    assert CARRIED not in pilot.project.layers
    pilot.keys("Ctrl+Shift+Z", "E", "Del", "Return")
    carry(pilot)
    assert (len(pilot.shapes()), len(pilot.session.review.pending)) == (1, 0)


def test_without_overlap_it_says_so_and_adds_nothing(pilot):
    carry(pilot)
    pilot.keys("Ctrl+Return", "D")
    carry(pilot)
    assert "No overlap" in pilot.warning
    assert not len(pilot.shapes(CARRIED))
    pilot.keys("A")
    assert not pilot.warning


def test_a_models_suggestions_stay_shown_and_come_after_the_carried_ones(pilot):
    run = plans.new_layer(pilot.project, "model", "predictions")
    pilot.session.apply(plans.run_results(pilot.project, run, "b.png", Shapes.boxes([[5, 5, 50, 50]], "a", score=0.9)))
    carry(pilot)
    assert pilot.project.latest_run == run
    assert len(pilot.session.desk.shown[run.id]) == 1
    pilot.keys("Ctrl+Return")
    assert len(pilot.shapes()) == 2
    assert pilot.session.review.pending.label.tolist() == ["a"]


@pytest.mark.parametrize("opened", ["", "clip.MP4"])
def test_a_video_or_its_folder_opens_as_frames(start, qtbot, tmp_path, opened):
    write_video(tmp_path / "clip.MP4", counting(25))
    user = start()
    user.window.files.open(tmp_path / opened)
    take_frames(user, qtbot)
    assert len(user.session.listed_images) == 3
    assert "clip.MP4 at 0:00.000" in user.window.windowTitle()


def test_a_dropped_video_joins_the_open_project(user, qtbot, tmp_path):
    user.keys("R")
    user.drag((200, 100), (260, 140))
    video = write_video(tmp_path / "clip.mp4", counting(40), movflags="faststart")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    user.window.files.drop(video)
    take_frames(user, qtbot, every=0.7)
    qtbot.waitUntil(lambda: len(user.session.listed_images) == 6)
    assert user.session.image.startswith("clip_")
    assert "cut off" in user.warning
    assert user.project.history.done
