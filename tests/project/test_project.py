import subprocess
import sys

import numpy as np
import pytest
import shapely

from labelstudio_lite import Error, Flag, Shapes, load
from labelstudio_lite.editing.desk import Proposal
from labelstudio_lite.labels import Origin
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS, new_ids
from labelstudio_lite.workflows.project import plans, review
from labelstudio_lite.workflows.project.opening import open_project


@pytest.fixture
def project(folder):
    with open_project(folder) as project:
        yield project


@pytest.fixture
def run(project):
    layer = plans.new_layer(project, "model", "predictions")
    found = Shapes.boxes([[0, 0, 10, 10], [50, 0, 60, 10], [90, 0, 99, 10]], "Car", score=[0.9, 0.8, 0.2])
    project.apply(plans.add_class(project, "car"))
    project.apply(plans.run_results(project, layer, "a.png", found), undoable=False)
    return layer.id


def test_every_column_comes_back_from_the_file(folder):
    ring = shapely.box(0, 0, 9, 9).difference(shapely.box(3, 3, 6, 6))
    shapes = Shapes.concat(
        [
            Shapes.boxes([1 / 3, 2, 3, 4], "x'); DROP TABLE shapes; --", stated=[1, 2, 3, 4, 5], flags=Flag.CROWD),
            Shapes.rotated([[0, 1], [5, 0], [6, 3], [1, 4]], "车", score=0.25, origin=Origin.CORRECTED, run=7),
            Shapes.polygons(ring, "no", attributes={"colour": ["red", 1]}),
        ]
    ).replace(id=new_ids(3))
    with open_project(folder) as project:
        project.apply(plans.change_shapes(project, "Draw", [ShapeChange(LABELS, "a.png", Shapes.empty(), shapes)]))
    with open_project(folder / "b.png") as project:
        assert project.shapes("a.png") == shapes


def test_class_changes_reach_every_image_and_undo(project, draw):
    for image, label in (("a.png", "car"), ("a.png", "van"), ("b.png", "van"), ("b.png", "bus")):
        draw(project, image, label=label)
    before = project.dataset()
    project.apply(plans.change_class(project, "car", name="vehicle", color="#112233"))
    with pytest.raises(Error, match="Merge"):
        plans.change_class(project, "van", name="bus")
    project.apply(plans.remove_class(project, "van", into="vehicle"))
    project.apply(plans.reorder_classes(project, ["bus", "vehicle"]))
    assert list(project.dataset().per_class().items()) == [("bus", 1), ("vehicle", 3)]
    for _ in range(3):
        project.undo()
    assert (project.dataset().shapes, project.classes) == (before.shapes, before.classes)


def test_finished_work_is_what_counts_once_the_mark_is_used(project, draw):
    draw(project, "a.png")
    draw(project, "b.png")
    draw(project, "b.png", 500)
    assert [image.name for image in load(project).images] == ["a.png", "b.png"]
    project.apply(plans.mark(project, "c.png", done=True))
    project.apply(plans.mark(project, "b.png", areas=[(0, 0, 100, 100)]))
    finished = load(project)
    assert [(image.name, len(shapes)) for image, shapes in finished] == [("b.png", 1), ("c.png", 0)]
    assert "--unfinished" in finished.notes[0]
    assert len(load(project, unfinished=True).shapes) == 3


def test_accepting_leaves_the_run_whole_and_does_not_duplicate(project, run, draw):
    own = draw(project, left=1)
    project.apply(review.accept(project, run, [("a.png", review.pending(project.shapes("a.png", run), 0.5))]))
    labels = project.shapes("a.png")
    assert labels[0] == own
    assert (labels.bounds[:, 0].tolist(), labels.label.tolist()) == ([1, 50], ["car", "car"])
    assert (labels.origin[1], labels.run[1], np.isnan(labels.score[1])) == (Origin.ACCEPTED, run, True)
    assert len(project.shapes("a.png", run)) == 3
    assert review.pending(project.shapes("a.png", run), 0).score.tolist() == [0.2]
    project.undo()
    assert project.shapes("a.png") == own
    assert len(review.pending(project.shapes("a.png", run), 0)) == 3


def test_changing_a_suggestion_accepts_it_as_corrected(project, run):
    found = project.shapes("a.png", run)
    project.apply(review.complete(project, "a.png", Proposal("Move", run, found[0], found[0].transformed(offset=2))))
    assert project.shapes("a.png").origin.tolist() == [Origin.CORRECTED]
    assert project.shapes("a.png").bounds.tolist() == [[2, 2, 12, 12]]
    assert np.array_equal(project.shapes("a.png", run).corners, found.corners)


def test_a_deleted_layer_comes_back(project, run):
    before = project.dataset(run).shapes
    project.apply(plans.remove_layer(project, run))
    assert list(project.layers) == [LABELS]
    project.undo()
    assert project.dataset(run).shapes == before


@pytest.mark.parametrize("arguments", [["--help"], ["info", ".", "--json"]])
def test_commands_start_without_qt_or_torch(folder, draw, arguments):
    with open_project(folder) as project:
        draw(project)
    code = f"from labelstudio_lite.cli import main; assert not main({arguments}); import sys; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, check=True)
    assert not {b"PySide6", b"torch"} & set(result.stdout.splitlines()[-1].split())
