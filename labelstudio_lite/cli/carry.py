"""`labelstudio-lite carry`."""

from pathlib import Path

from labelstudio_lite.cli.common import progress_bar
from labelstudio_lite.workflows.carry import carry


def run(picture: Path, /, *, previous: Path | None = None) -> None:
    """Suggest the previous picture's labels on this one, moved with the camera. Review them in the window.

    Args:
        picture: A picture in a project, or in a folder with labels.
        previous: The picture to take the labels from. By default, the one before it.
    """
    with progress_bar() as progress:
        carried = carry(picture, previous, progress=progress)
    print(carried)
