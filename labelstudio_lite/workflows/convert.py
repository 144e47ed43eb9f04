"""Counting and checking a dataset, and writing it in another format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labelstudio_lite.formats.exporting.options import Account, Options, Pictures, SplitBy
from labelstudio_lite.formats.reading import Unplaced
from labelstudio_lite.formats.registry import WRITERS, known_name
from labelstudio_lite.formats.survey import Summary, survey
from labelstudio_lite.geometry.boxes import AngleConvention
from labelstudio_lite.labels import Dataset
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.workflows import inventory, sources
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.sources import PathArg, Source

__all__ = ["RESULT_FORMATS", "Account", "Summary", "export", "info"]

RESULT_FORMATS = ("coco", "coco-results", "dota-task1", "dota-task2", "csv")
"""Tools that read the others take each row for a label, whatever its score."""


def info(
    source: Source,
    *,
    format: str | None = None,
    images: PathArg | None = None,
    layer: str | None = None,
    unfinished: bool = False,
    min_score: float | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Summary:
    """The objects of a project or a label set by class, area, size and angle, and its likely mistakes.

    Of a model's run in a project, those from `min_score` up count, by default from its threshold, unless rejected.
    """
    try:
        dataset = inventory.with_outside(
            source,
            format=format,
            images=images,
            layer=layer,
            unfinished=unfinished,
            skip_bad=skip_bad,
            progress=progress,
        )
    except Unplaced as error:
        notes = (f"Only counted, since {error.cause}.",)
        return replace(survey(error.counted, progress), empty_images=0, notes=notes)
    return survey(inventory.likely(dataset, source, min_score), progress)


def export(
    source: Source,
    dest: PathArg,
    format: str,
    *,
    pictures: Pictures = "copy",
    split: Sequence[float] | None = None,
    split_by: SplitBy = "auto",
    seed: int = 0,
    resplit: bool = False,
    tile: int | None = None,
    overlap: int | None = None,
    min_visible: float = 0.3,
    angle: AngleConvention = "heading",
    overwrite: bool = False,
    source_format: str | None = None,
    images: PathArg | None = None,
    image_size: tuple[int, int] | None = None,
    layer: str | None = None,
    unfinished: bool = False,
    min_score: float | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Account:
    """Write a project or a label set to `dest` in `format`, and give an account of what became of each object.

    `split` is the shares of train, val and test, such as `(80, 10, 10)`. `tile` and `overlap` are in pixels; the
    overlap is a fifth of a tile unless given. `image_size` stands in for pictures that are not at hand. An earlier
    export in `dest` is replaced as a whole; any other file there is kept, and replaced only with `overwrite`.
    `min_score` leaves out fainter predictions. A model's run is whole in `RESULT_FORMATS`, else as `info` counts it.
    """
    from labelstudio_lite.formats.exporting.pipeline import write

    format = known_name(format, WRITERS)
    shares = None if split is None else tuple(split)
    options = Options(pictures, shares, split_by, seed, resplit, tile, overlap, min_visible, angle, overwrite)
    # A map is not learnt from, so it need not keep to the done areas.
    load = inventory.with_outside if format == "geojson" else sources.load
    dataset = load(
        source,
        format=source_format,
        images=images,
        layer=layer,
        unfinished=unfinished,
        skip_bad=skip_bad,
        progress=progress,
    )
    if min_score is not None or format not in RESULT_FORMATS:
        dataset = inventory.likely(dataset, source, min_score)
    if image_size:
        dataset = dataset.sized([image_size] * len(dataset.images))
    origin = None if isinstance(source, Dataset) else source.folder if isinstance(source, Project) else Path(source)
    return write(dataset, Path(dest), format, options, progress, origin)
