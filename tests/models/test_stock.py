import argparse
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import safetensors.torch
import shapely
import torch
from torchvision import models
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from labelstudio_lite import imagery
from labelstudio_lite.errors import InputError
from labelstudio_lite.geometry import masks
from labelstudio_lite.models import catalog, jobs, running
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.models.stock import architectures, checkpoints
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import silent

SMALL = "ssdlite320_mobilenet_v3_large"


def untrained(name, classes=3, **options):
    return models.get_model(name, weights=None, weights_backbone=None, num_classes=classes, **options)


@pytest.fixture
def worker(monkeypatch):
    """Both processes compute on one thread, since the number of threads changes the last digits."""
    threads = torch.get_num_threads()
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(variable, "1")
    torch.set_num_threads(1)
    with Worker() as worker:
        yield worker
    torch.set_num_threads(threads)


@pytest.mark.parametrize("name", ["fasterrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn"])
def test_the_worker_gives_what_torchvision_gives(name, worker, scenes, tmp_path, device):
    [image] = scenes(20).images
    pixels = torch.tensor(imagery.load(image.file)).permute(2, 0, 1) / 255
    torch.manual_seed(0)
    model = untrained(name, min_size=96, max_size=160, box_detections_per_img=1000, box_score_thresh=0)
    with torch.no_grad():
        for norm in (part for part in model.modules() if isinstance(part, torch.nn.BatchNorm2d)):
            norm.momentum = 1  # real statistics, so that folding them is put to the test
        model.backbone(model.transform([pixels], None)[0].tensors[..., :96, :96])
        pool, model.roi_heads.mask_roi_pool = model.roi_heads.mask_roi_pool, None
        least = model.eval()([pixels])[0]["scores"][11:13].mean().item()
        model.roi_heads.mask_roi_pool, model.roi_heads.score_thresh = pool, least
        [direct] = model([pixels])
    state = {f"module.{key}": value for key, value in model.state_dict().items()}
    torch.save({"model": state, "args": argparse.Namespace(lr=0.02)}, file := tmp_path / "model_25.pth")

    choice = ModelChoice(str(file), device, exact=True, input_size=96)
    [found] = running.detect_images(worker, running.Recipe(choice, Settings(least, tile=0)), [image])

    shapes = found.shapes
    assert len(shapes) == 12
    assert shapes.label.tolist() == [f"class {number}" for number in direct["labels"]]
    assert shapes.score == pytest.approx(direct["scores"].numpy(), abs=1e-4)
    stated = np.hstack([shapes.stated[:, :2], shapes.stated[:, :2] + shapes.stated[:, 2:4]])
    assert (stated if "mask" in name else shapes.bounds) == pytest.approx(direct["boxes"].numpy(), abs=1e-2)
    for mask, outline in zip(direct.get("masks", ()), shapes.outline, strict=False):
        exact = masks.trace((mask[0] > 0.5).numpy())
        assert exact.is_empty or shapely.hausdorff_distance(exact, outline) <= 1 + 1e-6
    if "mask" not in name and device == "cpu":
        fast = running.Recipe(ModelChoice(str(file), device, input_size=96), Settings(least, tile=0))
        [quick] = running.detect_images(worker, fast, [image])
        assert quick.shapes.score[:3] == pytest.approx(shapes.score[:3], abs=0.05)


@pytest.mark.filterwarnings("ignore:.*meta.*")
@pytest.mark.parametrize("name", [name for name in catalog.TORCHVISION if "_320_" not in name])
def test_architecture_and_class_count_are_worked_out(name, tmp_path):
    with torch.device("meta"):
        built = architectures.build(tmp_path / "a.pth", untrained(name, classes=7).state_dict(), ModelChoice())
    assert (built.architecture, built.class_count) == (name, 7)


@pytest.mark.filterwarnings("ignore:.*meta.*")
def test_another_resnet_and_other_anchors(tmp_path):
    with torch.device("meta"):
        backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, trainable_layers=5)
        anchors = AnchorGenerator(((8,), (16,), (32,), (64,), (128,)), ((1.0, 2.0),) * 5)
        weights = FasterRCNN(backbone, 2, rpn_anchor_generator=anchors).state_dict()
        with pytest.raises(InputError, match="2 anchors at each place"):
            architectures.build(tmp_path / "a.pth", weights, ModelChoice())
        choice = ModelChoice(anchor_sizes=(8, 16, 32, 64, 128), anchor_ratios=(1, 2))
        assert (
            architectures.build(tmp_path / "a.pth", weights, choice).model.rpn.anchor_generator.sizes == anchors.sizes
        )


@pytest.mark.parametrize("wrap", [lambda w: w, lambda w: {"model_state_dict": w, "classes": ["a"]}, None])
@pytest.mark.parametrize("prefix", ["", "module.", "model._orig_mod."])
def test_checkpoints_are_read_as_scripts_save_them(wrap, prefix, tmp_path):
    weights = {f"{prefix}backbone.body.conv1.weight": torch.ones(1), f"{prefix}rpn.x": torch.ones(1)}
    file = tmp_path / ("a.pth" if wrap else "a.safetensors")
    torch.save(wrap(weights), file) if wrap else safetensors.torch.save_file(weights, file)
    assert list(checkpoints.read(file)[0]) == ["backbone.body.conv1.weight", "rpn.x"]


def test_scores_and_paths_saved_beside_the_weights_are_passed_over(tmp_path):
    extras = {"best": np.float64(0.4), "losses": np.ones(3), "args": argparse.Namespace(data=tmp_path)}
    torch.save({"model": {"backbone.body.conv1.weight": torch.ones(1)}, **extras}, tmp_path / "a.pth")
    assert list(checkpoints.read(tmp_path / "a.pth")[0]) == ["backbone.body.conv1.weight"]


def test_pickled_code_is_never_run(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    torch.save({"model": MakesFolder()}, file := tmp_path / "a.pth")
    with pytest.raises(InputError, match=r"a\.pth: loading it would run Python code"):
        jobs.load(ModelChoice(str(file)))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["a.pth", "a.safetensors", "a.onnx"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04 cut short", b"<html>Not found</html>"])
def test_a_damaged_model_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*damaged"):
        jobs.load(ModelChoice(str(tmp_path / name)))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server in place of torchvision's."""
    (folder := tmp_path / "mirror").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    url = f"http://127.0.0.1:{server.server_port}/weights.pth"
    monkeypatch.setattr(architectures.coco_weights(SMALL).value, "url", url)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_coco_weights_come_through_torchvision_with_progress_or_a_way_out(mirror):
    with pytest.raises(DownloadFailed, match=r"Fetch http.* and save it as .*weights\.pth, or use the starter"):
        jobs.load(ModelChoice(SMALL))
    torch.save(untrained(SMALL, classes=91).state_dict(), mirror / "weights.pth")
    assert list(jobs.preview(ModelChoice(SMALL, "cpu"), silent)) == ["CPU"]  # looking at a model downloads nothing
    told = []
    info = jobs.load(ModelChoice(SMALL), lambda *state: told.append(state)).info
    assert told[-1][0] == told[-1][1] > 0
    assert told[-1][2] == "Downloading 14 MB: SSDlite MobileNet"
    assert list(jobs.preview(ModelChoice(SMALL), silent)) == [info]
    assert len(info.classes) == 80
    assert (info.classes[2].name, info.classes[2].source_id) == ("car", 3)
