"""Checking that this installation works."""

import platform
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from PIL import Image

from labelstudio_lite import __version__
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import ImageRecord, Shapes
from labelstudio_lite.models import running
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.project.review import already_labelled

LIBRARIES = ("numpy", "opencv-python-headless", "PySide6-Essentials", "shapely", "onnxruntime", "transformers")


@dataclass(frozen=True)
class Check:
    name: str
    text: str
    ok: bool = True


def doctor() -> Iterator[Check]:
    """Versions, the device, and one real detection, each as soon as it is known."""
    yield Check("Label Studio Lite", __version__)
    yield Check("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for name in LIBRARIES:
        try:
            yield Check(name, metadata.version(name))
        except metadata.PackageNotFoundError:
            yield Check(name, "not installed", ok=False)
    with Worker() as worker:
        try:
            facts = running.machine(worker)
            yield from (Check(name, facts[name]) for name in ("torch", "torchvision"))
            yield Check("Device", f"{facts['device']}, {facts['precision']}")
            yield _detection(worker)
        except Error as error:
            yield Check("Models", str(error), ok=False)


def _detection(worker: Worker) -> Check:
    scene, recipe = generate_scene(3, (640, 640), 36), running.Recipe()
    threshold = running.describe(worker, recipe.choice).threshold
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(scene.pixels).save(file := Path(folder, "scene.png"))
        began = time.monotonic()
        [found] = running.detect_images(worker, recipe, [ImageRecord(file.name, file=file)])
    if found.shapes is None:
        raise Error(found.note)
    truth = Shapes.rotated(scene.corners, scene.labels)
    hits = already_labelled(truth, found.shapes[found.shapes.score >= threshold]).sum()
    text = f"starter found {hits} of {len(truth)} vehicles in a generated scene, in {time.monotonic() - began:.1f} s"
    return Check("Detection", text, ok=hits >= 0.7 * len(truth))
