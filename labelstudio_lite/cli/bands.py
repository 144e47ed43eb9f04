"""`labelstudio-lite bands`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from labelstudio_lite.cli.common import JsonOption, Switch, print_json, print_table, progress_bar
from labelstudio_lite.errors import Error


def run(
    project: Path,
    shown: str = "",
    /,
    *,
    limits: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None,
    reset: Switch = False,
    json: JsonOption = False,
) -> None:
    """Show or choose the bands that the window, models and exports see.

    Args:
        project: A project, a folder of pictures, or one picture in it.
        shown: One band for grey, or three for red, green and blue, such as 4,3,2. They count from 1.
        limits: The values that are black and white. By default they come from each picture.
        reset: Go back to the file's own colours and an automatic stretch.
    """
    from labelstudio_lite.workflows.bands import choose_bands

    words = shown.replace(",", " ").split()
    if not all(map(str.isdecimal, words)):
        raise Error(f"“{shown}” is not a list of band numbers, such as 4,3,2.")
    with progress_bar() as progress:
        view = choose_bands(project, list(map(int, words)), limits, reset=reset, progress=progress)
    if json:
        return print_json(view)
    print(f"{view.image} has {view.kind}.")
    colours = ("grey",) if len(view.shown) == 1 else ("red", "green", "blue")
    rows = []
    for band, name in enumerate(view.names, 1):
        places = [place for place, number in enumerate(view.shown) if number == band]
        ends = [f"{value:.6g}" for value in view.limits[places[0]]] if places else ["", ""]
        rows.append([f"{band} {name}", ", ".join(colours[place] for place in places), *ends])
    return print_table(("Band", "Shown as", "Black", "White"), rows)
