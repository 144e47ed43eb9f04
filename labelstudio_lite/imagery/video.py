"""Which files are videos, and which video a frame came from. Decoding is in `footage.py`."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from labelstudio_lite.imagery.folders import natural_key, walk_files

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v")
_STAMP = re.compile(rb'\{"video": "[0-9a-f]{16}", "seconds": \d{1,9}\.\d+, "name": "(?:[^"\\]|\\.)*"\}')
_STAMP_WITHIN = 8192
_SAMPLE = 1 << 20


class Origin(NamedTuple):
    video: str
    """The video's `fingerprint`, which tells apart two of one name, and survives renaming."""
    seconds: float
    """From its first frame."""
    name: str

    def __str__(self) -> str:
        return f"{self.name} at {clock(self.seconds)}"

    def exif(self) -> Image.Exif:
        """To store in the frame, so that it goes wherever the file does."""
        exif = Image.Exif()
        exif[ExifTags.Base.ImageDescription] = json.dumps(self._asdict())
        return exif


def origin(file: Path | None) -> Origin | None:
    """Where a frame was taken from; None for any other picture. It reads only the start of the file."""
    if file is not None:
        with suppress(OSError, ValueError), file.open("rb") as stream:
            if stamp := _STAMP.search(stream.read(_STAMP_WITHIN)):
                return Origin(**json.loads(stamp[0]))
    return None


def fingerprint(video: Path) -> str:
    """From the file's length and both of its ends."""
    with video.open("rb") as file:
        start, length = file.read(_SAMPLE), file.seek(0, os.SEEK_END)
        file.seek(max(0, length - _SAMPLE))
        return hashlib.sha256(b"%d" % length + start + file.read()).hexdigest()[:16]


def is_video(name: str | Path) -> bool:
    return os.fspath(name).lower().endswith(VIDEO_SUFFIXES)


def find_videos(path: Path) -> list[Path]:
    """The video that `path` is, or those below it."""
    if path.is_dir():
        return [path / name for name in sorted(filter(is_video, walk_files(path)), key=natural_key)]
    return [path] if is_video(path) else []


def clock(seconds: float) -> str:
    """Such as 12:03.250."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes}:{milliseconds / 1000:06.3f}"
