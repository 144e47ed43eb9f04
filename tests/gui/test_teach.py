"""The Teach panel. The real `train` gets its steps and checkpoints from a stand-in worker."""

import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog

from labelstudio_lite.gui.teach.curves import Curve
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import Edit, ImageChange, ShapeChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.models.errors import WorkerDied
from labelstudio_lite.models.taught.reports import Score, Snapshot, Step
from labelstudio_lite.workflows.checkpoints import claimed
from labelstudio_lite.workflows.project import plans

CAR = Shapes.boxes([[100, 100, 140, 120]], "car")


@pytest.fixture
def folder(folder):
    """Four pictures that differ: a and b hold one red car, c holds two, and d three."""
    for shade, (name, cars) in enumerate({"a": 1, "b": 1, "c": 2, "d": 3}.items(), 70):
        pixels = np.full((600, 800, 3), shade, np.uint8)
        for left in range(100, 100 + 60 * cars, 60):
            pixels[100:120, left : left + 40, 0] = 255
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return folder


@pytest.fixture
def pupil(monkeypatch, fake_detector):
    """It makes a checkpoint once `ready`, goes on while `held`, and then ends or raises `fault`."""
    state = SimpleNamespace(ready=True, held=False, fault=None, jobs=[])

    class StandIn:
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def run(self, target, progress, **job):
            if "lesson" not in job:
                yield from (((800, 600), CAR.replace(score=0.9)) for _ in job["images"])
                return
            state.jobs.append(job)
            while not state.ready:
                progress(0, 0, "Starting the model process")
                time.sleep(0.01)
            yield Step(1, 1, 3.0)
            found = tuple(CAR.replace(score=0.9) for _ in job["watched"])
            yield Snapshot(5, job["lesson"].spec, {"weight": np.zeros(1)}, found)
            yield Step(2, 6, 1.0)
            while state.held:
                progress(20, job["seconds"], "Training")
                time.sleep(0.01)
            if state.fault:
                raise state.fault

    monkeypatch.setattr("labelstudio_lite.workflows.train.Worker", StandIn)
    return state


@pytest.fixture
def panel(user, pupil):
    finish(user, "a.png")
    return show(user)


def show(user):
    user.session.panel_requested.emit("Teach")
    user.settle()
    return user.window.panels["Teach"]


def finish(user, image, shapes=CAR):
    change = ShapeChange(LABELS, image, Shapes.empty(), shapes.replace(id=np.arange(len(shapes))))
    user.session.apply(plans.change_shapes(user.project, "Draw", [change]))
    user.session.apply(plans.mark(user.project, image, done=True))


def teach(user):
    user.push(user.window.panels["Teach"].button)
    user.settle()


def teach_and_hold(user, pupil):
    pupil.held, panel = True, user.window.panels["Teach"]
    user.push(panel.button)
    user.qtbot.waitUntil(lambda: panel.doing.text == "1:40 left" and len(panel.loss.points) == 2)


def stored(folder):
    return sorted(file.name.removesuffix(".safetensors") for file in folder.glob("models/*"))


def chooser(user):
    return user.window.panels["Model"].chooser


def test_with_nothing_done_it_names_the_keys_and_offers_to_mark_the_image(user, pupil, folder):
    user.window.commands.rebind("finish", "J")
    user.keys("Ctrl+T")
    panel = user.window.panels["Teach"]
    assert panel.isVisible() and not user.session.jobs.running and not panel.button.isEnabled()
    assert "press Done (J)" in panel.first_steps.text.text() and "(Shift+F)" in panel.first_steps.text.text()
    assert not panel.first_steps.mark.isEnabled()
    user.keys("R")
    user.drag((100, 100), (140, 120))
    user.qtbot.waitUntil(panel.first_steps.mark.isEnabled)
    user.push(panel.first_steps.mark)
    user.session.apply(plans.mark(user.project, "b.png", areas=[(0, 0, 50, 50), (60, 0, 90, 50)]))
    user.qtbot.waitUntil(panel.button.isEnabled)
    assert panel.material.text() == "Learns from 1 finished image and 2 areas."
    assert not panel.first_steps.isVisible() and stored(folder) == []


