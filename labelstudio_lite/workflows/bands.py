"""Choosing how a project's many-banded or deep pictures are shown, to its annotator and to models alike."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import msgspec

from labelstudio_lite import imagery
from labelstudio_lite.errors import InputError
from labelstudio_lite.imagery.mosaics import Mosaic
from labelstudio_lite.imagery.stretching import choice_for
from labelstudio_lite.labels.bands import Bands
from labelstudio_lite.labels.edits import Edit, LayerChange
from labelstudio_lite.labels.layers import LABELS
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.workflows.project import Project
from labelstudio_lite.workflows.project.opening import absolute, open_project
from labelstudio_lite.workflows.sources import PathArg


@dataclass(frozen=True)
class BandView:
    """How one picture is shown."""

    image: str
    kind: str
    names: tuple[str, ...]
    """One for each band; empty where the file gives none."""
    shown: tuple[int, ...]
    limits: tuple[tuple[float, float], ...]
    """For each band shown, the values that are black and white."""
    choice: Bands | None

    @classmethod
    def of(cls, image: str, mosaic: Mosaic) -> "BandView":
        limits = [(0, 255)] * len(mosaic.shown) if mosaic.limits is None else mosaic.limits.tolist()
        pairs = tuple((low, high) for low, high in limits)
        return cls(image, mosaic.header.kind, tuple(mosaic.band_names), mosaic.shown, pairs, mosaic.choice)


def choose_bands(
    path: PathArg | Project,
    shown: Sequence[int] = (),
    limits: tuple[float, float] | None = None,
    *,
    reset: bool = False,
    progress: Progress = silent,
) -> BandView:
    """Store in a project which bands to show, counted from 1, and the values that are black and white.

    The choice holds for all pictures with as many bands, and of the same type, as the picture that `path` names, or
    else the project's first that has any to choose. What is not given stays as it was, unless `reset`.
    """
    with nullcontext(path) if isinstance(path, Project) else open_project(path) as project:
        file = None if isinstance(path, Project) else absolute(path)
        for name in [name for name in project.pictures if project.folder / name == file] or project.pictures:
            with suppress(InputError):
                if (header := imagery.read_header(project.folder / name)).bands:
                    break
        else:
            raise InputError(file or project.folder, "there are no bands to choose: that needs a TIFF or a 16-bit PNG")
        if shown or limits or reset:
            old = (not reset and choice_for(header, project.bands)) or Bands(header.kind)
            project.apply(band_edit(project, Bands(header.kind, tuple(shown) or old.shown, limits or old.limits)))
        mosaic = Mosaic(project.folder / name, header, project.bands)
        mosaic.prepare(progress)
        return BandView.of(name, mosaic)


def band_edit(project: Project, choice: Bands) -> Edit:
    """A choice of nothing takes back the one before."""
    chosen = [other for other in project.bands if other.kind != choice.kind] + [choice] * (choice != Bands(choice.kind))
    layer, stored = project.layers[LABELS], msgspec.json.decode(msgspec.json.encode(chosen))
    change = LayerChange(layer, replace(layer, details=layer.details | {"bands": stored}))
    return Edit("Choose bands", (change,) * (set(chosen) != set(project.bands)))
