"""Turning whatever a person names (a project, a label file, a folder) into a dataset."""

from os import PathLike
from pathlib import Path
from typing import Literal

from labelstudio_lite import formats
from labelstudio_lite.labels import Dataset
from labelstudio_lite.progress import Progress, silent

PathArg = str | PathLike[str]
Source = PathArg | Dataset


def load(
    source: Source,
    *,
    format: str | None = None,
    images: PathArg | None = None,
    layer: str | None = None,
    role: Literal["labels", "predictions"] = "labels",
    unfinished: bool = False,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Read a project or a label set in any format. Nothing is written."""
    if isinstance(source, Dataset):
        return source
    folder = None if images is None else Path(images)
    return formats.read(Path(source), format=format, images=folder, skip_bad=skip_bad, progress=progress)
