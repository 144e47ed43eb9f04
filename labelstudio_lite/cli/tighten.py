"""`labelstudio-lite tighten`."""

from pathlib import Path

from labelstudio_lite.cli.common import FromOption, ImagesOption, Switch, UnfinishedOption, print_notes, progress_bar
from labelstudio_lite.errors import Error
from labelstudio_lite.formats.exporting.options import Pictures
from labelstudio_lite.labels import ShapeName
from labelstudio_lite.models.sam.client import DEFAULT_MODEL
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.tighten import tighten


def run(
    source: Path,
    dest: Path,
    /,
    *,
    shape: ShapeName = "rotated",
    format: str = "coco",
    model: str = DEFAULT_MODEL,
    device: str = "auto",
    pictures: Pictures = "copy",
    overwrite: Switch = False,
    source_format: FromOption = None,
    images: ImagesOption = None,
    layer: str | None = None,
    unfinished: UnfinishedOption = False,
) -> None:
    """Fit upright boxes to their objects with SAM 2. After an interruption, the same command resumes.

    Args:
        source: A project, or labels in any format. It is not changed.
        dest: The folder to write; for COCO or GeoJSON, it may be one file.
        shape: What each box becomes.
        format: The label format to write.
        model: A SAM 2 model's name on Hugging Face, or its folder.
        device: auto, cpu, cuda or cuda:N.
        pictures: Copy the pictures, link to them, or leave them out.
        overwrite: Replace files that this program did not write.
        layer: In a project, the layer.
    """
    skipped: list[str] = []
    with progress_bar() as progress:
        result = tighten(
            source,
            dest,
            shape=shape,
            format=format,
            model=model,
            device=device,
            pictures=pictures,
            overwrite=overwrite,
            source_format=source_format,
            images=images,
            layer=layer,
            unfinished=unfinished,
            on_skip=skipped.append,
            progress=progress,
        )
    *notes, account, tally = result.notes
    print_notes(notes)
    print(tally, account, sep="\n")
    if skipped:
        raise Error(f"Could not tighten {counted(len(skipped), 'picture')}, named above.")
