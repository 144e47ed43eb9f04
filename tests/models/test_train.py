"""Training for a second or two, mostly from `starter`, which needs no download."""

import json
import pkgutil
import shutil
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import shapely
import torch
import torchvision

from labelstudio_lite import cli, paths
from labelstudio_lite.errors import Cancelled, Error, InputError
from labelstudio_lite.labels import Dataset, Kind, LabelClass, Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.models import downloads, tiling
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.models.taught import spec, training, weights
from labelstudio_lite.models.taught.crops import Crops
from labelstudio_lite.models.taught.detector import TaughtDetector
from labelstudio_lite.models.taught.lesson import plan
from labelstudio_lite.models.taught.pupil import Pupil
from labelstudio_lite.models.taught.reports import Score, Snapshot, Step
from labelstudio_lite.workflows.checkpoints import Checkpoints, claimed
from labelstudio_lite.workflows.prelabel import predict
from labelstudio_lite.workflows.project import plans
from labelstudio_lite.workflows.project.opening import open_project
from labelstudio_lite.workflows.train import partial_file, train

STARTER = paths.resource("starter.safetensors")
BRIEFLY = 0.005


@pytest.fixture(autouse=True)
def lessons(monkeypatch):
    """Training runs offline and in this process, with a checkpoint at every step. Gives what each run was set."""

    class InProcess:
        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

        def run(self, target, progress, **job):
            jobs.extend([job["lesson"]] if "lesson" in job else [])
            return pkgutil.resolve_name(target)(**job, progress=progress)

    def offline(*_):
        raise DownloadFailed

    jobs = []
    monkeypatch.setattr(downloads, "from_hub", offline)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    for module in ("train", "prelabel"):
        monkeypatch.setattr(f"labelstudio_lite.workflows.{module}.Worker", InProcess)
    return jobs


def relabelled(dataset, *names):
    label = np.resize(np.array(names, dtype=object), len(dataset.shapes))
    return dataset.replace(shapes=dataset.shapes.replace(label=label), classes=tuple(map(LabelClass, names)))


def names(lesson):
    return [example.image.name for example in lesson.examples]


def test_offline_it_starts_from_starter_and_keeps_validation_apart(scenes, tmp_path, lessons, device):
    labelled = relabelled(scenes(30, 30), "car")
    val = labelled.keep_images([False, True])
    copy = replace(val.images[0], name="copy.png", file=shutil.copy(val.images[0].file, tmp_path / "copy.png"))
    result = train(
        labelled, tmp_path / "m.safetensors", minutes=BRIEFLY, val=val.replace(images=(copy,)), device=device
    )
    assert names(lessons[0]) == ["3.png"]
    assert "began from the starter" in result.notes[-1]
    assert result.ap50 > 0.5 and result.scores and "on 1 other image" in result.verdict
    assert [file.name for file in tmp_path.glob("*.safetensors*")] == ["m.safetensors"]


def test_teaching_again_continues_with_new_classes_and_never_scores_on_what_it_learnt(scenes, tmp_path, lessons):
    flight, file = scenes(30, 30, 30, 30), tmp_path / "m.safetensors"
    first = train(relabelled(flight.keep_images([1, 0, 0, 0]), "车"), file, minutes=BRIEFLY)
    assert first.ap50 is None and "There is no score" in first.verdict
    before = safetensors.numpy.load_file(file)["classifier.weight"]
    second = train(relabelled(flight, "van", "车"), file, minutes=1e-6)
    assert second.notes == ("Continued from m.safetensors.",) and second.classes == ("van", "车")
    assert np.allclose(safetensors.numpy.load_file(file)["classifier.weight"][[0, 2]], before, atol=1e-3)
    assert second.scored_pictures == 1 and len(names(lessons[1])) == 3 and "3.png" in names(lessons[1])
    seen = flight.keep_images([1, 0, 0, 0])
    with pytest.raises(InputError, match="pictures that are now for validation"):
        train(flight, tmp_path / "n.safetensors", val=seen, start=file)
    assert any("Began afresh" in note for note in train(flight, file, minutes=1e-6, val=seen).notes)


def test_stop_keeps_a_model_and_a_crash_keeps_the_checkpoint(scenes, tmp_path):
    labelled, file, reports = relabelled(scenes(30, 30), "car"), tmp_path / "m.safetensors", []
    with pytest.raises(Cancelled, match="before there was a model"):
        train(labelled, file, minutes=0.5, stop=lambda: True)

    def crash(report):
        if isinstance(report, Score):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(labelled, file, minutes=0.5, on_report=crash)
    assert not file.exists() and len(predict(labelled, model=partial_file(file), min_score=0.5).shapes)
    result = train(labelled, file, minutes=0.5, on_report=reports.append, stop=lambda: Score in map(type, reports))
    assert "Continued from m.partial.safetensors." in result.notes and not partial_file(file).exists()
    assert [type(report) for report in reports] == [Step, Score] and result.ap50 == reports[1].ap50