def test_teaching_leads_to_pre_labelling_and_to_the_least_sure_image(user, panel, folder):
    teach(user)
    assert (stored(folder), chooser(user).currentText()) == (["Taught 1"], "Taught 1")
    user.push_text(panel, "Pre-label 3 remaining images")
    user.settle()
    run = user.project.latest_run
    assert (run.name, sorted(user.project.statuses(run.id))) == ("Taught 1", ["b.png", "c.png", "d.png"])
    user.qtbot.waitUntil(panel.next_steps.prelabel.isHidden)
    user.push_text(panel, "Review the least sure first")
    user.settle()
    assert (user.session.listed_images, user.session.image) == (["d.png", "c.png", "b.png", "a.png"], "d.png")


def test_the_order_holds_during_a_review_until_it_is_asked_for_again(user, panel):
    user.keys("Ctrl+Shift+P")
    user.settle()
    order = user.window.panels["Images"].order
    order.choice.activated.emit(1)
    user.settle()
    user.keys("Ctrl+Return", "F", "D")
    user.qtbot.wait(150)
    assert (user.session.listed_images, user.session.image) == (["d.png", "c.png", "b.png", "a.png"], "b.png")
    user.push(order.again)
    user.settle()
    assert (user.session.listed_images, user.session.image) == (["c.png", "b.png", "a.png", "d.png"], "c.png")
    order.choice.activated.emit(0)
    assert (user.session.listed_images, user.session.image) == (["a.png", "b.png", "c.png", "d.png"], "c.png")


def test_labelling_and_pre_labelling_go_on_and_one_image_has_no_score(user, panel, pupil):
    teach_and_hold(user, pupil)
    assert panel.no_score.isVisible() and not panel.score.isVisible()
    user.keys("D", "R")
    user.drag((10, 10), (60, 60))
    user.keys("Ctrl+P")
    user.qtbot.waitUntil(lambda: len(user.session.review.pending) == 1, timeout=30_000)
    assert panel.job.running and len(user.shapes()) == 1
    pupil.held = False
    user.settle()
    assert "There is no score" in panel.message.text()


def test_with_two_images_the_score_is_plotted(user, panel, pupil):
    finish(user, "b.png")
    teach_and_hold(user, pupil)
    assert (panel.score.isVisible(), panel.no_score.isVisible(), panel.score.kept) == (True, False, (5, 1))


def test_the_plots_smooth_the_loss_and_mark_the_last_kept_checkpoint(qtbot):
    qtbot.addWidget(curve := Curve("", ""))
    curve.show_losses([Step(n, n / 100, 1 + 2 * (n % 2)) for n in range(4000)], 60)
    assert len(curve.points) <= 150 and [value for _, value in curve.points[1:]] == pytest.approx([2] * 149, abs=0.05)
    curve.show_scores([Score(5, 0.2, True), Score(10, 0.8, True), Score(15, 0.4, False)], 60)
    assert (curve.kept, curve.figure) == ((10, 0.8), "0.80 kept")


@pytest.mark.parametrize("way", ["stop", "cancel", "quit", "switch"])
def test_every_way_of_stopping_keeps_the_model(start, user, panel, pupil, folder, tmp_path, way):
    teach_and_hold(user, pupil)
    if way == "quit":
        user.quit()
        user = start().open(folder)
    elif way == "switch":
        other = shutil.copytree(folder, tmp_path / "other", ignore=shutil.ignore_patterns("models", "project*"))
        user.window.files.open(other)
        user.settle()
        assert (chooser(user).name, chooser(user).findText("Taught 1"), panel.message.text()) == ("starter", -1, "")
        user.open(folder)
    else:
        user.push(panel.stop_button if way == "stop" else user.window.status.cancel)
        user.settle()
        assert panel.message.text().startswith("Stopped. Learnt from 1 image.")
    assert (stored(folder), chooser(user).currentText(), user.warning) == (["Taught 1"], "Taught 1", "")


