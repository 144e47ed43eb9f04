"""`labelstudio-lite predict`."""

from pathlib import Path

from labelstudio_lite.cli.common import MapOption, Switch, class_map, print_notes, progress_bar
from labelstudio_lite.errors import Error
from labelstudio_lite.labels import ShapeName
from labelstudio_lite.wording import counted


def run(
    images: Path,
    dest: Path,
    /,
    *,
    model: str = "starter",
    format: str = "coco",
    shape: ShapeName | None = None,
    min_score: float | None = None,
    classes: str = "",
    rename: MapOption = (),
    scale: float | None = None,
    tile: int | None = None,
    overlap: float | None = None,
    device: str = "auto",
    exact: Switch = False,
    architecture: str | None = None,
    class_names: str = "",
    input_size: int | None = None,
    anchor_sizes: str = "",
    anchor_ratios: str = "",
    overwrite: Switch = False,
) -> None:
    """Run a detector on pictures. After an interruption, the same command resumes where it stopped.

    Args:
        images: A picture, a folder of pictures, or a dataset.
        dest: The folder to write; for COCO or GeoJSON, it may be one file.
        model: starter, a torchvision detector's name, a model file, or a Hugging Face name or folder.
        format: The label format to write.
        shape: Convert what the model gives to this shape.
        min_score: By default 0.05 for COCO, CSV and DOTA results, and else the model's own threshold.
        classes: Keep only these of the model's classes, separated by commas.
        rename: MODEL_CLASS=YOUR_CLASS. May be repeated.
        scale: Resize each picture by this first. By default it suits the model and the picture.
        tile: The side of a tile in pixels, or 0 for none.
        overlap: How much tiles overlap, as a share of their side.
        device: auto, cpu, cuda or cuda:N.
        exact: Compute in plain float32.
        architecture: For a checkpoint: the torchvision architecture.
        class_names: For a checkpoint: its classes in order, separated by commas.
        input_size: For a checkpoint: the shorter side of the pictures in training.
        anchor_sizes: For a checkpoint: the anchor sizes in training, separated by commas.
        anchor_ratios: For a checkpoint: the anchor ratios in training, separated by commas.
        overwrite: Replace files that this program did not write.
    """
    from labelstudio_lite.models.detector import listed, listed_numbers
    from labelstudio_lite.workflows.prelabel import predict

    skipped: list[str] = []
    with progress_bar() as progress:
        found = predict(
            images,
            dest,
            model=model,
            format=format,
            shape=shape,
            min_score=min_score,
            classes=listed(classes),
            rename=class_map(rename, "MODEL_CLASS=YOUR_CLASS"),
            scale=scale,
            tile=tile,
            overlap=overlap,
            device=device,
            exact=exact,
            architecture=architecture,
            class_names=listed(class_names),
            input_size=input_size,
            anchor_sizes=listed_numbers(anchor_sizes),
            anchor_ratios=listed_numbers(anchor_ratios),
            overwrite=overwrite,
            on_skip=skipped.append,
            progress=progress,
        )
    print_notes(found.notes)
    print(f"Wrote {counted(len(found.shapes), 'detection')} in {counted(len(found.images), 'image')} to {dest}.")
    if skipped:
        raise Error(f"Left out {counted(len(skipped), 'picture')}, named above.")
