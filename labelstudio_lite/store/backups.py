"""A few rotating copies of each project, in the user's data folder so that they outlive a failing drive."""

import logging
from datetime import UTC, datetime
from pathlib import Path

from labelstudio_lite import paths
from labelstudio_lite.store import places
from labelstudio_lite.store.writer import write_whole

KEPT = 8
INTERVAL_SECONDS = 600


def list_backups(file: Path) -> list[Path]:
    """Newest first."""
    return sorted(_folder(file).glob(f"*{places.SUFFIX}"), reverse=True)


def save(file: Path, content: bytes) -> None:
    try:
        _folder(file).mkdir(parents=True, exist_ok=True)
        write_whole(_folder(file) / f"{_now()}{places.SUFFIX}", content, overwrite=True)
        for old in list_backups(file)[KEPT:]:
            old.unlink(missing_ok=True)
    except OSError:
        logging.getLogger(__name__).exception("No backup of %s could be made", file)


def restore(file: Path, content: bytes) -> Path:
    """Put a backup's content in the project's place. Returns where the file that was there is kept."""
    kept = file.with_name(f"{file.name}.replaced-{_now()}")
    for suffix in ("", "-journal"):  # a journal left behind would be played into the restored file
        if Path(f"{file}{suffix}").exists():
            Path(f"{file}{suffix}").rename(f"{kept}{suffix}")
    write_whole(file, content, overwrite=True)
    return kept


def _folder(file: Path) -> Path:
    return paths.data_dir() / "backups" / places.key_of(file)


def _now() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
