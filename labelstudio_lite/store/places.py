"""Where a folder's project file is."""

import hashlib
import os
from pathlib import Path
from uuid import uuid4

from labelstudio_lite import paths

SUFFIX = ".lslite"
FILE_NAME = f"project{SUFFIX}"


def is_project_file(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def key_of(path: Path) -> str:
    """A file name that stands for a path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:16]


def project_of(folder: Path) -> Path | None:
    """The project of exactly this folder."""
    return next((file for file in (kept_elsewhere(folder), folder / FILE_NAME) if file and file.is_file()), None)


def kept_elsewhere(folder: Path) -> Path | None:
    """Where this user last put a folder's project, whether or not it is still there."""
    pointer = _pointer(folder)
    return Path(pointer.read_text(encoding="utf-8")) if pointer.is_file() else None


def project_above(folder: Path) -> Path | None:
    """The project of this folder, or of the nearest folder that holds it."""
    return next(filter(None, map(project_of, (folder, *folder.parents))), None)


def new_project_file(folder: Path) -> Path:
    """In the folder itself, unless that is read-only."""
    # Permission bits say little about shares and Windows, where `tempfile` would try new names for ever.
    try:
        (trial := folder / f".{uuid4().hex}.partial").touch()
        trial.unlink()
    except OSError:
        file = _pointer(folder).with_suffix(SUFFIX)
        point_to(folder, file)
        return file
    return folder / FILE_NAME


def point_to(folder: Path, file: Path) -> None:
    """Remember for this user that a folder's project is kept elsewhere."""
    pointer = _pointer(folder)
    pointer.parent.mkdir(parents=True, exist_ok=True)
    pointer.write_text(str(file), encoding="utf-8")


def _pointer(folder: Path) -> Path:
    return paths.data_dir() / "projects" / f"{key_of(folder)}.txt"
