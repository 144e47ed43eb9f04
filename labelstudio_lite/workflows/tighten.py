"""Fitting upright boxes to the objects in them."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

import numpy as np

from labelstudio_lite import imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.exporting.options import Options, Pictures
from labelstudio_lite.formats.registry import WRITERS, known_name
from labelstudio_lite.geometry.arrays import Bools
from labelstudio_lite.labels import Dataset, ImageRecord, Kind, ShapeName, Shapes
from labelstudio_lite.labels.edits import ShapeChange
from labelstudio_lite.labels.shapes import KIND_NAMES, REGION
from labelstudio_lite.models.detector import Settings
from labelstudio_lite.models.errors import WorkerDied
from labelstudio_lite.models.journal import Journal
from labelstudio_lite.models.running import MAX_DEATHS, Found, Recipe
from labelstudio_lite.models.sam.client import DEFAULT_MODEL, Segmenter
from labelstudio_lite.models.sam.prompts import in_turn
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project import Project, plans
from labelstudio_lite.workflows.sources import PathArg, Source, load

SHAPE_NOUNS: dict[ShapeName, str] = {name: KIND_NAMES[Kind.named(name)] for name in get_args(ShapeName)}

BATCH = 100
"""An interruption loses no more boxes than this, however many a picture has."""


@dataclass
class Tally:
    boxes: int = 0
    tightened: int = 0
    skipped: list[str] = field(default_factory=list)
    """Why, for each picture that could not be read."""

    def __str__(self) -> str:
        left = self.boxes - self.tightened
        return f"Tightened {self.tightened:,} of {counted(self.boxes, 'box')}." + f" Left {left:,} unchanged." * bool(
            left
        )


def tighten(
    source: Source,
    dest: PathArg | None = None,
    *,
    shape: ShapeName = "rotated",
    format: str = "coco",
    model: PathArg = DEFAULT_MODEL,
    device: str = "auto",
    pictures: Pictures = "copy",
    overwrite: bool = False,
    source_format: str | None = None,
    images: PathArg | None = None,
    layer: str | None = None,
    unfinished: bool = False,
    on_skip: Callable[[str], object] = lambda reason: None,
    progress: Progress = silent,
) -> Dataset:
    """A dataset with each upright box fitted to its object by SAM 2, and written to `dest` if that is given.

    The source is not changed. A box in which no object is found stays as it is, and the result's `notes` count these.
    So do those of a picture that cannot be read, which is named in `notes` and passed to `on_skip`.
    After an interruption, the same call resumes where it stopped.
    """
    from labelstudio_lite.formats.exporting.pipeline import write

    if shape not in SHAPE_NOUNS:
        raise Error(f"A shape can be box, rotated or polygon, not {shape}.")
    format, kind, options = known_name(format, WRITERS), Kind.named(shape), Options(pictures, overwrite=overwrite)
    if dest is not None and max(WRITERS[format].kinds) < kind:
        raise Error(f"The format {format} cannot hold a {SHAPE_NOUNS[shape]}. Choose another format or shape.")
    dataset = load(source, format=source_format, images=images, layer=layer, unfinished=unfinished, progress=progress)
    numbered, tally = dataset.replace(shapes=dataset.shapes.replace(id=np.arange(len(dataset.shapes)))), Tally()
    with Segmenter(model, device) as segmenter:
        # The journal knows shapes by their row, so it serves only while the boxes are the same.
        columns = (dataset.shapes.corners, dataset.image_index, loose(dataset.shapes))
        labels = hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()
        journal = Journal(Recipe(segmenter.choice, Settings(shape=shape)), labels)
        tight = Shapes.concat(after for _, _, after in _by_image(numbered, segmenter, kind, tally, progress, journal))
    if tally.skipped and not tally.tightened:
        raise Error(tally.skipped[0])
    for reason in tally.skipped:
        on_skip(reason)
    changed = _reshaped(dataset.shapes[tight.id], tight)
    rows = np.arange(len(dataset.shapes))
    rows[tight.id] = len(rows) + np.arange(len(tight))
    result = dataset.replace(shapes=Shapes.concat([dataset.shapes, changed])[rows]).noting(*tally.skipped)
    if dest is not None:
        origin = None if isinstance(source, Dataset | Project) or dataset.format == "project" else Path(source)
        account = write(result, Path(dest), format, options, progress, origin)
        result = result.replace(notes=(*account.notes, str(account)))
    journal.discard()
    return result.noting(str(tally))


def tighten_layer(project: Project, layer: int, segmenter: Segmenter, kind: Kind, progress: Progress = silent) -> Tally:
    """Every upright box of an unlocked class, as one undo step. What is finished is kept, however it ends."""
    dataset, tally = project.dataset(layer, unfinished=True), Tally()
    dataset = dataset.keep_shapes(dataset.shapes.label_index([c.name for c in project.classes if c.locked]) < 0)
    finished: list[tuple[str, Shapes, Shapes]] = []
    try:
        finished += _by_image(dataset, segmenter, kind, tally, progress)
    finally:
        changes = [reshape(project, layer, *entry) for entry in finished]
        tally.tightened = sum(len(change.after) for change in changes)
        project.apply(plans.change_shapes(project, "Tighten", [change for change in changes if len(change.after)]))
    return tally


def reshape(project: Project, layer: int, image: str, asked: Shapes, tight: Shapes) -> ShapeChange:
    """Give the shapes that were `asked` about their `tight` geometry, unless they have been moved or deleted since."""
    now = project.shapes(image, layer) if layer in project.layers else Shapes.empty()
    now = now[now.rows_of(tight.id)]
    now = now[(now.corners == asked.corners[asked.rows_of(now.id)]).all(axis=(1, 2))]
    return ShapeChange(layer, image, now, _reshaped(now, tight[tight.rows_of(now.id)]))


def loose(shapes: Shapes) -> Bools:
    """Which are upright boxes round one object. Some formats can give these only as rotated boxes or polygons."""
    objects = ~shapes.has(REGION)
    upright = shapes.area >= 0.9999 * (shapes.bounds[:, 2:] - shapes.bounds[:, :2]).prod(axis=1)
    return objects & (upright[objects].all() | (shapes.kind == Kind.BOX))


def _by_image(
    dataset: Dataset, segmenter: Segmenter, kind: Kind, tally: Tally, progress: Progress, journal: Journal | None = None
) -> Iterator[tuple[str, Shapes, Shapes]]:
    """A picture's name, a batch of its upright boxes, and those of them that could be tightened."""
    work = [
        (image, boxes[np.sort(rows)])
        for image, boxes in dataset.keep_shapes(loose(dataset.shapes))
        if len(boxes)
        for rows in np.split(in_turn(boxes.bounds), range(BATCH, len(boxes), BATCH))
    ]
    if not work:
        raise Error("There are no upright boxes to tighten.")
    if not any(image.file for image, _ in work):
        raise Error(
            f"Tightening needs the pictures, and {work[0][0].name} was not found. Name their folder (--images)."
        )
    segmenter.load(progress)
    deaths = 0
    for index, (image, boxes) in enumerate(work):

        def report(done: float, total: float, _: str, index: int = index, name: str = image.name) -> None:
            progress(index + done / (total or 1), len(work), name)

        tally.boxes += len(boxes)
        batch = replace(image, name=f"{image.name} from {boxes.id[0]}")
        if not journal or not (found := journal.get(batch)):
            try:
                found = Found(batch, segmenter.tighten(_checked(image), boxes, kind, progress=report))
            except (InputError, WorkerDied) as error:
                deaths += isinstance(error, WorkerDied)
                reason = f"{image.name}: " * isinstance(error, WorkerDied) + str(error)
                tally.skipped += [reason] * (reason not in tally.skipped[-1:])
                if deaths > MAX_DEATHS:
                    raise Error(reason) from error
                continue
            if journal:
                journal.add(found)
        assert found.shapes is not None
        tally.tightened += len(found.shapes)
        yield image.name, boxes, found.shapes


def _checked(image: ImageRecord) -> ImageRecord:
    if not image.file:
        raise InputError(image.name, "the picture was not found")
    size = imagery.read_header(image.file).size
    if image.size and tuple(image.size) != size:
        raise InputError(image.file, "it is {}×{}, but its labels are for {}×{}".format(*size, *image.size))
    return image


def _reshaped(shapes: Shapes, like: Shapes) -> Shapes:
    return shapes.replace(kind=like.kind, corners=like.corners, outline=like.outline)
