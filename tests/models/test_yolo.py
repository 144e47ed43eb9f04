import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from labelstudio_lite import imagery
from labelstudio_lite.geometry import masks
from labelstudio_lite.labels import Kind
from labelstudio_lite.models import jobs, outlines, tiling
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.prelabel import predict

pytestmark = pytest.mark.usefixtures("warm")
KINDS = {"yolov8n": Kind.BOX, "yolov8n-obb": Kind.ROTATED, "yolov8n-seg": Kind.POLYGON, "yolo26n": Kind.BOX}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yolo")
    # Its padding is whole cells of the masks, since Ultralytics rounds to those.
    Image.fromarray(generate_scene(3, (128, 80), 20).pixels).resize((96, 60)).save(folder / "a.png")
    quiet = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "ORT_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, Path(__file__).with_name("yolo_oracle.py"), "a.png", *KINDS]
    subprocess.run(command, cwd=folder, env=os.environ | quiet | {"YOLO_CONFIG_DIR": str(folder)}, check=True)
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_the_same_detections_as_ultralytics(name, exported):
    wanted = np.load(exported / f"{name}.npz")
    shapes = predict(exported / "a.png", model=exported / f"{name}.onnx", min_score=0.25, device="cpu").shapes
    assert len(shapes) == len(wanted["scores"]) > 5
    assert set(shapes.kind) == {KINDS[name]}
    assert shapes.label.tolist() == [f"车 {number:.0f}" for number in wanted["classes"]]
    assert shapes.score == pytest.approx(wanted["scores"], abs=1e-4)
    bounds = shapes.bounds
    if "masks" in wanted:
        bounds = np.hstack([shapes.stated[:, :2], shapes.stated[:, :2] + shapes.stated[:, 2:4]])
    assert bounds == pytest.approx(wanted["bounds"], abs=0.05)


def test_the_same_masks_as_ultralytics(exported, monkeypatch):
    monkeypatch.setattr(outlines, "TOLERANCE", 0)
    detector = jobs.load(ModelChoice(str(exported / "yolov8n-seg.onnx"), "cpu"))
    shapes = tiling.detect(detector, imagery.load(exported / "a.png"), Settings(0.25))
    wanted = [masks.trace(mask) for mask in np.load(exported / "yolov8n-seg.npz")["masks"]]
    inner = shapely.box(0, 2, 96, 58)  # next to the padding, it repeats the last cell where we interpolate
    assert shapely.area(shapely.intersection(shapely.symmetric_difference(shapes.geometry, wanted), inner)).max() <= 2


def test_a_large_picture_is_tiled_at_the_models_own_size(exported, scenes):
    found = predict(scenes(30), model=exported / "yolov8n-obb.onnx", min_score=0.25, device="cpu")
    centres = found.shapes.corners.mean(axis=1)
    assert (centres.max(axis=0) > 200).all()
    assert (centres.min(axis=0) < 100).all()
