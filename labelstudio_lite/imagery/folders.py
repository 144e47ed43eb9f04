"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from labelstudio_lite.errors import Error
from labelstudio_lite.labels.dataset import IMAGE_SUFFIXES

RECORD = ".labelstudio-lite-export"
"""The file in which an export lists what it wrote."""
_NUMBER = re.compile(r"[0-9]+")


def is_image(name: str | Path) -> bool:
    return os.fspath(name).lower().endswith(IMAGE_SUFFIXES)


def natural_key(name: str) -> str:
    """Sorts `frame2` before `frame10`, whatever the letter case."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.casefold())


def read_record(file: Path) -> dict[str, int]:
    """The files that an export wrote, each with its checksum."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=dict[str, int])
    except (OSError, msgspec.DecodeError, RecursionError):
        return {}


def walk_files(folder: Path) -> Iterator[str]:
    """Every file below `folder`, as a relative path with forward slashes. Hidden files and folders are passed over.

    So is what an export wrote into a subfolder, unless `folder` has no pictures of its own.
    """
    seen, pictured = set(), False
    exported: set[str] = set()
    withheld: list[str] = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:  # a link back to a folder that has been read
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if prefix and RECORD in files:
            exported.update(prefix + name for name in read_record(Path(parent, RECORD)))
        names = [prefix + name for name in files if not name.startswith(".")]
        withheld += filter(exported.__contains__, names)
        own = [name for name in names if name not in exported]
        pictured = pictured or any(map(is_image, own))
        yield from own
    if not pictured:
        yield from withheld


def list_images(folder: Path) -> list[str]:
    """The pictures below `folder`, in natural order."""
    return sorted(filter(is_image, walk_files(folder)), key=natural_key)


def common_folder(folders: Collection[Path]) -> Path:
    """The smallest folder that holds all of these."""
    if len(drives := sorted({folder.drive.upper() for folder in folders})) > 1:
        raise Error(f"The pictures lie on several drives ({', '.join(drives)}). Copy them to one.")
    return Path(os.path.commonpath(list(folders)))