def test_stopping_before_the_first_checkpoint_changes_nothing(user, panel, pupil, folder):
    pupil.ready = False
    user.push(panel.button)
    user.qtbot.waitUntil(lambda: bool(pupil.jobs))
    user.push(panel.stop_button)
    user.settle()
    assert panel.message.text() == "Stopped before there was a model to keep."
    assert (stored(folder), chooser(user).name, panel.button.isEnabled()) == ([], "starter", True)


def test_after_a_crash_the_checkpoint_is_a_model_and_teaching_continues_from_it(start, user, panel, pupil, folder):
    pupil.fault = WorkerDied("the model process ended unexpectedly (exit code -9)")
    teach(user)
    assert "exit code -9" in user.warning and "“Taught 1 (interrupted)”" in user.warning
    user.quit()
    user, pupil.fault = start().open(folder), None
    assert chooser(user).currentText() == "Taught 1 (interrupted)"
    show(user)
    teach(user)
    assert pupil.jobs[-1]["start"] == folder / "models/Taught 1.partial.safetensors"
    assert stored(folder) == ["Taught 1.partial", "Taught 2"]


def test_teaching_again_continues_unless_afresh_and_loses_no_model(user, panel, pupil, folder):
    assert not panel.afresh.isVisible()
    teach(user)
    assert panel.material.text().endswith("Continues from “Taught 1”.")
    teach(user)
    panel.afresh.click()
    teach(user)
    assert [job["start"] and job["start"].stem for job in pupil.jobs] == [None, "Taught 1", None]
    assert (stored(folder), panel.afresh.isChecked()) == (["Taught 1", "Taught 2", "Taught 3"], False)


def test_a_model_that_has_seen_the_validation_pictures_is_not_continued(user, panel, pupil, folder):
    teach(user)
    finish(user, "b.png")
    record = user.project.stored_record("a.png")
    user.session.apply(Edit("Split", (ImageChange(record, replace(record, split="val")),)))
    teach(user)
    assert "now for validation" in user.warning
    user.push_text(user.window.banner, "Start afresh")
    user.settle()
    assert (pupil.jobs[-1]["start"], stored(folder)) == (None, ["Taught 1", "Taught 2"])


def test_the_budget_and_the_choice_of_model_are_remembered_and_the_folder_can_move(start, user, panel, pupil, folder):
    panel.budget.choose("5")
    panel.budget.activated.emit(panel.budget.currentIndex())
    teach(user)
    chooser(user).use("starter")
    user.quit()
    user = start().open(folder)
    assert (pupil.jobs[0]["seconds"], show(user).budget.currentText()) == (300, "5 minutes")
    assert chooser(user).name == "starter"
    user.quit()
    moved = folder.rename(folder.with_name("moved"))
    assert chooser(start().open(moved)).name == str(moved / "models/Taught 1.safetensors")


def test_models_follow_a_project_that_is_stored_elsewhere_and_can_be_shown(user, panel, pupil, tmp_path, monkeypatch):
    teach(user)
    teach_and_hold(user, pupil)
    shown = []
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "safe.lslite"), ""))
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: shown.append(Path(url.toLocalFile())))
    user.window.commands.run("move")
    pupil.held = False
    user.settle()
    user.push(panel.next_steps.folder)
    assert shown == [tmp_path / "safe models"]
    assert chooser(user).name == str(tmp_path / "safe models/Taught 2.safetensors")
    assert (tmp_path / "safe models/Taught 1.safetensors").exists()


def test_a_name_that_another_window_is_teaching_under_is_passed_over(user, panel, folder):
    with claimed(folder / "models/Taught 1.safetensors"):
        teach(user)
    assert (stored(folder), chooser(user).currentText(), user.warning) == (["Taught 2"], "Taught 2", "")


def test_a_models_folder_that_cannot_be_made_is_named(user, panel, folder):
    (folder / "models").touch()
    teach(user)
    assert "models" in user.warning and "beside the project file" in user.warning
    (folder / "models").unlink()
    teach(user)
    assert (stored(folder), user.warning) == (["Taught 1"], "")


def test_the_panel_does_not_import_torch():
    code = "import sys, labelstudio_lite.gui.teach.panel; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