def test_a_clearly_worse_checkpoint_does_not_replace_the_best(scenes, tmp_path):
    truth = scenes(30)
    described, file = plan([truth]).spec, tmp_path / "m.safetensors"
    checkpoints, right = Checkpoints(file, truth, described), truth.shapes.replace(score=0.9)

    def offer(number, found):
        score = checkpoints.offer(Snapshot(number, described, {"number": np.array([number])}, (found,)))
        return score.kept, safetensors.numpy.load_file(file)["number"][0]

    assert [offer(1, right[::2]), offer(2, right), offer(3, right[::2]), offer(4, Shapes.empty()), offer(5, right)] == [
        (True, 1),
        (True, 2),
        (False, 2),
        (False, 2),
        (True, 5),
    ]


def test_a_project_with_nothing_done_says_what_to_do(scenes, tmp_path, capsys):
    labelled = scenes(30)
    with open_project(folder := labelled.images[0].file.parent) as project:
        project.apply(
            plans.change_shapes(project, "Draw", [ShapeChange(LABELS, "3.png", Shapes.empty(), labelled.shapes)])
        )
    assert cli.main(["train", str(folder), str(tmp_path / "m.safetensors")]) == 1
    assert "Nothing is marked done" in capsys.readouterr().err


def test_training_never_replaces_another_file(scenes, tmp_path):
    (labels := tmp_path / "labels.json").write_text("{}")
    safetensors.numpy.save_file({"a": np.ones(1)}, other := tmp_path / "other.safetensors")
    for file in (labels, other):
        with pytest.raises(InputError, match=file.name):
            train(scenes(30), file)
    with pytest.raises(Error, match="that this program has trained"):
        train(scenes(30), tmp_path / "m.safetensors", start=other)


def test_a_model_that_is_being_written_or_cannot_be_is_refused_at_once(scenes, tmp_path, lessons):
    (tmp_path / "file").touch()
    with claimed(file := tmp_path / "m.safetensors"), pytest.raises(InputError, match="another training"):
        train(scenes(30), file)
    with pytest.raises(InputError, match="its folder cannot be made"):
        train(scenes(30), tmp_path / "file" / "m.safetensors")
    (folder := tmp_path / "d.safetensors").mkdir()
    with pytest.raises(InputError, match="this is a folder"):
        train(scenes(30), folder)
    assert not lessons and not list(tmp_path.glob(".*.lock"))


def test_a_model_whose_learning_is_not_carried_on_is_kept(scenes, tmp_path):
    """First it cannot be continued, and then it loses its class."""
    labelled, file = scenes(30), tmp_path / "m.safetensors"
    unrecorded = msgspec.structs.replace(spec.read_spec(STARTER), version=2, learnt=None)
    spec.write_model(file, unrecorded, safetensors.numpy.load_file(STARTER))
    for number, name in enumerate(("car", "van"), 1):
        before, notes = file.read_bytes(), train(relabelled(labelled, name), file, minutes=1e-6).notes
        assert (tmp_path / f"m.old{number}.safetensors").read_bytes() == before and f"m.old{number}" in notes[-1]
    assert "No longer labelled, and so dropped: car." in notes


def test_a_model_with_an_unrecorded_past_is_continued_and_records_its_own_pictures(scenes, tmp_path):
    labelled, file, old = relabelled(scenes(30, 30), "car"), tmp_path / "m.safetensors", tmp_path / "old.safetensors"
    unrecorded = msgspec.structs.replace(spec.read_spec(STARTER), version=2, learnt=None)
    spec.write_model(old, unrecorded, safetensors.numpy.load_file(STARTER))
    train(labelled.keep_images([True, False]), file, minutes=1e-6, start=old)
    with pytest.raises(InputError, match="now for validation"):
        train(labelled, tmp_path / "n.safetensors", start=file, val=labelled.keep_images([True, False]))
    [note] = train(labelled, file, minutes=1e-6).notes
    assert note.startswith("Continued from m.safetensors. It does not record all")


