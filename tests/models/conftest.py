import os
from pathlib import Path

import pytest
from PIL import Image

from labelstudio_lite.labels import Dataset, ImageRecord, Shapes
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.scenes import generate_scene


@pytest.fixture(scope="session")
def device():
    """Set LABELSTUDIO_LITE_TEST_DEVICE=cuda to run the model tests on a GPU."""
    return os.environ.get("LABELSTUDIO_LITE_TEST_DEVICE", "cpu")


@pytest.fixture(scope="session")
def worker():
    """It can import `probes`."""
    with Worker() as shared, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep if os.getenv("PYTHONPATH") else None)
        yield shared


@pytest.fixture
def warm(worker, monkeypatch):
    """Workflows use the shared worker, since importing torch takes seconds."""

    class Borrowed:
        def __enter__(self):
            return worker

        def __exit__(self, *_):
            pass

    for module in ("prelabel", "train", "doctor"):
        monkeypatch.setattr(f"labelstudio_lite.workflows.{module}.Worker", Borrowed)


@pytest.fixture
def scenes(tmp_path):
    """Writes a generated picture for each car length, and gives their labels."""

    def write(*lengths, cars_across=10, seed=3):
        (folder := tmp_path / "飛行 1").mkdir(exist_ok=True)
        labelled = []
        for number, length in enumerate(lengths, seed):
            size = (cars_across * length,) * 2
            scene, file = generate_scene(number, size, length), folder / f"{number}.png"
            Image.fromarray(scene.pixels).save(file, compress_level=1)
            labelled.append((ImageRecord(file.name, size, file), Shapes.rotated(scene.corners, scene.labels)))
        return Dataset.from_images(labelled)

    return write
