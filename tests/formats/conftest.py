import os

import numpy as np
import pytest
from PIL import Image

from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass


@pytest.fixture
def tree(tmp_path):
    """Writes files into a new folder: text, bytes, or for a (width, height) a picture."""

    def write(files, name="source"):
        for relative, content in files.items():
            path = tmp_path / name / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                noise = np.random.default_rng(len(relative)).integers(0, 255, (content[1], content[0], 3), np.uint8)
                Image.fromarray(noise).save(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def labelled(tree):
    """A dataset with pictures, from each image's name and shapes."""

    def build(shapes, size=(100, 100), classes=(), **details):
        folder = tree(dict.fromkeys(shapes, size), "pictures")
        pairs = [(ImageRecord(name, size, folder / name, **details), table) for name, table in shapes.items()]
        return Dataset.from_images(pairs, map(LabelClass, classes))

    return build


@pytest.fixture
def ultralytics_labels(monkeypatch, tmp_path_factory):
    """What Ultralytics' own loader keeps of an export: its class names, and the labels of train and val."""
    if "YOLO_CONFIG_DIR" not in os.environ:
        monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path_factory.mktemp("ultralytics")))
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")
    # On import it replaces Pillow's `open` and OpenCV's `imread`, for every test that follows.
    for name in ("PIL.Image.open", "cv2.imread", "cv2.imwrite", "cv2.imshow", "torch.save"):
        module, _, attribute = name.rpartition(".")
        monkeypatch.setattr(name, getattr(pytest.importorskip(module), attribute))
    pytest.importorskip("ultralytics").settings.update(sync=False)
    from ultralytics.data import utils
    from ultralytics.data.dataset import YOLODataset

    monkeypatch.setattr(utils, "check_font", lambda *_: None)  # it would be downloaded

    def load(folder, task):
        data = utils.check_det_dataset(str(folder / "data.yaml"), autodownload=False)
        sets = (YOLODataset(path, data=data, task=task, augment=False) for path in {data["train"], data["val"]})
        return data["names"], [label for loaded in sets for label in loaded.labels]

    return load