def test_an_untaught_class_counts_and_validation_with_no_taught_one_is_refused_at_once(scenes, tmp_path, lessons):
    flight, file = relabelled(scenes(30, 30), "car"), tmp_path / "m.safetensors"
    taught, val = flight.keep_images([True, False]), flight.keep_images([False, True])
    unfinished = val.replace(images=(replace(val.images[0], done_areas=((0, 0, 1, 1),)),))
    for useless in (relabelled(val, "auto"), val.keep_shapes(val.image_index < 0), unfinished):
        with pytest.raises(Error, match=r"no object of the classes that are taught \(car\)"):
            train(taught, file, val=useless)
    assert not lessons
    tree = Shapes.concat([val.shapes, Shapes.boxes([[0, 0, 9, 9]], "tree")])
    result = train(taught, file, minutes=1e-6, val=Dataset.from_images([(val.images[0], tree)]))
    assert 0.25 < result.ap50 <= 0.5 and "Only in the validation pictures, so scoring 0: tree." in result.notes
    split = relabelled(val, "auto").replace(images=(replace(val.images[0], split="val"),))
    result = train([taught, split], file, minutes=1e-6)
    assert result.ap50 is None and any("val split is not used" in note for note in result.notes)


def test_a_picture_of_another_size_and_an_object_outside_are_left_out(scenes, tmp_path, lessons):
    (first, cars), (second, others) = scenes(30, 30)
    stray = Shapes.concat([cars, Shapes.boxes([[9000, 9000, 9040, 9020]], "stray")])
    labelled = Dataset.from_images([(first, stray), (replace(second, size=(5000, 5000)), others)])
    result = train(labelled, tmp_path / "m.safetensors", minutes=1e-6)
    assert names(lessons[0]) == [first.name] and "stray" not in result.classes and result.ap50 is None
    assert "made for 5000×5000" in result.notes[0] and "1 object lying wholly outside" in result.notes[1]


def test_outlines_are_learnt_beside_boxes(scenes, device):
    """The cars are labelled as triangles, which no box resembles."""
    labelled = scenes(40, cars_across=6)
    [(image, shapes)] = labelled
    triangles = Shapes.polygons(shapely.polygons(shapes.corners[:, :3]), "car")
    lesson = plan([Dataset.from_images([(image, Shapes.concat([triangles, Shapes.boxes([[0, 0, 50, 40]], "sign")]))])])
    torch.manual_seed(0)
    pupil, batch = Pupil(lesson.spec, STARTER, torch.device(device), torch.float32), Crops(lesson, 0).batch()
    batch = batch.converted(lambda array: array[batch.masks.any(axis=(1, 2, 3))][:1])
    for step in range(60):
        pupil.learn(batch, step / 60)
    detector = TaughtDetector(weights.restored(lesson.spec, weights.stored(pupil.model)), lesson.spec, ModelChoice())
    found = tiling.detect(detector, batch.pixels[0], Settings(scale=1, min_score=0.3))
    cars = found[found.label == "car"]
    assert len(cars) and set(cars.kind) == {Kind.POLYGON} and set(found[found.label == "sign"].kind) <= {Kind.BOX}
    assert 0.3 < np.median(cars.area / cars.as_kind(Kind.ROTATED).area) < 0.8


def test_the_full_size_model_trains_and_detects(scenes, tmp_path, monkeypatch, device):
    safetensors.torch.save_file(torchvision.models.resnet50().state_dict(), imagenet := tmp_path / "r50.safetensors")
    monkeypatch.setattr(downloads, "from_hub", lambda *_: imagenet)
    monkeypatch.setitem(training.DESIGNS, spec.FULL, replace(training.DESIGNS[spec.FULL], batch=2, crop=64))
    result = train(labelled := scenes(30), tmp_path / "m.safetensors", minutes=1e-6, size="full", device=device)
    found = predict(labelled, model=result.model_file, min_score=0, scale=0.3, device=device)
    assert "Faster R-CNN ResNet-50-FPN" in found.notes[0]
    before, after = (safetensors.torch.load_file(file) for file in (imagenet, result.model_file))
    moved = (after["backbone.layer4.2.conv2.weight"] - before["layer4.2.conv2.weight"].half()).abs().max()
    assert 0 < moved < 0.01


def test_a_model_of_format_version_1_finds_the_same(scenes, tmp_path):
    """`starter` has the weights of a version 1 model, if it is cut down to one square anchor."""
    current = spec.read_spec(STARTER)
    one = msgspec.structs.replace(current, version=2, anchors=((23.8, 23.8),))
    stored = weights.stored(weights.started_from(STARTER, one))
    layout = json.loads((Path(__file__).parent / "model_version_1.json").read_bytes())
    assert {name: list(array.shape) for name, array in stored.items()} == layout["weights"]
    old = layout["spec"] | {"sizes": current.sizes, "scales": current.scales}
    safetensors.numpy.save_file(stored, tmp_path / "1.safetensors", {spec.METADATA_KEY: json.dumps(old)})
    spec.write_model(tmp_path / "2.safetensors", one, stored)
    first, second = (predict(scenes(30), model=tmp_path / f"{version}.safetensors").shapes for version in (1, 2))
    assert first == second and (first.score > 0.5).sum() > 5
    assert train(scenes(30), tmp_path / "3.safetensors", minutes=1e-6, start=tmp_path / "1.safetensors").steps == 1
