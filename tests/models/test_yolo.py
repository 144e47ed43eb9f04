import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from labelstudio_lite.geometry import masks, overlap
from labelstudio_lite.labels import Kind
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.prelabel import predict

pytestmark = pytest.mark.usefixtures("warm")
KINDS = {"yolov8n": Kind.BOX, "yolov8n-obb": Kind.ROTATED, "yolov8n-seg": Kind.POLYGON, "yolo26n": Kind.BOX}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    if not (find_spec("ultralytics") and find_spec("onnx")):
        pytest.skip("needs ultralytics and onnx")
    folder = tmp_path_factory.mktemp("yolo")
    Image.fromarray(generate_scene(3, (128, 84), 20).pixels).resize((96, 63)).save(folder / "a.png")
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
        traced = np.array([masks.trace(mask) for mask in wanted["masks"]], dtype=object)
        assert np.median(overlap.iou(shapes.geometry, traced)) > 0.85
    assert bounds == pytest.approx(wanted["bounds"], abs=0.05)


def test_a_large_picture_is_tiled_at_the_models_own_size(exported, scenes):
    found = predict(scenes(30), model=exported / "yolov8n-obb.onnx", min_score=0.25, device="cpu")
    centres = found.shapes.corners.mean(axis=1)
    assert (centres.max(axis=0) > 200).all()
    assert (centres.min(axis=0) < 100).all()
