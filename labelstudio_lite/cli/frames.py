"""`labelstudio-lite frames`."""

from pathlib import Path

from labelstudio_lite.cli.common import print_notes, progress_bar
from labelstudio_lite.errors import Error
from labelstudio_lite.wording import counted, examples
from labelstudio_lite.workflows.video import frames


def run(videos: Path, dest: Path | None = None, /, *, every: float | None = None, moved: float | None = None) -> None:
    """Take frames from video as JPEGs that remember their source and time. No file is replaced.

    Args:
        videos: An MP4 or MOV file, or a folder of them.
        dest: The folder in which each video gets one of its own. By default, beside the video.
        every: Seconds between frames: 1 unless given, and 0 for every frame.
        moved: Instead, take a frame when this share of the view has changed, such as 0.25.
    """
    with progress_bar() as progress:
        result = frames(videos, dest, every=every, moved=moved, progress=progress)
    print_notes([*result.notes, *map(str, result.skipped)])
    print(f"{result}, in {examples(list(dict.fromkeys(str(file.parent) for file in result.files)))}")
    if result.skipped:
        raise Error(f"Could not read {counted(len(result.skipped), 'video')}, named above.")
