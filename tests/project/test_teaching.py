"""Where a project's models are kept, and which image a model is least sure of."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from labelstudio_lite import formats, imagery, paths
from labelstudio_lite.errors import Cancelled
from labelstudio_lite.labels import Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.workflows import teach
from labelstudio_lite.workflows.convert import export
from labelstudio_lite.workflows.prelabel_project import doubt, least_sure_first
from labelstudio_lite.workflows.project import Project, plans
from labelstudio_lite.workflows.project.opening import open_project


def put(project, *names):
    (folder := teach.models_folder(project)).mkdir(exist_ok=True)
    return [shutil.copyfile(paths.resource("starter.safetensors"), folder / f"{name}.safetensors") for name in names]


def cars(*scores):
    return Shapes.boxes([[10, 10, 50, 30]] * len(scores), "car", score=np.array(scores, float))


def finish(project, image):
    change = ShapeChange(LABELS, image, Shapes.empty(), cars(np.nan))
    project.apply(plans.change_shapes(project, "Draw", [change]))
    project.apply(plans.mark(project, image, done=True))


def test_the_last_model_is_the_highest_usable_number_and_no_name_is_used_twice(folder):
    with Project(folder) as project:
        tenth, ninth, renamed, damaged = put(project, "Taught 10.partial", "Taught 9", "mine", "Taught 11")
        damaged.write_bytes(b"cut short")
        teaching = teach.Teaching(project, 1)
        assert teach.models(project) == [tenth, ninth, renamed]
        assert (teaching.start, teaching.file) == (tenth, folder / "models/Taught 12.safetensors")
        assert teach.Teaching(project, 1, afresh=True).start is None


def test_read_only_folders_each_get_their_own_models_in_the_data_folder(folder, tmp_path, monkeypatch):
    other, touch = shutil.copytree(folder, tmp_path / "other"), Path.touch

    def refuse(path, *arguments, **options):
        if path.is_relative_to(tmp_path):
            raise PermissionError
        touch(path, *arguments, **options)

    monkeypatch.setattr(Path, "touch", refuse)
    with Project(folder) as first, Project(other) as second:
        files = {teach.Teaching(project, 1).file for project in (first, second)}
        stored = put(first, "Taught 1")
    assert len(files) == 2 and all(file.is_relative_to(paths.data_dir()) for file in files)
    with open_project(folder) as again:
        assert teach.models(again) == stored and stored[0] in files


def test_models_are_taken_for_neither_pictures_nor_labels_and_are_not_exported(folder, tmp_path):
    with Project(folder) as project:
        finish(project, "a.png")
        put(project, "Taught 1")
        export(project, tmp_path / "out", "yolo")
    assert imagery.list_images(folder) == ["a.png", "b.png", "c.png"] and not formats.find(folder)
    assert list(tmp_path.glob("out/**/a.txt")) and not list(tmp_path.glob("out/**/*.safetensors"))


def test_a_cancel_while_the_pictures_are_checked_ends_it_there(folder):
    texts = []

    def cancel(done, total, text):
        texts.append(text)
        raise Cancelled

    with Project(folder) as project:
        for image in project.images:
            finish(project, image)
        teaching = teach.Teaching(project, 1)
        with pytest.raises(Cancelled):
            teaching.run(cancel)
    assert (texts, teaching.kept) == (["Checking the pictures"] * 2, None)


def test_doubt_is_greatest_at_the_threshold():
    assert doubt(np.array([0, 0.2, 0.4, 0.7, 1, np.nan]), 0.4) == pytest.approx([0, 0.25, 1, 0.25, 0, 0])


def test_close_calls_come_first_then_unseen_images_then_finished_ones(folder):
    for name in "def":
        shutil.copy(folder / "a.png", folder / f"{name}.png")
    found = {
        "a": cars(0.5, 0.5, 0.5),
        "c": Shapes.empty(),
        "d": cars(*[0.99, 0.06] * 20),
        "e": cars(0.45),
        "f": cars(0.5, 0.6),
    }
    with Project(folder) as project:
        run = plans.new_layer(project, "run", "predictions", {"threshold": 0.5})
        for name, shapes in found.items():
            project.apply(plans.run_results(project, run, f"{name}.png", shapes))
        finish(project, "a.png")
        assert [name[0] for name in least_sure_first(project, run)] == list("fedcba")
