"""From whatever path a person gives to its project."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from labelstudio_lite import formats, imagery
from labelstudio_lite.errors import Cancelled, Error, InputError
from labelstudio_lite.formats import LabelSet
from labelstudio_lite.formats.parsing import Sample
from labelstudio_lite.formats.reading import Unplaced
from labelstudio_lite.labels import Dataset
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.store import places
from labelstudio_lite.workflows.project.importing import layer_name, plan_import, target_layer
from labelstudio_lite.workflows.project.project import Project

MOST_RUNS = 4
"""More result files than this beside the ground truth are not all read unasked."""
_CLASS_PROPERTY = re.compile(r'"(class|label|category|species)\w*"\s*:', re.IGNORECASE)


class SeveralLabelSets(Error):
    def __init__(self, folder: Path, sets: Sequence[LabelSet]) -> None:
        super().__init__(f"{folder} holds {len(sets)} label sets: {'; '.join(found.title for found in sets)}")
        self.sets = sets


def absolute(path: str | os.PathLike[str]) -> Path:
    """An existing path. Links are kept, as label sets keep them."""
    found = Path(os.path.abspath(path))  # noqa: PTH100
    if not found.exists():
        raise InputError(path, "there is no such file or folder")
    return found


def project_file(path: Path) -> Path | None:
    """The stored project that a path names, or that it lies in."""
    if path.is_file() and places.is_project_file(path):
        return path
    return places.project_above(path if path.is_dir() else path.parent)


def open_project(
    path: str | os.PathLike[str],
    *,
    labels: Sequence[LabelSet] | None = None,
    skip_bad: bool = False,
    progress: Progress = silent,
    listed: Callable[[Project], object] = lambda project: None,
) -> Project:
    """The project of a folder, a picture, a label file or a project file. Nothing is written before the first edit.

    A folder that has no project yet starts with the label set that it holds, and a layer for each of a few result
    files beside that. Where it holds several, `labels` chooses among those of `formats.find`, or none. `listed` is
    called as soon as the pictures are known.
    """
    path = absolute(path)
    if file := project_file(path):
        return _listed(Project(file), listed)
    project = _listed(Project(path if path.is_dir() else path.parent), listed)
    inner = _projects_below(project)
    if len(inner) == 1 and all((project.folder / name).is_relative_to(inner[0][0]) for name in project.pictures):
        return _listed(Project(inner[0][1]), listed)
    sets = sorted(formats.find(path) if labels is None else labels, key=lambda found: found.is_results)
    for outline in [found for found in sets if labels is None and found.path != path and _is_outline(found)]:
        sets.remove(outline)
        project.notes.append(
            f"{outline.place} names no classes, so it was not imported. Drop it on the window to do so."
        )
    runs = sets[1:]
    if runs and (sets[0].is_results or not runs[0].is_results or len(runs) > MOST_RUNS):
        raise SeveralLabelSets(path, sets)
    if sets or (labels is None and path.is_file() and path.name not in project.pictures):
        meant = {project.folder / name: name for name in project.pictures}
        try:
            dataset = formats.read(sets[0] if sets else path, meant=meant, skip_bad=skip_bad, progress=progress)
        except Unplaced as error:
            if path == error.path or not meant:
                raise
            project.notes.append(f"Not imported: {error}.")  # such as the outline of the site, beside plain photos
            return project
        if (root := _folder_with_pictures(project.folder, dataset)) != project.folder:
            if file := places.project_above(root):
                return _listed(Project(file), listed)
            project = _listed(Project(root), listed)
        _start_with(project, dataset, sets[0])
        for run in runs:
            try:
                _start_with(project, formats.read(run, skip_bad=skip_bad, progress=progress), run)
            except Cancelled:
                raise
            except Error as error:
                project.notes.append(f"{run.place} was not imported: {error}")
    project.notes += [f"{folder} has a project of its own. Import it to have its labels here." for folder, _ in inner]
    return project


def _is_outline(found: LabelSet) -> bool:
    """Such as the boundary of the site, which lies beside many an orthomosaic."""
    return found.format == "geojson" and not _CLASS_PROPERTY.search(Sample(found.path).head)


def _start_with(project: Project, dataset: Dataset, source: LabelSet) -> None:
    plan = plan_import(project, dataset, target_layer(project, dataset, None, layer_name(project, source.path)))
    project.apply(plan.edit, undoable=False, make_file=False)
    project.notes += plan.notes


def _listed(project: Project, listed: Callable[[Project], object]) -> Project:
    _check_place(project)
    if project.images:
        listed(project)
    return project


def _check_place(project: Project) -> None:
    """A project that was stored elsewhere and has gone must not be taken for none."""
    lost, file = places.kept_elsewhere(project.folder), project.store.file
    if lost is None or lost.is_file():
        return
    if file and file.parent != project.folder:
        places.point_to(project.folder, file)
    else:
        project.notes.append(
            f"This folder's project was stored as {lost}, which cannot be found. "
            "To go on with it, connect its drive, or open it from where it is now."
        )


def _projects_below(project: Project) -> list[tuple[Path, Path]]:
    """Subfolders with pictures that have a project, and its file."""
    parents = {PurePosixPath(parent) for parent in {name.rpartition("/")[0] for name in project.pictures}}
    folders = sorted({folder for parent in parents for folder in (parent, *parent.parents) if folder.parts})
    return [
        (project.folder / folder, file) for folder in folders if (file := places.project_of(project.folder / folder))
    ]


def _folder_with_pictures(folder: Path, dataset: Dataset) -> Path:
    """The folder that was opened or, if the pictures lie outside it, the smallest that holds them all."""
    parents = {image.file.parent for image in dataset.images if image.file}
    if all(parent.is_relative_to(folder) for parent in parents):
        return folder
    return imagery.common_folder(parents)
