"""A small generated flight with ground truth, to try everything on."""

from pathlib import Path

from PIL import Image

from labelstudio_lite import paths
from labelstudio_lite.labels import Dataset, ImageRecord, LabelClass, Shapes
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.store import places
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.sources import import_labels

FRAMES = 6
TRUTH = "Ground truth"


def make_demo(folder: Path | None = None, progress: Progress = silent) -> Path:
    """The demo's folder. It is drawn once, and edits to it are kept."""
    folder = folder or paths.data_dir() / "Generated demo flight"
    if places.project_of(folder):
        return folder
    from labelstudio_lite.scenes import generate_flight

    folder.mkdir(parents=True, exist_ok=True)
    labelled = []
    for number, scene in enumerate(generate_flight(FRAMES), 1):
        progress(number, FRAMES, "")
        name = f"generated_{number:02}.jpg"
        Image.fromarray(scene.pixels).save(folder / name, quality=93)
        labelled.append((ImageRecord(name), Shapes.rotated(scene.corners, scene.labels)))
    with Project(folder) as project:
        import_labels(project, Dataset.from_images(labelled, [LabelClass("car")], format="yolo-obb"), layer=TRUTH)
    return folder
