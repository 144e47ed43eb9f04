"""`tighten` and what it stands on, in a real worker with the stand-in network of `fake_sam.py`."""

import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from labelstudio_lite import Cancelled, Dataset, Error, Flag, ImageRecord, Kind, Shapes, cli, export, load, tighten
from labelstudio_lite.geometry import boxes, overlap
from labelstudio_lite.models.sam import client
from labelstudio_lite.models.sam.prompts import Prompt

CARS = boxes.corners_from_xywha(np.array([[500, 300, 120, 50, -50], [200, 200, 120, 50, 30.0]]))
GROUND = [600, 450, 700, 550]


@pytest.fixture
def upright(folder, monkeypatch):
    """Three pictures, each with two cars and a box round bare ground."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    monkeypatch.setattr(client, "JOBS", "fake_sam")
    pixels = cv2.fillPoly(np.full((600, 800, 3), 70, np.uint8), CARS.astype(np.int32), (255, 255, 255))
    shapes = Shapes.boxes([*boxes.xyxy_from_corners(CARS), GROUND], ["car", "车", "car"])
    for file in folder.iterdir():
        Image.fromarray(pixels).save(file)
    return Dataset.from_images(
        [(ImageRecord(file.name, (800, 600), file), shapes) for file in sorted(folder.iterdir())]
    )


def test_a_yolo_dataset_becomes_a_rotated_one(upright, tmp_path, capsys):
    export(upright, tmp_path / "in", "yolo")
    assert cli.main(["tighten", str(tmp_path / "in"), str(tmp_path / "out"), "--format", "yolo-obb"]) == 0
    assert "Tightened 6 of 9 boxes. Left 3 unchanged." in capsys.readouterr().out
    written = list(load(tmp_path / "out"))
    assert len(written) == 3
    for _, shapes in written:
        assert shapes.label.tolist() == ["car", "车", "car"]
        assert overlap.iou(shapes.corners[:2], CARS).min() > 0.9
        assert shapes.bounds[2] == pytest.approx(GROUND, abs=0.01)


def test_ignore_regions_stay_and_other_flags_are_kept(upright):
    flagged = upright.replace(shapes=upright.shapes.replace(flags=[Flag.IGNORE, Flag.DIFFICULT, 0] * 3))
    shapes = tighten(flagged, shape="polygon").shapes
    assert shapes.kind.tolist() == [Kind.BOX, Kind.POLYGON, Kind.BOX] * 3
    assert shapes.flags.tolist() == flagged.shapes.flags.tolist()


def test_a_damaged_or_resized_picture_is_named_and_keeps_its_boxes(upright, folder):
    (folder / "a.png").write_bytes(b"cut short")
    Image.new("RGB", (400, 300)).save(folder / "b.png")
    skipped = []
    result = tighten(upright, on_skip=skipped.append)
    assert "a.png: " in skipped[0] and "b.png: it is 400×300" in skipped[1]
    assert (result.shapes.kind == Kind.ROTATED).tolist() == [False] * 6 + [True, True, False]


def test_it_resumes_where_it_stopped(upright):
    def stop_at_the_last(done, total, text):
        if text == "c.png":
            raise Cancelled

    with pytest.raises(Cancelled):
        tighten(upright, progress=stop_at_the_last)
    seen = set()
    resumed = tighten(upright, progress=lambda *state: seen.add(state[2]))
    assert seen & {"a.png", "b.png", "c.png"} == {"c.png"}
    assert resumed.shapes == tighten(upright).shapes


def test_it_resumes_within_a_picture(upright, monkeypatch):
    one = upright.keep_images([True, False, False])
    wanted, asked, real = tighten(one).shapes, [], client.Segmenter.tighten

    def stopping_once(self, image, shapes, *arguments, **options):
        asked.append(len(shapes))
        if len(asked) == 2:
            raise Cancelled
        return real(self, image, shapes, *arguments, **options)

    monkeypatch.setattr("labelstudio_lite.workflows.tighten.BATCH", 2)
    monkeypatch.setattr(client.Segmenter, "tighten", stopping_once)
    with pytest.raises(Cancelled):
        tighten(one)
    assert tighten(one).shapes == wanted and asked == [2, 1, 1]


def test_what_cannot_work_is_refused_before_a_model_is_loaded(upright, tmp_path):
    with pytest.raises(Error, match="yolo cannot hold a rotated box"):
        tighten(upright, tmp_path / "out", format="yolo", model="owner/unreachable")
    turned = Dataset.from_images([(upright.images[0], Shapes.rotated(CARS, "car"))])
    with pytest.raises(Error, match="no upright boxes"):
        tighten(turned, model="owner/unreachable")


def test_an_object_larger_than_the_view_comes_out_whole(upright, tmp_path):
    pixels = np.zeros((1500, 2000, 3), np.uint8)
    pixels[600:800, 300:1500] = 255
    Image.fromarray(pixels).save(file := tmp_path / "roof.png")
    with client.Segmenter() as segmenter:
        [outline] = segmenter.outline(
            ImageRecord(file.name, file=file), [Prompt(((700, 700, True),))], (600, 600, 800, 800)
        )
    assert outline.bounds == pytest.approx((300, 600, 1500, 800), abs=4)
