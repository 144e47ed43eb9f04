"""Running a detector on pictures."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from labelstudio_lite import formats, imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.formats.registry import WRITERS, known_name
from labelstudio_lite.imagery.ground import ground_of
from labelstudio_lite.labels import Dataset, ImageRecord, ShapeName
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.models import running
from labelstudio_lite.models.detector import ModelChoice, Settings
from labelstudio_lite.models.journal import Journal
from labelstudio_lite.models.running import Found, Recipe
from labelstudio_lite.models.worker.client import Worker
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.convert import RESULT_FORMATS, export
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.project.opening import project_file
from labelstudio_lite.workflows.sources import PathArg, Source, load


def predict(
    images: Source | Sequence[PathArg],
    dest: PathArg | None = None,
    *,
    model: PathArg = "starter",
    format: str = "coco",
    shape: ShapeName | None = None,
    min_score: float | None = None,
    classes: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    scale: float | None = None,
    tile: int | None = None,
    overlap: float | None = None,
    device: str = "auto",
    exact: bool = False,
    architecture: str | None = None,
    class_names: Sequence[str] = (),
    input_size: int | None = None,
    anchor_sizes: Sequence[float] = (),
    anchor_ratios: Sequence[float] = (),
    overwrite: bool = False,
    on_skip: Callable[[str], object] = lambda reason: None,
    progress: Progress = silent,
) -> Dataset:
    """Detect objects in a picture, a folder, a list of pictures or a dataset, and write them to `dest` if given.

    `min_score` defaults to 0.05, which suits AP, or to the model's own threshold for a format that is read as labels.
    A picture that cannot be read is left out, named in the result's `notes`, and passed to `on_skip`.
    """
    format = known_name(format, WRITERS)
    lists = tuple(class_names), tuple(anchor_sizes), tuple(anchor_ratios)
    choice = ModelChoice(os.fspath(model), device, exact, architecture, lists[0], input_size, *lists[1:])
    settings = Settings(Settings.min_score if min_score is None else min_score, shape, scale, tile, overlap)
    records = _pictures(images)
    if dest is not None:
        _check_writable(records, Path(dest), format)
    with Worker() as worker:
        info = running.describe(worker, choice, progress)
        notes = [f"Ran {info.architecture} on {info.device}.", *(f"Assumed: {what}" for what in info.assumed)]
        if min_score is None and dest is not None and format not in RESULT_FORMATS:
            settings = Settings(info.threshold, shape, scale, tile, overlap)
            notes.append(f"Only detections from {info.threshold:g} up are written; --min-score changes that.")
        recipe = Recipe(choice, settings, running.class_map(info, rename or {}, classes))
        journal = Journal(recipe, records[0].file and records[0].file.absolute())
        results = _resumed(worker, recipe, records, journal, notes, progress)
    finished = [(found.image, found.shapes) for found in results if found.shapes is not None]
    if not finished:
        raise Error(results[0].note)
    for found in results:
        notes += filter(None, [found.note])
        if found.shapes is None:
            on_skip(found.note)
    dataset = Dataset.from_images(finished, running.mapped_classes(info, recipe.classes), notes=tuple(notes))
    if dest is not None:
        dataset = dataset.noting(
            *export(dataset.replace(notes=()), dest, format, pictures="none", overwrite=overwrite).notes
        )
    journal.discard()
    return dataset


def _check_writable(records: list[ImageRecord], dest: Path, format: str) -> None:
    """Before the run, which may take hours."""
    folder = next(place for place in (dest, *dest.absolute().parents) if place.is_dir())
    if not os.access(folder, os.W_OK):
        raise InputError(dest, f"nothing can be written in {folder}; choose another place")
    if format == "geojson" and all(ground_of(image).unplaced for image in records):
        raise Error(f"GeoJSON needs a georeferenced picture. {records[0].name}: {ground_of(records[0]).unplaced}.")


def _resumed(
    worker: Worker, recipe: Recipe, records: list[ImageRecord], journal: Journal, notes: list[str], progress: Progress
) -> list[Found]:
    results = {image.name: found for image in records if (found := journal.get(image))}
    begun = {name: found.rows[1] for name, found in results.items() if not found.last}
    if finished := len(results) - len(begun):
        notes.append(f"Resumed after {counted(finished, 'picture')} that an earlier run had finished.")
    notes += (f"Resumed {name} at y = {top:,.0f}, where an earlier run stopped." for name, top in begun.items())
    waiting = [image for image in records if image.name in begun or image.name not in results]
    with closing(running.detect_images(worker, recipe, waiting, progress=progress, begun=begun)) as coming:
        for found in coming:
            results[found.image.name] = found.after(results.get(found.image.name))
            if found.shapes is not None:
                journal.add(found)
    return [results[image.name] for image in records]


def _pictures(images: Source | Sequence[PathArg]) -> list[ImageRecord]:
    if isinstance(images, str | os.PathLike):
        path = Path(images)
        if not path.exists():
            raise InputError(path, "no such file or folder")
        if path.is_dir():
            if names := imagery.list_images(path):
                return _described([ImageRecord(name, file=path / name) for name in names], path)
            raise InputError(path, "there are no pictures in this folder")
        images = [path] if imagery.is_image(path) else load(path, unfinished=True)
    if isinstance(images, Dataset | Project):
        records = list(load(images, unfinished=True).images)
    else:
        files = list(dict.fromkeys(Path(file).absolute() for file in images))
        top = imagery.common_folder([file.parent for file in files] or [Path()])
        records = [ImageRecord(file.relative_to(top).as_posix(), file=file) for file in files]
        records = _described(records, files[0] if len(files) == 1 else top) if files else []
    if not records:
        raise Error("There are no pictures to run the model on.")
    return records


def _described(records: list[ImageRecord], place: Path) -> list[ImageRecord]:
    """With the choice of bands and the ground resolution from their project, or else from DOTA labels beside them."""
    known: list[ImageRecord] = []
    bands: tuple[Bands, ...] = ()
    if file := project_file(place.absolute()):
        with Project(file) as project:
            stated = (name for layer in project.layers.values() for name in layer.details.get("gsd", ()))
            known, bands = list(map(project.record, stated)), project.bands
    else:
        with suppress(Error):
            sets = [found for found in formats.find(place) if found.format == "dota"]
            known = [image for found in sets for image in formats.read(found, skip_bad=True).images]
    gsd = {image.file.resolve(): image.gsd for image in known if image.file and image.gsd}
    return [replace(r, bands=bands, gsd=gsd.get(r.file.resolve()) if gsd and r.file else None) for r in records]
