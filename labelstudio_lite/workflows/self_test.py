"""One real detection, to show that models work."""

import tempfile
import time
from pathlib import Path

from PIL import Image

from labelstudio_lite.errors import Error
from labelstudio_lite.labels import ImageRecord, Shapes
from labelstudio_lite.models import running
from labelstudio_lite.models.detector import ModelChoice
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.scenes import generate_scene
from labelstudio_lite.workflows.project.review import already_labelled


def detection(worker: Worker, device: str = "auto", progress: Progress = silent) -> tuple[str, bool]:
    """What `starter` found in a generated scene, and whether that is enough."""
    scene, recipe = generate_scene(3, (640, 640), 36), running.Recipe(ModelChoice(device=device))
    info = running.describe(worker, recipe.choice, progress)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(scene.pixels).save(file := Path(folder, "scene.png"))
        began = time.monotonic()
        [found] = running.detect_images(worker, recipe, [ImageRecord(file.name, file=file)], progress=progress)
    if found.shapes is None:
        raise Error(found.note)
    truth = Shapes.rotated(scene.corners, scene.labels)
    hits = already_labelled(truth, found.shapes[found.shapes.score >= info.threshold]).sum()
    text = f"starter found {hits} of {len(truth)} vehicles in a generated scene"
    return f"{text}, in {time.monotonic() - began:.1f} s on {info.device}", bool(hits >= 0.7 * len(truth))
