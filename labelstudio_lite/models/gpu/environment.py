"""Where the GPU's packages are kept, and which are switched on.

Each attempt gets a new folder, and one small file names the folder in use. Writing that file is the only step that
changes what runs. A folder holds packages but no Python, so it stays good when the program is upgraded or moved.
"""

import contextlib
import os
import secrets
import shutil
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from labelstudio_lite import locks, paths
from labelstudio_lite.errors import Error

OLDEST_TORCH = (2, 11)
"""As in pyproject.toml."""
PYTHON = f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"


class _Record(msgspec.Struct):
    folder: str
    python: str
    torch: tuple[int, int]


def root() -> Path:
    return paths.data_dir() / "gpu"


def is_switched_on() -> bool:
    return _record() is not None


def current() -> Path | None:
    """The packages that are switched on, unless they do not fit this copy of the program."""
    if (record := _record()) and record.python == PYTHON and record.torch >= OLDEST_TORCH:
        return root() / record.folder
    return None


def new_folder() -> Path:
    (folder := root() / secrets.token_hex(4)).mkdir(parents=True)
    return folder


def switch_on(folder: Path, torch: str) -> None:
    major, minor = map(int, torch.split(".")[:2])
    draft = folder / _switch().name
    draft.write_bytes(msgspec.json.encode(_Record(folder.name, PYTHON, (major, minor))))
    draft.replace(_switch())


def switch_off() -> None:
    _switch().unlink(missing_ok=True)


@contextlib.contextmanager
def changing() -> Iterator[None]:
    """One change at a time, in all processes."""
    if not (lock := locks.take(root() / "changing.lock")):
        raise Error("Another window or command is changing the GPU set-up. Wait until it has finished.")
    try:
        yield
    finally:
        lock.release()


def hold(folder: Path) -> Callable[[], None]:
    """Keep `sweep` away from a folder, until the result is called or this process ends."""
    file, lock = folder / f"{secrets.token_hex(4)}.held", None
    with contextlib.suppress(OSError):  # a full disk is no reason not to run a model
        lock = locks.take(file)

    def release() -> None:
        if lock:
            lock.release()
        with contextlib.suppress(OSError):
            file.unlink()

    return release


def sweep() -> None:
    """Delete the folders that are neither switched on nor held. What cannot go now goes the next time."""
    keep = record.folder if (record := _record()) else None
    for folder in root().glob("*/"):
        if folder.name != keep and not any(map(_is_held, folder.glob("*.held"))):
            shutil.rmtree(folder, ignore_errors=True)


def size(folder: Path) -> int:
    """In bytes, even while files come and go."""
    total = 0
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                total += size(Path(entry)) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return total


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _switch() -> Path:
    return root() / "current.json"


def _record() -> _Record | None:
    try:
        record = msgspec.json.decode(_switch().read_bytes(), type=_Record)
        return record if (root() / record.folder).is_dir() else None
    except (OSError, msgspec.DecodeError):
        return None


def _is_held(file: Path) -> bool:
    if lock := locks.take(file):
        lock.release()
    return lock is None
