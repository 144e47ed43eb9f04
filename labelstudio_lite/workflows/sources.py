"""Turning whatever a person names (a project, a label file, a folder) into a dataset, or into part of a project."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from labelstudio_lite import formats, imagery
from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.imagery.headers import DEEP_SUFFIXES
from labelstudio_lite.labels import Dataset
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.store import places
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.project.importing import (
    ImportPlan,
    has_scores,
    layer_name,
    plan_import,
    target_layer,
    with_statuses,
)
from labelstudio_lite.workflows.project.opening import absolute, open_project, project_file

PathArg = str | PathLike[str]
Source = PathArg | Dataset | Project


def load(
    source: Source,
    *,
    format: str | None = None,
    images: PathArg | None = None,
    layer: str | None = None,
    role: Literal["labels", "predictions"] = "labels",
    meant: Dataset | None = None,
    unfinished: bool = False,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Read a project or a label set in any format. Nothing is written.

    Of a project, it reads `layer`: by default the person's labels, or for the role `predictions` the latest run.
    Labels in ground coordinates are laid on the pictures of `meant`, if it has any.
    """

    def take(project: Project) -> Dataset:
        return project.dataset(_layer_id(project, layer, role), unfinished=unfinished)

    files = {image.file: image.name for image in meant.images if image.file} if meant else None
    return _read(source, take, layer, format=format, images=images, meant=files, skip_bad=skip_bad, progress=progress)


def load_done(source: Source, progress: Progress = silent) -> Dataset:
    """As `load`, but of a project only what is marked done, even if that is nothing."""
    return _read(source, lambda project: project.dataset(only_done=True), None, format=None, progress=progress)


def import_labels(
    project: PathArg | Project,
    source: Source,
    *,
    layer: str | None = None,
    replace: bool = False,
    format: str | None = None,
    images: PathArg | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> ImportPlan:
    """Add a dataset to a project, or to a folder of pictures, which then gets one.

    Labels go to the person's own layer and predictions to a new one, unless `layer` names another or a new one.
    `replace` first empties that layer on the images that the source describes.
    """
    dataset = load_for_import(project, source, format=format, images=images, skip_bad=skip_bad, progress=progress)
    opened = project if isinstance(project, Project) else _open_beside(absolute(project), source, dataset, progress)
    name = "Imported" if isinstance(source, Dataset | Project) else layer_name(opened, absolute(source))
    plan = plan_import(opened, dataset, target_layer(opened, dataset, layer, name), replace_shapes=replace)
    opened.apply(plan.edit)
    if opened is not project:
        opened.close()
    return plan


def load_for_import(
    project: PathArg | Project,
    source: Source,
    *,
    format: str | None = None,
    images: PathArg | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """As `load`, with another project's unfinished work too. A folder of this project stands for its label files."""

    def take(origin: Project) -> Dataset:
        return with_statuses(load(origin, unfinished=True), origin)

    options: dict[str, Any] = {"format": format, "images": images, "skip_bad": skip_bad, "progress": progress}
    if not isinstance(source, Dataset | Project):
        options["meant"] = pictures_of(project)
        own = project.store.file if isinstance(project, Project) else project_file(absolute(project))
        if own and project_file(absolute(source)) == own:
            return formats.read(source, **options)
    return _read(source, take, None, **options)


def pictures_of(project: PathArg | Project) -> dict[Path, str]:
    """The picture files of a project, or of the folder that is to get one, with their names."""
    if isinstance(project, Project):
        return {project.folder / name: name for name in project.pictures}
    path = absolute(project)
    if path.is_file() and places.is_project_file(path):
        with Project(path) as opened:
            return pictures_of(opened)
    folder = path if path.is_dir() else path.parent
    return {folder / name: name for name in imagery.list_images(folder)}


def _read(
    source: Source, take: Callable[[Project], Dataset], layer: str | None, *, format: str | None, **options: Any
) -> Dataset:
    """`take` gives what is wanted of a project, while it is open."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, Project):
        return take(source)
    path = absolute(source)
    if format in (None, "project") and (dataset := _from_project(path, take)):
        return dataset
    if format == "project" or layer is not None:
        raise InputError(source, "this is not a project" + (f", so it has no layer “{layer}”" if layer else ""))
    return _with_bands(formats.read(source, format=format, **options))


def _with_bands(dataset: Dataset) -> Dataset:
    """Pictures that lie in a project are seen as it shows them, whichever file their labels come from."""
    raster = next((i.file for i in dataset.images if i.file and i.file.suffix.lower() in DEEP_SUFFIXES), None)
    with suppress(Error):
        if raster and (file := project_file(raster.absolute())):
            with Project(file) as project:
                if bands := project.bands:
                    return dataset.replace(images=tuple(dataclasses.replace(i, bands=bands) for i in dataset.images))
    return dataset


def _open_beside(path: Path, source: Source, dataset: Dataset, progress: Progress) -> Project:
    """A new project starts with the folder's own labels, which it will outrank, unless they are what is imported."""
    if project_file(path):
        return open_project(path)
    imported = [] if isinstance(source, Dataset | Project) else formats.find(source)
    run = _files(imported) if has_scores(dataset) else set()
    own = [found for found in formats.find(path) if not (found.is_results or run & _files([found]))]
    same = {part.folder for found in own for part in found.parts} & {
        p.folder for found in imported for p in found.parts
    }
    separate = len(own) == 1 and (run or not (same and own[0].format in {found.format for found in imported}))
    return open_project(path, labels=own if separate else [], progress=progress)


def _files(sets: list[formats.LabelSet]) -> set[tuple[Path, str]]:
    return {(part.folder, name) for found in sets for part in found.parts for name in part.names}


def _from_project(path: Path, take: Callable[[Project], Dataset]) -> Dataset | None:
    """A subfolder of a project stands for its part of the project, unless all it holds is other labels."""
    file = project_file(path) if path.is_dir() or places.is_project_file(path) else None
    if file is None:
        return None
    with Project(file) as project:
        if path in (file, project.folder) or not path.is_relative_to(project.folder):
            return take(project)
        prefix = f"{path.relative_to(project.folder).as_posix()}/"
        if not any(name.startswith(prefix) for id in project.layers for name in project.statuses(id)):
            return None if formats.find(path) else project.dataset_of(LABELS, [])
        dataset = take(project)
        return dataset.keep_images([image.name.startswith(prefix) for image in dataset.images])


def _layer_id(project: Project, layer: str | None, role: str) -> int:
    if layer is not None:
        return project.layer(layer).id
    if role == "labels":
        return LABELS
    if not project.latest_run:
        names = ", ".join(f"“{layer.name}”" for layer in project.layers.values())
        raise InputError(
            project.store.file or project.folder, f"it holds no predictions; name one of its layers: {names}"
        )
    return project.latest_run.id
