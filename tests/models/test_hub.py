import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from labelstudio_lite.errors import InputError
from labelstudio_lite.models import downloads, jobs, tiling
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.errors import DownloadFailed
from labelstudio_lite.progress import silent


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """The folder of a random DETR, and the model and processor that were saved there."""
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, layer_type="basic")
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    config = transformers.DetrConfig(
        backbone_config=backbone, num_queries=12, id2label={0: "car", 1: "N/A", 2: "车"}, init_std=0.3, **sizes
    )
    model = transformers.DetrForObjectDetection(config).eval()
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 96, "longest_edge": 160})
    folder = tmp_path_factory.mktemp("detr")
    for part in (model, processor):
        part.save_pretrained(folder)
    return folder, model, processor


def test_a_folder_gives_what_transformers_gives(tiny, scenes, device):
    folder, model, processor = tiny
    picture = Image.open(scenes(8).images[0].file)
    with torch.no_grad():
        outputs = model(**processor(picture, return_tensors="pt"))
    [wanted] = processor.post_process_object_detection(outputs, 0, [picture.size[::-1]])
    order = [row for row in wanted["scores"].argsort(descending=True) if wanted["labels"][row] != 1]

    detector = jobs.load(ModelChoice(str(folder), device))
    shapes = tiling.detect(detector, np.array(picture), Settings(0))

    assert [(entry.name, entry.source_id) for entry in detector.info.classes] == [("car", 0), ("车", 2)]
    assert len(shapes) == len(order) > 0
    assert shapes.score == pytest.approx(wanted["scores"][order,].numpy(), abs=1e-3)
    assert shapes.bounds == pytest.approx(wanted["boxes"][order,].numpy().clip(0, 80), abs=0.1)
    tiled = tiling.detect(detector, np.tile(picture, (3, 3, 1)), Settings(0))
    assert tiled.bounds.max() > 160


def test_a_timm_backbone_as_detr_resnet_50_has_loads(tiny, tmp_path):
    settings = json.loads((shutil.copytree(tiny[0], tmp_path / "model") / "config.json").read_bytes())
    backbone = transformers.TimmBackboneConfig(backbone="test_resnet", out_indices=[1, 2, 3, 4])
    config = transformers.DetrConfig(**settings | {"backbone_config": backbone})
    transformers.DetrForObjectDetection(config).save_pretrained(tmp_path / "model")
    assert jobs.load(ModelChoice(str(tmp_path / "model"))).info.architecture == "detr"


def test_a_models_own_code_is_never_run(tiny, tmp_path):
    folder = shutil.copytree(tiny[0], tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForObjectDetection": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="transformers cannot load"):
        jobs.load(ModelChoice(str(folder)))
    assert not (tmp_path / "ran").exists()


def test_a_name_is_downloaded_once_with_its_size_and_only_the_safe_weights(tiny, tmp_path, monkeypatch):
    requests, told = [], []

    def download(repository, file, tqdm_class):
        requests.append(file)
        tqdm_class(total=167_000_000).update(1000)
        return shutil.copy(tiny[0] / file, tmp_path)

    def cached(repository, file):
        return str(tmp_path / file) if (tmp_path / file).exists() else None

    files = ["config.json", "own.py", "pytorch_model.bin", "model.safetensors", "preprocessor_config.json"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: requests.append(name) or files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    for _ in range(2):
        assert downloads.model_folder(Path("owner/model"), lambda *state: told.append(state)) == tmp_path
    assert requests == ["owner/model", "model.safetensors", "preprocessor_config.json", "config.json"]
    assert (1000, 167_000_000, "Downloading 167 MB: owner/model") in told


def test_a_failed_download_names_the_model(monkeypatch):
    def unreachable(name):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "list_repo_files", unreachable)
    with pytest.raises(DownloadFailed, match=r"owner/model from Hugging Face \(no route\)"):
        downloads.model_folder(Path("owner/model"), silent)
