"""Taking frames from videos."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from PIL import Image

from labelstudio_lite.errors import Error, InputError
from labelstudio_lite.imagery import motion
from labelstudio_lite.imagery.video import Origin, find_videos, fingerprint, origin
from labelstudio_lite.progress import Progress, silent
from labelstudio_lite.wording import counted
from labelstudio_lite.workflows.project.opening import absolute
from labelstudio_lite.workflows.sources import PathArg

if TYPE_CHECKING:
    from labelstudio_lite.imagery.footage import Footage

DEFAULT_EVERY, DEFAULT_MOVED = 1.0, 0.25
_QUALITY = 95
_LOOK_EVERY, _LOOK_SIDE = 0.2, 480
"""How often, in seconds, and at what size the view is compared with the last frame that was taken."""
_LOST_EVERY = 2.0
"""Seconds between frames where there is nothing to follow, as over water."""


@dataclass
class Frames:
    files: list[Path] = field(default_factory=list)
    """The chosen frames, in order."""
    new: int = 0
    """How many of them were not there before."""
    notes: list[str] = field(default_factory=list)
    skipped: list[InputError] = field(default_factory=list)
    """Among several videos, those that could not be read."""

    def __str__(self) -> str:
        known = len(self.files) - self.new
        return f"Took {counted(self.new, 'frame')}" + (f"; {known:,} had been taken before" if known else "")


def frames(
    videos: PathArg | Sequence[PathArg],
    dest: PathArg | None = None,
    *,
    every: float | None = None,
    moved: float | None = None,
    progress: Progress = silent,
) -> Frames:
    """Take frames from MP4 or MOV files, or from all in a folder, as JPEGs that remember their source and time.

    One is taken `every` so many seconds (by default 1), or else when the share `moved` of the view has changed. Each
    video gets a folder of its own in `dest`, or beside it. No file is ever replaced.
    """
    if every is not None and moved is not None:
        raise Error("Frames are taken either by interval or by movement: give only one of every and moved.")
    if every is not None and not 0 <= every < math.inf:
        raise Error("The interval is a number of seconds, or 0 for every frame.")
    if moved is not None and not 0 < moved < 1:
        raise Error("The movement is a share of the view between 0 and 1, such as 0.25.")
    files = [file for path in ([videos] if isinstance(videos, str | PathLike) else videos) for file in _videos(path)]
    result = Frames()
    for video in files:
        try:
            _take(video, Path(dest or video.parent).absolute(), every, moved, result, progress)
        except InputError as error:
            result.skipped.append(error)
    if result.skipped and not result.files:
        raise result.skipped[0]
    return result


def _videos(path: PathArg) -> list[Path]:
    if not (found := find_videos(absolute(path))):
        raise InputError(path, "it holds no MP4 or MOV video" if Path(path).is_dir() else "not an MP4 or MOV video")
    return found


def _take(
    video: Path, dest: Path, every: float | None, moved: float | None, result: Frames, progress: Progress
) -> None:
    from labelstudio_lite.imagery.footage import open_video

    identity = fingerprint(video)
    # With part of the fingerprint in it, a name never comes to stand for another picture than was labelled.
    folder = dest / f"{video.stem.lstrip('.')[:48]}_{identity[:6]}"
    taken = {found[:2]: file for file in folder.glob("*") if (found := origin(file)) and file.name[0] != "."}
    with open_video(video) as footage:
        wanted = _by_movement(footage, moved) if moved else _by_interval(DEFAULT_EVERY if every is None else every)
        for seconds, frame in footage.frames(progress):
            if wanted(seconds, frame):
                source = Origin(identity, round(max(0.0, seconds), 3), video.name)
                if source[:2] not in taken:
                    taken[source[:2]] = _write(Image.fromarray(footage.pixels(frame)), folder, source)
                    result.new += 1
                result.files.append(taken[source[:2]])
        result.notes += footage.notes


def _by_interval(every: float) -> Callable[[float, Any], bool]:
    """The first frame at or after each multiple of `every`, by the frames' own times."""
    last = -1

    def wanted(seconds: float, frame: Any) -> bool:
        nonlocal last
        before, last = last, max(last, math.floor((seconds + 1e-4) / max(every, 1e-3)))
        return last > before

    return wanted


def _by_movement(footage: "Footage", moved: float) -> Callable[[float, Any], bool]:
    """Each is compared with the last one taken, so that slow drift adds up and shaking does not."""
    due = _by_interval(_LOOK_EVERY)
    last: motion.View | None = None
    seen, followed = 0.0, False

    def wanted(seconds: float, frame: Any) -> bool:
        nonlocal last, seen, followed
        if not due(seconds, frame):
            return False
        view = motion.View.of(footage.pixels(frame, _LOOK_SIDE), footage.size(frame))
        matrix = motion.between(last, view) if last else None
        if matrix is not None:
            take = 1 - motion.shared(matrix, view.size) >= moved
        else:  # a cut or a swing is taken at once
            take = last is None or followed or seconds >= seen + _LOST_EVERY
        if take:
            last, seen = view, seconds
        followed = matrix is not None
        return take

    return wanted


def _write(picture: Image.Image, folder: Path, source: Origin) -> Path:
    """Under a hidden name until it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{uuid4().hex}.part"
    try:
        picture.save(partial, "JPEG", quality=_QUALITY, exif=source.exif())
        return partial.rename(next(file for file in _names(folder, source.seconds) if not file.exists()))
    finally:
        partial.unlink(missing_ok=True)


def _names(folder: Path, seconds: float) -> Iterator[Path]:
    minutes, rest = divmod(round(seconds * 1000), 60_000)
    stem = f"{folder.name}_{minutes:02}m{rest // 1000:02}s{rest % 1000:03}"
    return (folder / f"{stem}{f'_{copy}' if copy > 1 else ''}.jpg" for copy in count(1))
