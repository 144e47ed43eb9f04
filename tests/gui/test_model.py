"""The Model panel, with a real worker process. `test_journey.py` runs it with starter."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QFileDialog

from labelstudio_lite.gui.model.options import Section
from labelstudio_lite.models import running

CARS = [[100, 100, 140, 120], [380, 290, 440, 310]]
BUS = [650, 500, 730, 530]


@pytest.fixture
def folder(folder, fake_detector):
    """Each picture has two cars, one of them across a seam, and a bus."""
    pixels = np.full((600, 800, 3), 70, np.uint8)
    for (left, top, right, bottom), channel in zip([*CARS, BUS], (0, 0, 2), strict=True):
        pixels[top:bottom, left:right, channel] = 255
    for file in folder.iterdir():
        Image.fromarray(pixels).save(file)
    return folder


@pytest.fixture
def panel(user):
    return show_panel(user)


def show_panel(user):
    user.session.panel_requested.emit("Model")
    user.settle()
    return user.window.panels["Model"]


def run(user, text):
    user.push_text(user.window.panels["Model"], text)
    user.settle()


def choose(user, text):
    chooser = user.window.panels["Model"].chooser
    chooser.setCurrentIndex(chooser.findText(text))
    chooser.activated.emit(chooser.currentIndex())
    user.settle()


def type_in(user, field, text):
    for section in user.window.panels["Model"].findChildren(Section):
        section.header.setChecked(True)
    field.setFocus()
    field.setText(text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    user.settle()


def finished(user):
    return sorted(name for name, status in user.project.statuses(user.project.latest_run.id).items() if status.done)


def suggested(user):
    return sorted(user.session.review.pending.bounds.round().tolist())


def test_this_image_gives_a_layer_that_records_its_model_and_settings(user, panel):
    assert (panel.about.text(), panel.device.text) == ("Boxes of car, bus.", "Runs on CPU")
    type_in(user, panel.options.fields["overlap"], "30%")
    run(user, "This image")
    assert suggested(user) == [*CARS, BUS]
    assert (finished(user), len(user.shapes())) == (["a.png"], 0)
    assert panel.message.text() == "Found 3 likely objects in 1 image."
    details = user.project.latest_run.details
    assert (details["model"], details["device"], details["overlap"]) == ("starter", "CPU", 0.3)


def test_the_slider_starts_at_the_models_threshold_even_if_the_panel_was_never_shown(start, user, folder):
    user.keys("Ctrl+P")
    user.settle()
    assert (user.window.review_bar.slider.value(), len(suggested(user))) == (25, 3)
    user.quit()
    assert len(suggested(start().open(folder))) == 3


def test_the_visible_part_leaves_the_rest_and_does_not_finish_the_image(user, panel):
    user.wheel((120, 110), 8)
    run(user, "Visible part")
    assert (suggested(user), finished(user)) == (CARS[:1], [])
    run(user, "This image")
    run(user, "Visible part")
    assert (suggested(user), finished(user)) == ([*CARS, BUS], ["a.png"])


def test_chosen_images_are_those_selected_in_the_list(user, panel):
    rows = next(view for view in user.window.panels["Images"].findChildren(QAbstractItemView) if view.isVisible())
    for row, keys in ((1, Qt.KeyboardModifier.NoModifier), (2, Qt.KeyboardModifier.ControlModifier)):
        at = rows.visualRect(rows.model().index(row, 0)).center()
        QTest.mouseClick(rows.viewport(), Qt.MouseButton.LeftButton, keys, at)
    run(user, "Chosen images")
    assert finished(user) == ["b.png", "c.png"]


def test_a_batch_lets_one_draw_and_resumes_after_cancel_and_a_restart(start, user, panel, folder):
    (folder / "b.hold").touch()
    user.push_text(panel, "All images")
    user.qtbot.waitUntil(lambda: panel.job.text == "b.png")
    user.canvas.setFocus()
    user.keys("R")
    user.drag((10, 10), (60, 60))
    run(user, "Cancel")
    assert (finished(user), len(user.shapes())) == (["a.png"], 1)
    assert panel.message.text().startswith("Stopped")
    user.quit()

    (folder / "b.hold").rename(folder / "a.hold")  # it would never end if it began again
    user = start().open(folder)
    panel = show_panel(user)
    run(user, "All images")
    assert (finished(user), len(user.project.layers)) == (["a.png", "b.png", "c.png"], 2)
    assert "in 2 images. The layer “starter” already had 1 image." in panel.message.text()


def test_a_damaged_picture_is_named_and_the_others_are_done(user, panel, folder):
    (folder / "b.png").write_bytes(b"cut short")
    run(user, "All images")
    assert finished(user) == ["a.png", "c.png"]
    assert "b.png: " in user.warning


def test_the_class_map_is_used_and_remembered(start, user, panel, folder):
    car, bus = map(panel.classes.tree.topLevelItem, range(2))
    car.setText(1, "车")
    bus.setCheckState(0, Qt.CheckState.Unchecked)
    user.quit()
    user = start().open(folder)
    assert show_panel(user).classes.mapping == {"car": "车", "bus": ""}
    run(user, "This image")
    assert (suggested(user), user.project.class_names) == (CARS, ["车"])


def test_accepting_does_not_duplicate_a_label_or_an_earlier_run(user, panel):
    user.keys("R")
    user.drag((99, 100), (141, 121))
    for tile in ("", "300"):
        type_in(user, panel.options.fields["tile"], tile)
        run(user, "This image")
        user.push_text(user.window.review_bar, "Accept all")
        assert len(user.shapes()) == 3
    assert len(user.project.layers) == 3


def test_a_setting_that_is_no_number_is_named(user, panel):
    type_in(user, panel.options.fields["scale"], "half")
    run(user, "This image")
    assert user.warning == "Scale must be a number, not “half”."
    assert user.project.latest_run is None


def test_a_failed_download_offers_starter(user, panel):
    choose(user, "Mask R-CNN ResNet-50 (COCO)")
    assert (panel.download_button.isVisible(), panel.device.text, user.warning) == (True, "Runs on CPU", "")
    run(user, "This image")
    assert "Could not download" in user.warning
    user.push_text(user.window.banner, "Use starter")
    user.settle()
    assert (user.project.latest_run.name, len(suggested(user)), user.warning) == ("starter", 3, "")


def test_download_shows_the_classes_before_a_run(user, panel):
    choose(user, "SSDlite MobileNet (COCO)")
    assert panel.classes.tree.topLevelItemCount() == 0
    run(user, "Download")
    assert (panel.classes.tree.topLevelItemCount(), panel.download_button.isVisible()) == (2, False)
    assert user.project.latest_run is None


def test_out_of_memory_offers_the_cpu_and_goes_on_in_the_same_layer(user, panel, folder):
    (folder / "b.huge").touch()
    run(user, "All images")
    assert finished(user) == ["a.png"]
    user.push_text(user.window.banner, "Run on the CPU")
    user.settle()
    assert (finished(user), len(user.project.layers)) == (["a.png", "b.png", "c.png"], 2)


def test_when_torch_does_not_import_the_panel_says_why_and_the_editor_works(user, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('c10.dll is missing')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(running, "JOBS", "labelstudio_lite.models.jobs")
    panel = show_panel(user)
    assert "c10.dll is missing" in panel.message.text() and "pip install" in panel.message.text()
    user.keys("R")
    user.drag((10, 10), (60, 60))
    assert len(user.shapes()) == 1


def test_no_worker_starts_unasked_and_none_outlives_the_window(user, folder):
    panel = user.window.panels["Model"]
    assert panel.worker.pid is None
    (folder / "a.hold").touch()
    user.keys("Ctrl+P")
    user.qtbot.waitUntil(lambda: panel.job.text == "a.png")
    process = panel.worker._process.popen
    user.quit()
    assert process.poll() is not None


def test_a_checkpoint_shows_what_was_assumed_and_takes_corrections(user, tmp_path, monkeypatch):
    import torch
    from torchvision.models.detection import ssdlite320_mobilenet_v3_large

    torch.save(ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=3).state_dict(), tmp_path / "m.pth")
    monkeypatch.setattr(running, "JOBS", "labelstudio_lite.models.jobs")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "m.pth"), ""))
    choose(user, "Model file…")
    panel = show_panel(user)
    assert panel.assumed.isVisible()
    assert panel.assumed.text().startswith("Read as ssdlite320_mobilenet_v3_large.")
    assert "Numbers for class names" in panel.assumed.text()
    type_in(user, panel.corrections.fields["class_names"], "car")
    assert "2 classes besides the background, but 1" in panel.message.text()
    type_in(user, panel.corrections.fields["class_names"], "car, 车")
    assert (panel.about.text(), panel.message.text()) == ("Boxes of car, 车.", "")
