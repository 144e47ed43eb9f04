"""Finding the pictures in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from labelstudio_lite.labels.dataset import IMAGE_SUFFIXES

_NUMBER = re.compile(r"[0-9]+")


def is_image(name: str | Path) -> bool:
    return os.fspath(name).lower().endswith(IMAGE_SUFFIXES)


def natural_key(name: str) -> str:
    """Sorts `frame2` before `frame10`, whatever the letter case."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.casefold())


def walk_files(folder: Path) -> Iterator[str]:
    """Every file below `folder`, as a relative path with forward slashes. Hidden files and folders are passed over."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:  # a link back to a folder that has been read
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        yield from (prefix + name for name in files if not name.startswith("."))


def list_images(folder: Path) -> list[str]:
    """The pictures below `folder`, in natural order."""
    return sorted(filter(is_image, walk_files(folder)), key=natural_key)
