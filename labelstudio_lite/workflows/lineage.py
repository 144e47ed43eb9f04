"""Which model a training continues from, and what becomes of the one before."""

import itertools
from pathlib import Path

from labelstudio_lite.errors import InputError
from labelstudio_lite.labels import pair_names
from labelstudio_lite.models import catalog
from labelstudio_lite.models.taught.spec import COMPACT, FULL, Spec, read_spec
from labelstudio_lite.workflows import validation
from labelstudio_lite.workflows.sources import PathArg

SIZES = {"auto": None, "compact": COMPACT, "full": FULL}


def dropped(before: Spec, after: Spec) -> list[str]:
    return sorted(set(before.classes).difference(pair_names(before.classes, after.classes)))


def carries_on(before: Spec, after: Spec) -> bool:
    return not dropped(before, after) and validation.learnt_by(before) <= validation.learnt_by(after)


def put_aside(path: Path) -> Path:
    names = (path.with_suffix(f".old{number}.safetensors") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def origin(
    start: PathArg | None, last: Path | None, size: str, material: validation.Material, notes: list[str]
) -> tuple[Path | None, Spec | None]:
    """The model to continue from. One that was asked for is refused where the `last` one is only passed over."""
    file = last if start is None else catalog.locate(str(start))[0]
    if file is None:
        return None, None
    spec = read_spec(file) if file.suffix.lower() == ".safetensors" else None
    if spec is None:
        raise InputError(file, "training can only continue from a model that this program has trained")
    scored_on = material.checksums_of(material.held_out) if material.held_out else set()
    if SIZES[size] not in (None, spec.architecture):
        obstacle = f"it is not the {size} size of model"
    elif scored_on & validation.learnt_by(spec):
        obstacle = "it has learnt from pictures that are now for validation"
    elif spec.learnt is None and start is None:
        obstacle = "it does not record which pictures it has learnt from"
    else:
        unknown = " It does not record all its pictures, so it may have seen those for validation."
        notes.append(f"Continued from {file.name}.{unknown * (validation.UNRECORDED in validation.learnt_by(spec))}")
        return file.absolute(), spec
    if start is not None:
        raise InputError(file, f"training cannot continue from this model, because {obstacle}")
    notes.append(f"Began afresh, not from {file.name}, because {obstacle}.")
    return None, None
