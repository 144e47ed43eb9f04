"""Locks between processes, which the system frees after a crash."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


def take(file: Path, seconds: float = 0) -> "BaseFileLock | None":
    """None if another holds it, and still does after waiting this long. Any thread may release it."""
    import filelock  # it brings asyncio, which the window's start-up can do without

    file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(file, thread_local=False)
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        return None
    return lock
